# The rest of LinearAlgebra that needs no factorisation.

for (A, B) in ((AbstractTensor, AbstractTensor), (AbstractTensor, Array), (Array, AbstractTensor))
    @eval function LinearAlgebra.dot(a::$A, b::$B)
        length(a) == length(b) ||
            throw(DimensionMismatch("the lengths $(length(a)) and $(length(b)) differ"))
        has_parts(a) || has_parts(b) || return sum(lazily(*, a, reshape(b, size(a))))
        return complex_dot(a, reshape(b, size(a)))
    end
end

function LinearAlgebra.norm(x::AbstractTensor{T}, p::Real=2) where {T}
    R = float(T)
    isempty(x) && return zero(R)
    p == 0 && return R(count(!iszero, x))
    p == 1 && return sum(abs ∘ float, x)
    p == -Inf && return minimum(abs ∘ float, x)
    most = maximum(abs ∘ float, x)
    p == Inf && return most
    # Scaling keeps the powers from overflowing.
    scale = ifelse((most > 0) & isfinite(most), most, one(most))
    wide = promote_type(R, Float32)
    root = p == 2 ? sqrt(sum(value -> abs2(wide(value / scale)), x)) :
           sum(value -> abs(wide(value / scale))^wide(p), x)^inv(wide(p))
    return convert(R, scale * root)
end

LinearAlgebra.normalize(x::AbstractTensor, p::Real=2) = x ./ LinearAlgebra.norm(x, p)
LinearAlgebra.rmul!(x::AbstractTensor, factor::Number) = x .*= factor
LinearAlgebra.lmul!(factor::Number, x::AbstractTensor) = x .*= factor
LinearAlgebra.axpy!(α, x::AbstractTensor, y::AbstractTensor) = y .+= α .* x
LinearAlgebra.axpby!(α, x::AbstractTensor, β, y::AbstractTensor) = y .= α .* x .+ β .* y
LinearAlgebra.tr(x::MatrixTensor) = (LinearAlgebra.checksquare(x); sum(LinearAlgebra.diag(x)))

function LinearAlgebra.diag(x::MatrixTensor, k::Integer=0)
    return x[LinearAlgebra.diagind(size(x)..., k)]
end

band!(x::MatrixTensor, test::String, k::Integer) =
    update!(x, "y[i,j] = j - i $test k ? y[i,j] : $(type_name(eltype(x)))(0)", (:k => k,))

LinearAlgebra.triu!(x::MatrixTensor, k::Integer) = band!(x, ">=", k)
LinearAlgebra.tril!(x::MatrixTensor, k::Integer) = band!(x, "<=", k)
LinearAlgebra.triu(x::MatrixTensor, k::Integer=0) = band!(copy(x), ">=", k)
LinearAlgebra.tril(x::MatrixTensor, k::Integer=0) = band!(copy(x), "<=", k)

function Base.:+(x::MatrixTensor, scaling::LinearAlgebra.UniformScaling)
    count = LinearAlgebra.checksquare(x)
    return ifelse.((1:count) .== (1:count)', x .+ scaling.λ, x)
end

const DiagonalTensor = LinearAlgebra.Diagonal{<:Any,<:TensorVector}

function scaled(x::AbstractArray, factors::AbstractArray, d::Int)
    size(x, d) == length(factors) ||
        throw(DimensionMismatch("a diagonal of $(length(factors)) does not fit size $(size(x))"))
    return x .* (d == 1 ? factors : factors')
end

Base.:*(a::DiagonalTensor, b::MatrixTensor) = scaled(b, a.diag, 1)
Base.:*(a::DiagonalTensor, b::TensorVector) = scaled(b, a.diag, 1)
Base.:*(a::MatrixTensor, b::DiagonalTensor) = scaled(a, b.diag, 2)
Base.one(x::MatrixTensor) = zero(x) + LinearAlgebra.I
Base.kron(a::TensorVector, b::TensorVector) = vec(b .* a')

function Base.kron(a::MatrixTensor, b::MatrixTensor)
    blocks = reshape(b, size(b, 1), 1, size(b, 2)) .* reshape(a, 1, size(a, 1), 1, size(a, 2))
    return reshape(blocks, size(a) .* size(b))
end

LinearAlgebra.dot(x::TensorVector, a::MatrixTensor, y::TensorVector) = LinearAlgebra.dot(x, a * y)
LinearAlgebra.diagm(v::TensorVector) = ifelse.(axes(v, 1) .== axes(v, 1)', v, zero(eltype(v)))
LinearAlgebra.transpose!(y::MatrixTensor, x::MatrixTensor) = y .= x'
LinearAlgebra.adjoint!(y::MatrixTensor, x::MatrixTensor) = y .= x'
LinearAlgebra.ishermitian(x::MatrixTensor) = x == x'
LinearAlgebra.issymmetric(x::MatrixTensor) = x == x'
