# Gathers, scatters and linear upsampling.

places(index::AbstractArray{<:Tuple}) = CartesianIndex.(index)
places(index::AbstractArray) = index

function selection(indexed, listed, index::AbstractArray)
    return (ntuple(_ -> :, NNlib.scatter_dims(indexed, listed, index))..., places(index))
end

function NNlib.gather!(y::AbstractTensor, x::AbstractTensor, index::AbstractArray)
    return y .= view(x, selection(x, y, index)...)
end

const Adding = Union{typeof(+),typeof(-)}
const Scaling = Union{typeof(*),typeof(/)}

function NNlib.scatter!(op::Adding, y::AbstractTensor, x::AbstractArray, index::AbstractArray)
    # NNlib counts the values of a mean in an array like the indices, which may be on the host.
    is_count = !is_resident(x) && !is_resident(index) && eltype(x) === Int32
    values = is_count ? Ricci.to(x, device(y)) : x
    whole = Ricci.direct(y)
    Ricci.combine_at!(whole, "+", "$op=", values, selection(y, x, index))
    return whole === y ? y : y .= whole
end

function NNlib.scatter!(op::Union{Scaling,typeof(max),typeof(min)}, y::AbstractTensor,
                        x::AbstractArray, index::AbstractArray)
    reduced = fill!(similar(y), NNlib.scatter_empty(op, eltype(y)))
    Ricci.combine_at!(reduced, op === (/) ? "*" : string(op), "=", x, selection(y, x, index))
    return y .= op.(y, reduced)
end

function NNlib.∇scatter_src(op::Scaling, Δ, y, x::AbstractTensor, index::AbstractArray)
    total(reducer, z) = NNlib.gather(NNlib.scatter(reducer, z, index; dstsize=size(y)), index)
    nonzero = ifelse.(iszero.(x), one.(x), x)
    others = ifelse.(total(+, Int.(iszero.(x))) .== iszero.(x), total(*, nonzero) ./ nonzero, 0)
    return op.(NNlib.modify_src(op, NNlib.gather(Δ, index), x), others)
end

"""
For linear interpolation from `small` to `large`: the subscripts of each, the weight of the
neighbour `a1, a2, …` with its ranges, and the ratios of the sizes as arguments.
"""
function interpolation(small::AbstractArray, large::AbstractArray, align_corners::Bool)
    spatial, cast = 1:ndims(small)-2, Ricci.type_name(promote_type(eltype(small), Float32))
    ratio(d) = (size(small, d) - align_corners) / max(size(large, d) - align_corners, 1)
    place(d) = align_corners ? "($cast(r$d) * (i$d - 1))" :
               "max(0, $cast(r$d) * $cast(i$d - 0.5) - 0.5)"
    neighbours = [["clamp(i64($(place(d))) + a$d + 1)" for d in spatial]; "c"; "n"]
    weight = join(("abs(1 - a$d - ($(place(d)) - floor($(place(d)))))" for d in spatial), " * ")
    ranges = join(("a$d in 0:1" for d in spatial), ", ")
    ratios = [Symbol(:r, d) => ratio(d) for d in spatial]
    return neighbours, [indices(length(spatial)); "c"; "n"], "($weight) ($ranges)", ratios
end

function NNlib.upsample_linear_kernel!(y::AbstractTensor{T,N}, x::AbstractTensor{T,N};
                                       align_corners::Bool=true) where {T,N}
    neighbours, own, weight, ratios = interpolation(x, y, align_corners)
    text = "$(element(:y, own)) = $(element(:x, neighbours)) * $weight"
    return update!(y, text, [ratios; :x => x])
end

function NNlib.∇upsample_linear_kernel!(dx::AbstractTensor{T,N}, dy::AbstractTensor{T,N};
                                        align_corners::Bool=true) where {T,N}
    neighbours, own, weight, ratios = interpolation(dx, dy, align_corners)
    text = "$(element(:y, neighbours)) += $(element(:x, own)) * $weight"
    return update!(dx, text, [ratios; :x => dy])
end
