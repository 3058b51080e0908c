push!(LOAD_PATH, joinpath(@__DIR__, "stand_in"))
import ChainRulesCore as CRC

@testset "ChainRulesCore's rules are Ricci's" begin
    x, w = randn(4, 1, 1), randn(2, 1, 1)
    y, back = CRC.rrule(conv, x, w, nothing; stride=2)
    _, x̄, w̄ = rrule(conv, x, w; stride=2)[2](y)
    @test y == conv(x, w; stride=2)
    @test back(CRC.Thunk(() -> y)) == (CRC.NoTangent(), x̄, w̄, CRC.NoTangent())
    @test back(CRC.ZeroTangent())[2] === CRC.ZeroTangent()
    @test CRC.rrule(Formula("y := 1")) === nothing
end

@testset "tuples become Tangents" begin
    x, weights = randn(3, 2, 2), recurrent_weights(1)
    y, back = CRC.rrule(rnn, x, nothing, Tuple(weights))
    ȳ = CRC.Tangent{typeof(y)}(CRC.Thunk(() -> y[1]), CRC.ZeroTangent())
    expected = rrule(rnn, x, nothing, weights)[2]((y[1], ZeroTangent()))[4]
    @test back(ȳ)[4] isa CRC.Tangent{typeof(Tuple(weights))} && collect(back(ȳ)[4]) == expected
    @test CRC.rrule(rnn, x, nothing, weights)[2](ȳ)[4] == expected
    arguments = (x=[1.0, 2.0], n=3)
    tangent = CRC.rrule(Formula("s := n * x[i]"), arguments)[2](1.0)[2]
    @test tangent isa CRC.Tangent{typeof(arguments)}
    @test tangent.backing == (x=[3.0, 3.0], n=CRC.NoTangent())
end
