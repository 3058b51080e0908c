# New arrays, copies and fills.

function Base.similar(x::Union{AbstractTensor,Rearranged,Transposed}, ::Type{T},
                      dims::Dims) where {T}
    # Base's generic code on the host may ask for anything, such as an array of indices.
    T <: Stored || !is_host(device(x)) || return Array{T}(undef, dims)
    return allocate(family(x), device(x), T, dims)
end

for A in (AbstractTensor, RowTensor)
    @eval Base.Array{T,N}(x::$A) where {T,N} = convert(Array{T,N}, download(x))
end

Base.Array(x::Wrapped) = download(x)
Base.collect(x::AnyTensor) = download(x)
Base.copy(x::AbstractTensor) = is_indirect(x) ? direct(x) : duplicate(x)
Base.copy(x::RowTensor) = copy(parent(x))'
Base.copy(x::Rearranged) = duplicate(x)
Base.unaliascopy(x::AbstractTensor) = copy(x)
Base.deepcopy_internal(x::AbstractTensor, seen::IdDict) = get!(() -> copy(x), seen, x)
Base.fill!(x::AnyTensor, value) =
    broadcast_into!(x, Broadcasted(identity, (convert(eltype(x), value),), axes(x)))
Base.AbstractArray{T,N}(x::AbstractTensor{<:Any,N}) where {T,N} = copyto!(similar(x, T), x)

# `copyto!` is how elements are moved into an array that exists, so it crosses devices.
function copy_elements!(y::AbstractArray, x::AbstractArray)
    length(x) <= length(y) || throw(BoundsError(y, 1:length(x)))
    by_position(z) = is_resident(z) ? as_tensor(z) : z
    target = length(x) < length(y) ? view(vec(by_position(y)), 1:length(x)) : by_position(y)
    source = size(x) == size(target) ? by_position(x) : reshape(by_position(x), size(target))
    if eltype(x) === eltype(y)
        assign!(target, source)
    elseif device(x) == device(y) && is_resident(x)
        target .= source
    else
        assign!(target, convert(Array{eltype(y)}, is_resident(x) ? download(source) : source))
    end
    return y
end

for (Y, X) in ((AbstractTensor, Companion), (HostArray, AbstractTensor))
    @eval Base.copyto!(y::$Y, x::$X) = copy_elements!(y, x)

    @eval function Base.copyto!(y::$Y, to::Integer, x::$X, from::Integer, count::Integer)
        count >= 0 || throw(ArgumentError("cannot copy $count elements"))
        copy_elements!(view(vec(y), to:to+count-1), view(vec(x), from:from+count-1))
        return y
    end
end

# Base's copy from any other array ends here.
for (Y, Style, X) in ((AbstractTensor, IndexStyle, AbstractArray),
                      (AbstractTensor{<:Any,2}, IndexCartesian, LinearAlgebra.AdjOrTransAbsMat))
    @eval Base.copyto_unaliased!(::IndexStyle, y::$Y, ::$Style, x::$X) = copy_elements!(y, x)
end

Base.copyto!(y::AbstractTensor, to::Integer, x::AbstractTensor) = copyto!(y, to, x, 1, length(x))

function Base.copyto!(y::AbstractTensor, to::CartesianIndices, x::AbstractTensor,
                      from::CartesianIndices)
    copy_elements!(view(y, to.indices...), view(x, from.indices...))
    return y
end

function flipped(x::AbstractTensor, dims)
    dims === (:) || all(in(1:ndims(x)), dims) || throw(ArgumentError("invalid dimensions $dims"))
    ranges = ntuple(Val(ndims(x))) do d
        dims === (:) || d in dims ? (size(x, d):-1:1) : (1:1:size(x, d))
    end
    return view(x, ranges...)
end

for A in (AbstractTensor, AbstractTensor{<:Any,1})
    @eval Base.reverse(x::$A; dims=:) = copy(flipped(x, dims))
    @eval Base.reverse!(x::$A; dims=:) = x .= flipped(x, dims)
end

function Base.repeat(x::AbstractTensor{T}; inner=(), outer=()) where {T}
    inner, outer = something(inner, ()), something(outer, ())
    all(>=(0), (inner..., outer...)) || throw(ArgumentError("a count of repetitions is negative"))
    N = max(ndims(x), length(inner), length(outer))
    subscripts = ["mod((i$d - 1) // $(max(get(inner, d, 1), 1)) + 1)" for d in 1:ndims(x)]
    dims = ntuple(d -> Int(get(inner, d, 1) * size(x, d) * get(outer, d, 1)), Val(N))
    0 in dims && return similar(x, dims)
    text = element(:y, indices(N)) * " := " * element(:x, subscripts) * stated_ranges(1:N, dims)
    return compute(family(x){T,N}, device(x), text, (:x => x,))
end

function Base.:(==)(a::AbstractTensor, b::Companion)
    axes(a) == axes(b) || return false
    return device(a) == device(b) && eltype(b) <: Element ? all(a .== b) : collect(a) == collect(b)
end

Base.:(==)(a::Array, b::AbstractTensor) = b == a
Base.isequal(a::AbstractTensor, b::AbstractTensor) = isequal(Array(a), Array(b))
Base.hash(x::AbstractTensor, seed::UInt) = hash(Array(x), seed)
