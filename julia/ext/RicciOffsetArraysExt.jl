module RicciOffsetArraysExt

using OffsetArrays: OffsetArrays, IdOffsetRange, OffsetArray
using Ricci: Ricci, AbstractTensor, TensorStyle

const OffsetTensor = OffsetArray{<:Any,<:Any,<:AbstractTensor}

Ricci.walk(x::OffsetArray) = Ricci.layout(parent(x))
Ricci.as_tensor(x::OffsetArray) = Ricci.as_tensor(parent(x))
Ricci.on_axes(y::AbstractArray, ranges::Tuple{IdOffsetRange,Vararg{IdOffsetRange}}) =
    OffsetArray(y, ranges)
OffsetArrays.no_offset_view(x::Ricci.Shifted) = parent(x)

Base.BroadcastStyle(::Type{A}) where {A<:OffsetTensor} = TensorStyle{ndims(A)}()
Base.Array(x::OffsetTensor) = Array(parent(x))
Base.collect(x::OffsetTensor) = Array(parent(x))
Base.mapreduce(f, op, x::OffsetTensor; options...) =
    mapreduce(identity, op, Ricci.lazily(f, x); options...)
Base.show(io::IO, x::OffsetTensor) = Ricci.show_inline(io, x)
Base.show(io::IO, ::MIME"text/plain", x::OffsetTensor) = Ricci.show_block(io, x)

Base._unsafe_getindex!(y::AbstractArray, x::OffsetTensor, indices::Union{Real,AbstractArray}...) =
    Ricci.copy_elements!(y, view(x, indices...))

function Base.view(x::OffsetTensor, indices::Vararg{Any,M}) where {M}
    return view(Ricci.Shifted(parent(x), map(UnitRange, axes(x))...), indices...)
end

end
