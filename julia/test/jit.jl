using Ricci: jit

"`f` under jit, and a count of the times that it has run."
function counted(f)
    runs = Ref(0)
    return jit((arguments...; options...) -> (runs[] += 1; f(arguments...; options...))), runs
end

heat(u, rate) = u[2:end-1, :] .+ rate .* (u[1:end-2, :] .- 2 .* u[2:end-1, :] .+ u[3:end, :])

@testset "a function is traced once, and runs as one launch on $device" for device in DEVICES
    A = inputs()[1]
    step, runs = counted(heat)
    for rate in (0.1f0, 0.2f0, 0.3f0)
        x = to(A .* rate, device)
        Ricci.reset_stats()
        y = step(x, rate)
        @test y isa Tensor && Ricci.stats().launches == 1 && same(y, heat(A .* rate, rate))
    end
    @test runs[] == 1
    @test same(step(to([A; A], device), 1f0), heat([A; A], 1f0)) && runs[] == 2
end

const PROGRAMS = quote
    sum(abs2, A * w .- v) / length(v), (; norm=norm(A), n=size(A, 1))
    (A .-= mean(A; dims=1); v[2:3] .= w[1:2]; (A, v))
    vcat(v, w) ./ maximum(abs, B), v', cumsum(sort(k))
    A[abs.(k).%4 .+ 1, :] .* sum(v), view(A, 2:3, :), ifelse(sum(v) > 0, sum(w), 2f0)
    Formula("y[i] := A[i,j] * w[j] |> _ * s")(; A, w, s=sum(v)), conv(B, B)
    leaky.(A), A' * A
end

@testset "$program" for (program, f) in cases(Main, PROGRAMS)
    for device in [DEVICES; nothing]
        g = jit(f)
        for scale in (1, 2)
            given, expected = map(x -> x .* scale, inputs()), map(x -> x .* scale, inputs())
            moved = device === nothing ? given : to(given, device)
            result = Base.invokelatest(g, moved...)
            @test same(result, Base.invokelatest(f, expected...))
            @test same(moved, expected)
        end
    end
end

@testset "Arrays give Arrays" begin
    @test jit(x -> 2 .* x)([1.0, 2.0])::Vector{Float64} == [2, 4]
    @test jit(xs -> [x .+ 1 for x in xs])([[1], [2]])::Vector{Vector{Int}} == [[2], [3]]
end

boost = 2f0
offsets = Float32[1, 2]
amplified(x) = boost .* x .+ sum(offsets)

struct Scaled{A}
    factors::A
end
(layer::Scaled)(x) = layer.factors .* x ./ sum(layer.factors)

mutable struct Memory{A}
    state::A
    decay::Float32
end

@testset "it is never stale on $device" for device in DEVICES
    x, weights = to(Float32[1, 2], device), to(Float32[1, 3], device)
    f, runs = counted(x -> amplified(x) .* weights)
    @test Array(f(x)) == Array(amplified(x) .* weights)
    weights .+= 1
    @test Array(f(x)) == Array(amplified(x) .* weights) && runs[] == 1
    global boost += 1
    @test Array(f(x)) == Array(amplified(x) .* weights)
    offsets[1] += 1
    @test Array(f(x)) == Array(amplified(x) .* weights)

    apply, runs = counted((layer, x; bias) -> layer(x) .+ bias)
    for n in 1f0:3f0
        layer = Scaled(n .+ weights)
        @test same(apply(layer, x; bias=n), layer(x) .+ n)
    end
    @test runs[] == 1

    memory = Memory(to(Float32[1, 1], device), 0.5f0)
    remember = jit((m, x) -> m.state .= m.decay .* m.state .+ x)
    remember(memory, x)
    memory.decay = 0
    memory.state = 2 .* memory.state
    @test remember(memory, x) === memory.state && Array(memory.state) == [1, 2]
end

@testset "a function with a state of its own acts as without jit on $device" for device in DEVICES
    x = to(Float32[1, 2], device)
    memory = Memory{Any}(zero(x), 1)
    fade = jit(x -> (memory.decay /= 2; memory.state = memory.state .+ memory.decay .* x; nothing))
    foreach(_ -> fade(x), 1:3)
    @test Array(memory.state) == [0.875, 1.75]
    noise = jit(x -> x .+ rand!(similar(x)))
    @test allunique(Array(noise(x)) for _ in 1:3)
end

@testset "arrays that the function makes are new in each call" begin
    f = jit() do x
        total, buffer = to(zeros(2), "cpu"), ones(2)
        total .+= x .* buffer
        buffer .= 10
        return total .+ buffer
    end
    @test f([1.0, 2.0]) == f([1.0, 2.0]) == [11, 12]
    @test_throws "cannot be written" jit(x -> zeros(2) .+= x)([1.0, 2.0])
    @test_throws "read-only" jit(x -> Formula("y[i] += x[i]")(; y=zeros(2), x))([1.0, 2.0])
end

@testset "a new method is traced anew" begin
    @eval shape(x) = x .+ 1
    f = jit(x -> shape(x))
    @test Base.invokelatest(f, [1]) == [2]
    @eval shape(x) = x .+ 2
    @test Base.invokelatest(f, [1]) == [3]
end

@testset "what has no value in a trace is refused" begin
    x = to([1.0], "opencl")
    @test_throws r"jit.jl:\d+ needs the value" jit(x -> sum(x) > 0 ? x : -x)(x)
    @test_throws RicciError jit(x -> Array(x))(x)
    @test_throws DimensionMismatch jit(x -> [x; x] .+ [x; x; x])(x)
    @test_throws "cannot be changed" jit(xs -> push!(xs, xs[1]))([x])
    @test Array(x .+ 1) == [2]
end
