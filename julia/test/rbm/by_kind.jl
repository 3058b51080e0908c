# Machines of `Layer`s, whose weights are given with the hidden axes first.

const θv, θh, W = Float32[0.5, -1, 0], Float32[-0.5, 1], Float32[1 -2 0.5; 0.3 1 -1]

layered(device) = RBM(Layer(:binary, on(device, θv)), Layer(:binary, on(device, θh)), on(device, W))
frequency(samples) = vec(sum(Array(samples); dims=2)) / size(samples, 2)

@testset "draws follow the conditionals on $device" for device in PLACES
    rbm = layered(device)
    v, h = on(device, repeat([1, 0, 1], 1, 20_000)), on(device, ones(2, 20_000))
    @test frequency(sample_h_from_v(rbm, v; seed=1)) ≈ sigmoid.(θh + W * [1, 0, 1]) atol = 0.02
    @test frequency(sample_v_from_h(rbm, h; seed=2, beta=2)) ≈
          sigmoid.(2(θv + W' * [1, 1])) atol = 0.02
end

@testset "sweeps reach the marginals" begin
    states = [[a, b, c] for a in 0:1 for b in 0:1 for c in 0:1]
    weights = [exp(dot(θv, v)) * prod(1 .+ exp.(θh + W * v)) for v in states]
    v = zeros(Float32, 3, 20_000)
    @test Ricci.sample_v_from_v!(v, layered("array"), v; steps=20, seed=3) === v
    @test frequency(v) ≈ sum(weights .* states) / sum(weights) atol = 0.02
    next = sample_v_from_v(layered("array"), v; fixed=[false, true, false])
    @test next[2, :] == v[2, :] && next[1, :] != v[1, :]
end

@testset "a seed fixes the draws" begin
    rbm, v = layered("array"), Float32.(rand(Bool, 3, 50))
    h = sample_h_from_v(rbm, v; seed=7)
    @test h == Array(sample_h_from_v(layered("opencl"), to(v, "opencl"); seed=7))
    @test h == Ricci.sample_h_from_v!(similar(h), rbm, v; seed=7) != sample_h_from_v(rbm, v)
    @test sample_v_from_h(rbm, h; seed=7) == Ricci.sample_v_from_h!(similar(v), rbm, h; seed=7)
    y, back = rrule(sample_h_from_v, rbm, v; seed=7)
    @test y == h && back(y) === (NoTangent(), NoTangent(), NoTangent())
end

@testset "a Potts layer is one-hot along its first axis" begin
    rbm = RBM(Layer(:potts, zeros(4, 3)), Layer(:gaussian, zeros(2), ones(2)), randn(2, 4, 3))
    v = sample_v_from_h(rbm, randn(2, 5))
    @test size(v) == (4, 3, 5) && all(==(1), sum(v; dims=1))
end

@testset "a checkpoint loads" begin
    rbm = RBM(joinpath(@__DIR__, "..", "..", "..", "tests", "data", "machine_1.safetensors"))
    v = sample_v_from_h(rbm, zeros(Float32, 1, 6))
    @test size(v) == (2, 1, 6) && all(==(1), sum(v; dims=1))
end

@testset "such a machine has copies, and draws floats" begin
    layer, w = Layer(:binary, zeros(3)), [99.0 0 0; -99 0 0]
    rbm = RBM(layer, Layer(:spin, zeros(2)), w)
    w .= 0
    layer.θ .= 1
    @test rbm.visible.θ == zeros(3)
    @test repr(sample_h_from_v(rbm, [1, 0, 0])) == "[1.0, -1.0]"
    @test sample_v_from_v(rbm, [true, false, false]) isa Vector{Float64}
    @test_throws "hidden layer and then" RBM(layer, Layer(:spin, zeros(2)), zeros(3, 2))
    @test_throws "takes theta, gamma" Layer(:relu, zeros(2))
end
