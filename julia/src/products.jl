"""
    batched_mul(a, b)

The matrix product over the first two axes. The others are batches, and broadcast.
"""
function batched_mul(a, b)
    c = evaluate(batched_mul, (a, b), (;))
    return min(ndims(a), ndims(b)) < 2 ? c : ndims(a) < ndims(b) ? typed(c, b, a) : typed(c, a, b)
end

"`batched_mul`, written into `c`."
batched_mul!(c, a, b) = evaluate(batched_mul, (a, b), (;), (c,))

function launch(::typeof(batched_mul), scope, places, a, b)
    # Reversed axes transpose each matrix, and (ab)ᵀ is bᵀaᵀ.
    @checked ricci_matmul(b::Pointer, a::Pointer, places[1]::Ref{Pointer})
end

"""
    attention(q, k, v, mask=nothing; scale=nothing, causal=false, grouped_heads=false,
              dropout=0, seed)

Scaled dot-product attention. `q` is (width, queries, ...), `k` is (width, keys, ...) and `v` is
(any, keys, ...). `mask` broadcasts to (keys, queries, ...): bools say what takes part, and floats
add to the scores. With `grouped_heads`, each head of `k` and `v`, on axis 3, serves a run of `q`'s.
"""
function attention(q, k, v, mask=nothing; options...)
    y = evaluate(attention, (q, k, v, mask), options)
    is_plain = mask === nothing || eltype(mask) === Bool && ndims(mask) <= ndims(q)
    fits = is_plain && ndims(q) == ndims(k) == ndims(v)
    return fits && family(q, k, v) === family(q, k, v, mask) ? typed(y, q, k, v) : y
end

"`attention`, written into `y`."
function attention!(y, q, k, v, mask=nothing; options...)
    return evaluate(attention, (q, k, v, mask), options, (y,))
end

function launch(::typeof(attention), scope, places, q, k, v, mask; scale=nothing, causal=false,
                grouped_heads=false, dropout=0, seed=dropout_seed(dropout))
    factor = Float64[something(scale, 0)]
    GC.@preserve factor begin
        settings = CAttentionOptions(sizeof(CAttentionOptions), mask,
                                     scale === nothing ? C_NULL : pointer(factor), dropout,
                                     seed % Int64, causal, grouped_heads)
        @checked ricci_attention(q::Pointer, k::Pointer, v::Pointer,
                                 settings::Ref{CAttentionOptions}, places[1]::Ref{Pointer})
    end
end
