const GEOMETRY = (stride=(2, 1), pad=(1, 0, 2, 1), dilation=(1, 2), groups=2)

@testset "each op matches its loop on $device" for device in DEVICES
    on(x) = to(x, device)
    x, w, b = randn(7, 6, 4, 2), randn(3, 2, 2, 4), randn(4)
    @test Array(conv(on(x), on(w), on(b); GEOMETRY...)) ≈ loop_conv(x, w, b; GEOMETRY...)
    @test Array(conv_transpose(on(x), on(w), on(b); GEOMETRY..., outpad=(1, 0))) ≈
          loop_conv_transpose(x, w, b; GEOMETRY..., outpad=(1, 0))
    @test Array(maxpool(on(x), (3, 2); stride=(2, 1), pad=(1, 0), dilation=(1, 2))) ==
          loop_pool(maximum, x, (3, 2); stride=(2, 1), pad=(1, 0), dilation=(1, 2))
    @test Array(meanpool(on(x), (3, 2); pad=(0, 1))) ≈ loop_pool(p -> sum(p) / 6, x, (3, 2); pad=(0, 1))
    a, m = randn(2, 3, 4), randn(3, 5)
    @test Array(batched_mul(on(a), on(m))) ≈ loop_batched_mul(a, m)
    q, k, v, bias = randn(4, 3, 2), randn(4, 5, 2), randn(6, 5, 2), randn(5, 3)
    @test Array(attention(on(q), on(k), on(v), on(bias))) ≈ loop_attention(q, k, v, bias)
    x, h0, c0 = randn(3, 4, 5), randn(2, 4, 1), randn(2, 4, 1)
    for (op, cell, gates, states) in ((rnn, rnn_cell, 1, (h0,)), (gru, gru_cell, 3, (h0,)),
                                      (lstm, lstm_cell, 4, (h0, c0)))
        weights = recurrent_weights(gates)
        results = op(on(x), on.(states)..., on.(weights))
        expected = loop_recurrent(cell, x, h0, c0, weights)
        @test length(results) == 1 + length(states)
        @test all(n -> Array(results[n]) ≈ expected[n], eachindex(results))
    end
end

@testset "options of convolutions and pools" begin
    line(values...) = reshape(Float64[values...], :, 1, 1)
    @test conv(line(1, 2, 3), line(1, 10)) == line(12, 23)
    @test conv(line(1, 2, 3), line(1, 10); flipped=true) == line(21, 32)
    @test conv(line(1, 2, 3), line(1, 10); pad=(1, 0), pad_mode=:circular) == line(31, 12, 23)
    @test conv_transpose(line(1, 2), line(1, 10); flipped=true) == line(1, 12, 20)
    @test size(conv(ones(5, 6, 7, 1, 2), ones(2, 2, 2, 1, 3); stride=(1, 2, 3), pad=(1, 0, 0))) ==
          (6, 3, 2, 3, 2)
    @test maxpool(line(1, 5, 2), 2; ceil_mode=true) == line(5, 2)
    @test meanpool(line(2, 4), (2,); pad=1, count_include_pad=false) == line(2, 4)
end

@testset "options of attention" begin
    q, k, v, none = randn(4, 3, 4), randn(4, 5, 4), randn(6, 5, 4), zeros(5, 3)
    seen = [j <= i for j in 1:5, i in 1:3]
    @test attention(q, k, v; causal=true) ≈ loop_attention(q, k, v, log.(seen))
    @test attention(q, k, v, BitArray(seen); scale=2) ≈ loop_attention(q, k, v, log.(seen); scale=2)
    k2, v2 = k[:, :, 1:2], v[:, :, 1:2]
    @test attention(q, k2, v2; grouped_heads=true) ≈ loop_attention(q, k2, v2, none)
    dropped(; seed...) = attention(q, k, v; dropout=0.5, seed...)
    @test dropped(seed=1) == dropped(seed=1) != dropped(seed=2)
    @test dropped() != dropped()
end

@testset "options of recurrent layers" begin
    x, zero, weights, lengths = randn(3, 4, 5), zeros(2, 4, 1), recurrent_weights(1), [5, 2, 0, 3]
    loop(cell, x; options...) = loop_recurrent(cell, x, zero, zero, weights; options...)[1]
    @test rnn(x, nothing, weights; relu=true, lengths)[1] ≈ loop(relu_cell, x; lengths)
    swap(x) = permutedims(x, (1, 3, 2))
    @test rnn(swap(x), nothing, Tuple(weights); time_first=true)[1] ≈ swap(loop(rnn_cell, x))
    both, _ = rnn(x, nothing, [weights; weights]; bidirectional=true)
    @test both ≈ [loop(rnn_cell, x); reverse(loop(rnn_cell, reverse(x; dims=3)); dims=3)]
    layers = [weights; [randn(2, 2), randn(2, 2), randn(2), randn(2)]]
    dropped(seed) = rnn(x, nothing, layers; dropout=0.5, seed)[1]
    @test dropped(1) == dropped(1) != dropped(2)
end

@testset "$op! writes into views and leaves the rest" for (op, op!, arguments) in Any[
    (conv, Ricci.conv!, (randn(5, 2, 2), randn(2, 2, 3))),
    (conv_transpose, Ricci.conv_transpose!, (randn(5, 3, 2), randn(2, 2, 3))),
    (maxpool, Ricci.maxpool!, (randn(6, 2, 2), 2)),
    (meanpool, Ricci.meanpool!, (randn(6, 2, 2), 2)),
    (batched_mul, Ricci.batched_mul!, (randn(2, 3, 4), randn(3, 2, 4))),
    (attention, Ricci.attention!, (randn(2, 3, 4), randn(2, 5, 4), randn(3, 5, 4))),
    (rnn, Ricci.rnn!, (randn(3, 4, 5), nothing, recurrent_weights(1))),
    (gru, Ricci.gru!, (randn(3, 4, 5), nothing, recurrent_weights(3))),
    (lstm, Ricci.lstm!, (randn(3, 4, 5), nothing, nothing, recurrent_weights(4))),
]
    expected = op(arguments...)
    results = expected isa Tuple ? Any[expected...] : Any[expected]
    wide = [zeros(2, size(y)...) for y in results]
    targets = [view(y, 2, :, :, :) for y in wide]
    target = expected isa Tuple ? Tuple(targets) : only(targets)
    @test op!(target, arguments...) === target
    @test all(n -> wide[n][2, :, :, :] ≈ results[n] && iszero(wide[n][1, :, :, :]), eachindex(wide))
end

@testset "a transform and a grid have values and pullbacks on $device" for device in DEVICES
    x = randn(6, 2)
    y, back = rrule(Ricci.fourier, to(x, device); transform=:fft, n=6)
    @test Array(y) ≈ [cispi(-k * s / 3) for k in 0:5, s in 0:5] * x
    @test Array(back(y)[2]) ≈ 6x
    image, middle = reshape([1.0 3; 2 8], 2, 2, 1, 1), zeros(2, 1, 1, 1)
    y, back = rrule(Ricci.grid_sample, to(image, device), to(middle, device))
    @test only(Array(y)) == 3.5 && vec(Array(back(y ./ 3.5)[3])) == [1.5, 2]
end
