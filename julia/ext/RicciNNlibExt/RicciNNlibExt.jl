# NNlib's other functions are written with broadcasts, reductions and views, and need nothing here.
module RicciNNlibExt

using NNlib: NNlib, ConvDims, PoolDims
using Ricci: Ricci, AbstractTensor, Element, FloatTerm
using Ricci: compute, device, element, indices, is_resident, tensor_family, update!

"A result like `x`, by a formula."
function like(x::AbstractTensor{T,N}, text::String, arguments...; rank::Int=N) where {T,N}
    return compute(tensor_family(x){float(T),rank}, device(x), text, arguments)
end

"The `!` forms scale their result by `alpha`, and add `beta` times what was there."
function store!(y::AbstractArray, result::AbstractArray; alpha=1, beta=0, _...)
    Ricci.require_same_size(y, result)
    return iszero(beta) ? y .= alpha .* result : y .= alpha .* result .+ beta .* y
end

include("windows.jl")
include("rows.jl")
include("gathers.jl")
include("signals.jl")

end
