# Writes the code that finds the range of each index, by Tullio's rules.

"""
`limits` has the ranges that each index must keep to, and `fixed` the variable of each index whose
range `code` has settled. A `shifted` index takes the overlap of its limits; those of others must
agree. `pending` are the subscripts that hold several indices, each with its axis.
"""
struct Inference
    captures::Captures
    limits::Dict{Symbol,Vector{Any}}
    fixed::Dict{Symbol,Symbol}
    shifted::Set{Symbol}
    pending::Vector{Pair{Linear,Any}}
    code::Vector{Any}
end

Inference(captures::Captures) = Inference(captures, Dict(), Dict(), Set(), [], [])

limit!(state::Inference, index::Symbol, range) = push!(get!(state.limits, index, []), range)

"The caller's own spelling of an array, for messages."
function spelled(captures::Captures, ex)
    n = findfirst(pair -> first(pair) === ex, [captures.arrays; captures.values])
    n === nothing || return last([captures.arrays; captures.values][n])
    return map_parts(part -> spelled(captures, part), ex)
end

"Code for all the values of `A`, `A[i]` or `A[i].b`, or `nothing` if `A` is not the caller's."
function members(captures::Captures, ex)
    ex isa Symbol && return any(pair -> first(pair) === ex, captures.arrays) ? :(($ex,)) : nothing
    inner = isexpr(ex, :ref) || is_field(ex) ? members(captures, ex.args[1]) : nothing
    inner === nothing && return nothing
    is_field(ex) && return :($(Iterators.map)(x -> x.$(ex.args[2].value), $inner))
    return :($(Iterators.flatten)($inner))
end

function axis_code(captures::Captures, ex::Expr, d::Int)
    arrays, name = members(captures, ex.args[1]), string(spelled(captures, ex.args[1]))
    arrays === nothing && return nothing
    array = ex.args[1] isa Symbol ? ex.args[1] : :($representative($arrays, $name))
    isexpr(ex.args[d+1], :kw) && return :($plain($axes($array, $(QuoteNode(ex.args[d+1].args[1])))))
    return :($axis_of($array, $d, $(Val(length(ex.args) - 1)), $name))
end

"A subscript with the ends of `axis` for `begin` and `end`."
function with_ends(ex, axis)
    ex in (:begin, :end) && return :($(ex === :end ? last : first)($axis))
    return isexpr(ex, :ref) ? ex : map_parts(part -> with_ends(part, axis), ex)
end

function constrain!(state::Inference, ex)
    if isexpr(ex, :ref)
        for d in 1:length(ex.args)-1
            axis = axis_code(state.captures, ex, d)
            axis === nothing || constrain!(state, with_ends(unnamed(ex.args[d+1]), axis), axis)
        end
    end
    each_part(part -> constrain!(state, part), ex)
end

function constrain!(state::Inference, subscript, axis)
    inner, names = unwrapped(subscript), state.captures.names
    form = linear(inner, names)
    inner isa Symbol || form === nothing || union!(state.shifted, candidates(inner))
    if inner !== subscript
        length(subscript.args) == 2 && return
        axis = :($padded($axis, $(subscript.args[3]), $(last(subscript.args))))
    end
    inner in names.indices ? limit!(state, inner, axis) : confine!(state, form, axis)
end

confine!(::Inference, ::Nothing, axis) = nothing

function confine!(state::Inference, form::Linear, axis)
    atoms = map(first, form.terms)
    if length(atoms) == 1 && isexpr(atoms[1], :call)
        _, numerator, divisor = atoms[1].args
        range = :($undivided($(solution(state, form, atoms[1], axis)), $divisor))
        return confine!(state, linear(numerator, state.captures.names), range)
    end
    is_known(atom) = atom isa Symbol || isexpr(atom, :ref) && atom.args[1] isa Symbol
    indices = filter(atom -> atom isa Symbol, atoms)
    all(is_known, atoms) && !isempty(indices) || return
    length(indices) == 1 ? limit!(state, indices[1], solution(state, form, indices[1], axis)) :
    push!(state.pending, form => axis)
end

"Code for the values of `atom` that keep `form` inside `axis`, whatever its other atoms are."
function solution(state::Inference, form::Linear, atom, axis)
    values(other) = other isa Symbol ? fix!(state, other) : :($span_of($(other.args[1])))
    others = [:($spread($c, $(values(other)))) for (other, c) in form.terms if other != atom]
    coefficient = only(c for (other, c) in form.terms if other == atom)
    return :($solve($axis, $coefficient, $(form.constant), $(others...)))
end

function fix!(state::Inference, index::Symbol)
    haskey(state.fixed, index) && return state.fixed[index]
    haskey(state.limits, index) ||
        refuse("nothing gives the index ", index, " a range\n  state one, as in (", index,
               " in 1:n), or write \$", index, " for the value of a variable")
    meet(a, b) = index in state.shifted ? :($overlap($a, $b)) : :($agreed($a, $b, $(string(index))))
    variable = gensym(index)
    push!(state.code, :($variable = $(foldl(meet, state.limits[index]))))
    return state.fixed[index] = variable
end

"Settles all indices of a subscript but one, which it then limits. False if it is too early."
function resolve!(state::Inference, form::Linear, axis)
    open = [atom for (atom, _) in form.terms if atom isa Symbol && !haskey(state.fixed, atom)]
    unknown = filter(index -> !haskey(state.limits, index), open)
    (isempty(open) || length(unknown) > 1) && return isempty(open)
    index = isempty(unknown) ? last(open) : only(unknown)
    limit!(state, index, solution(state, form, index, axis))
    return true
end

function resolve!(state::Inference)
    while (n = findfirst(pair -> resolve!(state, pair...), state.pending)) !== nothing
        deleteat!(state.pending, n)
    end
end
