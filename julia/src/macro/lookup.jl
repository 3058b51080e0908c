# The elements of plain arrays. readers.jl has the same for traced ones.

"`pad(index)`. Its `value` is `nothing` for zero."
struct Padded{I,V}
    index::I
    value::V
end

"`mod(index)` or `clamp(index)`."
struct Folded{F,I}
    fold::F
    index::I
end

"A subscript that the ranges do not keep inside its axis."
struct Unchecked{I}
    index::I
end

inner(x) = x
inner(x::Union{Padded,Folded,Unchecked}) = x.index

resolved(x, axis) = inner(x)
resolved(x::Folded, axis) = x.fold(x.index, axis)

is_padding(x, axis) = false
is_padding(x::Padded, axis) = !(x.index in axis)

padding(x::Padded, T::Type, rest...) = x.value === nothing ? zero(T) : convert(T, x.value)
padding(x, T::Type, next, rest...) = padding(next, T, rest...)

function axes_for(x, subscripts::NTuple{N,Any}) where {N}
    return ntuple(d -> axis_of(x, d, Val(N), "an array"), Val(N))
end

const Wrapper = Union{Padded,Folded}

@inline function look(x, subscripts::Vararg{Any,N}) where {N}
    any(map(s -> inner(s) isa Term, subscripts)) && return look_up_terms(x, subscripts)
    any(map(s -> s isa Wrapper, subscripts)) || return x[map(inner, subscripts)...]
    ranges = axes_for(x, subscripts)
    any(map(is_padding, subscripts, ranges)) &&
        return padding(subscripts[1], eltype(x), Base.tail(subscripts)...)
    return x[map(resolved, subscripts, ranges)...]
end

# A type in a tuple would be known only as a DataType.
struct Packed{T} end

pack(x) = x
pack(::Type{T}) where {T} = Packed{T}()
unpack(x) = x
unpack(::Packed{T}) where {T} = T
