# Indexing by integers, ranges, arrays and masks.

"`x` in a shape with one axis for each index, and the indices as integers or arrays of them."
function resolve_indices(x::AbstractTensor, given::Tuple)
    indices = to_indices(x, given)
    checkbounds(Bool, x, map(checkable, indices)...) || throw(BoundsError(x, given))
    dims = length(indices) == 1 ? (length(x),) : merged_dims(size(x), indices)
    return reshape(x, dims), linear_indices(size(x), indices, device(x))
end

# The device checks the values that it holds.
checkable(index) = index
checkable(index::AnyTensor) = 1:0
checkable(index::Base.LogicalIndex) = index.mask isa AnyTensor ? falses(size(index.mask)) : index

width(index) = 1
width(index::Base.LogicalIndex) = ndims(index.mask)
width(::AbstractArray{CartesianIndex{N}}) where {N} = N

spanned(dims::Dims, index) = ntuple(d -> get(dims, d, 1), Val(width(index)))
after(dims::Dims, index) =
    ntuple(d -> dims[width(index)+d], Val(max(length(dims) - width(index), 0)))

merged_dims(::Dims, ::Tuple{}) = ()

function merged_dims(dims::Dims, indices::Tuple)
    return (prod(spanned(dims, indices[1])),
            merged_dims(after(dims, indices[1]), Base.tail(indices))...)
end

linear_indices(::Dims, ::Tuple{}, ::Device) = ()

function linear_indices(dims::Dims, indices::Tuple, device::Device)
    return (linear_index(indices[1], spanned(dims, indices[1]), device),
            linear_indices(after(dims, indices[1]), Base.tail(indices), device)...)
end

linear_index(index::StridedIndex, ::Dims, ::Device) = unshifted(index)

function linear_index(index::Base.LogicalIndex, dims::Dims, device::Device)
    return linear_index(findall(vec(index.mask)), dims, device)
end

function linear_index(index::AbstractArray{<:CartesianIndex}, dims::Dims, device::Device)
    return linear_index(map(i -> LinearIndices(dims)[i], index), dims, device)
end

# Indices are the one kind of array that moves unasked, as `x[[1, 3]]` must work.
function linear_index(index::AbstractArray{<:Integer}, ::Dims, onto::Device)
    is_resident(index) || return duplicate(convert(Array{Int}, index), onto)
    device(index) == onto || is_host(device(index)) || refuse_mixed(onto, device(index))
    return moved(index, onto)
end

function Base.findall(mask::AbstractTensor{Bool})
    flat = vec(mask)
    found = similar(flat, Int, count(flat))
    isempty(found) || update!(found, "(max) y[max(rank[i], 1)] = i if mask[i]",
                              (:rank => cumsum(flat), :mask => flat))
    return ndims(mask) == 1 ? found : CartesianIndices(mask)[Array(found)]
end

Base.findall(f::Function, x::AbstractTensor) = findall(f.(x))
Base.findall(f::Base.Fix2{typeof(in)}, x::AbstractTensor) = findall(f.(x))
Base.filter(f, x::AbstractTensor) = vec(x)[findall(vec(f.(x)))]

"""
The text of `x` at `indices` once its integers and ranges have been taken as a view, that view, the
indices of the result, and the arguments for the arrays among them.
"""
function gathering(x::AbstractTensor, given::Tuple)
    whole = map((index, axis) -> index isa StridedIndex ? index : Base.Slice(axis), given, axes(x))
    names, subscripts, arguments = indices(sum(ndims, given; init=0)), String[], Arguments()
    rest = copy(names)
    for (d, index) in enumerate(given)
        index isa Integer && continue
        own = splice!(rest, 1:ndims(index))
        index isa StridedIndex || push!(arguments, Symbol(:k, d) => index)
        push!(subscripts, index isa StridedIndex ? only(own) : element("k$d", own))
    end
    return subscripts, strided_view(x, whole), names, arguments
end

function gather(x::AbstractTensor{T}, given::Tuple) where {T}
    subscripts, part, names, arguments = gathering(x, given)
    text = "$(element(:y, names)) := $(element(:x, subscripts))"
    return compute(family(x){T,length(Base.index_dimsum(given...))},
                   device(x), text, push!(arguments, :x => part))
end

