const A, B = Float32[0.5, -1, 0], Float32[-0.5, 1]
const WEIGHTS = Float32[1 0.3; -2 1; 0.5 -1]
const FOUR = (Float32[0.2, 0.7, -0.1], Float32[0.4, 0.1], Float32[1.5, 0.8, 1], Float32[0.9, 2])
const VS, HS = all_states(0:1, 3), all_states(0:1, 2)

"The energy of each visible state with each hidden one."
function energy_table(offset_v=0, offset_h=0, scale_v=1, scale_h=1)
    return -(VS' * A) .- (B' * HS) -
           ((VS .- offset_v) ./ scale_v)' * WEIGHTS * ((HS .- offset_h) ./ scale_h)
end

normalized(weights) = weights / sum(weights)

"A chi-square test, five deviations wide."
function has_frequencies(samples, states, chances)
    found = Array(samples)
    counts = [count(==(state), eachcol(found)) for state in eachcol(states)]
    expected, freedom = size(found, 2) * chances, length(chances) - 1
    return sum((counts - expected) .^ 2 ./ expected) < freedom + 5sqrt(2freedom)
end

const FORMS = [(BinaryRBM, ()), (CenteredBinaryRBM, FOUR[1:2]), (BinaryStandardizedRBM, FOUR)]

