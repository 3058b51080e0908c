"""
The tensor handles of one call, which are freed as it ends, and the layouts that keep their memory
alive. Ops and formulas run on `device`. Ops have their axes `reversed`.
"""
mutable struct Scope
    const device::Device
    const reversed::Bool
    const handles::Vector{Pointer}
    const loans::Vector{Layout}
end

function with_scope(body, device::Device; reversed::Bool)
    scope = Scope(device, reversed, Pointer[], Layout[])
    GC.@preserve scope try
        return body(scope)
    finally
        for handle in scope.handles
            @unchecked ricci_tensor_free(handle::Pointer)::Cvoid
        end
    end
end

hold(scope::Scope, handle::Pointer) = (push!(scope.handles, handle); handle)

ordered(scope::Scope, values::Vector{Int}) = scope.reversed ? reverse(values) : values

"The device of the first array that is bound to one. Ranges are not, and follow the others."
function common_device(values, default::Device=HOST)
    for value in values
        value isa AbstractArray && !(value isa AbstractRange) && return device(value)
    end
    return default
end

function borrow(scope::Scope, from::Layout, T::Type, origin::Vector{Int})
    push!(scope.loans, from)
    shape = ordered(scope, from.dims)
    strides = ordered(scope, from.strides .÷ Int(sizeof(T)))
    starts = ordered(scope, origin)
    made = Ref(C_NULL)
    GC.@preserve shape strides starts begin
        array = CArray(sizeof(CArray), from.memory, from.offset, from.byte_size, dtype(T),
                       length(shape), pointer(shape), pointer(strides), pointer(starts),
                       from.read_only)
        @checked ricci_tensor_borrow(from.device.handle::Pointer, array::Ref{CArray},
                                     C_NULL::Pointer, C_NULL::Pointer, made::Ref{Pointer})
    end
    return hold(scope, made[])
end

"A handle to `x` until the scope ends. It is null for `nothing`."
function lend(scope::Scope, x::AbstractArray, origin::Vector{Int}=origins(x))
    dtype(eltype(x))
    follows = x isa AbstractRange && !is_host(scope.device)
    from = follows ? Layout(layout(duplicate(x, scope.device)); read_only=true) : readable_layout(x)
    return borrow(scope, from, eltype(x), origin)
end

lend(::Scope, ::Nothing) = C_NULL
lend(::Scope, x) = refuse("expected an array, but got a ", typeof(x))

function lend_target(scope::Scope, x::AbstractArray, origin::Vector{Int}=origins(x))
    dtype(eltype(x))
    from = element_layout(x)
    from === nothing &&
        refuse("cannot write into a ", nameof(typeof(x)), " whose memory is not strided\n  ",
               "write into an Array, and copy from there")
    return borrow(scope, from, eltype(x), origin)
end

lend_target(::Scope, ::Nothing) = C_NULL

"The element type, layout and origins of a handle, in Julia's order. The layout has no root."
function describe(scope::Scope, handle::Pointer)
    described = Ref(CArray(sizeof(CArray), C_NULL, 0, 0, 0, 0, C_NULL, C_NULL, C_NULL, 0))
    @checked ricci_tensor_describe(handle::Pointer, described::Ref{CArray})
    holder = Ref(C_NULL)
    @checked ricci_tensor_device(handle::Pointer, holder::Ref{Pointer})
    array = described[]
    T = element_type(array.dtype)
    read(list) = ordered(scope, Int[unsafe_load(list, d) for d in 1:array.ndim])
    found = Layout(nothing, own_device(holder[]), array.memory, array.byte_size, array.byte_offset,
                   read(array.shape), read(array.strides) .* Int(sizeof(T)), array.read_only != 0)
    return T, found, read(array.origin)
end

"A new result of the library as Julia's own: an `Array` on the host, and else a `Tensor`."
function take(scope::Scope, handle::Pointer)
    T, found, origin = describe(scope, handle)
    if is_host(found.device)
        # A wrapped pointer would hide its size from the collector, and could not be resized.
        array = allocate(HOST, T, found.dims)
        copy_handle(handle, HOST, lend_target(scope, array, origin))
        return with_origins(array, origin)
    end
    filter!(!=(handle), scope.handles)
    root = Handle(handle, @entry ricci_tensor_free)
    note_device_bytes(prod(found.dims) * sizeof(T))
    owned = Layout(root, found.device, found.memory, found.byte_size, found.offset, found.dims,
                   found.strides, found.read_only)
    return with_origins(Tensor{T,length(origin)}(owned), origin)
end

const UNSEEN_BYTES = Threads.Atomic{Int}(0)
const COLLECTION_BYTES = 256 << 20

# The collector sees only a tensor's few bytes on the host, and would let a GPU fill up.
function note_device_bytes(bytes::Int)
    Threads.atomic_add!(UNSEEN_BYTES, bytes) + bytes < COLLECTION_BYTES && return
    UNSEEN_BYTES[] = 0
    GC.gc(false)
end
