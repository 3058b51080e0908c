@testset "a tensor moves and prints" begin
    x = Float32[1 2 3; 4 5 6]
    t = to(x, "opencl")
    @test t isa Tensor{Float32,2} && size(t) == (2, 3) && strides(t) == (1, 2)
    @test to(t, "opencl") === t && to(t, "cpu") isa Array && pointer(to(x, "cpu")) == pointer(x)
    @test Array(t) == collect(t) == to(t, "cpu") == copyto!(zero(x), t) == x
    @test Array(t') == x' && Array(t[2, 2:3]) == [5, 6]
    @test Array(copyto!(similar(t), 2x)) == 2x
    @test size(Array(to(zeros(0, 2), "opencl"))) == (0, 2)
    @test sprint(show, MIME("text/plain"), t) ==
          "2×3 Tensor{Float32, 2} on opencl:0:\n 1.0  2.0  3.0\n 4.0  5.0  6.0"
    @test repr(view(t, 1, :)) == "to(Float32[1.0, 2.0, 3.0], \"opencl:0\")"
end

@testset "copies are independent" begin
    t = to([1, 2], "opencl")
    copies = (copy(t), deepcopy(t), t[:])
    copyto!(t, [0, 0])
    @test all(c -> Array(c) == [1, 2], copies)
end

@testset "no element is indexed alone" begin
    t = to([1 2; 3 4], "opencl")
    @test_throws "cannot be indexed alone" t[1, 1]
    @test_throws "cannot be indexed alone" t[1] = 0
    @test_throws BoundsError view(t, 1:3, 1)
    @test_throws DimensionMismatch reshape(t, 3)
end

@testset "a reshape without strides is copied on the device, and cannot be written" begin
    x = reshape(collect(1:12), 4, 3)
    flat = vec(view(to(x, "opencl"), 1:3, :))
    Ricci.reset_stats()
    y = Formula("y[i] := x[i]")(x=view(flat, 2:8))
    @test Ricci.stats().bytes_transferred == 0
    @test Array(y) == vec(x[1:3, :])[2:8]
    @test Ricci.stats().bytes_transferred == 7 * 8
    @test_throws "read-only" Formula("x[i] = 0")(x=flat)
end
