# A type of Ricci's own, so that `similar` can be defined for it without piracy.
struct Axis <: AbstractUnitRange{Int}
    start::Int
    stop::Int
end

Axis(range::AbstractUnitRange) = Axis(first(range), last(range))
Base.first(axis::Axis) = axis.start
Base.last(axis::Axis) = axis.stop
Base.axes(axis::Axis) = (axis,)
Base.axes1(axis::Axis) = axis
Base.getindex(axis::Axis, i::Int) = (@boundscheck checkbounds(axis, i); i)
Base.getindex(axis::Axis, i::AbstractUnitRange{<:Integer}) = (@boundscheck checkbounds(axis, i); i)
Base.reduced_index(axis::Axis) = Axis(axis.start, axis.start)
Base.show(io::IO, axis::Axis) = print(io, axis.start, ':', axis.stop)

"""
    Shifted(array, ranges...)

The elements of `array`, with no copy, on axes that need not start at 1: `Shifted(k, -2:2)`.
Formulas return one where a result has an origin, and `parent` gives its array.
"""
struct Shifted{T,N,A<:AbstractArray{T,N}} <: AbstractArray{T,N}
    parent::A
    axes::NTuple{N,Axis}

    function Shifted(array::AbstractArray{T,N}, ranges::AbstractUnitRange...) where {T,N}
        Base.require_one_based_indexing(array)
        map(length, ranges) == size(array) ||
            throw(DimensionMismatch("the axes $ranges do not fit the size $(size(array))"))
        return new{T,N,typeof(array)}(array, map(Axis, ranges))
    end
end

Base.parent(x::Shifted) = x.parent
Base.axes(x::Shifted) = x.axes
Base.size(x::Shifted) = size(x.parent)
Base.dataids(x::Shifted) = Base.dataids(x.parent)
Base.similar(x::Shifted, ::Type{T}, dims::Dims) where {T} = similar(x.parent, T, dims)
Base.copy(x::Shifted) = Shifted(copy(x.parent), x.axes...)

from_one(x::Shifted, index) = map((i, axis) -> i - first(axis) + 1, index, x.axes)

Base.@propagate_inbounds function Base.getindex(x::Shifted{T,N}, index::Vararg{Int,N}) where {T,N}
    @boundscheck checkbounds(x, index...)
    return x.parent[from_one(x, index)...]
end

Base.@propagate_inbounds function Base.setindex!(x::Shifted{T,N}, value,
                                                 index::Vararg{Int,N}) where {T,N}
    @boundscheck checkbounds(x, index...)
    x.parent[from_one(x, index)...] = value
    return x
end

const ShiftedAxis = Union{Axis,Base.IdentityUnitRange{Axis}}
const PlainAxis = Union{Base.OneTo,Int}

function similar_shifted(make, axes::Tuple)
    ranges = map(axis -> axis isa Int ? (1:axis) : axis, axes)
    return Shifted(make(map(length, ranges)), ranges...)
end

# Slices and broadcasts mix both kinds of axis, and no one tuple type says "holds an Axis".
for plain_count in 0:7
    Axes = Tuple{fill(PlainAxis, plain_count)...,ShiftedAxis,Vararg{Union{ShiftedAxis,PlainAxis}}}
    @eval Base.similar(x::Union{Array,BitArray,Shifted}, ::Type{T}, axes::$Axes) where {T} =
        similar_shifted(dims -> similar(x, T, dims), axes)
    @eval Base.similar(::Type{A}, axes::$Axes) where {A<:Union{Array,BitArray}} =
        similar_shifted(dims -> similar(A, dims), axes)
end

origins(x::AbstractArray) = map(axis -> Int(first(axis)) - 1, axes(x))

function with_origins(x::AbstractArray, origin::Dims)
    all(iszero, origin) && return x
    return Shifted(x, map((count, shift) -> (1:count) .+ shift, size(x), origin)...)
end
