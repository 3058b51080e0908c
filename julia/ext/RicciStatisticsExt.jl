module RicciStatisticsExt

using Ricci: Ricci, AbstractTensor
using Statistics: Statistics, mean

count_of(x::AbstractArray, ::Colon) = length(x)
count_of(x::AbstractArray, dims) = prod(d -> size(x, d), unique(dims); init=1)

# A sum of Float16 soon overflows, where their mean does not.
widened(x::Real) = Ricci.plain_type(x) === Float16 ? Float32(x) : float(x)

function average(f, x::AbstractTensor, dims, count::Int, others...)
    T = float(Base.promote_op(f, eltype(x), map(y -> Ricci.plain_type(eltype(y)), others)...))
    total = sum(Ricci.lazily(widened ∘ f, x, others...); dims)
    return convert.(T, total ./ count)
end

Statistics.mean(x::AbstractTensor; dims=:) = mean(identity, x; dims)
Statistics.mean(f, x::AbstractTensor; dims=:) = average(f, x, dims, count_of(x, dims))

Statistics.sqrt!(x::AbstractTensor) = x .= sqrt.(x)

function Statistics.cov(x::AbstractTensor{<:Any,2}; dims::Int=1, corrected::Bool=true)
    centred = x .- mean(x; dims)
    return (dims == 1 ? centred' * centred : centred * centred') ./ (size(x, dims) - corrected)
end

# `var`, `varm` and `std` all come to these.
function Statistics._varm(x::AbstractTensor, centre, corrected::Bool, dims)
    return average(abs2 ∘ -, x, dims, count_of(x, dims) - corrected, centre)
end

function Statistics._varm(x::AbstractTensor, centre, corrected::Bool, ::Colon)
    return average(abs2 ∘ -, x, :, length(x) - corrected, centre)
end

end
