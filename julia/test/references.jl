# The ops as plain loops.

"Calls `visit` with the positions in x, w and y of each product of a convolution in two dimensions."
function each_product(visit, xs, ws, ys, stride, pad, dilation, groups, flipped)
    for n in 1:ys[4], o in 1:ys[3], j in 1:ys[2], i in 1:ys[1], c in 1:ws[3], b in 1:ws[2], a in 1:ws[1]
        p = (i - 1) * stride[1] + (a - 1) * dilation[1] + 1 - pad[1]
        q = (j - 1) * stride[2] + (b - 1) * dilation[2] + 1 - pad[3]
        1 <= p <= xs[1] && 1 <= q <= xs[2] || continue
        channel = (o - 1) ÷ (ws[4] ÷ groups) * ws[3] + c
        tap = flipped ? (a, b) : (ws[1] + 1 - a, ws[2] + 1 - b)
        visit(CartesianIndex(p, q, channel, n), CartesianIndex(tap..., c, o), CartesianIndex(i, j, o, n))
    end
end

function loop_conv(x, w, b; stride=(1, 1), pad=(0, 0, 0, 0), dilation=(1, 1), groups=1, flipped=false)
    count(d) = (size(x, d) + pad[2d-1] + pad[2d] - (size(w, d) - 1) * dilation[d] - 1) ÷ stride[d] + 1
    y = zeros(count(1), count(2), size(w, 4), size(x, 4))
    each_product(size(x), size(w), size(y), stride, pad, dilation, groups, flipped) do p, k, i
        y[i] += x[p] * w[k]
    end
    return y .+ reshape(b, 1, 1, :, 1)
end

function loop_conv_transpose(x, w, b; stride=(1, 1), pad=(0, 0, 0, 0), dilation=(1, 1), groups=1,
                             flipped=false, outpad=(0, 0))
    count(d) = (size(x, d) - 1) * stride[d] + (size(w, d) - 1) * dilation[d] + 1 - pad[2d-1] -
               pad[2d] + outpad[d]
    y = zeros(count(1), count(2), size(w, 3) * groups, size(x, 4))
    each_product(size(y), size(w), size(x), stride, pad, dilation, groups, flipped) do p, k, i
        y[p] += x[i] * w[k]
    end
    return y .+ reshape(b, 1, 1, :, 1)
end

"`combine` gets the elements of each window that lie inside `x`."
function loop_pool(combine, x, window; stride=window, pad=(0, 0), dilation=(1, 1))
    count(d) = (size(x, d) + 2pad[d] - (window[d] - 1) * dilation[d] - 1) ÷ stride[d] + 1
    taps(d, i) = intersect(range((i - 1) * stride[d] + 1 - pad[d]; step=dilation[d], length=window[d]),
                           axes(x, d))
    return [combine(x[taps(1, i), taps(2, j), c, n])
            for i in 1:count(1), j in 1:count(2), c in axes(x, 3), n in axes(x, 4)]
end

function loop_batched_mul(a, b)
    c = zeros(size(a, 1), size(b, 2), size(a, 3))
    for n in axes(c, 3), j in axes(c, 2), i in axes(c, 1), k in axes(a, 2)
        c[i, j, n] += a[i, k, n] * b[k, j, min(n, size(b, 3))]
    end
    return c
end

function loop_attention(q, k, v, bias; scale=1 / sqrt(size(q, 1)))
    y = zeros(size(v, 1), size(q, 2), size(q, 3))
    for head in axes(q, 3), i in axes(q, 2)
        shared = cld(head * size(k, 3), size(q, 3))
        weights = [exp(scale * dot(q[:, i, head], k[:, j, shared]) + bias[j, i]) for j in axes(k, 2)]
        y[:, i, head] = v[:, :, shared] * weights / sum(weights)
    end
    return y
end

sigmoid(x) = 1 / (1 + exp(-x))

# A cell takes the input's and the state's contributions, with a column for each gate.
rnn_cell(a, b, h, c) = tanh.(a[:, 1] + b[:, 1]), c
relu_cell(a, b, h, c) = max.(a[:, 1] + b[:, 1], 0), c

function gru_cell(a, b, h, c)
    reset, update = sigmoid.(a[:, 1] + b[:, 1]), sigmoid.(a[:, 2] + b[:, 2])
    return (1 .- update) .* tanh.(a[:, 3] + reset .* b[:, 3]) + update .* h, c
end

function lstm_cell(a, b, h, c)
    gates = a + b
    c = sigmoid.(gates[:, 2]) .* c + sigmoid.(gates[:, 1]) .* tanh.(gates[:, 3])
    return sigmoid.(gates[:, 4]) .* tanh.(c), c
end

function loop_recurrent(cell, x, h0, c0, (wi, wh, bi, bh); lengths=fill(size(x, 3), size(x, 2)))
    width = size(h0, 1)
    y, h, c = zeros(width, size(x, 2), size(x, 3)), copy(h0), copy(c0)
    for n in axes(x, 2), t in 1:lengths[n]
        a, b = reshape(wi' * x[:, n, t] + bi, width, :), reshape(wh' * h[:, n, 1] + bh, width, :)
        h[:, n, 1], c[:, n, 1] = cell(a, b, h[:, n, 1], c[:, n, 1])
        y[:, n, t] = h[:, n, 1]
    end
    return y, h, c
end

"Weights for 3 features and 2 hidden units."
recurrent_weights(gates) = [randn(3, 2gates), randn(2, 2gates), randn(2gates), randn(2gates)]

"Whether two results have the same types and axes, and values that agree to rounding."
same(a, b) = typeof(a) == typeof(b) && a == b
same(a::Tuple, b::Tuple) = length(a) == length(b) && all(map(same, a, b))
same(a::NamedTuple, b::NamedTuple) = keys(a) == keys(b) && same(Tuple(a), Tuple(b))

function same(a::AbstractFloat, b::AbstractFloat)
    return typeof(a) == typeof(b) && isapprox(a, b; atol=1e-5, rtol=1e-4, nans=true)
end

function same(a::AbstractArray, b::AbstractArray)
    return axes(a) == axes(b) && eltype(a) == eltype(b) && all(map(same, collect(a), collect(b)))
end

"A matrix, an array of rank 3, vectors as long as the matrix's sides, and integers."
function inputs()
    rng = Xoshiro(1)
    return (randn(rng, Float32, 4, 3), randn(rng, Float32, 2, 3, 4), randn(rng, Float32, 4),
            randn(rng, Float32, 3), [5, -7, 0, 3, -3, 7])
end

"A function of `inputs()` for each line of `block`."
function cases(mod::Module, block::Expr)
    lines = Base.remove_linenums!(block).args
    return [line => Core.eval(mod, :((A, B, v, w, k) -> $line)) for line in lines]
end

leaky(x) = x > 0 ? x : 0.1f0x
