"The tangent of what has no derivative, as in ChainRules."
struct NoTangent end

"A tangent of zeros, as in ChainRules."
struct ZeroTangent end

Base.show(io::IO, tangent::Union{NoTangent,ZeroTangent}) = print(io, nameof(typeof(tangent)), "()")

const Zero = Union{NoTangent,ZeroTangent,Nothing}

is_float(x) = x isa AbstractArray && eltype(x) <: AbstractFloat

"What a tangent must have in common with its primal."
struct Space
    type::Type
    device::Device
    dims::Vector{Int}
    origin::Vector{Int}
end

function Space(scope::Scope, handle::Pointer)
    T, found, origin = describe(scope, handle)
    return Space(T, found.device, found.dims, origin)
end

"""
A recorded call. An input that is no float array has no space. `loans` keeps alive the memory that
the library's tape borrows.
"""
struct Tape
    handle::Handle
    reversed::Bool
    loans::Vector{Layout}
    inputs::Vector{Union{Nothing,Space}}
    outputs::Vector{Space}
end

is_float(space::Space) = space.type <: AbstractFloat

"Runs `body`, which gives the handles of its results, and returns those and the tape."
function record(body, scope::Scope, values::Vector{Any}, handles::Vector{Pointer})
    floats = Bool[is_float(value) for value in values]
    inputs = Union{Nothing,Space}[floats[n] ? Space(scope, handles[n]) : nothing
                                  for n in eachindex(handles)]
    made = Ref(C_NULL)
    any(floats) && @checked ricci_tape_start(handles[floats]::Ptr{Pointer}, count(floats)::Int32,
                                             made::Ref{Pointer})
    handle = Handle(made[], @entry ricci_tape_free)
    try
        results = body()::Vector{Pointer}
        outputs = Space[Space(scope, result) for result in results]
        ends = results[is_float.(outputs)]
        any(floats) && @checked ricci_tape_stop(handle::Pointer, ends::Ptr{Pointer},
                                                length(ends)::Int32)
        return results, Tape(handle, scope.reversed, copy(scope.loans), inputs, outputs)
    catch
        finalize(handle)
        rethrow()
    end
end

# Rooting a vector does not pin its memory, which `push!` and `resize!` may free.
function check_loan(loan::Layout)
    root = loan.root
    root isa Vector && (pointer(root) != loan.memory || sizeof(root) < loan.byte_size) &&
        refuse("a vector that this pullback reads has been resized since the forward pass")
end

function lend_cotangent(scope::Scope, cotangent, space::Space)
    cotangent isa Zero && return C_NULL
    cotangent isa Real && (cotangent = to(fill(space.type(cotangent)), space.device))
    cotangent isa AbstractArray && dims_of(cotangent) == space.dims ||
        refuse("the cotangent of a result of size ", Tuple(space.dims), " is a ",
               summary(cotangent))
    handle = lend(scope, cotangent, space.origin)
    eltype(cotangent) == space.type && return handle
    converted = Ref(C_NULL)
    @checked ricci_tensor_astype(handle::Pointer, dtype(space.type)::Int32, converted::Ref{Pointer})
    return hold(scope, converted[])
end

"From the cotangent of the result, or a tuple of those of the results, to a tangent for each input."
function pull(tape::Tape, cotangent)
    count = length(tape.outputs)
    given = cotangent isa Tuple ? Any[cotangent...] :
            cotangent isa Zero ? fill(cotangent, count) : Any[cotangent]
    length(given) == count || refuse("there are ", count, " results, but ", length(given),
                                     " cotangents\n  pass a tuple, with ZeroTangent() for zeros")
    floats = findall(is_float, tape.outputs)
    tangents = Any[space === nothing ? NoTangent() : ZeroTangent() for space in tape.inputs]
    (all(isnothing, tape.inputs) || all(n -> given[n] isa Zero, floats)) && return tangents
    foreach(check_loan, tape.loans)
    GC.@preserve tape with_scope(tape.outputs[1].device; tape.reversed) do scope
        seeds = Pointer[lend_cotangent(scope, given[n], tape.outputs[n]) for n in floats]
        # Left to the library, a gradient might share the memory of the caller's cotangent.
        places = Pointer[]
        for (n, space) in enumerate(tape.inputs)
            space === nothing && continue
            tangents[n] = with_origins(allocate(space.device, space.type, space.dims), space.origin)
            push!(places, lend_target(scope, tangents[n]))
        end
        @checked ricci_tape_pull(tape.handle::Pointer, seeds::Ptr{Pointer}, length(seeds)::Int32,
                                 places::Ptr{Pointer}, length(places)::Int32)
    end
    return tangents
end
