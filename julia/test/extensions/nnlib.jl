module NNlibTests

using NNlib, Random, Ricci, Statistics, Test, Zygote
using Main: DEVICES, same

include("gradients.jl")

"An image of 6×4 with 4 channels, from the inputs."
image(A, B) = reshape(vec(B) .* vec(A)[1:8]', 6, 4, 4, 2)
kernel(B, dims...) = reshape(B, dims)

check_gradients(quote
    conv(image(A, B), kernel(B, 3, 2, 4, 1))
    conv(image(A, B), kernel(B, 3, 2, 2, 2); stride=(2, 1), pad=(1, 0, 2, 1),
         dilation=(1, 2), groups=2, flipped=true)
    conv(B, kernel(A, 2, 3, 2); pad=2, stride=3)
    conv(reshape(B, 2, 3, 4, 1, 1), kernel(A, 1, 2, 3, 1, 2))
    depthwiseconv(image(A, B), kernel(B, 3, 1, 2, 4); pad=1)
    ∇conv_data(image(A, B), kernel(B, 3, 2, 1, 4), DenseConvDims((14, 9, 1, 2), (3, 2, 1, 4); stride=2))
    maxpool(relu.(image(A, B)), (2, 2)) .+ meanpool(image(A, B), (2, 2))
    maxpool(image(A, B), (3, 2); pad=(2, 0, 1, 1), stride=1)
    meanpool(image(A, B), (3, 2); pad=(1, 0, 1, 1), count_include_pad=false) .+ sum(lpnormpool(B, 2, (2,)))
    batched_mul(B, batched_transpose(B)) .+ batched_mul(B[:, :, 1], permutedims(B, (2, 1, 3))) .+
        sum(batched_vec(B, A'))
    softmax(B) .+ logsoftmax(B; dims=(2, 3)) .+ softmax(B; dims=:) .+ logsumexp(B; dims=2)
    dot_product_attention(image(A, B)[:, :, :, 1], image(A, B)[:, :, :, 2], image(B, B)[:, :, :, 1];
                          nheads=2, mask=make_causal_mask(A'))[1]
    NNlib.gather(A, [3 1; 1 1]) .+ NNlib.gather(A, [(1, 2), (4, 3), (1, 2), (2, 2)]) .+
        sum(NNlib.gather(vec(B), Zygote.@ignore abs.(k) .+ 1))
    sum(op -> NNlib.scatter(op, A, [2, 1, 2]), (+, -, *, /, max, min, mean))
    upsample_nearest(image(A, B), (2, 3)) .+ upsample_bilinear(image(A, B), (2, 3))
    upsample_linear(B; size=5, align_corners=false)
    upsample_trilinear(reshape(B, 2, 3, 4, 1, 1); size=(3, 2, 7)) .+ sum(abs2, pixel_shuffle(image(A, B), 2))
    grid_sample(image(A, B), tanh.(reshape(B, 2, 3, 2, 2)); padding_mode=:border)
    sum(pad -> pad(A, (1, 2, 2, 0)), (pad_reflect, pad_repeat, pad_symmetric, pad_circular, pad_zeros))
    sum(f -> f.(A), (σ, relu, leakyrelu, relu6, elu, gelu, swish, hardswish, selu, celu, softplus))
    sum(f -> f.(A), (softsign, logσ, logcosh, mish, tanhshrink, softshrink, trelu, lisht, hardσ, hardtanh))
    (x -> σ(x) * relu(x) + tanh_fast(x) + gelu_erf(x)).(A) .+ bias_act!(σ, A .* 1, v)
end)

@testset "a reshaped slice multiplies in batches on $device" for device in DEVICES
    x, A = randn(Float32, 4, 2, 3, 8), randn(Float32, 3, 3, 8)
    f(x, A) = sum(v -> sum(abs2, reshape(v, size(v)...) ⊠ A), eachslice(x; dims=2))
    @test same(Zygote.withgradient(f, to((x, A), device)...), Zygote.withgradient(f, x, A))
    t, B = to((x, A), device)
    v = eachslice(t; dims=2)[2]
    Ricci.reset_stats()
    reshape(v, size(v)...) ⊠ B
    @test (Ricci.stats().launches, Ricci.stats().bytes_transferred) == (1, 0)
end

@testset "short-time transforms match their sums, and invert, on $device" for device in DEVICES
    x, window = randn(Float32, 40, 2), hamming_window(12)
    padded = pad_reflect(x, 6; dims=1)
    expected = [sum(padded[3f + s + 1, b] * window[s + 1] * cispi(-k * s / 6f0) for s in 0:11)
                for k in 0:6, f in 0:13, b in 1:2]
    options = (n_fft=12, hop_length=3, window=to(window, device))
    y = stft(to(x, device); options...)
    @test Array(y) ≈ expected
    @test Array(istft(y; options..., original_length=40)) ≈ x
    @test Array(spectrogram(to(x, device); options...)) ≈ abs2.(expected)
end

@testset "the ! forms scale and add on $device" for device in DEVICES
    function run(x, w, y)
        cdims = DenseConvDims(x, w)
        conv!(y, x, w, cdims; alpha=2f0, beta=3f0)
        return y, ∇conv_filter!(copy(w), x, y, cdims), ∇conv_data!(copy(x), y, w, cdims),
               batched_mul!(copy(w), w, w, 2f0, 1f0), softmax!(copy(x))
    end
    given() = map(dims -> randn(Xoshiro(1), Float32, dims), ((5, 2, 3), (2, 2, 2), (4, 2, 3)))
    @test same(run(to(given(), device)...), run(given()...))
    @test same(softmax(to(Float32[Inf, 1, Inf], device)), softmax(Float32[Inf, 1, Inf]))
end

@testset "dropout keeps the mean, and its gradient the mask, on $device" for device in DEVICES
    y, back = Zygote.pullback(x -> dropout(x, 0.25), to(ones(Float32, 100, 100), device))
    @test sort(unique(Array(y))) ≈ [0, 4 / 3] && abs(mean(y) - 1) < 0.03
    @test back(zero(y) .+ 1)[1] == y
    @test allequal(eachcol(Array(dropout(zero(y) .+ 1, 0.5; dims=1))))
end

function lenet(p, x)
    x = maxpool(relu.(conv(x, p.w1) .+ p.b1), (2, 2))
    x = maxpool(relu.(conv(x, p.w2) .+ p.b2), (2, 2))
    return p.w3 * reshape(x, :, size(x, 4)) .+ p.b3
end

function train_lenet!(p, x, y)
    return map(1:5) do _
        loss, (g,) = Zygote.withgradient(p -> -sum(y .* logsoftmax(lenet(p, x))) / size(x, 4), p)
        foreach((w, dw) -> w .-= 0.1 .* dw, p, g)
        loss
    end
end

@testset "LeNet as plain functions trains as on Arrays on $device" for device in DEVICES
    draw(dims...) = randn(Xoshiro(prod(dims)), Float32, dims) / 4
    given() = ((w1=draw(3, 3, 1, 2), b1=draw(1, 1, 2), w2=draw(3, 3, 2, 4), b2=draw(1, 1, 4),
                w3=draw(3, 16), b3=draw(3)), draw(14, 14, 1, 6), Float32.((1:3) .== [1 2 3 1 2 3]))
    losses = train_lenet!(to(given(), device)...)
    @test same(losses, train_lenet!(given()...)) && losses[end] < losses[1]
end

end
