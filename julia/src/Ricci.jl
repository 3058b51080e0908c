"""
Formulas in index notation, whole arrays and the ops of neural networks, on any device.
"""
module Ricci

using Base.Broadcast: Broadcasted
using CRC32c: crc32c
using Libdl: Libdl
using LinearAlgebra: LinearAlgebra, Adjoint, Transpose
using Random: Random, AbstractRNG
using Serialization: Serialization
using TOML: TOML

export @ricci, Device, Formula, RicciError, Shifted, Tensor, explain, to

include("library.jl")
include("install.jl")
include("abi.jl")
include("memory.jl")
include("device.jl")
include("shifted.jl")
include("layout.jl")
include("foreign.jl")
include("tensor.jl")
include("jit/tracing.jl")
include("scope.jl")
include("results.jl")
include("trees.jl")
include("transfer.jl")
include("formula.jl")
include("generated.jl")
include("process.jl")

include("terms/term.jl")
include("terms/arithmetic.jl")
include("terms/tracing.jl")
include("terms/writer.jl")

include("arrays/views.jl")
include("arrays/indexing.jl")
include("arrays/fusion.jl")
include("arrays/broadcast.jl")
include("arrays/copies.jl")
include("arrays/joining.jl")
include("arrays/reductions.jl")
include("arrays/products.jl")
include("arrays/algebra.jl")
include("arrays/complex.jl")
include("arrays/scans.jl")
include("arrays/random.jl")
include("arrays/display.jl")

include("ops.jl")
include("convolution.jl")
include("products.jl")
include("recurrent.jl")
include("signals.jl")
include("rbm.jl")
include("tape.jl")
include("macro/Macro.jl")
include("rules.jl")

include("jit/survey.jl")
include("jit/jit.jl")
include("jit/body.jl")

include("precompile.jl")

end
