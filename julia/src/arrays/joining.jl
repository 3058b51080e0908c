# Base builds `cat` and its kin from `similar` and `setindex!`, apart from these.

const Block = Union{AbstractTensor{<:Any,1},AbstractTensor{<:Any,2}}

# Base would use `copyto!`, which crosses devices.
function Base.typed_hcat(::Type{T}, first::Block, rest::AbstractVecOrMat...) where {T}
    common_device((first, rest...))
    return Base._typed_hcat(T, (first, rest...))
end

# With a number among the blocks, Base would copy element by element.
function Base.typed_hvncat(::Type{T}, (rows, columns)::Dims{2}, row_first::Bool, first::Block,
                           rest::Union{AbstractVecOrMat,Number}...) where {T}
    block(x) = x isa Number ? fill!(similar(first, T, 1, 1), x) : T.(x)
    blocks = Any[block(x) for x in (first, rest...)]
    grid = row_first ? permutedims(reshape(blocks, columns, rows)) : reshape(blocks, rows, columns)
    return vcat((hcat(row...) for row in eachrow(grid))...)
end

# `[a;;; b]`
function Base.typed_hvncat(::Type{T}, d::Int, first::AbstractTensor,
                           rest::AbstractArray...) where {T}
    return convert(AbstractArray{T}, cat(first, rest...; dims=d))
end

Base.hvncat(d::Int, first::AbstractTensor, rest::AbstractArray...) = cat(first, rest...; dims=d)

function Base.vcat(first::Number, x::AbstractTensor{<:Any,1})
    return vcat(fill!(similar(x, typeof(first), 1), first), x)
end
