"The energy of one unit, from its parameters."
unit_energy(::Union{Binary,Spin}, x, θ) = -θ * x
unit_energy(::Union{Gaussian,ReLU}, x, θ, γ) = abs(γ) * x^2 / 2 - θ * x
unit_energy(::dReLU, x, θp, θn, γp, γn) = x > 0 ? γp * x^2 / 2 - θp * x : γn * x^2 / 2 - θn * x
unit_energy(::pReLU, x, θ, γ, Δ, η) = (γ * x^2 / 2 - Δ * abs(x)) / (1 + η * sign(x)) - θ * x
unit_energy(::xReLU, x, θ, γ, Δ, ξ) = unit_energy(pReLU((1,)), x, θ, γ, Δ, ξ / (1 + abs(ξ)))

"States and their measure: Simpson's rule, with a node at the kink."
grid(::Binary) = [0, 1], [1, 1]
grid(::Spin) = [-1, 1], [1, 1]
function grid(layer)
    x = range(layer isa ReLU ? 0 : -20, 20, 2001)
    return x, [1; repeat([4, 2], 1000)[1:end-1]; 1] * step(x) / 3
end

"The cgf, the mean, the variance and the mode of unit `n` under an input."
function moments(layer, n, input)
    x, measure = grid(layer)
    logs = input * x - unit_energy.(Ref(layer), x, Float64.(layer.par[:, n])...)
    weights = exp.(logs) .* measure
    mean = dot(weights, x) / sum(weights)
    return log(sum(weights)), mean, dot(weights, (x .- mean) .^ 2) / sum(weights), x[argmax(logs)]
end

const LAYERS = let θ = Float32[0.5, -0.3], γ = Float32[1.5, 1],
                   Δ = Float32[-0.4, 0.7], η = Float32[0.4, -0.3]
    [Binary(; θ), Spin(; θ), Gaussian(; θ, γ), ReLU(; θ, γ), dReLU(; θp=θ, θn=Δ, γp=γ, γn=2γ),
     pReLU(; θ, γ, Δ, η), xReLU(; θ, γ, Δ, ξ=3η)]
end

@testset "$layer has the moments of its energy on $place" for layer in LAYERS, place in PLACES
    there, inputs = place == "array" ? layer : to(layer, place), [1 -2 0; 0.5 3 0]
    expected(which) = [moments(layer, n, inputs[n, b])[which] for n in 1:2, b in 1:3]
    @test Array(cgf(there, on(place, inputs))) ≈ vec(sum(expected(1); dims=1)) rtol = 1e-5
    @test Array(mean_from_inputs(there, on(place, inputs))) ≈ expected(2) rtol = 1e-5
    @test Array(var_from_inputs(there, on(place, inputs))) ≈ expected(3) rtol = 1e-4
    # The grid has a step of 0.02.
    @test maximum(abs, Array(mode_from_inputs(there, on(place, inputs))) - expected(4)) < 0.011
    x = Array(sample_from_inputs(there, on(place, repeat(inputs, 1, 1, 4000)); seed=1))
    @test all(abs.(sum(x; dims=3) / 4000 .- expected(2)) .< 5 * sqrt.(expected(3) / 4000))
    @test energy(there, on(place, x[:, 1, 1])) ≈
          sum(unit_energy(layer, x[n, 1, 1], layer.par[:, n]...) for n in 1:2) atol = 1e-5
end

@testset "a layer's parameters are views of one array" begin
    layer = dReLU(Float32, (2, 3))
    @test (size(layer), ndims(layer), length(layer), size(layer, 2)) == ((2, 3), 2, 6, 3)
    layer.θn .= 5
    @test layer.par[:, 1, 1] == [0, 5, 1, 1] && dReLU(layer.par).par === layer.par
    @test propertynames(layer) == (:par, :θp, :θn, :γp, :γn)
    @test (@inferred (x -> x.γp)(layer)) == ones(2, 3)
    @test cgf(Binary((3,))) ≈ 3log(2) && mean_from_inputs(Gaussian((2,)), 4) == [4, 4]
    @test meanvar_from_inputs(Spin(())) == (fill(0), fill(1))
    @test std_from_inputs(Gaussian(; θ=[0.0], γ=[4.0])) == [0.5]
    @test mean_from_inputs(Potts(; θ=log.([1 1; 3 1]))) ≈ [0.25 0.5; 0.75 0.5]
    @test eltype.(sample_from_inputs.([Binary((2,)), Spin((2,)), ReLU((2,))])) ==
          [Bool, Int8, Float64]
end

@testset "$layer as a $Other has the same energy" for layer in LAYERS[[3, 5, 6, 7]],
    Other in (dReLU, pReLU, xReLU)
    x = randn(Float32, 2, 5)
    @test Other(layer) isa Other && energy(Other(layer), x) ≈ energy(layer, x)
end

@testset "a bad layer is refused" begin
    @test_throws "write Binary(; θ)" Binary(zeros(3))
    @test_throws "must be alike" Gaussian(; θ=zeros(2), γ=ones(3))
    @test_throws "between -1 and 1" pReLU(; θ=[0], γ=[1], Δ=[0], η=[1])
    @test_throws "but no γ" Binary((2,)).γ
    @test_throws "cannot become" dReLU(Binary((2,)))
    @test_throws "does not end in" mean_from_inputs(Binary((2,)), zeros(3))
end
