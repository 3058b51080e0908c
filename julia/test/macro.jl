# `@ricci` against plain loops. On a GPU nothing falls back to a loop, so the kernels are tested.

module MacroTests

using Ricci, Test
using Ricci: NoTangent, jit, run_indexed
using ..Main: DEVICES

matches(found, expected) = eltype(found) == eltype(expected) && size(found) == size(expected) &&
                           isapprox(found isa Number ? found : Ricci.download(found), expected)

const A, u, v = randn(Float32, 4, 3), randn(Float32, 7), randn(Float32, 3)
const n, J = [7, -5, 12, -9], [3, 1, 2, 3]

correlate(u, v) = @ricci y[i+_] := u[i+a] * v[a]
convolve(u, v) = @ricci y[i+_] := u[pad(i-a+1, 2, 0)] * v[a]
filter2(N, K) = @ricci M[x+_, y+_] := N[x+i, y+j] * K[i,j]
halved(u) = @ricci y[i] := u[2i-1] - u[2i]
window(u, v) = @ricci y[i] := u[i+a-1] * v[a]
counted(u, m) = @ricci y[i, j] := u[i] * j (j in 1:m)
squares(A) = @ricci s := A[i,j]^2
leaky(x) = x > 0 ? x : x / 8
layer(A, v, α) = @ricci y[i] := A[i,j] * v[j] |> leaky(α * _)

