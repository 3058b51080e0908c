"The few names of ChainRulesCore that the extension uses, so that the tests need no registry."
module ChainRulesCore

abstract type AbstractZero end
struct NoTangent <: AbstractZero end
struct ZeroTangent <: AbstractZero end

struct Thunk{F}
    f::F
end

unthunk(x) = x
unthunk(x::Thunk) = x.f()

struct Tangent{P,T}
    backing::T
end

function Tangent{P}(parts...; named...) where {P}
    backing = P <: Tuple ? parts : values(named)
    return Tangent{P,typeof(backing)}(backing)
end

Base.iterate(x::Tangent, state...) = iterate(x.backing, state...)
Base.length(x::Tangent) = length(x.backing)

rrule(f, arguments...; options...) = nothing

end
