# Each line of a test runs once, so optimising it costs more than it saves.
Base.Experimental.@compiler_options optimize = 0

using Libdl, LinearAlgebra, Random, Ricci, Test
using Ricci: NoTangent, ZeroTangent, rrule
using Ricci: attention, batched_mul, conv, conv_transpose, gru, lstm, maxpool, meanpool, rnn

const DEVICES = ["cpu", "opencl"]
const FILES = ["formulas", "views", "arrays", "tensors", "foreign", "ops", "rbm", "pullbacks", "errors",
               "memory", "extension", "manual"]

host(x) = x isa Number ? x : collect(to(x, "cpu"))

include("references.jl")

@testset "Ricci" verbose = true begin
    @testset "$file" for file in (isempty(ARGS) ? FILES : ARGS)
        Random.seed!(1)
        include(file * ".jl")
    end
end
