# From the library's handles to Julia's arrays.

blank_array() = Ref(CArray(sizeof(CArray), C_NULL, 0, 0, 0, 0, C_NULL, C_NULL, C_NULL, 0))

function describe(handle::Pointer)
    array = blank_array()
    @checked ricci_tensor_describe(handle::Pointer, array::Ref{CArray})
    return array[]
end

"As `describe`, without the memory."
function form_of(handle::Pointer)
    array = blank_array()
    @checked ricci_tensor_layout(handle::Pointer, array::Ref{CArray})
    return array[]
end

function device_of(handle::Pointer)
    made = Ref(C_NULL)
    @checked ricci_tensor_device(handle::Pointer, made::Ref{Pointer})
    return own_device(made[])
end

read_list(list::Ptr{Int64}, rank::Val) = ntuple(d -> Int(unsafe_load(list, d)), rank)

"Takes over a handle to a view of `root`, or with `is_new` to a result."
function adopt(::Type{A}, handle::Pointer, device::Device, root;
               is_new::Bool=false) where {T,N,A<:AbstractTensor{T,N}}
    form = form_of(handle)
    dims, strides = read_list(form.shape, Val(N)), read_list(form.strides, Val(N))
    bytes = is_new && !is_tracing() ? prod(dims) * sizeof(T) : 0
    return A(own_elements(handle, device, dims, strides, root, bytes))
end

"Below this, a copy costs less than a finalizer."
const SMALL_BYTES = 4096

function adopt(::Type{Array{T,N}}, handle::Pointer, ::Device, root; is_new::Bool) where {T,N}
    array = describe(handle)
    dims, strides = read_list(array.shape, Val(N)), read_list(array.strides, Val(N))
    start, count = Ptr{T}(array.memory + array.byte_offset), prod(dims)
    is_dense(dims, strides) || return Array(adopt(Tensor{T,N}, handle, HOST, root; is_new))
    # Julia 1.10 cannot resize a vector whose memory is not its own.
    if count * sizeof(T) <= SMALL_BYTES || N == 1 && VERSION < v"1.11"
        copied = Array{T,N}(undef, dims)
        GC.@preserve copied unsafe_copyto!(pointer(copied), start, count)
        free_tensor(handle)
        return copied
    end
    free_tensor(C_NULL)
    note_held(count * sizeof(T))
    elements = Elements(handle, HOST, dims, strides, root, count * sizeof(T), C_NULL)
    wrapped = unsafe_wrap(Array, start, dims)
    finalizer(_ -> release(elements), memory_owner(wrapped))
    return wrapped
end

"A new result of the library as an `A`, by position."
function take(::Type{A}, scope::Scope, handle::Pointer; root=nothing) where {A<:AbstractArray}
    if form_of(handle).dtype != dtype(eltype(A))
        handle = converted(scope, handle, eltype(A))
    end
    rank = Val(ndims(A))
    placed = shifted_handle(handle, ntuple(_ -> 0, rank))
    if scope.reversed && ndims(A) > 1
        placed = reversed_handle(hold(scope, placed), rank)
    end
    return adopt(A, placed, scope.device, root; is_new=true)
end

"A new result on its own axes. It is an `Array` unless a tensor has been lent."
function take(scope::Scope, handle::Pointer)
    form = form_of(handle)
    return take_shifted(scope.family{element_type(form.dtype),Int(form.ndim)}, scope, handle)
end

function take_shifted(::Type{A}, scope::Scope, handle::Pointer) where {A}
    origin = ordered(scope, read_list(form_of(handle).origin, Val(ndims(A))))
    return with_origins(take(A, scope, handle), origin)
end

function converted(scope::Scope, handle::Pointer, T::Type)
    made = Ref(C_NULL)
    @checked ricci_tensor_astype(handle::Pointer, dtype(T)::Int32, made::Ref{Pointer})
    return hold(scope, made[])
end