"As in Julia, the last of the values for one element is kept."
function scatter!(x::AbstractTensor, values::AbstractArray, given::Tuple)
    subscripts, part, names, arguments = gathering(x, given)
    statements, filters = String[], String[]
    for (axis, subscript) in enumerate(subscripts)
        startswith(subscript, 'k') || continue
        name = Symbol(first(split(subscript, '[')))
        index = last(arguments[findfirst(pair -> first(pair) === name, arguments)])
        ndims(index) == 0 && continue
        own = split(subscript, ('[', ',', ']'))[2:end-1]
        order = join(("$step*$i" for (step, i) in zip(column_major(size(index), 1), own)), " + ")
        push!(statements, "last$axis[j] := 0 (j in axes(y, $axis))",
              "(max) last$axis[$subscript] = $order")
        push!(filters, "last$axis[$subscript] == $order")
    end
    filter = isempty(filters) ? "" : " if " * join(filters, " && ")
    push!(statements, "(max) $(element(:y, subscripts)) = $(element(:x, names))$filter")
    update!(part, join(statements, '\n'), push!(arguments, :x => values))
    return x
end

"""
Combines `values` into `x` at indices that may repeat. The `assignment` is `+=`, or `=` for one that
overwrites an element with what the `reducer` makes of its values.
"""
function combine_at!(x::AbstractTensor, reducer::String, assignment::String, values::AbstractArray,
                     given::Tuple)
    from, resolved = resolve_indices(x, given)
    subscripts, part, names, arguments = gathering(from, resolved)
    push!(arguments, :x => reshape(values, map(length, Base.index_shape(resolved...))))
    text = "($reducer) $(element(:y, subscripts)) $assignment $(element(:x, names))"
    update!(part, text, arguments)
    return x
end

function Base.getindex(x::AbstractTensor, given...)
    indices = to_indices(x, given)
    indices isa Tuple{Vararg{Int}} && return x[indices...]
    return copy(view(x, given...))
end

function Base.setindex!(x::AbstractTensor, value, given...)
    indices = to_indices(x, given)
    indices isa Tuple{Vararg{Int}} && return setindex!(x, value, indices...)
    part = view(x, given...)
    value isa AbstractArray ||
        throw(ArgumentError("one value cannot be assigned to many elements; use .= instead"))
    Base.setindex_shape_check(value, size(part)...)
    part .= reshape(is_resident(value) ? as_tensor(value) : value, size(part))
    return x
end

# Base's `vcat` and its kin come here when their first array is an `Array`.
function Base.setindex!(x::Array, value::AbstractTensor, given::Union{AbstractRange{Int},Colon}...)
    is_host(device(value)) || refuse_mixed(HOST, device(value))
    return setindex!(x, Array(value), given...)
end

# Base's slices of a wrapper, such as one with other axes, end here.
Base._unsafe_getindex!(y::AbstractArray, x::Wrapped, given::Union{Real,AbstractArray}...) =
    copy_elements!(y, view(x, given...))

# Single elements.

function refuse_scalar(x::AbstractTensor)
    refuse("an element of a tensor on ", device(x).name, " cannot be indexed alone",
           is_tracing() ? " under jit" : "", "\n  use whole arrays, or download it with Array(x)")
end

@inline function address(x::Tensor{T}, index::Dims) where {T}
    position = length(index) == 1 ? Tuple(CartesianIndices(x)[index[1]]) :
               ntuple(d -> get(index, d, 1), Val(ndims(x)))
    offset = sum((position .- 1) .* x.elements.strides; init=0)
    return Base.unsafe_convert(Ptr{T}, x) + offset * sizeof(T)
end

@inline function require_scalars(x::Tensor)
    x.elements.address != C_NULL && TRACE_COUNT[] == 0 && return
    is_host(device(x)) && !is_tracing() || refuse_scalar(x)
end

Base.@propagate_inbounds function Base.getindex(x::Tensor{T}, index::Int...) where {T}
    @boundscheck checkbounds(x, index...)
    require_scalars(x)
    is_indirect(x) && return x.elements.root[index...]::T
    return GC.@preserve x unsafe_load(address(x, index))
end

Base.@propagate_inbounds function Base.setindex!(x::Tensor{T}, value, index::Int...) where {T}
    @boundscheck checkbounds(x, index...)
    require_scalars(x)
    is_indirect(x) ? (x.elements.root[index...] = value) :
    GC.@preserve x unsafe_store!(address(x, index), convert(T, value))
    return x
end

Base.getindex(x::Tensor{<:Any,0}) = as_number(x)
Base.getindex(x::TracedTensor, index::Int...) = as_number(copy(view(x, index...)))
Base.setindex!(x::TracedTensor, value, index::Int...) = (fill!(view(x, index...), value); x)