@testset "results have inferred types on $device" for device in [DEVICES; nothing]
    on(x) = device === nothing ? x : to(x, device)
    F = device === nothing ? Array : Tensor
    agrees(found, expected) = found isa F && matches(found, expected)
    @test agrees(@inferred(correlate(on(u), on(v))), [u[i:i+2]' * v for i in 1:5])
    @test agrees(@inferred(convolve(on(u), on(v))), [[0; 0; u][i+2:-1:i]' * v for i in 1:7])
    K = A[1:2, 1:2]
    filtered = [sum(A[x:x+1, y:y+1] .* K) for x in 1:3, y in 1:2]
    @test agrees(@inferred(filter2(on(A), on(K))), filtered)
    @test agrees(@inferred(halved(on(u))), u[1:2:5] - u[2:2:6])
    @test agrees(@inferred(window(on(u), on(v))), [u[i:i+2]' * v for i in 1:5])
    @test agrees(@inferred(counted(on(u), 2)), [u 2u])
    @test agrees(@inferred(layer(on(A), on(v), 2f0)), leaky.(2A * v))
    @test matches(@inferred(squares(on(A))), sum(abs2, A))
end

@testset "operators are Julia's on $device" for device in DEVICES
    k, bytes = to(n, device), to(Int8[100, 90], device)
    @test matches(@ricci(_[i] := k[i] % 4 + k[i] ÷ 2 * k[i]^2), @. n % 4 + n ÷ 2 * n^2)
    @test @ricci(_ := bytes[i] * bytes[j]) === Int8(100 + 90 - 256)^2
    @test @ricci(_ := k[i] > 0) === 2
    @test @ricci((xor), _ := k[i]) === reduce(xor, n)
    @test @ricci((&), _ := k[i] + 16) === reduce(&, n .+ 16)
    @test matches(@ricci(_[i] := k[i] > 0 ? 0.5f0 : i), Float32[0.5, 2, 0.5, 4])
    @test matches(@ricci(_[i] := k[(i+1)÷2]), repeat(n; inner=2))
    mask = to(n .> 0, device)
    @test matches(@ricci(_[i] := mask[i] && i > 1 ? k[i] : 0), [0, 0, 12, 0])
    total = 1.0
    @ricci total -= k[i]
    @test total === 1.0 - sum(n)
end

@testset "writes that collide on $device" for device in DEVICES
    k = to(n, device)
    @test matches(@ricci(_[J[i]] := k[i]), [-5, 12, -9])
    y = to([1, 1, 1, 1], device)
    @test matches(@ricci(y[J[i]] -= k[i]), [6, -11, 3, 1])
    @test matches(@ricci(y[J[i]] *= 2), [12, -22, 12, 1])
    @test matches(@ricci(y[i] = y[i-1] + 1), [12, 13, -21, 13])
    @test matches(@ricci(y[mod(2i)] = k[i]), [12, 12, -21, -9])
    @test matches(@ricci(y[pad(i+2)] += k[i]), [12, 12, -14, -14])
end

@testset "arrays of other things on $device" for device in DEVICES
    x, w = to(u, device), to(v, device)
    steps, rows, weights = [(0, 1f0), (2, -1f0)], [[1, 2], [3, 4], [5, 6]], (1, 10, 100)
    records, functions = [(a=1, b=[1, 2]), (a=2, b=[3, 4]), (a=3, b=[5, 6])], [sin, cos, abs]
    y = @ricci _[i] := begin
        step, weight = steps[k]
        x[mod(i + step)] * weight
    end (i in 1:7)
    @test matches(y, u - circshift(u, -2))
    @test matches(@ricci(_[j] := rows[i][j] * w[i]), stack(rows) * v)
    @test matches(@ricci(_[j] := records[i].b[j] * w[records[i].a]), stack(rows) * v)
    @test matches(@ricci(_[i] := weights[i] * w[i]), v .* weights)
    @test matches(@ricci(_[i] := functions[i](w[i])), [sin(v[1]), cos(v[2]), abs(v[3])])
    @test matches(@ricci(_ := w[i] * t, t in 0f0:0.5f0:1f0), 1.5f0 * sum(v))
end

deep(x) = foldl((y, _) -> y * y / 2 - 0.3f0, 1:20; init=x)

@testset "long expressions keep their ranges on $device" for device in DEVICES
    x = to(u ./ 4, device)
    expected = [deep(sum(deep(get(u ./ 4, i + a, 0.5f0)) for a in 0:1)) for i in 0:7]
    @test matches(@ricci(_[i+_] := deep(x[pad(i+a, 1)]) |> deep, a in 0:1, pad=0.5), expected)
    empty = to(zeros(Float32, 2, 0), device)
    @test matches(@ricci((max), _[i] := empty[i,j]), [-Inf32, -Inf32])
end

@testset "the host loops over what no kernel can run" begin
    @test @ricci(_[i] := n[i] // 2 + im) == n .// 2 .+ im
    @test @ricci(_[i] := (i, string(n[i]))) == [(i, string(n[i])) for i in 1:4]
    @test @ricci(_[i] := sum(A[i,:])) ≈ vec(sum(A; dims=2))
    @test allunique(@ricci _[i] := rand() + 0i (i in 1:9))
    digits(total, digit) = 10total + digit
    @test @ricci((digits), _ := J[i]) == 3123
    @test @ricci(_[i] := gcd(big(n[i]), 3)) == [1, 1, 3, 3]
    bits = falses(4)
    @test @ricci(bits[i] = n[i] > 0) == (n .> 0)
end

gain = 2
amplified(x) = gain * x
tripled(x) = 3x
by_global(x) = @ricci _ := amplified(x[i])
by_method(x) = @ricci _ := tripled(x[i])
shifted(x, c) = @ricci _[i+_] := x[i+$c] * c + x[$c]

@testset "a call that repeats sees what has changed" begin
    @test (by_global(n), by_method(n)) == (10, 15)
    global gain = 4
    @eval tripled(x) = x + x + x + 1
    @test (by_global(n), invokelatest(by_method, n)) == (20, 19)
    @test all(shifted(x, c) == x .* c .+ x[c] for c in 1:3, x in (n, J, [n; J]))
end

"The arguments that a formula gives to `run_indexed`."
macro parts(formula...)
    call = macroexpand(__module__, :(@ricci $(formula...)))
    return esc(Expr(:tuple, call.args[2:end]...))
end

function loops_of(parts::Tuple)
    program = Ricci.Macro.program_for(Ricci.Macro.Call(parts...), Device("cpu"), false)
    return loops_of(explain(Formula(program.text); program.arguments...))
end

loops_of(plan::String) = filter(contains(r"^kernel|loops:|tile:"), split(plan, '\n'))

@testset "$T keeps the plans of the notation" for T in (Float32, Float16, Int32)
    B, K = ones(T, 200, 200), ones(T, 3, 3)
    @test loops_of(@parts _[i,k] := B[i,j] * B[j,k]) ==
          loops_of(explain(Formula("y[i1,i2] := B[i1,i3] * B[i3,i2]"); B))
    text = "y[i1+_,i2+_] := B[pad(2i1-i3+1, 1), i2+i4] * K[i3,i4]"
    @test loops_of(@parts _[x+_,y+_] := B[pad(2x-i+1, 1), y+j] * K[i,j]) ==
          loops_of(explain(Formula(text); B, K))
end

@testset "rules on $device" for device in DEVICES
    W, x, α = to(A, device), to(v, device), 2f0
    parts = @parts _[i] := α * W[i,j] * x[j] nograd = x
    y, back = Ricci.rrule(run_indexed, parts...)
    _, _, _, arrays, values = back(to(ones(Float32, 4), device))
    @test matches(y, 2A * v) && matches(arrays[1], 2ones(Float32, 4) * v')
    @test arrays[2] === NoTangent() && values[end] ≈ sum(A * v)
    tangents = (nothing, nothing, (W, x), (nothing, nothing, nothing, 1f0))
    @test matches(Ricci.frule(tangents, run_indexed, parts...)[2], 3A * v)
end

function normalised(A, v, α)
    @ricci s := A[i,j]^2
    y = layer(A, v, α)
    @ricci y[i] += s > 0 ? A[i,j] / s : 0f0
    return y, s
end

@testset "under jit on $device" for device in DEVICES
    jitted = jit(normalised)
    for α in (1f0, -2f0)
        @test all(map(matches, jitted(to(A, device), to(v, device), α), normalised(A, v, α)))
    end
    @test_throws "under jit" jit((k, x) -> @ricci _[k[i]] := x[i])(to((J, n), device)...)
end

expanded(ex) = macroexpand(@__MODULE__, ex)

@testset "refusals name their cause" begin
    @test_throws "two ranges, 1:7 and 1:3" @ricci _[i] := u[i] + v[i]
    @test_throws "A has 2 axes, but 3" @ricci _[i] := A[i,j,k]
    @test_throws "not a range" @ricci _[i] := i (i in 3)
    @test_throws "same axes" @ricci _[i] := [u, v][i][j]
    @test_throws RicciError @ricci _[i] := v[n[i]]
    @test_throws InexactError @ricci _[i] := n[pad(i, 1)] pad = 0.5
    @test_throws "nothing gives the index i" expanded(:(@ricci _[i] := u[mod(i)]))
    @test_throws "cannot have the subscript 2i" expanded(:(@ricci _[2i] := u[i]))
    @test_throws "no index to reduce" expanded(:(@ricci (max) _[i] := u[i]))
    @test_throws "cannot use the index j" expanded(:(@ricci _[i] := A[i,j] |> _ / v[j]))
    @test_throws "in brackets" expanded(:(@ricci _[i] := A[i,j] |> _ > 0))
    @test_throws "is a second" expanded(:(@ricci _[i] := u[i] speed = 3))
    for device in filter(!=("cpu"), DEVICES)
        x = to(v, device)
        subtracted(a, b) = a - b
        @test_throws "no tensor can hold" @ricci _[i] := x[i] * im
        @test_throws "not associative" @ricci (subtracted) _ := x[i]
        @test_throws "random numbers" @ricci _[i] := x[i] * rand(Float32)
        @test_throws "nothing moves unasked" @ricci _[i] := x[i] * v[i]
    end
end

@testset "options alone set the defaults" begin
    @test (@eval @ricci verbose = true threads = false).verbose
    @test_logs (:info, r"@ricci") @eval @ricci _[i] := u[i]
    @eval @ricci verbose = false threads = true
end

end
