# The package's own rules for its ops and formulas, in the terms of ChainRules.

function to_ricci(tangent)
    value = unthunk(tangent)
    value isa AbstractZero && return Ricci.ZeroTangent()
    value isa Tangent && return to_ricci(ChainRulesCore.backing(ChainRulesCore.canonicalize(value)))
    is_nested = value isa Union{Tuple,NamedTuple} || value isa Vector && !(eltype(value) <: Number)
    return is_nested ? map(to_ricci, value) : value
end

from_ricci(tangent, primal) = ProjectTo(primal)(tangent)
from_ricci(::Ricci.NoTangent, primal) = NoTangent()
from_ricci(::Ricci.ZeroTangent, primal) = ZeroTangent()
from_ricci(tangent::Vector{<:Real}, primal) = ProjectTo(primal)(tangent)
from_ricci(tangent::Vector, primal) = map(from_ricci, tangent, primal)
from_ricci(tangent::Tuple, primal) = Tangent{typeof(primal)}(map(from_ricci, tangent, primal)...)

function from_ricci(tangent::NamedTuple, primal)
    fields = NamedTuple{keys(tangent)}(map(name -> getfield(primal, name), keys(tangent)))
    return Tangent{typeof(primal)}(; map(from_ricci, tangent, fields)...)
end

function converted_rule(f, arguments...; options...)
    y, back = Ricci.rrule(f, arguments...; options...)
    return y, ȳ -> map(from_ricci, back(to_ricci(ȳ)), (f, arguments...))
end

# A call of a formula by keywords has no rule, which would hide them. It ends in this one.
rrule(f::Formula, arguments::NamedTuple) = converted_rule(f, arguments)
rrule(f::typeof(Ricci.to), x::AbstractArray{<:Number}, device) = converted_rule(f, x, device)

function rrule(f::Ricci.Differentiable, first, rest...; options...)
    return converted_rule(f, first, rest...; options...)
end

function frule(tangents::Tuple, f::Union{Formula,Ricci.Op,typeof(Ricci.run_indexed)}, arguments...;
               options...)
    y, ẏ = Ricci.frule(map(to_ricci, Base.tail(tangents)), f, arguments...; options...)
    return y, from_ricci(ẏ, y)
end

function frule((_, ẋ)::Tuple, ::typeof(Ricci.to), x::AbstractArray{<:Number}, device)
    return Ricci.to(x, device), ẋ isa AbstractZero ? ẋ : Ricci.to(unthunk(ẋ), device)
end

function rrule(config::RuleConfig{>:HasReverseMode}, jitted::Ricci.Jitted, arguments...; options...)
    y, back = rrule_via_ad(config, (f, xs...) -> f(xs...; options...), jitted.f, arguments...)
    function pullback(ȳ)
        _, f, rest... = back(ȳ)
        return (Tangent{typeof(jitted)}(; f), rest...)
    end
    return y, pullback
end

@non_differentiable Device(::Any...)
@non_differentiable Formula(::Any)
@non_differentiable Ricci.device(::Any)
