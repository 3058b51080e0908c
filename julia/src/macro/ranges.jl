# The ranges of indices. One that is sure to start at 1 is a `OneTo`, so that the type of a new
# array is known.

plain(range::Base.OneTo) = Base.OneTo{Int}(range)
plain(range::AbstractUnitRange{<:Integer}) = Int(first(range)):Int(last(range))
plain(range::AbstractRange) = range

"Axis `d` of an array that is read with `N` subscripts. One alone counts through all its elements."
function axis_of(x, d::Int, ::Val{N}, name::String) where {N}
    N == 1 && return x isa AbstractVector ? plain(axes(x, 1)) : Base.OneTo(length(x))
    ndims(x) == N || refuse(name, " has ", ndims(x), ndims(x) == 1 ? " axis" : " axes",
                            ", but ", N, " subscripts")
    return plain(axes(x, d))
end

function representative(arrays, name::String)
    isempty(arrays) && refuse("there is no ", name, " to take a range from")
    all(x -> axes(x) == axes(first(arrays)), arrays) ||
        refuse("every ", name, " must have the same axes")
    return first(arrays)
end

stated(range, ::Val, index::String) = refuse("the range of ", index, " is ", range, ", not a range")
stated(range::AbstractRange, ::Val, ::String) = plain(range)
stated(range::UnitRange{<:Integer}, ::Val{1}, ::String) = Base.OneTo{Int}(last(range))

function agreed(a, b, index::String)
    a == b || refuse("index ", index, " has two ranges, ", shown(a), " and ", shown(b),
                     "\n  to use their overlap, write ", index, "+0 in a subscript")
    return b isa Base.OneTo ? b : a
end

shown(range) = range isa AbstractUnitRange ? UnitRange(range) : range

overlap(a::AbstractRange{<:Integer}, b::AbstractRange{<:Integer}) = intersect(a, b)
overlap(a, b) = refuse("a subscript cannot run over the floats ", eltype(a) <: Integer ? b : a)

padded(axis, before::Integer, after::Integer) = first(axis)-Int(before):last(axis)+Int(after)

as_axis(range::AbstractUnitRange{Int}) = range
as_axis(range) = refuse("an axis of a new array cannot be ", range, ", only integers in steps of 1")

from_one(range, assumed...) = range
from_one(range, assumed::Base.OneTo...) = Base.OneTo(length(range))

"The least to the greatest of the integers in `x`."
function span_of(x)
    plain_type(eltype(x)) <: Integer || eltype(x) === Any ||
        refuse("subscripts are integers, but these are ", eltype(x))
    family(x) === TracedTensor &&
        refuse("under jit, a range cannot depend on the elements of an array\n  ",
               "make the target first, or state the range and wrap the subscript in pad")
    isempty(x) && return 1:0
    least, most = extrema(x)
    return Int(least):Int(most)
end

"The least and the greatest value of `coefficient` times `range`."
spread(coefficient, range) = minmax(coefficient * first(range), coefficient * last(range))

"The `i` for which `coefficient * i + constant`, plus any value of each spread, lies in `axis`."
function solve(axis, coefficient::Integer, constant::Integer, spreads::NTuple{2,Integer}...)
    coefficient == 0 && refuse("an index cannot be multiplied by 0 in a subscript")
    low = first(axis) - Int(constant) - sum(first, spreads; init=0)
    high = last(axis) - Int(constant) - sum(last, spreads; init=0)
    from, to = coefficient > 0 ? (low, high) : (high, low)
    return Int(cld(from, Int(coefficient))):Int(fld(to, Int(coefficient)))
end

function solve(axis, coefficient, constant, spreads...)
    parts = filter(x -> !(x isa Integer), (coefficient, constant, map(first, spreads)...))
    refuse("subscripts are integers, but one holds ", first(parts))
end

"The `i` for which `i ÷ divisor` lies in `range`."
function undivided(range, divisor::Integer)
    divisor > 0 || refuse("a subscript can only be divided by a positive number, not ", divisor)
    low, high, d = first(range), last(range), Int(divisor)
    return (low > 0 ? low * d : low * d - d + 1):(high < 0 ? high * d : high * d + d - 1)
end
