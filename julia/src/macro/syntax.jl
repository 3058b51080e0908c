# Walks over Julia's syntax.

is_call(ex, f::Symbol) = isexpr(ex, :call) && ex.args[1] === f
is_call(ex, f::Symbol, count::Int) = is_call(ex, f) && length(ex.args) == count + 1
is_field(ex) = isexpr(ex, :., 2) && ex.args[2] isa QuoteNode

"`ex` with `f` applied to each part that is code, and not the name of a field or a keyword."
function map_parts(f, ex::Expr)
    ex.head in (:quote, :$) && return ex
    ex.head === :kw && return Expr(:kw, ex.args[1], f(ex.args[2]))
    ex.head === :macrocall && return Expr(:macrocall, ex.args[1], map(f, ex.args[2:end])...)
    is_named(part) = ex.head === :tuple && isexpr(part, :(=))
    return Expr(ex.head, (is_named(part) ? Expr(:(=), part.args[1], f(part.args[2])) : f(part)
                          for part in ex.args)...)
end

map_parts(f, ex) = ex
each_part(f, ex) = (map_parts(part -> (f(part); part), ex); nothing)

function any_part(f, ex)
    found = f(ex)
    each_part(part -> found = found || any_part(f, part), ex)
    return found
end

mentions(ex, names) = any_part(part -> part isa Symbol && part in names, ex)
substitute(ex, name::Symbol, new) = ex === name ? new : map_parts(x -> substitute(x, name, new), ex)

"The name `i′` for `i'`. Anything else stays."
function primed(ex)
    inner = isexpr(ex, Symbol("'")) ? primed(ex.args[1]) : nothing
    return inner isa Symbol ? Symbol(inner, '′') : ex
end

"Spells the primes that stand in a subscript, or on one of the `indices`, as `′`."
function with_primes(ex, indices=(), is_subscript=false)
    primed(ex) isa Symbol && (is_subscript || primed(ex) in indices) && return primed(ex)
    isexpr(ex, :ref) || return map_parts(part -> with_primes(part, indices, is_subscript), ex)
    return Expr(:ref, with_primes(ex.args[1], indices),
                (with_primes(part, indices, true) for part in ex.args[2:end])...)
end

const IGNORED_MACROS = Symbol.(("@inbounds", "@fastmath", "@simd", "@view", "@views"))

"Drops the macros that only speed a loop up, and refuses what a formula cannot hold."
function tidied(ex)
    isexpr(ex, :macrocall) && ex.args[1] in IGNORED_MACROS && return tidied(last(ex.args))
    isexpr(ex, :return) && refuse("a formula cannot hold a return")
    is_assignment(ex) && isexpr(ex.args[1], :ref) &&
        refuse("the right side cannot write to an array, as ", ex, " does")
    is_call(ex, :|>, 2) && ex.args[3] === :_ &&
        refuse("|> binds tighter than a comparison, so it ends at ", ex,
               "\n  put the finaliser in brackets, as in |> (_ > 0)")
    is_call(ex, :<|, 2) && return tidied(Expr(:call, ex.args[2:end]...))
    return map_parts(tidied, ex)
end

is_assignment(ex) = isexpr(ex, (:(=), :+=, :-=, :*=, :/=))

"The expression under the reducer, and the finaliser, in which `_` is the reduced value."
function split_finaliser(ex)
    is_call(ex, :|>, 2) || is_call(ex, :<|, 2) || return ex, nothing
    value, f = ex.args[1] === :|> ? ex.args[2:3] : ex.args[3:-1:2]
    return value, mentions(f, (:_,)) ? f : Expr(:call, f, :_)
end

"The names that `ex` assigns, and the parameters of its functions."
function local_names(ex, found=Symbol[])
    isexpr(ex, (:(=), :->, :function, :local)) && bound_names(ex.args[1], found)
    each_part(part -> local_names(part, found), ex)
    return unique!(setdiff!(found, [:_]))
end

function bound_names(ex, found::Vector{Symbol})
    ex isa Symbol && push!(found, ex)
    isexpr(ex, (:tuple, :call, :parameters, :...)) && foreach(x -> bound_names(x, found), ex.args)
    isexpr(ex, (:(::), :kw), 2) && bound_names(ex.args[1], found)
end

"What a chain of subscripts and fields, such as `A[i].b[j]`, starts from."
root(ex) = isexpr(ex, (:ref, :$)) || is_field(ex) ? root(ex.args[1]) : ex
