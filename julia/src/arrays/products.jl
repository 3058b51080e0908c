# LinearAlgebra's products and norms.

const TensorMatrix = Union{AbstractTensor{<:Any,2},Rearranged{<:Any,2},Transposed}
const HostMatrix = Union{StridedMatrix,Adjoint{<:Any,<:StridedVecOrMat},Transpose{<:Any,<:StridedVecOrMat}}
const TensorVector = AbstractTensor{<:Any,1}

function product_text(a::AbstractArray, b::AbstractArray, T::Type)
    size(a, 2) == size(b, 1) ||
        throw(DimensionMismatch("arrays of sizes $(size(a)) and $(size(b)) cannot be multiplied"))
    factor(x, text) = eltype(x) === T ? text : "$(type_name(T))($text)"
    target, right = ndims(b) == 1 ? ("y[i]", "b[k]") : ("y[i,j]", "b[k,j]")
    return target, string(factor(a, "a[i,k]"), " * ", factor(b, right))
end

function product(a::AbstractMatrix, b::AbstractVecOrMat)
    T = Base.promote_op((x, y) -> x * y + x * y, eltype(a), eltype(b))
    target, value = product_text(a, b, T)
    return compute(tensor_family(a, b){T,ndims(b)}, common_device((a, b)),
                   string(target, " := ", value), (:a => a, :b => b))
end

function product!(y::AbstractVecOrMat{T}, a::AbstractMatrix, b::AbstractVecOrMat, α, β) where {T}
    target, value = product_text(a, b, T)
    (size(y, 1), size(y, 2)) == (size(a, 1), size(b, 2)) ||
        throw(DimensionMismatch("the product does not fit an array of size $(size(y))"))
    common_device((y, a, b))
    is_plain = α isa Plain && β isa Plain && isone(α) && (iszero(β) || isone(β)) &&
               T <: AbstractFloat && ndims(y) == ndims(b)
    is_plain && return update!(y, string(target, iszero(β) ? " = " : " += ", value), (:a => a, :b => b))
    ab = reshape(product(a, b), size(y))
    return β isa Plain && iszero(β) ? y .= α .* ab : y .= α .* ab .+ β .* y
end

const MatrixTensor = AbstractTensor{<:Any,2}
const PlainMatrix = Union{Matrix,Adjoint{<:Any,<:Matrix},Transpose{<:Any,<:Matrix}}

Base.:*(a::MatrixTensor, b::Union{MatrixTensor,PlainMatrix}) = product(a, b)
Base.:*(a::MatrixTensor, b::Union{TensorVector,Vector}) = product(a, b)
Base.:*(a::Matrix, b::MatrixTensor) = product(a, b)
Base.:*(a::Matrix, b::TensorVector) = product(a, b)

for (Y, B) in ((MatrixTensor, TensorMatrix), (TensorVector, Union{TensorVector,Rearranged{<:Any,1}})), A in (TensorMatrix, HostMatrix)
    @eval LinearAlgebra.mul!(y::$Y, a::$A, b::$B, α::Number, β::Number) = product!(y, a, b, α, β)
end

for (Y, B) in ((MatrixTensor, HostMatrix), (TensorVector, StridedVector))
    @eval LinearAlgebra.mul!(y::$Y, a::TensorMatrix, b::$B, α::Number, β::Number) = product!(y, a, b, α, β)
end

for (Y, B) in ((Matrix, TensorMatrix), (Vector, TensorVector))
    @eval function LinearAlgebra.mul!(y::$Y, a::Union{TensorMatrix,HostMatrix}, b::$B, α::Number, β::Number)
        return product!(y, a, b, α, β)
    end
end

for (A, B) in ((AbstractTensor, AbstractTensor), (AbstractTensor, Array), (Array, AbstractTensor))
    @eval function LinearAlgebra.dot(a::$A, b::$B)
        length(a) == length(b) || throw(DimensionMismatch("the lengths $(length(a)) and $(length(b)) differ"))
        return sum(lazily(*, a, reshape(b, size(a))))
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
