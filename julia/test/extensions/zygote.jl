module ZygoteTests

using LinearAlgebra, Random, Ricci, Statistics, Test, Zygote
using Main: DEVICES, inputs, leaky, same

include("gradients.jl")

check_gradients(quote
    A .* v .+ w' ./ (2 .+ A .^ 2) .- tanh.(A)
    leaky.(A) .* sin.(v) .+ max.(A, v) .+ abs.(A) .^ 1.5f0 .+ (A .> 0) .+ hypot.(A, A)
    (s = sum(w); map(x -> s * exp(x), v) .+ atan.(s, v))
    (s = sum(w); s = 2s; (x -> s * x).(v))
    sum(abs2, A * w .- v) / 2 + dot(w, w) + v' * A * w + norm(B)
    mean(sqrt ∘ abs, A) + var(v) + prod(w) + maximum(B) - minimum(abs, A) + mapreduce(sin, +, v)
    sum(B; dims=(1, 2)) .* mean(B; dims=2) .+ std(B; dims=1) .+ prod(B; dims=3) .+ maximum(B; dims=2)
    A[[1, 1, 3], 2:3] .+ view(B, 1, :, 1:2) .+ sum(A[A.>0])
    [vcat(v, w) cat(w, v; dims=1)] * reshape(permutedims(B, (3, 1, 2)), 2, :)
    repeat(A; inner=(1, 2), outer=(2, 1)) .+ repeat(reverse(v), 2) .+ sum(sum.(eachcol(A)))
    cumsum(A; dims=1) .+ cumprod(v) .+ sort(v) .+ stack([v, 2v, -v]) .+ circshift(A, 1)
    transpose(A) * A .* sum(Array(v))
end)

const STENCIL = Formula("y[i+_] := u[i+a] * v[a] * s")

@testset "a formula has gradients by its keywords on $device" for device in DEVICES
    u, v = to(Float32[1, 2, 4], device), to(Float32[1, 10], device)
    found = gradient((u, v, s) -> sum(STENCIL(; u, v, s)), u, v, 2f0)
    @test same(found, (Float32[2, 22, 20], Float32[6, 12], 63f0))
    @test same(gradient(x -> sum(abs2, to(x, device)), Float32[1, 2])[1]::Array, Float32[2, 4])
end

squared_error(W, b, x, y) = mean(abs2, W * x .+ b .- y)

@testset "linear regression finds its weights on $device" for device in DEVICES
    x, truth = randn(Xoshiro(1), Float32, 3, 64), Float32[1 -2 3]
    W, b, x, y = to((zeros(Float32, 1, 3), zeros(Float32, 1), x, truth * x .+ 4), device)
    step = Ricci.jit() do W, b, rate
        loss, (dW, db) = Zygote.withgradient((W, b) -> squared_error(W, b, x, y), W, b)
        W .-= rate .* dW
        b .-= rate .* db
        loss
    end
    losses = [step(W, b, 0.2) for _ in 1:60]
    @test losses isa Vector{Float32} && losses[end] < 1e-6
    @test isapprox(Array(W), truth; atol=1e-3) && isapprox(Array(b), [4]; atol=1e-3)
    @test same(gradient(Ricci.jit(x -> sum(abs2, x)), b), (2 .* b,))
end

function recurrent_loss(W, U, b, xs)
    h = zero(b)
    for x in eachslice(xs; dims=3)
        h = tanh.(W * x .+ U * h .+ b)
    end
    return sum(abs2, h)
end

@testset "a recurrent network on $device" for device in DEVICES
    given = map(dims -> randn(Xoshiro(1), Float32, dims) / 2, ((4, 2), (4, 4), (4,), (2, 3, 5)))
    @test same(gradient(recurrent_loss, to(given, device)...), gradient(recurrent_loss, given...))
end

struct Rigid
    a::Float32
end
(f::Rigid)(x) = f.a * x

@testset "a gradient that cannot be found is no silent zero" begin
    x = to(Float32[1, 2], "opencl")
    @test_throws "cannot reach" gradient(f -> sum(f.(x)), Rigid(2))
end

end
