module RicciChainRulesCoreExt

using ChainRulesCore: ChainRulesCore, AbstractZero, HasReverseMode, NoTangent, RuleConfig
using ChainRulesCore: Tangent, ZeroTangent, rrule_via_ad, unthunk, @non_differentiable, @thunk
import ChainRulesCore: ProjectTo, frule, rrule
using Ricci: Ricci, AbstractTensor, Device, Formula, Tensor

include("ops.jl")
include("arrays.jl")

end
