# Activations, softmax and batched products.

# NNlib writes these with `abs` and `ifelse`, whose slopes at 0 do not add up to the function's.
for (f, name) in (:σ => "sigmoid", :sigmoid_fast => "sigmoid", :relu => "relu",
                  :softplus => "softplus")
    @eval NNlib.$f(x::FloatTerm{T}) where {T} = Ricci.apply(NNlib.$f, T, x)
    @eval Ricci.spelling(::typeof(NNlib.$f), ::Int) = [$name * "(", ")"]
end

"`finish` of each element less the greatest of its row, and of the sum of their exponentials."
function normalised(x::AbstractTensor{T,N}, dims, finish) where {T,N}
    Ricci.require_dims(dims)
    all = indices(N)
    kept = [index for (d, index) in enumerate(all) if !Ricci.is_reduced(dims, d)]
    value = "$(Ricci.type_name(float(T)))($(element(:x, all)))"
    most, total = element(:m, kept), element(:s, kept)
    # As in NNlib, infinite elements share the whole weight.
    shifted = "($value == inf ? 0 : $value - $most)"
    return like(x, """
                (max) $most := $value
                $total := exp($shifted)
                $(element(:y, all)) := $(finish(shifted, total))""", :x => x)
end

NNlib.softmax(x::AbstractTensor; dims=1) = normalised(x, dims, (d, s) -> "exp($d) / $s")
NNlib.logsoftmax(x::AbstractTensor; dims=1) = normalised(x, dims, (d, s) -> "$d - log($s)")
NNlib.softmax!(y::AbstractTensor, x::AbstractTensor; dims=1) = store!(y, NNlib.softmax(x; dims))

function NNlib.logsoftmax!(y::AbstractTensor, x::AbstractTensor; dims=1)
    return store!(y, NNlib.logsoftmax(x; dims))
end

NNlib.batched_transpose(x::AbstractTensor{<:Any,3}) = PermutedDimsArray(x, (2, 1, 3))
NNlib.batched_adjoint(x::AbstractTensor{<:Real,3}) = PermutedDimsArray(x, (2, 1, 3))

function batched_product(a::AbstractArray, b::AbstractArray)
    size(a, 2) == size(b, 1) ||
        throw(DimensionMismatch("arrays of sizes $(size(a)) and $(size(b)) cannot be multiplied"))
    return Ricci.batched_mul(a, b)
end

NNlib._batched_mul(::Type{<:AbstractTensor}, a, b) = batched_product(a, b)

function NNlib._batched_mul!(::Type{<:AbstractTensor}, c, a, b, alpha::Number, beta::Number)
    return store!(c, batched_product(a, b); alpha, beta)
end
