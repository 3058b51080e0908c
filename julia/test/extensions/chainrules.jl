module ChainRulesTests

using ChainRulesCore, LinearAlgebra, Ricci, Test
using Main: DEVICES, recurrent_weights, same

@testset "the rules are Ricci's own, with keywords and thunks" begin
    x, w = randn(4, 1, 1), randn(2, 1, 1)
    y, back = rrule(Ricci.conv, x, w, nothing; stride=2)
    _, x̄, w̄ = Ricci.rrule(Ricci.conv, x, w; stride=2)[2](y)
    @test y == Ricci.conv(x, w; stride=2)
    @test back(@thunk(y)) == (NoTangent(), x̄, w̄, NoTangent())
    @test back(ZeroTangent())[2] === ZeroTangent()
    @test rrule(Formula("y := 1")) === nothing
end

@testset "tuples become Tangents" begin
    x, weights = randn(3, 2, 2), recurrent_weights(1)
    y, back = rrule(Ricci.rnn, x, nothing, Tuple(weights))
    ȳ = Tangent{typeof(y)}(@thunk(y[1]), ZeroTangent())
    expected = Ricci.rrule(Ricci.rnn, x, nothing, weights)[2]((y[1], Ricci.ZeroTangent()))[4]
    @test back(ȳ)[4] isa Tangent{typeof(Tuple(weights))} && collect(back(ȳ)[4]) == expected
    @test rrule(Ricci.rnn, x, nothing, weights)[2](ȳ)[4] == expected
    tangent = rrule(Formula("s := n * x[i]"), (x=[1.0, 2.0], n=3))[2](1.0)[2]
    @test (tangent.x, tangent.n) == ([3.0, 3.0], NoTangent())
end

@testset "a tangent is projected onto its primal" begin
    D = Diagonal([1.0, 2.0])
    @test rrule(Ricci.batched_mul, D, ones(2, 2))[2](ones(2, 2))[2]::Diagonal == Diagonal([2, 2])
    for device in DEVICES
        project = ProjectTo(to(ones(Float32, 2), device))
        @test Array(project(1.0:2.0)::Tensor{Float32}) == [1, 2]
        @test Ricci.device(project(1:2)) == Device(device)
    end
end

@testset "frule gives the change of the result on $device" for device in DEVICES
    x, ẋ, w, ẇ = (to(randn(Float32, n, 2, 2), device) for n in (5, 5, 2, 2))
    y, ẏ = frule((NoTangent(), ẋ, ẇ), Ricci.conv, x, w; pad=1)
    @test same(y, Ricci.conv(x, w; pad=1))
    @test same(ẏ, Ricci.conv(ẋ, w; pad=1) + Ricci.conv(x, ẇ; pad=1))
    @test same(frule((NoTangent(), ẋ, NoTangent()), Ricci.meanpool, x, 2)[2], Ricci.meanpool(ẋ, 2))
    arguments = (; x, s=2f0)
    tangent = Tangent{typeof(arguments)}(; x=ẋ, s=3f0)
    _, ż = frule((NoTangent(), tangent), Formula("z[...] := s * x[...]^2"), arguments)
    @test same(ż, @. 4x * ẋ + 3x^2)
end

@testset "no method is ambiguous" begin
    @test isempty(detect_ambiguities(Base.get_extension(Ricci, :RicciChainRulesCoreExt)))
end

end
