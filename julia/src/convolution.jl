"""
    conv(x, w, b=nothing; stride=1, pad=0, dilation=1, groups=1, flipped=false, pad_mode=:zeros)

`x` is (spatial..., channels, batch) and `w` is (kernel..., in ÷ groups, out). As in NNlib, this is
a true convolution, and `flipped=true` gives a correlation. `pad` is one width, one for each axis,
or a width before and after each. `pad_mode` may also be `:reflect`, `:replicate` or `:circular`.
"""
conv(x, w, b=nothing; options...) = typed(evaluate(conv, (x, w, b), options), x, w, b)

"`conv`, written into `y`."
conv!(y, x, w, b=nothing; options...) = evaluate(conv, (x, w, b), options, (y,))

"""
    conv_transpose(x, w, b=nothing; outpad=0, options...)

The transpose of [`conv`](@ref) with the same `w` and options, so `w` is (kernel..., out ÷ groups,
in). `outpad` lengthens the result at its end.
"""
function conv_transpose(x, w, b=nothing; options...)
    return typed(evaluate(conv_transpose, (x, w, b), options), x, w, b)
end

"`conv_transpose`, written into `y`."
function conv_transpose!(y, x, w, b=nothing; options...)
    return evaluate(conv_transpose, (x, w, b), options, (y,))
end

"""
    maxpool(x, window; stride=window, pad=0, dilation=1, ceil_mode=false)

The maximum of each window of `x`, which is (spatial..., channels, batch).
"""
maxpool(x, window; options...) = typed(evaluate(maxpool, (x,), (; window, options...)), x)

"`maxpool`, written into `y`."
maxpool!(y, x, window; options...) = evaluate(maxpool, (x,), (; window, options...), (y,))

"""
    meanpool(x, window; stride=window, pad=0, ceil_mode=false, count_include_pad=true)

The mean of each window of `x`, which is (spatial..., channels, batch).
"""
meanpool(x, window; options...) = typed(evaluate(meanpool, (x,), (; window, options...)), x)

"`meanpool`, written into `y`."
meanpool!(y, x, window; options...) = evaluate(meanpool, (x,), (; window, options...), (y,))

"One number, or one for each spatial axis, as C's options hold them. There a 0 means a default."
function per_axis(name::String, value, rank::Int; least::Int)
    1 <= rank <= 3 || refuse("there must be 1 to 3 spatial axes, but there are ", rank)
    values = value isa Integer ? fill(Int(value), rank) : Int[value...]
    length(values) == rank || refuse(name, " is ", value, ", but there are ", rank, " spatial axes")
    all(>=(least), values) || refuse(name, " must be at least ", least, ", but is ", value)
    return ntuple(d -> d <= rank ? values[rank+1-d] : 0, 3)
end

function spatial_rank(handle::Pointer)
    handle == C_NULL && refuse("expected an array, but got nothing")
    return form_of(handle).ndim - 2
end

function conv_options(rank::Int, outpad; stride=1, pad=0, dilation=1, groups=1, flipped=false,
                      pad_mode=:zeros)
    haskey(PADDING_MODES, pad_mode) ||
        refuse("pad_mode is ", repr(pad_mode), ", but must be one of ", keys(PADDING_MODES))
    groups >= 1 || refuse("groups must be at least 1, but is ", groups)
    before, after = length(pad) == 2rank ? (pad[1:2:end], pad[2:2:end]) : (pad, pad)
    return CConvOptions(sizeof(CConvOptions), per_axis("stride", stride, rank; least=1),
                        per_axis("pad", before, rank; least=0),
                        per_axis("pad", after, rank; least=0),
                        per_axis("dilation", dilation, rank; least=1),
                        per_axis("outpad", outpad, rank; least=0), groups, PADDING_MODES[pad_mode],
                        !flipped)
end

function launch(::typeof(conv), scope, places, x, w, b; options...)
    settings = conv_options(spatial_rank(w), 0; options...)
    @checked ricci_conv(x::Pointer, w::Pointer, b::Pointer, settings::Ref{CConvOptions},
                        places[1]::Ref{Pointer})
end

function launch(::typeof(conv_transpose), scope, places, x, w, b; outpad=0, options...)
    settings = conv_options(spatial_rank(w), outpad; options...)
    @checked ricci_conv_transpose(x::Pointer, w::Pointer, b::Pointer, settings::Ref{CConvOptions},
                                  places[1]::Ref{Pointer})
end

function pool_options(x, window, stride, pad, dilation, ceil_mode, exclude_padding)
    rank = window isa Integer ? spatial_rank(x) : length(window)
    sizes = Int64[per_axis("the window", window, rank; least=1)[1:rank]...]
    return sizes, CPoolOptions(sizeof(CPoolOptions), per_axis("stride", stride, rank; least=1),
                               per_axis("pad", pad, rank; least=0),
                               per_axis("dilation", dilation, rank; least=1), ceil_mode,
                               exclude_padding)
end

function launch(::typeof(maxpool), scope, places, x; window, stride=window, pad=0, dilation=1,
                ceil_mode=false)
    sizes, settings = pool_options(x, window, stride, pad, dilation, ceil_mode, false)
    @checked ricci_max_pool(x::Pointer, length(sizes)::Int32, sizes::Ptr{Int64},
                            settings::Ref{CPoolOptions}, places[1]::Ref{Pointer})
end

function launch(::typeof(meanpool), scope, places, x; window, stride=window, pad=0, ceil_mode=false,
                count_include_pad=true)
    sizes, settings = pool_options(x, window, stride, pad, 1, ceil_mode, !count_include_pad)
    @checked ricci_avg_pool(x::Pointer, length(sizes)::Int32, sizes::Ptr{Int64},
                            settings::Ref{CPoolOptions}, places[1]::Ref{Pointer})
end
