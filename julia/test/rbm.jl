# Boltzmann machines against enumeration and quadrature in plain Julia.
module BoltzmannTests

using LinearAlgebra, Random, Ricci, Ricci.Boltzmann, Test
using Ricci: NoTangent, rrule

"Plain arrays, and each device. CUDA and Metal take part where the environment names their mocks."
const PLACES = ["array"; "cpu"; "opencl";
                [name for name in ("cuda", "metal")
                 if haskey(ENV, "RICCI_$(uppercase(name))_LIBRARY")]]

on(place, x::AbstractArray) = place == "array" ? Float32.(x) : to(Float32.(x), place)
on(place, rbm::AbstractRBM) = place == "array" ? deepcopy(rbm) : to(deepcopy(rbm), place)
sigmoid(x) = 1 / (1 + exp(-x))
average(x) = sum(Array(x)) / length(x)
all_states(values, n) =
    Float64.(stack(vec(collect(Iterators.product(fill(values, n)...)))))

include("rbm/layers.jl")
include("rbm/machines.jl")
include("rbm/training.jl")
include("rbm/by_kind.jl")

end
