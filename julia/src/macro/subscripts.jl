# The structure of a subscript.

"""
`constant + Σ coefficient * atom`. An atom is an index, an element such as `J[k]`, or a quotient
such as `i ÷ 2`. The constant and the coefficients are expressions.
"""
struct Linear
    constant::Any
    terms::Vector{Pair{Any,Any}}
end

"The names that vary from point to point."
struct Names
    indices::Vector{Symbol}
    locals::Vector{Symbol}
end

varies(ex, names::Names) = mentions(ex, names.indices) || mentions(ex, names.locals)

const WRAPPERS = (:mod, :clamp, :pad)

function wrapper_of(ex)
    is_call(ex, :mod, 1) || is_call(ex, :clamp, 1) || any(n -> is_call(ex, :pad, n), 1:3) ||
        return nothing
    return ex.args[1]
end

"A subscript without its keyword, and then without its wrapper."
unnamed(ex) = isexpr(ex, :kw) ? ex.args[2] : ex
unwrapped(ex) = wrapper_of(unnamed(ex)) === nothing ? unnamed(ex) : unnamed(ex).args[2]

scaled(x::Linear, factor) =
    Linear(:($factor * $(x.constant)), [atom => :($factor * $c) for (atom, c) in x.terms])

function added(x::Linear, y::Linear)
    terms = copy(x.terms)
    for (atom, c) in y.terms
        n = findfirst(term -> first(term) == atom, terms)
        n === nothing ? push!(terms, atom => c) : terms[n] = atom => :($(last(terms[n])) + $c)
    end
    return Linear(:($(x.constant) + $(y.constant)), terms)
end

function multiplied(x::Linear, y::Linear)
    isempty(x.terms) && return scaled(y, x.constant)
    return isempty(y.terms) ? scaled(x, y.constant) : nothing
end

multiplied(::Nothing, ::Linear) = nothing

"`ex` as a `Linear`, or `nothing` if it is none."
function linear(ex, names::Names)
    mentions(ex, names.locals) && return nothing
    (isexpr(ex, :ref) || ex in names.indices) && return Linear(0, [ex => 1])
    varies(ex, names) || any_part(part -> isexpr(part, :ref), ex) || return Linear(ex, [])
    isexpr(ex, :call) || return nothing
    parts = [linear(part, names) for part in ex.args[2:end]]
    return any(isnothing, parts) ? nothing : combined(ex, parts)
end

function combined(ex::Expr, parts)
    is_call(ex, :+) && return foldl(added, parts)
    is_call(ex, :*) && return foldl(multiplied, parts)
    is_call(ex, :-, 1) && return scaled(parts[1], -1)
    is_call(ex, :-, 2) && return added(parts[1], scaled(parts[2], -1))
    is_quotient = (is_call(ex, :÷, 2) || is_call(ex, :div, 2)) && isempty(parts[2].terms)
    return is_quotient ? Linear(0, [ex => 1]) : nothing
end

"The names in a subscript that could be indices. Those in a quotient's divisor are not."
function candidates(ex, found=Symbol[])
    ex isa Symbol && !(ex in (:(:), :begin, :end)) && push!(found, ex)
    is_call(ex, :÷, 2) || is_call(ex, :div, 2) ? candidates(ex.args[2], found) :
    isexpr(ex, :call) && foreach(part -> candidates(part, found), ex.args[2:end])
    return found
end

"Adds the indices that the subscripts in `ex` bring in, from left to right."
function find_indices!(names::Names, ex)
    isexpr(ex, :ref) || return each_part(part -> find_indices!(names, part), ex)
    # An expression that makes an array, as in f(x[k])[i], belongs to the caller.
    isexpr(ex.args[1], :call) || find_indices!(names, ex.args[1])
    for subscript in map(unwrapped, ex.args[2:end])
        find_indices!(names, subscript)
        possible = setdiff(candidates(subscript), names.locals)
        linear(subscript, Names(possible, names.locals)) === nothing ||
            union!(names.indices, possible)
    end
end

"Whether different values of the `indices` always give these subscripts different elements."
function is_injective(subscripts, indices::Vector{Symbol}, names::Names)
    forms = [linear(unwrapped(ex), names) for ex in subscripts
             if wrapper_of(ex) in (nothing, :pad)]
    alone = [first(only(x.terms)) for x in forms if x !== nothing && length(x.terms) == 1]
    return issubset(indices, alone)
end
