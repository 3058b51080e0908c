# Each expression runs on Arrays and on tensors, and must give the same values and element type.

steps(x) = x < -1 ? -1f0 : x < 0 ? x^2 : x <= 1 && x != 0.5f0 ? sqrt(x) : one(x)
newton(a) = foldl((x, _) -> (x + a / x) / 2, 1:30; init=one(a))
horner(x) = foldl((sum, c) -> sum * x + 1f0 / c, 1:80; init=zero(x))

struct Affine
    a::Float32
    b::Float32
end
(f::Affine)(x) = f.a * x + f.b

const EXPRESSIONS = quote
    A .+ v .* 2
    A .* w' .- 1
    -A + 2A - A / 3
    exp.(A) ./ (1 .+ abs2.(A))
    A .^ 2 .+ A .^ -2 .+ abs.(A) .^ 0.5f0 .+ A .^ 5
    leaky.(A)
    steps.(A)
    newton.(abs.(A) .+ 1)
    horner.(tanh.(A) ./ 2)
    Affine(2, 1).(A)
    (x -> 1f0).(A)
    ifelse.(A .> 0.5, A, 0f0)
    (A .> 0) .& .!(A .> 1) .| (A .< -1)
    (A .> 0) .* (A ./ 0)
    map((m, x) -> m ? x : -x, A .> 1, A)
    clamp.(A, -0.5f0, 0.5f0)
    max.(A, 0) .+ min.(A, v)
    round.(Int, 3A) .+ floor.(Int32, A)
    Int.(ceil.(A))
    Float16.(A) .* Float16(3) .+ 1
    A .% 0.3f0 .+ mod.(A, 0.3f0) .+ A .÷ 0.3f0
    atan.(A, v) .+ hypot.(A, v) .+ copysign.(v, A) .+ sinpi.(A) .+ π .* A
    k .% 3 .+ 10 .* mod.(k, 3) .+ 100 .* (k .÷ -3) .+ 1000 .* fld.(k, 4) .+ cld.(k, 4)
    (k .<< 2) .⊻ (k .>> 1) .& .~k
    k .^ 2 .+ 2 .^ abs.(k)
    isodd.(k) .+ iseven.(k) .+ sign.(k)
    (k .% Int8) .* Int8(100)
    v .+ (1:4) .+ (1, 2, 3, 4)
    map(x -> 2x, A)
    map(+, v, w)
    float(k .% Int16 .* 1f0)
    A .= 2 .* A .+ v
    A .= 3
    (A[:, 2] .= v; A)
    (A[A.>0] .= 0; A)
    (A[2:3, [3, 1]] .+= 1; A)
    (v[[1, 2, 1]] = w; v)
    (A[[4, 4], [2, 2, 1]] = A[1:2, :]; A)
    (v .= view(v, 4:-1:1); v)
    (vec(view(A, 1:3, :)) .= 1:9; A)
    (view(PermutedDimsArray(view(B, [2, 1], :, :), (3, 1, 2)), 2, :, :) .= 7; B)
    fill!(similar(A, Int32, 2, 2), 3)
    zero(A)
    copyto!(similar(A, 12), A)
    copyto!(v, 2, w, 1, 2)
    sum(A), prod(v), maximum(A), minimum(abs, A), extrema(A)
    sum(A; dims=1), sum(abs2, B; dims=(1, 3)), maximum(B; dims=2), prod(A; dims=3)
    sum(k), sum(A .> 0), sum(k .% Int8), sum(k .% UInt8), count(>(0), A), count(A .> 0; dims=2)
    any(A .> 1), all(isfinite, A), any(>(0), A; dims=1), 3 in k
    sum(A; init=1f0), maximum(A; dims=1, init=0.5f0), sum(v[1:0]), maximum(v[1:0]; init=2f0)
    mapreduce(*, +, A, A), reduce(hypot, v), reduce((a, b) -> a + b, B; dims=3, init=0f0), reduce(xor, k)
    sum!(similar(v), A), maximum!(similar(A, 1, 3), A)
    findmax(v), findmin(A), argmax(A; dims=1), argmin(k), findmax(B; dims=(1, 2))
    findall(v .> 0), findall(>(0), A), findfirst(>(0), k), findlast(>(99), k), filter(>(0), A)
    A * w, A' * v, A * A', v' * A, v' * v, v * w', transpose(A) * A, view(A, 1:2, :) * view(B, 1, :, :)
    reshape(k, 2, 3) * w
    mul!(similar(v), A, w), mul!(A * A', A, A', 2, 3), mul!(similar(A, 3, 3), Transpose(A), A)
    dot(A, A), norm(A), norm(v, 1), norm(v, Inf), norm(A, 3), normalize(v), tr(A' * A), A ≈ A, A == A
    triu(A), tril(A, -1), diag(A), A' * A + I
    vcat(v, w), hcat(A, v), vcat(A, w'), cat(A, A; dims=3), [A v; w' 1], cat(v, w; dims=(1, 2))
    reduce(hcat, [v, v]), stack([v, v]), stack([A, A]; dims=2), vcat(v, 1)
    A[2:3, :], A[:, end], A[3:7], A[:], B[2, :, end:-1:1], A[:, :, 1], A[CartesianIndex(1), :]
    A[[3, 1], :], A[[1 2; 2 4], 2], A[[5, 1]], v[abs.(k).%4 .+ 1], A[Int[], :]
    A[A.>0], A[v.>0, :], A[:, [true, false, true]], B[B[:, :, 1].>0, 2], A[argmax(A; dims=1)]
    permutedims(B, (3, 1, 2)), permutedims(A), reshape(A', 2, 6), dropdims(sum(A; dims=1); dims=1)
    reshape(view(B, :, 2:3, :), 4, :)' .+ 1
    sum(view(reshape(PermutedDimsArray(B, (2, 1, 3)), 3, :), [3, 1], 2:5)'; dims=2)
    Tuple(map(sum, eachslice(B; dims=2))), stack(eachcol(A))
    reverse(v), reverse(B; dims=2), reverse!(A), circshift(A, (1, 2)), diff(A; dims=1)
    repeat(v, 2, 3), repeat(A; inner=(2, 1), outer=(1, 2))
    cumsum(v), cumsum(A; dims=2), cumprod(A; dims=1), cumsum(A .> 0; dims=1), accumulate(max, k)
    sort(v), sort(A; dims=2, rev=true), sortperm(k), sort(k; by=abs), sortperm(A; dims=2), sort!(v)
    reinterpret(Int32, A) .>> 23
    A .* fill(2f0), sind.(A), map!(+, v, v, v), clamp!(A, 0, 1), [A;;; A], vcat(1, v), copy(v'), v'[:, 2:3]
    Diagonal(v) * A * Diagonal(w), one(A' * A), kron(v, w), kron(A, A'), dot(v, A, w), diagm(v), cov(A)
    mean(A), mean(abs2, B; dims=(1, 3)), var(A), std(B; dims=2, corrected=false)
end

@testset "$expression" for (expression, f) in cases(Main, EXPRESSIONS)
    expected = Base.invokelatest(f, inputs()...)
    for device in DEVICES
        @test same(Base.invokelatest(f, to(inputs(), device)...), expected)
    end
end

gain = 1
amplify(x) = gain * x

@testset "an expression that repeats sees its new arrays, numbers and globals" begin
    a, b = to(([1, 2], [10, 20]), "cpu")
    combine(x, y, s) = x .- s .* y
    @test [combine(a, a, 1), combine(a, b, 1), combine(a, b, 2)] == [[0, 0], [-9, -18], [-19, -38]]
    @test amplify.(a) == (amplify ∘ abs).(a) == [1, 2]
    global gain = 2
    @test amplify.(a) == (amplify ∘ abs).(a) == [2, 4]
end

@testset "a dotted expression is one launch, and nothing moves on $device" for device in DEVICES
    A, _, v = to(inputs(), device)
    Ricci.reset_stats()
    @. leaky(A * v + 1) / (2 + exp(-A))
    @test (Ricci.stats().launches, Ricci.stats().bytes_transferred) == (1, 0)
end

collatz(n) = n <= 1 ? 0 : 1 + collatz(iseven(n) ? n ÷ 2 : 3n + 1)
spelled(x) = length(string(x, base=2))
noisy(x) = x + rand(Float32)
two_faced(x::Float32) = x
two_faced(x::Real) = 2x

@testset "a function that cannot be traced is named, and runs as Base's on the host" begin
    A, _, _, _, k = inputs()
    for (f, x) in ((collatz, k), (spelled, k), (two_faced, A))
        @test_throws "$f cannot be traced" f.(to(x, "opencl")) .+ 1
        @test f.(to(x, "cpu")) == f.(x)
    end
    @test_throws "noisy cannot be traced" noisy.(to(A, "opencl"))
    @test allunique(noisy.(to(zeros(9), "cpu")))
    @test string.(to([1, 2], "cpu")) == ["1", "2"]
end

@testset "a conversion that would lose a value is refused on $device" for device in DEVICES
    @test_throws "InexactError" Array(Int.(to(Float32[1, 2.5], device)))
    @test_throws "InexactError" Array(to(Int8[0], device) .= to([300], device))
end

@testset "mixed devices are both named" begin
    A = ones(Float32, 2, 2)
    t = to(A, "opencl")
    for mixed in (() -> t .+ A, () -> A * t, () -> t * A', () -> vcat(A, t), () -> hcat(t, A),
                  () -> A .= t, () -> dot(t, A), () -> t .+ to(A, "cpu"))
        @test_throws r"cpu.*opencl:0|opencl:0.*cpu" mixed()
    end
end

@testset "results have inferred types on $device" for device in DEVICES
    A, B, v, w, k = to(inputs(), device)
    @test @inferred((x -> leaky.(x) .+ v)(A)) isa Tensor{Float32,2}
    @test @inferred(sum(A)) isa Float32
    @test @inferred((x -> maximum(x; dims=1))(A)) isa Tensor{Float32,2}
    @test @inferred(A * w) isa Tensor{Float32,1}
    @test @inferred(B[1, :, 2:3]) isa Tensor{Float32,2}
    @test @inferred(A[[1, 2], :]) isa Tensor{Float32,2}
    @test @inferred(reshape(B, 6, :)) isa Tensor{Float32,2}
    @test @inferred(vcat(v, w)) isa Tensor{Float32,1}
    @test @inferred(cumsum(k)) isa Tensor{Int,1}
    @test @inferred(sort(v)) isa Tensor{Float32,1}
    @test @inferred(to(ones(Float32, 2), device)) isa Tensor{Float32,1}
    @test @inferred(conv(B, B[:, :, 1:2])) isa Tensor{Float32,3}
    @test @inferred(conv(Array(B), Array(B))) isa Array{Float32,3}
end

@testset "draws follow Julia's generator, and are alike on $device" for device in DEVICES
    x = to(zeros(Float32, 100, 100), device)
    draws = Array(rand!(Xoshiro(2), x))
    @test draws == rand!(Xoshiro(2), to(zero(draws), "cpu")) != Array(rand!(x))
    @test 0 <= minimum(draws) && maximum(draws) < 1 && abs(sum(draws) / 10^4 - 0.5) < 0.02
    @test abs(sum(abs2, randn!(x)) / 10^4 - 1) < 0.06
    @test sort(unique(Array(rand!(similar(x, Int), 2:2:6)))) == [2, 4, 6]
end
