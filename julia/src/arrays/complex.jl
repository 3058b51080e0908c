# Julia's code is traced on real numbers only, so these functions of complex tensors are formulas.

const ComplexTensor = AbstractTensor{<:Complex}

has_parts(x::AbstractArray) = eltype(x) <: Complex

function map_parts(name::String, T::Type, x::AbstractTensor)
    return compute(tensor_family(x){T,ndims(x)}, device(x), "y[...] := $name(x[...])", (:x => x,))
end

Base.conj(x::ComplexTensor) = map_parts("conj", eltype(x), x)
Base.real(x::ComplexTensor) = map_parts("real", real(eltype(x)), x)
Base.imag(x::ComplexTensor) = map_parts("imag", real(eltype(x)), x)

# No view conjugates, so this is a copy.
as_tensor(x::Adjoint{<:Complex}) = conj(as_tensor(transpose(parent(x))))

function Base.sum(x::ComplexTensor; dims=:, options...)
    isempty(options) || return mapreduce(identity, Base.add_sum, x; dims, options...)
    require_dims(dims)
    indices = INDICES[1:ndims(x)]
    kept = dims === (:) ? [] : [is_reduced(dims, d) ? "_" : indices[d] for d in 1:ndims(x)]
    y = compute(tensor_family(x){eltype(x),length(kept)}, device(x),
                string(element(:y, kept), " := ", element(:x, indices)), (:x => x,))
    return dims === (:) ? only(Array(y)) : y
end

function complex_dot(a::AbstractArray, b::AbstractArray)
    T = promote_type(eltype(a), eltype(b))
    text = "y := $(type_name(T))(conj(a[...])) * b[...]"
    y = compute(tensor_family(a, b){T,0}, common_device((a, b)), text, (:a => a, :b => b))
    return only(Array(y))
end

function LinearAlgebra.norm(x::ComplexTensor, p::Real=2)
    return LinearAlgebra.norm(map_parts("abs", real(eltype(x)), x), p)
end
