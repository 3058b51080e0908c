@nospecialize

"The float arrays and numbers in a nest of arguments or tangents."
leaves(x) = Any[]
leaves(x::Union{AbstractFloat,AbstractArray{<:AbstractFloat}}) = Any[x]
leaves(x::Union{Tuple,NamedTuple,Vector{<:AbstractArray}}) = reduce(vcat, Any[leaves(p) for p in x])

nested(f, x) = x
nested(f, x::AbstractArray{<:Real}) = f(x)
nested(f, x::Union{Tuple,NamedTuple,Vector{<:AbstractArray}}) = map(p -> nested(f, p), x)

flat(x) = reduce(vcat, Any[vec(collect(host(leaf))) for leaf in leaves(x)])

"Checks the pullback on the host against central differences, and that on OpenCL against it."
function check_pullback(f, arguments...; options...)
    y, back = rrule(f, arguments...; options...)
    @test flat(y) ≈ flat(f(arguments...; options...))
    ȳ = nested(part -> randn!(similar(part)), y)
    tangents = back(ȳ)
    @test length(tangents) == 1 + length(arguments) && tangents[1] === NoTangent()
    @test map(axes, leaves(tangents)) == map(axes, leaves(arguments))
    seed = flat(ȳ)
    for (x, x̄) in zip(leaves(arguments), leaves(tangents))
        slopes = Float64[]
        for i in eachindex(x)
            old = x[i]
            ends = Float64[]
            for step in (1e-6, -1e-6)
                x[i] = old + step
                push!(ends, dot(seed, flat(f(arguments...; options...))))
            end
            x[i] = old
            push!(slopes, (ends[1] - ends[2]) / 2e-6)
        end
        @test flat(x̄) ≈ slopes rtol = 1e-6
    end
    gpu(x) = nested(part -> to(part, "opencl"), x)
    @test flat(rrule(f, gpu(arguments)...; options...)[2](gpu(ȳ))) ≈ flat(tangents)
end

@specialize

@testset "pullbacks match finite differences" begin
    geometry = (stride=(2, 1), pad=(1, 0, 0, 1), groups=2)
    check_pullback(conv, randn(5, 4, 2, 2), randn(3, 2, 1, 4), randn(4); geometry...)
    check_pullback(conv_transpose, randn(3, 2, 2), randn(3, 3, 2); stride=2, outpad=1)
    check_pullback(maxpool, randn(5, 4, 2, 1), (2, 2); stride=1)
    check_pullback(meanpool, randn(5, 4, 2, 1), (3, 2); pad=1)
    check_pullback(batched_mul, view(randn(4, 3, 2), 4:-2:1, :, :), randn(3, 2))
    check_pullback(attention, randn(2, 3, 2), randn(2, 4, 2), randn(3, 4, 2), randn(4, 3);
                   dropout=0.25, seed=5)
    x, h0, c0 = randn(3, 2, 3), randn(2, 2, 1), randn(2, 2, 1)
    check_pullback(rnn, x, nothing, Tuple(recurrent_weights(1)))
    check_pullback(gru, x, h0, recurrent_weights(3))
    check_pullback(lstm, x, h0, c0, recurrent_weights(4))
    check_pullback(Formula("C[i] := A[i+j] * K[j] |> tanh"), (A=randn(7), K=Shifted(randn(3), -1:1)))
    check_pullback(Formula("a[i] := x[i,j]^2; b[j] := x[i,j] * a[i]"; outputs=[:a, :b]), (x=randn(2, 3),))
end

@testset "what is no float has no tangent" begin
    x, w = randn(4, 1, 1), randn(2, 1, 1)
    y, back = rrule(conv, x, w, nothing)
    @test back(y)[4] === NoTangent()
    @test rrule(maxpool, x, 2)[2](ones(2, 1, 1))[3] === NoTangent()
    @test rrule(attention, x, x, x, trues(1, 1))[2](x)[5] === NoTangent()
    y, back = rrule(Formula("y[i] := s * n * x[k[i]]"), (x=Float32[1, 2], k=[2, 2], s=0.5, n=4))
    @test y::Vector{Float32} == [4, 4]
    @test back([1, 1]) == (NoTangent(), (x=[0, 4], k=NoTangent(), s=16.0, n=NoTangent()))
    @test rrule(Formula("s := x[i]"), (x=1:3,))[2](1) == (NoTangent(), (x=NoTangent(),))
    best = Formula("(max) m := x[i]; (argmax) k := x[i]"; outputs=[:k, :m])
    y, back = rrule(best, (x=[1.0, 5.0],))
    @test y === (2, 5.0) && back((NoTangent(), 3))[2].x == [0, 3]
    @test rrule(Formula("(argmax) k := x[i]"), (x=[1.0, 5.0],))[2](1)[2].x === ZeroTangent()
end

@testset "zero cotangents" begin
    y, back = rrule(gru, randn(3, 2, 3), nothing, recurrent_weights(3))
    @test flat(back((y[1], ZeroTangent()))) ≈ flat(back((y[1], zero(y[2]))))
    @test back(ZeroTangent()) == (NoTangent(), ZeroTangent(), NoTangent(), fill(ZeroTangent(), 4))
    @test_throws "2 results" back(y[1])
    @test_throws "cotangent of a result of size" back((y[2], y[2]))
end

@testset "one array passed twice has two tangents" begin
    x = [1.0 2.0; 3.0 4.0]
    @test rrule(batched_mul, x, x)[2](x) == (NoTangent(), x * x', x' * x)
end

@testset "a target written in place has the tangent of its old values" begin
    y = [1.0, 2.0]
    result, back = rrule(Formula("y[i] = y[i] * x[i]"), (; y, x=[3.0, 4.0]))
    @test result === y == [3, 8]
    @test back(ones(2))[2] == (y=[3, 4], x=[1, 2])
end

@testset "a move pulls back to where it began" begin
    t, back = rrule(to, [1.0, 2.0], "opencl")
    @test back(t) == (NoTangent(), [1.0, 2.0], NoTangent())
end
