# `Flux.cpu` takes an array that it does not know to be on the host already.
module RicciMLDataDevicesExt

using Adapt: Adapt
using MLDataDevices: CPUDevice
using Ricci: AbstractTensor

Adapt.adapt_structure(cpu::CPUDevice, x::AbstractTensor) = Adapt.adapt(cpu, Array(x))

end
