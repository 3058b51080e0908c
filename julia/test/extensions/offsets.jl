module OffsetTests

using Adapt, OffsetArrays, Ricci, Test
using Main: DEVICES, same

@testset "an OffsetArray keeps its axes on $device" for device in DEVICES
    K = OffsetArray(Float32[1 2 3; 4 5 6], 0:1, -1:1)
    t = to(K, device)
    @test t isa OffsetArray && parent(t) isa Tensor && to(t, "cpu") == K
    @test same(2 .* t .+ 1, 2 .* K .+ 1) && (t .+ 1) isa OffsetArray
    @test sum(t) == 21 && same(sum(t; dims=1), sum(K; dims=1))
    @test same(view(t, 1, 0:1), K[1, 0:1]) && same(t[:, -1], K[:, -1])
    @test same(Formula("y[j] := K[i,j] * j")(K=t), OffsetArray(Float32[-5, 0, 9], -1:1))
    t .+= t
    @test Array(t) == Float32[2 4 6; 8 10 12]
    @test occursin("10.0", sprint(show, MIME("text/plain"), t))
end

@testset "adapt moves the arrays inside wrappers to $device" for device in DEVICES
    A = Float32[1 2; 3 4]
    moved = adapt(Device(device), (a=A', b=view(A, 1, :), c=1:2))
    @test Ricci.device(moved.a) == Ricci.device(moved.b) == Device(device) && moved.c === 1:2
    @test same(moved.a * moved.b, A' * A[1, :])
    @test adapt(Array, moved).a == A' && adapt(Array, to(A, device)) isa Array
end

end
