@testset "a filter and a causal convolution on $device" for device in DEVICES
    v = to([-1, 0, 10], device)
    y = Formula("y[i+_] := u[i+a] * v[a]")(; u=1:5, v)
    @test Ricci.device(y) == Device(device)
    @test Array(y) == [29, 38, 47]
    backwards = view(v, 3:-1:1)
    @test Array(Formula("y[i+_] := u[pad(i+a, 2, 0)] * v[a]")(u=1:5, v=backwards)) == [-1, -2, 7, 16, 25]
    padded = to([0; 0; 1:5], device)
    @test Array(Formula("y[i+_] := u[i+a] * v[a]")(u=padded, v=backwards)) == [-1, -2, 7, 16, 25]
end

@testset "subscripts are Julia's" begin
    A, B = randn(3, 4), randn(4, 2)
    C = Formula("C[i,j] := A[i,k] * B[k,j]")(; A, B)
    @test C isa Matrix{Float64} && C ≈ A * B
    @test Formula(raw"y[i] := A[i,$c]")((; A, c=2)) == A[:, 2]
    @test Formula("(argmax) k := x[i]")(x=[3, 9, 4]) === 2
    @test Formula("y[i] := x'[i]")(var"x'"=[1, 2]) == [1, 2]
    @test Formula("y[i] := 2x[i]")(x=Float32[]) == Float32[]
    @test occursin("kernel", explain(Formula("C[i,j] := A[i,k] * B[k,j]"); A, B))
end

@testset "numbers are weak, and element types are kept" begin
    scale = Formula("y[i] := on ? s * x[i] : x[i]")
    @test scale(x=Float32[1, 2], s=0.5, on=true)::Vector{Float32} == [0.5, 1]
    @test scale(x=Int32[1, 2], s=3, on=false)::Vector{Int32} == [1, 2]
    @test scale(x=[1.0], s=π, on=true) == [Float64(π)]
    same = Formula("y[i] := x[i]")
    for T in (Bool, UInt8, UInt16, UInt32, Int8, Int16, Int32, Int64, Float16, Float32, Float64)
        @test same(x=ones(T, 2))::Vector{T} == [1, 1]
    end
end

@testset "outputs and device" begin
    centre = Formula("(mean) m := x[i]; y[i] := x[i] - m"; outputs=[:m, "y"])
    @test centre(x=[1.0, 3.0]) == (2.0, [-1.0, 1.0])
    squares = Formula("y[i] := i^2 (i in 1:n)"; device="opencl")(n=3)
    @test squares isa Tensor && Array(squares) == [1, 4, 9]
    @test Formula("y[i] := x[i]"; device="opencl")(x=1:2) isa Tensor
end

@testset "a target is written in place on $device" for device in DEVICES
    counts = to(zeros(Int, 3), device)
    @test Formula("H[bin[n]] += 1")(H=counts, bin=to([3, 1, 3], device)) === counts
    @test Array(counts) == [1, 0, 2]
    A = to([0 1; 2 3], device)
    Formula("A[i,j] += B[i,j]")(; A, B=transpose(A))
    @test Array(A) == [0 3; 3 6]
    long = to(collect(1:100_000), device)
    Formula("y[i] = x[i]")(y=view(long, 2:100_000), x=view(long, 99_999:-1:1))
    @test Array(long) == [1; 99_999:-1:1]
end

@testset "origins are kept on $device" for device in DEVICES
    A, K = to(collect(1.0:10), device), to(Shifted([1.0, 0, 0, 0, 10], -2:2), device)
    C = Formula("C[i] := A[i+j] * K[j]")(; A, K)
    @test (firstindex(C), lastindex(C)) == (3, 8)
    @test to(C, "cpu")[3] == 51
    @test host(Formula("y[i] := C[i] * i")(; C)) == [(11i + 18) * i for i in 3:8]
    @test host(view(C, 4:5)) == [62, 73]
    @test host(view(C, :)) == host(C) && firstindex(view(C, :)) == 3
end

@testset "a shifted array is an array" begin
    x = Shifted([1 2 3; 4 5 6], 0:1, -1:1)
    @test x[1, -1] == 4 && sum(x) == 21 && collect(x) == parent(x)
    @test_throws BoundsError x[2, 0]
    @test (x .+ x)[0, 1] == 6 && map(-, x)[1, 1] == -6
    @test x[1, :][-1] == 4 && x[0:0, :][1, 1] == 3 && sum(x; dims=1)[0, 0] == 7
    @test copy(x) == x && similar(x) isa Shifted
    @test Shifted([1, 2, 3], -1:1)[0:1] == [2, 3]
    @test occursin("with indices 0:1×-1:1", sprint(show, MIME("text/plain"), x))
    @test_throws DimensionMismatch Shifted([1, 2], 0:2)
end

@testset "floats are Float64 unless something narrower decides" begin
    scale = Formula("y[i] := dx * n[i]")
    @test scale(dx=1e-50, n=[1, 2])::Vector{Float64} == [1e-50, 2e-50]
    @test scale(dx=0.5f0, n=[1, 2])::Vector{Float32} == [0.5, 1]
    @test scale(dx=0.5, n=Float32[1, 2])::Vector{Float32} == [0.5, 1]
    @test Formula("s := 1/k^2 (k in 1:1000000)")()::Float64 ≈ π^2 / 6 - 1e-6 atol = 1e-11
end

@testset "a matrix that stores half its elements gives them all" begin
    A = [1.0 2; 3 4]
    same = Formula("y[i,j] := x[i,j]")
    for x in (Symmetric(A), UpperTriangular(A), UnitLowerTriangular(A), Diagonal(A))
        @test same(; x) == x
    end
end

@testset "a pullback outlives changes to its arrays" begin
    x = fill(2.0, 100_000)
    _, pull = Ricci.rrule(Formula("y := x[i]^2"), (; x))
    x .*= 10
    @test all(==(4), pull(1.0)[2].x)
end

@testset "complex numbers on $device" for device in DEVICES
    A = ComplexF32[1+2im 3-1im; -2im 0.5]
    x = ComplexF32[2-1im, 1im]
    product = Formula("y[i] := s * A[i,j] * conj(x[j])")
    y = product(A=to(A, device), x=to(x, device), s=2f0im)
    @test eltype(y) === ComplexF32
    @test host(y) ≈ 2im * A * conj(x)
    @test host(Formula("y[i,j] := abs(A[j,i])")(A=to(A, device)[:, 2:-1:1])) ≈ abs.(A[:, 2:-1:1])'
    @test host(sum(to(A, device); dims=1)) ≈ sum(A; dims=1)
    a, v = to(A, device), to(x, device)
    @test host(a * v) ≈ A * x
    @test host(a' * v) ≈ A' * x
    @test host(a * a') ≈ A * A'
    @test Array(a') == A'
    @test host(Formula("y[i,j] := a[i,j]")(a=a')) == A'
    @test_throws "read-only" Formula("a[i,j] = 0")(a=a')
    @test v' * (a * v) ≈ dot(v, a * v) ≈ dot(x, A * x)
    @test sum(a) ≈ sum(A) && norm(a) ≈ norm(A)
    @test host(real(a)) == real(A) && host(imag(conj(a))) == -imag(A)
    if device == "cpu"
        @test host(v * v' .+ 2 .* a') ≈ x * x' .+ 2 .* A'
        b = to(copy(A), device)
        b' .= A
        @test host(b) == A'
    end
end
