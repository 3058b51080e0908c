using Libdl, LinearAlgebra, Random, Ricci, Serialization, Statistics, Test
using Ricci: NoTangent, ZeroTangent, rrule
using Ricci: attention, batched_mul, conv, conv_transpose, gru, lstm, maxpool, meanpool, rnn

const DEVICES = String.(split(get(ENV, "RICCI_TEST_DEVICES", "cpu,opencl"), ','))

"Each file, with the packages that it needs."
const FILES = ["formulas" => [], "views" => [], "arrays" => [], "tensors" => [], "foreign" => [],
               "ops" => [], "rbm" => [], "pullbacks" => [], "jit" => [], "errors" => [],
               "macro" => [], "memory" => [], "manual" => [],
               "extensions/chainrules" => ["ChainRulesCore"],
               "extensions/offsets" => ["Adapt", "OffsetArrays"],
               "extensions/zygote" => ["Zygote"],
               "extensions/nnlib" => ["NNlib", "Zygote"],
               "extensions/tullio" => ["OffsetArrays", "Tullio", "Zygote"],
               "extensions/flux" => ["Flux"]]

host(x) = x isa Number ? x : collect(to(x, "cpu"))

"Whether all are on the load path. It says so if they are not."
function has_packages(what::String, packages)
    absent = filter(name -> Base.find_package(name) === nothing, packages)
    isempty(absent) || println("Skipping ", what, ": the load path lacks ", join(absent, " and "))
    return isempty(absent)
end

include("references.jl")

@testset "Ricci" verbose = true begin
    @testset "$file" for (file, packages) in FILES
        is_chosen = isempty(ARGS) || file in ARGS || dirname(file) in ARGS
        is_chosen && has_packages(file, packages) || continue
        Random.seed!(1)
        include(file * ".jl")
    end
end
