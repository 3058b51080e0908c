# Convolutions and pools.

function geometry(cdims::ConvDims)
    return (stride=NNlib.stride(cdims), pad=NNlib.padding(cdims), dilation=NNlib.dilation(cdims),
            groups=NNlib.groupcount(cdims), flipped=NNlib.flipkernel(cdims))
end

function convolve(x, w, cdims::ConvDims)
    size(x)[1:end-2] == NNlib.input_size(cdims) && size(w)[1:end-2] == NNlib.kernel_size(cdims) ||
        throw(DimensionMismatch("arrays of sizes $(size(x)) and $(size(w)) do not fit $cdims"))
    return Ricci.conv(x, w; geometry(cdims)...)
end

function convolve_back(dy, w, cdims::ConvDims)
    (; stride, pad, dilation) = geometry(cdims)
    places, taps = NNlib.output_size(cdims), NNlib.kernel_size(cdims)
    reached = @. (places - 1) * stride + (taps - 1) * dilation + 1
    outpad = NNlib.input_size(cdims) .+ pad[1:2:end] .+ pad[2:2:end] .- reached
    return Ricci.conv_transpose(dy, w; outpad, geometry(cdims)...)
end

"The subscripts at which the window `a1, a2, …` of the place `i1, i2, …` lies, and its ranges."
function window(dims::ConvDims; is_reversed::Bool=false)
    kernel, stride = NNlib.kernel_size(dims), NNlib.stride(dims)
    pad, dilation = NNlib.padding(dims), NNlib.dilation(dims)
    subscripts = map(eachindex(kernel)) do d
        tap = is_reversed ? "($(kernel[d]) - a$d)" : "(a$d - 1)"
        place = "$(stride[d])*(i$d - 1) + $(dilation[d])*$tap + 1 - $(pad[2d-1])"
        all(iszero, pad) ? place : "pad($place)"
    end
    places = NNlib.output_size(dims)
    ranges = ["a$d in 1:$(kernel[d]), i$d in 1:$(places[d])" for d in eachindex(kernel)]
    return subscripts, " (" * join(ranges, ", ") * ")"
end

function correlate(x::AbstractArray{<:Any,N}, dy, cdims::ConvDims) where {N}
    grouped(z) = reshape(z, size(z)[1:N-2]..., :, NNlib.groupcount(cdims), size(z, N))
    subscripts, ranges = window(cdims; is_reversed=!NNlib.flipkernel(cdims))
    text = string(element(:y, [["a$d" for d in 1:N-2]; "c"; "o"; "g"]), " := ",
                  element(:x, [subscripts; "c"; "g"; "n"]), " * ",
                  element(:dy, [indices(N - 2); "o"; "g"; "n"]), ranges)
    A = tensor_family(x, dy){promote_type(eltype(x), eltype(dy)),N + 1}
    dw = compute(A, Ricci.common_device((x, dy)), text, (:x => grouped(x), :dy => grouped(dy)))
    return reshape(dw, size(dw)[1:N-1]..., NNlib.channels_out(cdims))
end

for (name, own) in (:conv => convolve, :∇conv_data => convolve_back, :∇conv_filter => correlate)
    for (A, B) in ((AbstractTensor, AbstractTensor), (AbstractTensor, AbstractArray),
                   (AbstractArray, AbstractTensor))
        @eval function NNlib.$name(a::$A{<:Element,N}, b::$B{<:Element,N}, dims::ConvDims) where {N}
            return $own(a, b, dims)
        end
    end
    for A in (AbstractTensor{<:Any,N} for N in 3:5)
        @eval function NNlib.$(Symbol(name, :!))(y::$A, a::$A, b::$A, cdims::ConvDims; options...)
            return store!(y, $own(a, b, cdims); options...)
        end
    end
end

# NNlib would `collect` a cotangent that is not a dense Array.
NNlib.colmajor(x::AbstractTensor) = x

function pool(::typeof(NNlib.maxpool), x::AbstractTensor{T,N}, pdims::PoolDims; _...) where {T,N}
    kernel, pad = NNlib.kernel_size(pdims), NNlib.padding(pdims)
    options = (stride=NNlib.stride(pdims), dilation=NNlib.dilation(pdims))
    before, after = pad[1:2:end], pad[2:2:end]
    is_usual = before == after && all(2 .* before .<= kernel)
    is_usual && return Ricci.maxpool(x, kernel; pad=before, options...)
    # The library's op pads both ends alike, and by half a window at most.
    reads = element(:x, [["pad(i$d, $(before[d]), $(after[d]))" for d in 1:N-2]; "c"; "n"])
    text = element(:y, [indices(N - 2) .* "+_"; "c"; "n"]) * " := $reads pad=-inf"
    return Ricci.maxpool(compute(typeof(x), device(x), text, (:x => x,)), kernel; options...)
end

"The sum over each window of `term(text of the element)`, and then `finish`."
function sum_windows(term, x::AbstractTensor{<:Any,N}, pdims::PoolDims, finish::String,
                     arguments...) where {N}
    subscripts, ranges = window(pdims)
    text = string(element(:y, [indices(N - 2); "c"; "n"]), " := ",
                  term(element(:x, [subscripts; "c"; "n"])), " |> ", finish, ranges)
    return like(x, text, :x => x, arguments...)
end

function pool(::typeof(NNlib.meanpool), x::AbstractTensor, pdims::PoolDims; count_include_pad=true,
              _...)
    total(z, finish="_") = sum_windows(identity, z, pdims, finish)
    count_include_pad && return total(x, "_ / $(prod(NNlib.kernel_size(pdims)))")
    return total(x) ./ max.(total(fill!(similar(x, NNlib.input_size(pdims)..., 1, 1), 1)), 1)
end

function pool(::typeof(NNlib.lpnormpool), x::AbstractTensor, pdims::PoolDims; p, _...)
    return sum_windows(value -> "$value^p", x, pdims, "_^(1/p)", :p => p)
end

function pool_back(f, dy, x::AbstractTensor, pdims::PoolDims; options...)
    return Ricci.differentiate_call(x -> pool(f, x, pdims; options...), x)[2](dy)
end

for name in (:maxpool, :meanpool, :lpnormpool)
    f, gradient = getfield(NNlib, name), Symbol(:∇, name)
    @eval function NNlib.$name(x::AbstractTensor{<:Real,N}, pdims::PoolDims; options...) where {N}
        return pool($f, x, pdims; options...)
    end
    @eval function NNlib.$gradient(dy::AbstractArray{<:Real,N}, ::AbstractArray{<:Real,N},
                                   x::AbstractTensor{<:Real,N}, pdims::PoolDims;
                                   options...) where {N}
        return pool_back($f, dy, x, pdims; options...)
    end
    for A in (AbstractTensor{<:Any,N} for N in 3:5)
        @eval function NNlib.$(Symbol(name, :!))(y::$A, x::$A, pdims::PoolDims; options...)
            return store!(y, pool($f, x, pdims; options...); options...)
        end
        @eval function NNlib.$(Symbol(gradient, :!))(dx::$A, dy::$A, ::$A, x::$A, pdims::PoolDims;
                                                     options...)
            return store!(dx, pool_back($f, dy, x, pdims; options...); options...)
        end
    end
end
