"""
Checks that each line of `block` gives the same value on every device as on Arrays, and that
Zygote gives the same gradients.
"""
function check_gradients(block::Expr)
    @testset "$expression" for (expression, f) in Main.cases(@__MODULE__, block)
        y, back = Base.invokelatest(Zygote.pullback, f, Main.inputs()...)
        ȳ = y isa Number ? one(y) : randn(Xoshiro(2), Float32, size(y))
        expected = Base.invokelatest(back, ȳ)[1:4]
        for device in Main.DEVICES
            found, back = Base.invokelatest(Zygote.pullback, f, to(Main.inputs(), device)...)
            @test Main.same(found, y)
            gradients = Base.invokelatest(back, to(ȳ, device))[1:4]
            @test Main.same(gradients, expected)
            @test all(g -> g === nothing || Ricci.follows(g) || Ricci.device(g) == Device(device), gradients)
        end
    end
end
