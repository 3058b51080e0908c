# Views of tensors are tensors. Those without strides read and write through Base's wrapper.

"The elements of a tensor, of another package's GPU array or of a view of either, by position."
as_tensor(x::AbstractTensor) = x
as_tensor(x::Shifted) = as_tensor(parent(x))
as_tensor(x::PermutedDimsArray) = permuted(as_tensor(parent(x)), permutation(x))
as_tensor(x::Base.ReshapedArray) = reshape(as_tensor(parent(x)), size(x))

function as_tensor(x::Union{Adjoint,Transpose})
    from = as_tensor(parent(x))
    return ndims(from) == 1 ? reshape(from, size(x)) : permuted(from, (2, 1))
end

function as_tensor(x::SubArray)
    by_position(index, axis) = first(axis) == 1 ? index : unshifted(index) .- (first(axis) - 1)
    indices = map(by_position, parentindices(x), axes(parent(x)))
    return as_tensor(view(as_tensor(parent(x)), map(unshifted, indices)...))
end

unshifted(index::AbstractUnitRange) = Int(first(index)):Int(last(index))
unshifted(index::Union{Base.OneTo,Base.Slice{<:Base.OneTo}}) = index
unshifted(index) = index

function as_tensor(x::AbstractArray{T,N}) where {T,N}
    element_layout(x) === nothing || return borrow_tensor(x)
    refuse("a ", nameof(typeof(x)), " of an array on ", device(x).name, " has no strides\n  ",
           "copy the array inside it first, or write the same with a broadcast")
end

function view_of(x::AbstractTensor{T}, handle::Pointer, ::Val{N}) where {T,N}
    return adopt(family(x){T,N}, handle, device(x), x.elements)
end

function permuted(x::AbstractTensor{T,N}, order::Dims{N}) where {T,N}
    isperm(order) || throw(ArgumentError("$order is no permutation of the axes 1:$N"))
    if is_indirect(x)
        return indirect(PermutedDimsArray{T,N,order,invperm(order),typeof(x)}(x))::typeof(x)
    end
    return GC.@preserve x view_of(x, permuted_handle(x.elements.handle, order), Val(N))
end

function Base.PermutedDimsArray(x::Union{AbstractTensor,Rearranged,Transposed}, order)
    length(order) == ndims(x) ||
        throw(ArgumentError("$order is no permutation of the axes 1:$(ndims(x))"))
    return permuted(as_tensor(x), ntuple(d -> Int(order[d]), Val(ndims(x))))
end

Base.permutedims(x::AbstractTensor, order) = copy(PermutedDimsArray(x, order))
Base.adjoint(x::AbstractTensor{<:Real,2}) = permuted(x, (2, 1))
Base.transpose(x::AbstractTensor{<:Any,2}) = permuted(x, (2, 1))

Base.permutedims!(y::AbstractTensor, x::AbstractTensor, order) = y .= PermutedDimsArray(x, order)

function reshaped_handle(scope::Scope, handle::Pointer, dims::Dims{N}) where {N}
    made = Ref(C_NULL)
    @checked ricci_tensor_reshape(handle::Pointer, N::Int32, Ref((dims..., 0))::Pointer,
                                  made::Ref{Pointer})
    return hold(scope, made[])
end

function Base.reshape(x::AnyTensor, dims::Dims{N}) where {N}
    prod(dims) == length(x) && all(>=(0), dims) ||
        throw(DimensionMismatch("an array of size $(size(x)) cannot be reshaped to $dims"))
    from = as_tensor(x)
    size(from) === dims && return from
    if is_indirect(from) || reshaped_strides(size(from), strides(from), dims) === nothing
        return reshape_indirectly(from, dims)::family(from){eltype(x),N}
    end
    return with_scope(device(from); reversed=true) do scope
        handle = reshaped_handle(scope, lend(scope, from), reverse(dims))
        view_of(from, reversed_handle(handle, Val(N)), Val(N))
    end
end

# A reshape of a reshape may have strides again.
function reshape_indirectly(x::AbstractTensor, dims::Dims)
    root = x.elements.root
    is_indirect(x) && root isa Base.ReshapedArray && return reshape(parent(root), dims)
    return indirect(invoke(reshape, Tuple{AbstractArray,Dims}, x, dims))
end

for signature in ((), (:(::typeof(reshape)),))
    shaping = map(_ -> :reshape, signature)
    @eval function Base.reinterpret($(signature...), ::Type{T}, x::AbstractTensor) where {T}
        types = Tuple{$(map(_ -> :(typeof(reshape)), signature)...),Type{T},AbstractArray}
        wrapper = invoke(reinterpret, types, $(shaping...), T, x)
        is_strided = T <: Stored && element_layout(wrapper) !== nothing
        return is_strided ? borrow_tensor(wrapper) : wrapper
    end
end

"A view by an integer or a range for each axis."
function strided_view(x::AbstractTensor, indices::Tuple)
    dims = map(length, filter(index -> !(index isa Integer), indices))
    return with_scope(device(x); reversed=false) do scope
        handle = Ref(lend(scope, x))
        foreach(ntuple(identity, Val(ndims(x))), indices) do d, index
            index isa Base.Slice && return
            start, stride = first(index) - 1, index isa Integer ? 1 : step(index)
            @checked ricci_tensor_slice(handle[]::Pointer, (d - 1)::Int32, start::Int64,
                                        length(index)::Int64, stride::Int64, handle::Ref{Pointer})
            hold(scope, handle[])
        end
        kept = length(dims) == ndims(x) ? handle[] : reshaped_handle(scope, handle[], dims)
        view_of(x, shared_handle(kept), Val(length(dims)))
    end
end

function Base.view(x::Union{AbstractTensor,Rearranged,Transposed}, given::Vararg{Any,M}) where {M}
    from, indices = resolve_indices(as_tensor(x), given)
    is_strided = indices isa Tuple{Vararg{StridedIndex}} && !is_indirect(from)
    return is_strided ? strided_view(from, indices) : indirect(SubArray(from, indices))
end

function Base.view(x::Shifted{<:Any,<:Any,<:AbstractTensor}, given::Vararg{Any,M}) where {M}
    wrapper = invoke(view, Tuple{AbstractArray,Vararg{Any,M}}, x, given...)
    return on_axes_of(wrapper, as_tensor(wrapper))
end

read_through(x::SubArray) = gather(direct(parent(x)), parentindices(x))
read_through(x::Base.ReshapedArray) = reshape(copy(parent(x)), size(x))
read_through(x::PermutedDimsArray) = permuted(direct(parent(x)), permutation(x))

function write_through!(x::SubArray, values::AbstractTensor)
    whole = direct(parent(x))
    scatter!(whole, values, parentindices(x))
    is_indirect(parent(x)) && write_through!(parent(x).elements.root, whole)
end

write_through!(x::Base.ReshapedArray, values) = parent(x) .= reshape(values, size(parent(x)))

function write_through!(x::PermutedDimsArray, values)
    return parent(x) .= permuted(values, invperm(permutation(x)))
end
