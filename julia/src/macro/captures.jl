# What a formula takes from the caller's scope. It is evaluated once, outside the closures, where a
# tool such as Zygote can follow it.

"""
`arrays` and `values` pair a name inside the closures with an expression of the caller. A variable
keeps its name. Other values are blocks and get new names, since `\$j` is not the index `j`.
"""
struct Captures
    names::Names
    arrays::Vector{Pair{Symbol,Any}}
    values::Vector{Pair{Symbol,Any}}
end

Captures(names::Names) = Captures(names, [], [])

function capture!(list::Vector{Pair{Symbol,Any}}, ex, name::Symbol=gensym(); shares=true)
    n = shares ? findfirst(pair -> last(pair) == ex, list) : nothing
    return n === nothing ? first(last(push!(list, name => ex))) : first(list[n])
end

undollared(ex) = isexpr(ex, :$) ? ex.args[1] : map_parts(undollared, ex)

"Functions that ask an array something about its whole. They are safe to call outside a branch."
const QUERIES = (:size, :length, :axes, :ndims, :eltype, :eachindex, :firstindex, :lastindex, :sum,
                 :prod, :mean, :std, :var, :norm, :dot, :tr, :maximum, :minimum, :extrema)

"Functions that give something else, or something of its own, at each call."
const FRESH = r"rand|shuffle|sample|time|.!$|^(zeros|ones|fill|(deep)?copy|similar|Ref|Dict|Set)$"

is_fresh(ex) = isexpr(ex, :call) && occursin(FRESH, string(ex.args[1]))

# A user's function may keep a state, and a call in a branch may be there because it throws.
function is_steady(ex, in_branch::Bool)
    (!(ex isa Expr) || isexpr(ex, :$)) && return !(ex in (:_, :begin, :end))
    is_field(ex) && return is_steady(ex.args[1], in_branch)
    ex.head in (:curly, :kw, :parameters) && return all(x -> is_steady(x, in_branch), ex.args)
    ex.head === :call && (f = ex.args[1]) isa Symbol && !is_fresh(ex) || return false
    is_known = f in QUERIES || !in_branch && isdefined(Base, f)
    return is_known && all(x -> is_steady(x, in_branch), ex.args[2:end])
end

is_reserved(name::Symbol) =
    name in (:_, :begin, :end) || Base.isoperator(name) && isdefined(Base, undotted(name))

undotted(name::Symbol) = Symbol(lstrip(string(name), '.'))
is_literal(ex) = !any_part(x -> isexpr(x, :$) || x isa Symbol && !Base.isoperator(x), ex)

"`ex` with names in place of what it takes from the caller."
function captured(captures::Captures, ex, in_branch::Bool=false)
    isexpr(ex, :ref) && return captured_element(captures, ex, in_branch)
    if !varies(ex, captures.names)
        ex isa Symbol && return is_reserved(ex) ? ex : capture!(captures.values, ex, ex)
        isexpr(ex, (:$, :call, :., :curly)) && !is_literal(ex) && is_steady(ex, in_branch) &&
            return capture!(captures.values, Expr(:block, undollared(ex)))
    end
    branches = isexpr(ex, (:if, :elseif, :&&, :||, :while, :for))
    return map_parts(part -> captured(captures, part, in_branch || branches), ex)
end

function captured_element(captures::Captures, ex::Expr, in_branch::Bool)
    return Expr(:ref, captured_array(captures, ex.args[1], in_branch),
                (captured_subscript(captures, part, in_branch) for part in ex.args[2:end])...)
end

function captured_subscript(captures::Captures, ex, in_branch::Bool=false)
    wrapper_of(ex) === nothing && return captured(captures, ex, in_branch)
    return Expr(:call, ex.args[1], (captured(captures, x, in_branch) for x in ex.args[2:end])...)
end

function captured_array(captures::Captures, ex, in_branch::Bool)
    names = captures.names
    # In `x[i] * A[x]`, the first `x` is an array and the second an index.
    is_own = ex isa Symbol ? ex in names.locals : varies(ex, names) || mentions(ex, (:_,))
    is_own && return captured(captures, ex, in_branch)
    return capture!(captures.arrays, undollared(ex); shares=!any_part(is_fresh, ex))
end
