module RicciAdaptExt

using Adapt: Adapt
using Ricci: Device, to

Adapt.adapt_storage(device::Device, x::AbstractArray{<:Number}) = isbits(x) ? x : to(x, device)

end
