# Each formula runs under both macros, on the same numbers.

module TullioTests

using OffsetArrays, Ricci, Test, Tullio, Zygote
using ..Main: DEVICES

leaky(x) = x > 0 ? x : x / 8
soft_max(a, b) = max(a, b) + log1p(exp(-abs(a - b)))

const INPUTS = (
    u=randn(Float32, 7), v=randn(Float32, 3), w=randn(Float32, 4), A=randn(Float32, 4, 3),
    B=randn(Float32, 3, 5), N=randn(Float32, 6, 5), K=randn(Float32, 2, 3), S=randn(Float32, 4, 4),
    T=randn(Float32, 4, 3, 2), n=[7, -5, 12, -9], small=Int8[100, 90, -70, 3], J=[3, 1, 2, 3],
    P=[2, 4, 1, 3], mask=[true, false, true, true], α=0.7f0, c=2,
    O=OffsetArray(randn(Float32, 3), -1:1), steps=[(0, 1), (1, 0), (-1, 2)],
    layer=(W=randn(Float32, 4, 3), gain=1.5f0))

"Formulas that make a new result, and so have a gradient."
const NEW = split("""
    y[i+_] := u[i+a] * v[a]
    y[i+_] := u[pad(i-a+1,2,0)] * v[a]
    M[x+_,y+_] := N[x+i,y+j] * K[i,j]
    C[i,k] := A[i,j] * B[j,k]
    _[k,i] := 2 * A[i,j] * B[j,k] + w[i]
    s := A[i,j] * w[i] / (1 + v[j]^2)
    y[] := S[i,i]
    y[_,j,1] := A[i,j]^3
    y[i] := A[i,\$c] * α - A[i,end] + i
    y[i] := u[2i+1] - u[i]
    y[i] := u[end-2i]
    y[i] := u[i+a] * O[a]
    y[a] := O[a] * a
    y[i,j] := u[2(i+j)-1] (j in 1:2)
    y[i] := u[i+0] + v[i]
    y[i] := u[i+a] (a in -1:1, i in 1:20)
    y[i] := u[mod(i+a)] * v[a] (i in axes(u,1))
    y[i] := u[clamp(2i-a)] * v[a] (i in 0:6)
    y[i] := v[clamp(i÷2)] (i ∈ 1:8)
    y[i] := v[pad(i)] (i in -1:5) pad=3
    (max) y[i+_] := u[pad(2i+a,1)] (a in 0:2) pad=-9
    y[k,j] := A[J[k],j] * w[k]
    y[k,i] := u[J[k]+i]
    y[k] := u[2J[P[k]]+1]
    y[P[k],j] := A[k,j] * v[j]
    y[P[k]] := A[k,j]
    D[i,i] := w[i]
    D[i,i] := A[i,j] pad=-1
    y[i,i'] := A[i,j] * A[i',j]
    y[i] := T[i]^2
    (*) y[i] := 1 + A[i,j] / 4
    (min) y[j] := A[i,j] - w[i]
    (max) y[i] := A[i,j] init=0.25f0
    (max) s := abs(T[i,j,k])
    (hypot) y[i] := T[i,j,k]
    (soft_max) y[j] := N[i,j] init=-20f0
    y[j] := sqrt <| A[i,j]^2
    y[i] := A[i,j] * v[j] |> tanh(α * _ + w[i])
    y[i] := A[i,j] |> leaky
    y[i] := A[i,j] > 0 ? A[i,j] : α * v[j]
    y[i,j] := leaky(S[i,j]) * (i <= j)
    y[i] := (u[i] - sum(u) / length(u))^2
    y[i] := layer.W[i,j] * v[j] * layer.gain
    y[i] := (2u)[i] * (1:7)[i]
    y[i] := w[i] * (n[i] % 4) + n[i] ÷ 2
    y[i] := mask[i] * w[i] + mask[j]
    s := w[i] * k (k in 1:3:9)
    s := w[i] (k in 1:3)
    y[i] := begin t = A[i,j] * v[j]; t * t + t end
    y[x] := begin m = mod(x + a, axes(u,1)); u[m] * v[a] end (x in axes(u,1))
    y[x] := begin m = x - 2; m >= 1 ? u[m] : zero(eltype(u)) end (x in 1:7)
    y[x,z] := begin a, b = steps[k]; N[mod(x), clamp(z+b)] * a end (x in 1:8, z in 1:5)
    y[i] := mod(n[i], 4) + n[i]^2 - fld(n[i], 3) + (n[i] >> 1)
    y[i] := small[i] * small[j]
    (|) y[i] := A[i,j] > 1
    (&) s := n[i] < 20
    (xor) y[i] := n[i] * n[j]
    y[i] := trunc(Int, 3w[i])
    """, '\n'; keepempty=false)

