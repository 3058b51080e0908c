"""
Formulas in index notation, and the ops of neural networks, on any strided array and any device.
"""
module Ricci

using Libdl: Libdl
using LinearAlgebra: Adjoint, Transpose

export Device, Formula, RicciError, Shifted, Tensor, explain, to

# The work is in the library, so compiling this glue for each type of array would gain nothing.
@nospecialize

include("library.jl")
include("abi.jl")
include("device.jl")
include("shifted.jl")
include("layout.jl")
include("foreign.jl")
include("tensor.jl")
include("scope.jl")
include("transfer.jl")
include("formula.jl")
include("ops.jl")
include("convolution.jl")
include("products.jl")
include("recurrent.jl")
include("rbm.jl")
include("tape.jl")
include("rules.jl")
include("process.jl")

end
