# Products of matrices and vectors.

const TensorMatrix = Union{AbstractTensor{<:Any,2},Rearranged{<:Any,2},Transposed}
const HostMatrix = Union{StridedMatrix,LinearAlgebra.AdjOrTrans{<:Any,<:StridedVecOrMat}}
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
               T <: Inexact && ndims(y) == ndims(b)
    assignment = is_plain && iszero(β) ? " = " : " += "
    is_plain && return update!(y, string(target, assignment, value), (:a => a, :b => b))
    ab = reshape(product(a, b), size(y))
    return β isa Plain && iszero(β) ? y .= α .* ab : y .= α .* ab .+ β .* y
end

const MatrixTensor = AbstractTensor{<:Any,2}
const PlainMatrix = Union{Matrix,Adjoint{<:Any,<:Matrix},Transpose{<:Any,<:Matrix}}

Base.:*(a::MatrixTensor, b::Union{MatrixTensor,PlainMatrix}) = product(a, b)
Base.:*(a::MatrixTensor, b::Union{TensorVector,Vector}) = product(a, b)
Base.:*(a::Matrix, b::MatrixTensor) = product(a, b)
Base.:*(a::Matrix, b::TensorVector) = product(a, b)

const AnyVector = Union{TensorVector,Rearranged{<:Any,1}}

# Each has a tensor somewhere, so that no method for plain arrays is replaced.
for (Y, A, B) in ((MatrixTensor, Union{TensorMatrix,HostMatrix}, TensorMatrix),
                  (TensorVector, Union{TensorMatrix,HostMatrix}, AnyVector),
                  (MatrixTensor, TensorMatrix, HostMatrix),
                  (TensorVector, TensorMatrix, StridedVector),
                  (Matrix, Union{TensorMatrix,HostMatrix}, TensorMatrix),
                  (Vector, Union{TensorMatrix,HostMatrix}, TensorVector))
    @eval LinearAlgebra.mul!(y::$Y, a::$A, b::$B, α::Number, β::Number) = product!(y, a, b, α, β)
end
