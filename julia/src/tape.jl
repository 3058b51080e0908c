"The tangent of what has no derivative, as in ChainRules."
struct NoTangent end

"A tangent of zeros, as in ChainRules."
struct ZeroTangent end

Base.show(io::IO, tangent::Union{NoTangent,ZeroTangent}) = print(io, nameof(typeof(tangent)), "()")

const Zero = Union{NoTangent,ZeroTangent,Nothing}

is_float(x) = x isa AbstractArray && eltype(x) <: Inexact

"What a tangent must have in common with its primal. `array` is its type, with no origins."
struct Space
    array::Type
    device::Device
    dims::Dims
    origin::Dims
end

function Space(scope::Scope, handle::Pointer, family::Type)
    form = form_of(handle)
    rank = Val(Int(form.ndim))
    dims, origin = (ordered(scope, read_list(list, rank)) for list in (form.shape, form.origin))
    return Space(family{element_type(form.dtype),length(dims)}, scope.device, dims, origin)
end

"""
A recorded call. An input that is no float array has no space. `loans` keeps alive the memory that
the library's tape borrows.
"""
struct Tape
    handle::Handle
    reversed::Bool
    loans::Vector{Any}
    inputs::Vector{Union{Nothing,Space}}
    outputs::Vector{Space}
end

is_float(space::Space) = eltype(space.array) <: Inexact

"Runs `body`, which gives the handles of its results, and returns those and the tape."
function record(body, scope::Scope, values::Vector{Any}, handles::Vector{Pointer})
    floats = Bool[is_float(value) for value in values]
    # Under `jit` every result is traced. Otherwise an `Array` has an `Array` for a tangent.
    kind(x) = scope.family === TracedTensor || !is_host(scope.device) ? scope.family : family(x)
    inputs = Union{Nothing,Space}[floats[n] ? Space(scope, handles[n], kind(values[n])) : nothing
                                  for n in eachindex(handles)]
    made = Ref(C_NULL)
    any(floats) && @checked ricci_tape_start(handles[floats]::Ptr{Pointer}, count(floats)::Int32,
                                             made::Ref{Pointer})
    handle = Handle(made[], @entry ricci_tape_free)
    try
        results = body()::Vector{Pointer}
        outputs = Space[Space(scope, result, scope.family) for result in results]
        ends = results[is_float.(outputs)]
        any(floats) && @checked ricci_tape_stop(handle::Pointer, ends::Ptr{Pointer},
                                                length(ends)::Int32)
        return results, Tape(handle, scope.reversed, copy(scope.loans), inputs, outputs)
    catch
        finalize(handle)
        rethrow()
    end
end

function lend_tangent(scope::Scope, tangent, space::Space)
    tangent isa Zero && return C_NULL
    T = eltype(space.array)
    if tangent isa Real
        tangent = fill!(allocate(Tensor, space.device, T, ()), tangent)
    end
    tangent isa AbstractArray && size(tangent) == space.dims ||
        refuse("the cotangent of a result of size ", space.dims, " is a ", summary(tangent))
    home = common_device((tangent,), space.device)
    home == space.device || refuse_mixed(space.device, home)
    handle = lend(scope, tangent, space.origin)
    return eltype(tangent) == T ? handle : converted(scope, handle, T)
end

function take_tangent(scope::Scope, handle::Pointer, space::Space)
    A = space.array <: Array ? Tensor{eltype(space.array),length(space.dims)} : space.array
    # A gradient may be a view of a cotangent, or repeat one value along an axis.
    tangent = take(A, scope, handle; root=scope.loans)
    repeats = any(map((count, step) -> count > 1 && step == 0, size(tangent), strides(tangent)))
    return with_origins(space.array <: Array ? Array(tangent) : repeats ? copy(tangent) : tangent,
                        space.origin)
end

function pull_handles(scope::Scope, tape::Handle, seeds::Vector{Pointer}, count::Int)
    return receive(scope, count) do gradients
        @checked ricci_tape_pull(tape::Pointer, seeds::Ptr{Pointer}, length(seeds)::Int32,
                                 gradients::Ptr{Pointer}, count::Int32)
    end
end

"From the cotangent of the result, or a tuple of those of the results, to a tangent for each input."
function pull(tape::Tape, cotangent)
    count = length(tape.outputs)
    given = cotangent isa Tuple ? Any[cotangent...] :
            cotangent isa Zero ? fill(cotangent, count) : Any[cotangent]
    length(given) == count || refuse("there are ", count, " results, but ", length(given),
                                     " cotangents\n  pass a tuple, with ZeroTangent() for zeros")
    floats, inputs = findall(is_float, tape.outputs), findall(!isnothing, tape.inputs)
    tangents = Any[space === nothing ? NoTangent() : ZeroTangent() for space in tape.inputs]
    (isempty(inputs) || all(n -> given[n] isa Zero, floats)) && return tangents
    GC.@preserve tape with_scope(tape.outputs[1].device; tape.reversed) do scope
        seeds = Pointer[lend_tangent(scope, given[n], tape.outputs[n]) for n in floats]
        for (n, gradient) in zip(inputs, pull_handles(scope, tape.handle, seeds, length(inputs)))
            tangents[n] = take_tangent(scope, gradient, tape.inputs[n])
        end
    end
    return tangents
end

"From a tangent for each input to one for each result, by the pullback of the pullback."
function push(tape::Tape, given::Vector{Any})
    floats, inputs = findall(is_float, tape.outputs), findall(!isnothing, tape.inputs)
    tangents = Any[is_float(space) ? ZeroTangent() : NoTangent() for space in tape.outputs]
    (isempty(floats) || all(n -> given[n] isa Zero, inputs)) && return tangents
    GC.@preserve tape with_scope(tape.outputs[1].device; tape.reversed) do scope
        anywhere = Any[fill!(allocate(Tensor, scope.device, eltype(space.array), space.dims), 1)
                       for space in tape.outputs[floats]]
        seeds = Pointer[lend(scope, x, tape.outputs[n].origin) for (n, x) in zip(floats, anywhere)]
        _, transposed = record(scope, anywhere, seeds) do
            pull_handles(scope, tape.handle, seeds, length(inputs))
        end
        directions = Pointer[lend_tangent(scope, given[n], tape.inputs[n]) for n in inputs]
        changes = pull_handles(scope, transposed.handle, directions, length(floats))
        for (n, handle) in zip(floats, changes)
            tangents[n] = take_tangent(scope, handle, tape.outputs[n])
        end
    end
    return tangents
end

"As `compute`, with the tape of the call."
function compute_recorded(::Type{A}, device::Device, text::String, arguments) where {A}
    return with_scope(device; reversed=false) do scope
        bound = CArgument[by_position(scope, name, x) for (name, x) in arguments]
        values = Any[x for (_, x) in arguments]
        results, tape = record(scope, values, Pointer[argument.tensor for argument in bound]) do
            [run_generated(scope, text, (), bound)]
        end
        take(A, scope, only(results)), tape
    end
end

"`f(x)` and its pullback, for an `f` that makes each of its tensors by one call of the library."
function differentiate_call(f, x::AbstractTensor)
    y = Ref{Any}()
    tape = with_scope(device(x); reversed=false) do scope
        handle = lend(scope, x)
        _, recorded = record(scope, Any[x], [handle]) do
            y[] = f(view_of(x, shared_handle(handle), Val(ndims(x))))
            [lend(scope, y[])]
        end
        recorded
    end
    return y[], ȳ -> only(pull(tape, ȳ))
end
