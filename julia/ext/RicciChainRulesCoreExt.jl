module RicciChainRulesCoreExt

using ChainRulesCore: ChainRulesCore, AbstractZero, NoTangent, Tangent, ZeroTangent, unthunk
using Ricci: Ricci

function to_ricci(cotangent)
    value = unthunk(cotangent)
    value isa AbstractZero && return Ricci.ZeroTangent()
    return value isa Union{Tuple,Tangent} ? Tuple(to_ricci(part) for part in value) : value
end

from_ricci(tangent, primal) = tangent
from_ricci(::Ricci.NoTangent, primal) = NoTangent()
from_ricci(::Ricci.ZeroTangent, primal) = ZeroTangent()
from_ricci(tangent::Vector{<:Real}, primal) = tangent
from_ricci(tangent::Vector, primal) = map(from_ricci, tangent, primal)
from_ricci(tangent::Tuple, primal) = Tangent{typeof(primal)}(map(from_ricci, tangent, primal)...)

function from_ricci(tangent::NamedTuple, primal)
    return Tangent{typeof(primal)}(; map(from_ricci, tangent, primal)...)
end

function ChainRulesCore.rrule(f::Ricci.Differentiable, arguments...; options...)
    applicable(Ricci.rrule, f, arguments...) || return nothing
    y, back = Ricci.rrule(f, arguments...; options...)
    return y, ȳ -> map(from_ricci, back(to_ricci(ȳ)), (f, arguments...))
end

end
