# Times the Julia package beside Base and Flux on plain Arrays, with as many threads on each side:
#   julia --threads=2 --project=julia bench/julia.jl

using LinearAlgebra, Printf, Ricci

BLAS.set_num_threads(Threads.nthreads())
Ricci.set_num_threads(Threads.nthreads())

"The median of five rounds, each the mean of `count` calls with the collections that they cause."
function seconds(f, count::Int)
    f()
    return sort([@elapsed(foreach(_ -> f(), 1:count)) / count for _ in 1:5])[3]
end

function compare(name::String, f, count::Int, plain::Tuple, moved::Tuple=to(deepcopy(plain), "cpu"))
    theirs, ours = seconds(() -> f(plain...), count), seconds(() -> f(moved...), count)
    @printf("| %s | %.1f | %.1f | %.1f |\n", name, 1e3theirs, 1e3ours, theirs / ours)
end

println("| Case | `Array`, ms | `Tensor`, ms | Ratio |\n|---|---|---|---|")
large = ntuple(_ -> rand(Float32, 1 << 24), 3)
compare("`@. 2x * y + 1`", (x, y, _) -> @.(2x * y + 1), 5, large)
compare("`@. z = 2x * y + 1`", (x, y, z) -> @.(z = 2x * y + 1), 5, large)
compare("`@. tanh(x) * y + exp(-x)`", (x, y, _) -> @.(tanh(x) * y + exp(-x)), 5, large)

if Base.find_package("Flux") === nothing
    println("Skipping LeNet: the load path lacks Flux")
else
    using Flux

    function step!(model, state, x, y)
        gradient, = Flux.gradient(m -> Flux.logitcrossentropy(m(x), y), model)
        Flux.update!(state, model, gradient)
    end

    lenet = Chain(Conv((5, 5), 1 => 6, relu), MaxPool((2, 2)), Conv((5, 5), 6 => 16, relu),
                  MaxPool((2, 2)), Flux.flatten, Dense(256 => 120, relu), Dense(120 => 84, relu),
                  Dense(84 => 10))
    batch = (rand(Float32, 28, 28, 1, 128), Flux.onehotbatch(rand(0:9, 128), 0:9))
    with_state(model, x, y) = (model, Flux.setup(Adam(), model), x, y)
    compare("A LeNet step in Flux", step!, 20, with_state(deepcopy(lenet), batch...),
            with_state(to((lenet, batch...), "cpu")...))
end

times(x, y) = @ricci z[i] := x[i] * y[i]

let x = rand(Float32, 16), t = to(x, "cpu"), formula = Formula("z[i] := x[i] * y[i]")
    for (name, f) in ("Formula" => () -> formula(; x, y=x), "@ricci" => () -> times(x, x),
                      "broadcast" => () -> t .* t, "sum" => () -> sum(t))
        @printf("%s on 16 elements: %.1f µs\n", name, 1e6seconds(f, 20_000))
    end
end
