"""
    y, back = rrule(op, arguments...; options...)
    y, back = rrule(formula, arguments::NamedTuple)

A result and its pullback, shaped as in ChainRules: `back(ȳ)` gives `NoTangent()` and then a
tangent for each positional argument.
"""
function rrule end

function differentiate(op, arguments::Tuple, options)
    arrays = operands(op, arguments)
    return with_scope(common_device(arrays); reversed=true) do scope
        handles = lend_all(scope, arrays)
        results, tape = record(scope, arrays, handles) do
            run_op(op, scope, fill(C_NULL, result_count(op)), handles, options)
        end
        one_or_tuple(Any[take(scope, result) for result in results]), tape
    end
end

function op_rule(op, arguments::Tuple, options; given::Int=length(arguments))
    y, tape = differentiate(op, arguments, options)
    return y, ȳ -> (NoTangent(), regroup(op, arguments, pull(tape, ȳ))[1:given]...)
end

const Convolution = Union{typeof(conv),typeof(conv_transpose)}
const Pool = Union{typeof(maxpool),typeof(meanpool)}

rrule(op::Convolution, x, w, b; options...) = op_rule(op, (x, w, b), options)
rrule(op::Convolution, x, w; options...) = op_rule(op, (x, w, nothing), options; given=2)
rrule(op::typeof(batched_mul), a, b) = op_rule(op, (a, b), (;))
rrule(op::typeof(fourier), x; options...) = op_rule(op, (x,), options)
rrule(op::typeof(grid_sample), x, grid; options...) = op_rule(op, (x, grid), options)
rrule(op::typeof(attention), q, k, v, mask; options...) = op_rule(op, (q, k, v, mask), options)
rrule(op::typeof(lstm), x, h0, c0, weights; options...) = op_rule(op, (x, h0, c0, weights), options)

function rrule(op::typeof(attention), q, k, v; options...)
    return op_rule(op, (q, k, v, nothing), options; given=3)
end

function rrule(op::Union{typeof(rnn),typeof(gru)}, x, h0, weights; options...)
    return op_rule(op, (x, h0, weights), options)
end

function rrule(op::Pool, x, window; options...)
    y, back = op_rule(op, (x,), (; window, options...))
    return y, ȳ -> (back(ȳ)..., NoTangent())
end

function rrule(op::Sampler, rbm::AbstractRBM, x; options...)
    return op(rbm, x; options...), _ -> (NoTangent(), NoTangent(), NoTangent())
end

"`y` where `x` is, and an `Array` if `x` is no tensor."
function moved_like(x::AbstractArray, y::AbstractArray)
    is_resident(x) || return is_resident(y) ? on_axes_of(y, download(y)) : y
    return on_axes_of(y, as_tensor_on(device(x), y))
end

function rrule(::typeof(to), x::AbstractArray, onto)
    floats = is_float(x)
    tangent(ȳ) = !floats ? NoTangent() : ȳ isa Zero ? ZeroTangent() : moved_like(x, ȳ)
    return to(x, onto), ȳ -> (NoTangent(), tangent(ȳ), NoTangent())
end

# Only a tensor has a gradient, so a float becomes one, of the type that it would have met.
function as_tensors(values, device::Device)
    types = Type[real(eltype(value)) for value in values if is_float(value)]
    T = isempty(types) ? Float32 : reduce(promote_type, types)
    return Any[x isa AbstractFloat ? scalar_tensor(T, x, device) : x for x in values]
end

function scalar_tensor(T::Type, value::Real, device::Device)
    value isa Term && return materialize(convert_term(T, value), device)
    return is_host(device) ? fill(T(value)) : fill!(allocate(Tensor, device, T, ()), value)
end

function as_primal(tangent, primal)
    primal isa AbstractFloat && tangent isa AbstractArray || return tangent
    return convert(plain_type(primal), as_number(tangent))
end

function differentiate(formula::Formula, arguments::NamedTuple)
    return with_arguments(formula, arguments) do scope, names, given
        tensors = as_tensors(given, scope.device)
        bound = bind_all(scope, names, tensors)
        handles = Pointer[argument.tensor for argument in bound]
        results, tape = record(scope, tensors, handles) do
            run_formula(scope, formula, bound, given)
        end
        formula_result(scope, formula, results, names, given), tape
    end
end

function rrule(formula::Formula, arguments::NamedTuple)
    y, tape = differentiate(formula, arguments)
    function back(ȳ)
        tangents = Any[as_primal(t, arguments[n]) for (n, t) in enumerate(pull(tape, ȳ))]
        return NoTangent(), NamedTuple{keys(arguments)}(Tuple(tangents))
    end
    return y, back
end

"""
    y, ẏ = frule(tangents, op, arguments...; options...)

A result and its tangent, from a tangent for each argument.
"""
function frule(tangents::Tuple, op, arguments...; options...)
    if op isa Pool
        options, arguments = (; window=arguments[2], options...), arguments[1:1]
    elseif length(arguments) == (op isa Convolution ? 2 : op === attention ? 3 : -1)
        arguments, tangents = (arguments..., nothing), (tangents..., nothing)
    end
    y, tape = differentiate(op, arguments, options)
    given = map(tangents[1:length(arguments)], arguments) do tangent, primal
        is_list = primal isa Union{Tuple,Vector{<:AbstractArray}}
        tangent isa Zero && is_list ? map(_ -> tangent, primal) : tangent
    end
    return y, one_or_tuple(push(tape, operands(op, given)))
end

function frule((tangents,)::Tuple, formula::Formula, arguments::NamedTuple)
    y, tape = differentiate(formula, arguments)
    ẏ = push(tape, Any[tangents isa Zero ? tangents : tangents[name] for name in keys(arguments)])
    return y, formula.returns_tuple ? Tuple(map(as_primal, ẏ, y)) : as_primal(only(ẏ), y)
end

const Op = Union{Convolution,Pool,Recurrent,typeof(batched_mul),typeof(attention),
                 typeof(fourier),typeof(grid_sample)}

"The functions that have an `rrule` for any arguments."
const Differentiable = Union{Op,Sampler,typeof(run_indexed)}
