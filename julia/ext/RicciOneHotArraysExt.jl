# A one-hot array whose indices are a tensor is spelled out where it is read.
module RicciOneHotArraysExt

using OneHotArrays: OneHotArray
using Ricci: Ricci, AbstractTensor, TensorStyle

const OneHotTensor = OneHotArray{<:Any,<:Any,<:Any,<:AbstractTensor}

Ricci.family(x::OneHotTensor) = Ricci.family(x.indices)
Ricci.device(x::OneHotTensor) = Ricci.device(x.indices)
Ricci.as_tensor(x::OneHotTensor) = (1:x.nlabels) .== reshape(x.indices, 1, size(x.indices)...)
Base.BroadcastStyle(::Type{A}) where {A<:OneHotTensor} = TensorStyle{ndims(A)}()

end
