# Many subscripts, such as `2i` and `i+a-1`, start a range at 1 whatever the sizes are. Seeing that
# in the code of inference.jl lets the type of a new array be known.

"The value of arithmetic on literal integers, or `missing`."
function literal(ex)
    ex isa Int && return ex
    isexpr(ex, :call) && ex.args[1] in (:+, :-, :*) || return missing
    return getfield(Base, ex.args[1])(map(literal, ex.args[2:end])...)
end

"The first value of the range that `ex` computes, if each axis it adds to `assumed` starts at 1."
function start_of(state::Inference, ex, assumed::Vector{Any})
    if ex isa Symbol
        n = findfirst(line -> line.args[1] === ex, state.code)
        return start_of(state, state.code[n].args[2], assumed)
    end
    f, arguments = ex.args[1], ex.args[2:end]
    start(part) = start_of(state, part, assumed)
    f === stated && arguments[2] !== Val(missing) && return unwrapped_value(arguments[2])
    f in (axis_of, stated) && (push!(assumed, ex); return 1)
    f === padded && return start(arguments[1]) - literal(arguments[2])
    f === agreed && return coalesce(start(arguments[1]), start(arguments[2]))
    f === overlap && return max(start(arguments[1]), start(arguments[2]))
    f === spread && return positive(arguments[1]) * start(arguments[2])
    f === solve || return missing
    axis, coefficient, constant, spreads... = arguments
    low = start(axis) - literal(constant) - sum(start, spreads; init=0)
    return ismissing(low + positive(coefficient)) ? missing : cld(low, positive(coefficient))
end

unwrapped_value(::Val{N}) where {N} = N
positive(ex) = coalesce(literal(ex), 0) > 0 ? literal(ex) : missing

"Code for the axis of a new array that lies on the range in `ex`."
function new_axis_code(state::Inference, ex)
    assumed = Any[]
    start_of(state, ex, assumed) === 1 || return :($as_axis($ex))
    return :($from_one($as_axis($ex), $(assumed...)))
end
