module FluxTests

using Flux, Random, Ricci, Test
using Main: DEVICES, same

on(device, model) = Flux.fmap(x -> to(x, device), deepcopy(model))

"The sum of the squares of the result, and its gradients as one list of arrays."
function outcome(model, x)
    value, (g, dx) = Flux.withgradient((m, x) -> sum(abs2, first_of(m(x))), model, x)
    leaves = filter(leaf -> leaf isa AbstractArray, Flux.Functors.fleaves((g, dx)))
    return value, Tuple(leaves)
end

first_of(y) = y isa Tuple ? y[1] : y

# Sums of thousands of terms differ by more than single elements do.
close(a, b) = isapprox(a[1], b[1]; rtol=1e-4) && length(a[2]) == length(b[2]) &&
              all(map((x, y) -> isapprox(Array(x), y; rtol=1e-3, atol=1e-4), a[2], b[2]))

const IMAGE = randn(Xoshiro(1), Float32, 10, 10, 10, 3)
const SEQUENCE = randn(Xoshiro(1), Float32, 4, 5, 3)

@testset "$(nameof(typeof(model)))" for (model, x) in Any[
    Conv((3, 3), 10 => 1) => IMAGE,
    ConvTranspose((3, 3), 10 => 1) => IMAGE,
    Chain(ConvTranspose((3, 3), 10 => 4, tanh; stride=2, pad=SamePad()), BatchNorm(4, relu),
          DepthwiseConv((2, 2), 4 => 8), GroupNorm(8, 2), CrossCor((2, 2), 8 => 2; bias=false),
          AdaptiveMeanPool((4, 4)), Upsample(:bilinear; scale=2), GlobalMaxPool()) => IMAGE,
    Chain(Dense(4 => 6, gelu), LayerNorm(6), Parallel(+, Dense(6 => 6, σ), identity),
          Flux.Scale(6)) => SEQUENCE,
    Chain(RNN(4 => 3), LSTM(3 => 3), GRU(3 => 2)) => SEQUENCE,
    MultiHeadAttention(4; nheads=2) => SEQUENCE,
    Embedding(5 => 3) => [1, 4, 4, 2]]
    expected = outcome(deepcopy(model), x)
    for device in DEVICES
        @test close(outcome(on(device, model), to(x, device)), expected)
    end
end

const RULES = (Adam(0.01), OptimiserChain(ClipNorm(1), Momentum()))

function train(model, data, rule)
    state = Flux.setup(rule, model)
    for _ in 1:3
        Flux.train!((m, x, y) -> Flux.logitcrossentropy(m(x), y), model, data, state)
    end
    return Flux.destructure(Flux.cpu(model))[1]
end

@testset "train! with $(nameof(typeof(rule)))" for rule in RULES
    model = Chain(Conv((3, 3), 10 => 2, relu), MaxPool((2, 2)), Flux.flatten, Dense(32 => 4))
    data = [(IMAGE, Flux.onehotbatch([1, 4, 2], 1:4)), (-IMAGE, Flux.onehotbatch([3, 3, 1], 1:4))]
    expected = train(deepcopy(model), data, rule)
    @test expected != Flux.destructure(model)[1]
    for device in DEVICES
        @test train(on(device, model), to(deepcopy(data), device), rule)::Vector ≈ expected rtol = 1e-3
    end
end

@testset "losses, labels and printing on $device" for device in DEVICES
    ŷ, labels = softmax(SEQUENCE[:, :, 1]), [1, 4, 2, 2, 3]
    y, hot = Flux.onehotbatch(labels, 1:4), Flux.onehotbatch(to(labels, device), 1:4)
    for loss in (Flux.mse, Flux.mae, Flux.crossentropy, Flux.logitbinarycrossentropy, Flux.huber_loss)
        @test same(Flux.withgradient(p -> loss(p, hot), to(ŷ, device)), Flux.withgradient(p -> loss(p, y), ŷ))
    end
    @test Flux.onecold(to(ŷ, device)) == Flux.onecold(ŷ)
    model = to(Chain(Dense(2 => 2), Dropout(0.5), BatchNorm(2)), device)
    @test Ricci.device(model[3].μ) == Device(device)
    @test occursin("Dense(2 => 2)", sprint(show, MIME("text/plain"), model))
end

@testset "no method is ambiguous" begin
    names = (:Adapt, :ChainRulesCore, :MLDataDevices, :NNlib, :OneHotArrays, :Optimisers,
             :SpecialFunctions, :Statistics, :Zygote)
    extensions = map(name -> Base.get_extension(Ricci, Symbol(:Ricci, name, :Ext)), names)
    @test isempty(detect_ambiguities(Ricci, extensions...))
end

@testset "a training step under jit on $device" for device in DEVICES, rule in (Momentum(), Adam())
    model, x = Chain(Dense(4 => 3, tanh), Dense(3 => 1)), SEQUENCE[:, :, 1]
    function step!(model, state, x)
        loss, (g,) = Flux.withgradient(m -> Flux.mse(m(x), x[1:1, :]), model)
        Flux.update!(state, model, g)
        return loss
    end
    losses(step, model, x) = (state = Flux.setup(rule, model); [step(model, state, x) for _ in 1:4])
    @test same(losses(Ricci.jit(step!), on(device, model), to(x, device)), losses(step!, deepcopy(model), x))
end

end