@testset "$make follows its energy on $place" for (make, extras) in FORMS, place in PLACES
    rbm = make((on(place, x) for x in (A, B, WEIGHTS, extras...))...)
    table, v, h = energy_table(extras...), on(place, VS), on(place, HS)
    weights = exp.(-table)
    of_v, of_h, log_z = vec(sum(weights; dims=2)), vec(sum(weights; dims=1)), log(sum(weights))
    @test Array(energy(rbm, v, on(place, reshape(HS, 2, 1, 4)))) ≈ table
    @test Array(interaction_energy(rbm, v, on(place, HS[:, 1]))) ≈ table[:, 1] + VS' * A atol = 1e-5
    @test Array(free_energy(rbm, v)) ≈ -log.(of_v)
    @test Array(free_energy_h(rbm, h)) ≈ Array(free_energy(mirror(rbm), h)) ≈ -log.(of_h)
    @test Array(mean_h_from_v(rbm, v)) ≈ HS * (weights ./ of_v)'
    @test Array(mean_v_from_h(rbm, h)) ≈ VS * (weights ./ of_h')
    @test log_partition(rbm) ≈ log_z rtol = 1e-6
    @test Array(log_likelihood(rbm, v)) ≈ log.(of_v) .- log_z
    cube = reshape(of_v, 2, 2, 2)
    by_site = [vec(log.(cube ./ sum(cube; dims=d))) for d in 1:3]
    @test Array(log_pseudolikelihood(rbm, v; exact=true)) ≈ sum(by_site) / 3
    @test all(minimum(abs, Array(log_pseudolikelihood(rbm, v)) .- stack(by_site); dims=2) .< 1e-5)

    start = on(place, zeros(3, 4000))
    samples = sample_v_from_v(rbm, start; steps=20, seed=1)
    @test typeof(samples) == typeof(start) && has_frequencies(samples, VS, normalized(of_v))
    @test has_frequencies(sample_h_from_h(rbm, on(place, zeros(2, 4000)); steps=20, seed=2),
                          HS, normalized(of_h))
    @test has_frequencies(metropolis(rbm, start; β=0.5, steps=60, seed=3),
                          VS, normalized(sqrt.(of_v)))
    init = initialize!(Binary(; θ=on(place, zeros(3))), samples)
    @test logmeanexp(aise(rbm; nbetas=50, nsamples=4000, init, seed=4)) ≈ log_z atol = 0.02
    @test -logmeanexp(-raise(rbm, range(0, 1, 50) .^ 2; v=samples, steps=2, seed=5)) ≈
          log_z atol = 0.02
end

@testset "a seed gives the chains of plain arrays on $place" for place in PLACES[2:end]
    a, b, w = randn(Float32, 5, 4), randn(Float32, 6), randn(Float32, 5, 4, 6) / 2
    v = bitrand(5, 4, 9)
    there = BinaryRBM(to(a, place), to(b, place), to(w, place))
    for draw in (sample_v_from_v, metropolis)
        @test Array(draw(there, to(Array(v), place); steps=5, seed=1)) ==
              draw(BinaryRBM(a, b, w), v; steps=5, seed=1)
    end
end

@testset "a machine reads its arrays at each call" begin
    visible, w = Binary((2, 3)), zeros(2, 3, 4, 5)
    rbm, v = RBM(visible, Gaussian((4, 5)), w), bitrand(2, 3, 7)
    @test rbm.w === w && rbm.visible === visible
    randn!(rbm.w)
    rbm.hidden.γ .= 2
    inputs = reshape(reshape(w, 6, 20)' * reshape(v, 6, 7), 4, 5, 7)
    @test inputs_h_from_v(rbm, v) ≈ inputs ≈ 2mean_h_from_v(rbm, v) ≈ 2mode_h_from_v(rbm, v)
    @test inputs_v_from_h(rbm, inputs) ≈
          reshape(reshape(w, 6, 20) * reshape(inputs, 20, 7), 2, 3, 7)
    @test var_h_from_v(rbm, v) == fill(0.5, 4, 5, 7)
    @test reconstruction_error(rbm, v; seed=1) ≈
          vec(sum(v .!= sample_v_from_v(rbm, v; seed=1); dims=1:2)) / 6
    @test repr(rbm) == "RBM(Binary((2, 3)), Gaussian((4, 5))) on cpu"
    @test RBM(Binary(Float32, (2,)), Spin((1,)), [1 2]').visible.par isa Matrix{Float64}
    @test cpu(gpu(rbm)).w == Float32.(w)
end

@testset "results have inferred types" begin
    rbm, v = @inferred(BinaryRBM(A, B, WEIGHTS)), Float32.(VS)
    @test @inferred(sample_v_from_v(rbm, v; steps=2)) isa Matrix{Float32}
    @test @inferred(sample_v_from_v(rbm, bitrand(3, 2))) isa BitMatrix
    @test @inferred(sample_h_from_v(rbm, v)) isa Matrix{Bool}
    @test @inferred(free_energy(rbm, v)) isa Vector{Float32}
    @test @inferred(energy(rbm, v[:, 1], [0, 1])) isa Float32
    @test @inferred(mean_h_from_v(@inferred(standardize(rbm)), view(v, :, 2))) isa Vector{Float32}
    @test @inferred(aise(rbm)) isa Vector{Float64}
    @test @inferred(free_energy(to(rbm, "opencl"), to(v, "opencl"))) isa Tensor{Float32,1}
end

@testset "machines with Gaussian hidden units" begin
    g, w, spins = [0.1, -0.2, 0.3], Float64.(WEIGHTS) / 3, 2VS .- 1
    @test free_energy(HopfieldRBM(g, w), spins) ≈
          -spins' * g - vec(sum(abs2, w' * spins; dims=1)) / 2 .- log(2π)
    @test log_partition(GaussianRBM(zeros(3), fill(2.0, 3), w)) ≈ -logdet([2I -w; -w' I] / 2π) / 2
    @test size(HopfieldRBM((2, 3), 4).w) == size(SpinRBM(Float32, (2, 3), 4).w) == (2, 3, 4)
end

@testset "chains at other temperatures" begin
    rbm, chains = BinaryRBM(A, B, WEIGHTS), falses(3, 2000, 40)
    @test metropolis!(chains, rbm; β=2) === chains && !any(chains[:, :, 1])
    @test has_frequencies(chains[:, :, end], VS, normalized(exp.(-2free_energy(rbm, VS))))
    @test cold_metropolis(rbm, VS) == (A .+ WEIGHTS * sigmoid.(B .+ WEIGHTS' * VS) .> 0)
end

@testset "gauges keep the distribution on $place" for place in PLACES
    rbm = on(place, RBM(Potts(; θ=randn(Float32, 3, 2)), LAYERS[end], randn(Float32, 3, 2, 2) / 3))
    v = on(place, [c == (s == 1 ? i : j) for c in 1:3, s in 1:2, i in 1:3, j in 1:3])
    four = [on(place, rand(dims...) .+ 0.5) for dims in ((3, 2), 2, (3, 2), 2)]
    centred, standard = center(rbm, four[1:2]...), standardize(rbm, four...)
    @test Array(centred.offset_h) == Array(four[2]) && Array(standard.scale_v) == Array(four[3])
    @test Array(uncenter(centred).visible.par) ≈
          Array(unstandardize(standard).visible.par) ≈ Array(rbm.visible.par)
    center_from_data!(centred, v)
    standardize_hidden_from_v!(standardize_visible_from_data!(standard, v), v)
    @test Array(centred.offset_v) ≈ fill(1 / 3, 3, 2)
    @test Array(standard.scale_v) ≈ fill(√2 / 3, 3, 2)
    @test Array(standard.offset_h) ≈ vec(sum(Array(mean_h_from_v(rbm, v)); dims=2:3)) / 9
    @test rescale_hidden!(zerosum!(standard), four[2]) && rescale_weights!(centred)
    @test sum(abs2, Array(centred.w); dims=1:2) ≈ ones(1, 1, 2)
    @test maximum(abs, sum(Array(unstandardize(standard).w); dims=1)) < 1e-5
    for other in (centred, standard, zerosum(rbm))
        @test Array(log_likelihood(other, v)) ≈ Array(log_likelihood(rbm, v))
    end
end

@testset "a saved machine loads on $place" for place in PLACES[2:end]
    bare = RBM(Potts(; θ=randn(Float32, 3, 2)), LAYERS[6], randn(Float32, 3, 2, 2))
    centred = CenteredRBM(bare, randn(3, 2), randn(2))
    standard = StandardizedRBM(bare, randn(3, 2), randn(2), rand(3, 2), rand(2))
    contents(rbm) = (x = cpu(rbm); [typeof(x); x.visible.par[:]; x.hidden.par[:];
                                    [getfield(x, n) for n in 3:nfields(x)]])
    mktempdir() do folder
        for (rbm, name) in ((bare, "a.safetensors"), (centred, "b.h5"), (standard, "c"))
            path = joinpath(folder, name)
            @test save_rbm(path, to(rbm, place)) == save_rbm(path, rbm; overwrite=true) == path
            @test contents(load_rbm(path; device=place)) == contents(rbm)
            @test Array(RBM(path; device=place).w) ≈ uncenter(rbm).w
            @test_throws "overwrite=true" save_rbm(path, rbm)
        end
        @test length(readdir(folder)) == 3
    end
end

@testset "a bad machine or argument is refused" begin
    rbm = BinaryRBM(A, B, WEIGHTS)
    @test_throws "w has size (2, 3)" BinaryRBM(A, B, WEIGHTS')
    @test_throws "one device" BinaryRBM(A, B, to(WEIGHTS, "opencl"))
    @test_throws "w must be finite" BinaryRBM(A, B, WEIGHTS / 0)
    @test_throws "scale_h must be" StandardizedRBM(rbm, FOUR[1:3]..., zeros(2))
    @test_throws "offset_v has shape" center(rbm, B, B)
    @test_throws "0 or 1" free_energy(rbm, [0.5, 0, 0])
    @test_throws "is on opencl" sample_v_from_v(rbm, to(VS, "opencl"))
    @test_throws "cannot hold" sample_h_from_v!(zeros(Int, 2), HopfieldRBM(A, WEIGHTS), [1, 1, 1])
    @test_throws "rise from 0 to 1" aise(rbm, [0.5, 1])
    @test_throws "at least" aise(rbm; nbetas=1)
    @test_throws "chains must be at least 1" aise(rbm; nsamples=-1)
    @test_throws "missing.h5" load_rbm("missing.h5")
end