const IN_PLACE = split("""
    w[i] = A[i,j] * v[j]
    w[i] += A[i,j] * v[j]
    w[i] *= A[i,j]
    (max) w[i] ^= A[i,j]
    (hypot) w[i] ^= A[i,j]
    w[i] += A[i,j] |> abs
    u[i] = v[i-2] + 1
    u[2i+1] = A[j,i] |> exp
    u[2i] *= v[i]
    u[i+j] += w[i] * v[j]
    u[i+j] = w[i] * v[j]
    v[J[k]] += w[k]
    v[J[k]] = A[k,j]
    v[J[k]] *= w[k]
    (min) v[J[k]] ^= A[k,j]
    S[i,i] = w[i]
    S[\$c,j] = A[j,k]
    S[i,end-1] += 5
    O[a] = u[a+2] * α
    O[a] += u[a+j+1] * v[j]
    n[J[k]] += 1
    n[i] = mask[i] + n[i] ÷ 2
    T[i] = i
    α += w[i]^2
    α *= w[i]
    """, '\n'; keepempty=false)

function compiled(name::String, text)
    formula = Meta.parse(string(name, ' ', text))
    used = filter(key -> occursin(Regex("(?<![A-Za-z_.])$key\\b"), text), keys(INPUTS))
    return @eval(($(used...),) -> $formula), map(key -> INPUTS[key], used)
end

placed(x, device) = device == "cpu" || x isa Vector{<:Tuple} ? deepcopy(x) : to(x, device)
plain(x::Number) = x
plain(x::AbstractArray) = Ricci.download(x)
ranges(x) = map(UnitRange, axes(x))

function agrees(found, expected)
    return eltype(found) == eltype(expected) && ranges(found) == ranges(expected) &&
           isapprox(plain(found), plain(expected); rtol=1e-4)
end

@testset "$text" for text in [NEW; IN_PLACE]
    reference, inputs = compiled("@tullio threads=false grad=false", text)
    f, _ = compiled("@ricci", text)
    expected = invokelatest(reference, deepcopy(inputs)...)
    for device in DEVICES, _ in 1:2
        @test agrees(invokelatest(f, (placed(x, device) for x in inputs)...), expected)
    end
end

weights(y) = reshape(Float32.(cos.(1:length(y))), size(y))

wide(x) = eltype(x) === Float32 ? Float64.(x) : x

"The gradient of Tullio's loops for input `n`, by central differences."
function slopes(reference, inputs, n::Int)
    function loss(place::Int, step)
        moved = map(wide, inputs)
        x = moved[n]
        x isa Number ? (x += step) : (x[begin+place-1] += step)
        y = plain(reference(Base.setindex(moved, x, n)...))
        return sum(weights(y) .* y)
    end
    return [(loss(place, 1e-6) - loss(place, -1e-6)) / 2e-6 for place in 1:length(inputs[n])]
end

function check_gradient(f, reference, inputs, floats)
    expected = [slopes(reference, inputs, n) for n in floats]
    for device in DEVICES
        y, back = Zygote.pullback(f, (placed(x, device) for x in inputs)...)
        found = back(y isa Number ? only(weights(y)) : placed(weights(y), device))
        for (n, slope) in zip(floats, expected)
            @test isapprox(vcat(plain(found[n])...), slope; rtol=1e-3, atol=1e-5)
        end
    end
end

@testset "the gradient of $text" for text in NEW
    reference, inputs = compiled("@tullio threads=false grad=false", text)
    floats = findall(x -> eltype(x) === Float32, inputs)
    eltype(invokelatest(reference, inputs...)) === Float32 && !isempty(floats) || continue
    invokelatest(check_gradient, first(compiled("@ricci", text)), reference, inputs, floats)
end

@testset "gradients reach floats that are held by something else" begin
    x = [1.0, 2.0, 3.0]
    @test gradient(p -> @ricci(s := p.a * x[i] + p.b[i]), (a=2.0, b=x))[1] == (a=6, b=ones(3))
    @test gradient(t -> @ricci(s := t[i] * x[i]), (1.0, 1.0, 1.0))[1] == (1, 2, 3)
    @test gradient(a -> (f = z -> a * z^2; @ricci s := f(x[i])), 2.0)[1] == 14
    @test gradient(s -> @ricci(s *= x[i]), 2.0)[1] == 6
    @test gradient(p -> @ricci(s := x[pad(i,2)], pad=p), 2.0)[1] == 4
    @test gradient(n -> @ricci(s := n[i]^2), [1, 2, 3])[1] == [2, 4, 6]
    @test gradient((a, b) -> @ricci(s := a[i] * b[i], nograd=b), x, x) == (x, nothing)
    @test gradient(x -> sum(sin, @ricci y[i] := x[i+1]), x)[1] ≈ cos.(x)
    @test_throws "writes in place" gradient(x -> (y = zero(x); @ricci y[i] = x[i]; sum(y)), x)
    @test_throws "no gradient" gradient(x -> @ricci(s := x[i][j]), [x, x])
end

end
