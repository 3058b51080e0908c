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
    values = !Ricci.is_resident(x) && !Ricci.is_resident(index) && eltype(x) === Int32 ? Ricci.to(x, device(y)) : x
    whole = Ricci.direct(y)
    Ricci.combine_at!(whole, "+", "$op=", values, selection(y, x, index))
    return whole === y ? y : y .= whole
end

function NNlib.scatter!(op::Union{Scaling,typeof(max),typeof(min)}, y::AbstractTensor, x::AbstractArray,
                        index::AbstractArray)
    reduced = fill!(similar(y), NNlib.scatter_empty(op, eltype(y)))
    Ricci.combine_at!(reduced, op === (/) ? "*" : string(op), "=", x, selection(y, x, index))
    return y .= op.(y, reduced)
end

function NNlib.∇scatter_src(op::Scaling, Δ, y, x::AbstractTensor, index::AbstractArray)
    total(reducer, values) = NNlib.gather(NNlib.scatter(reducer, values, index; dstsize=size(y)), index)
    nonzero = ifelse.(iszero.(x), one.(x), x)
    others = ifelse.(total(+, Int.(iszero.(x))) .== iszero.(x), total(*, nonzero) ./ nonzero, 0)
    return op.(NNlib.modify_src(op, NNlib.gather(Δ, index), x), others)
end

"""
For linear interpolation from `small` to `large`: the elements of each, the weight of the neighbour
`a1, a2, …`, the ranges, and the ratios of the sizes as arguments.
"""
function interpolation(small::AbstractArray{T,N}, large::AbstractArray, align_corners::Bool) where {T,N}
    cast = Ricci.type_name(promote_type(T, Float32))
    ratio(d) = align_corners ? (size(small, d) - 1) / max(size(large, d) - 1, 1) : size(small, d) / size(large, d)
    place(d) = align_corners ? "($cast(r$d) * (i$d - 1))" : "max(0, $cast(r$d) * $cast(i$d - 0.5) - 0.5)"
    neighbours = [["clamp(i64($(place(d))) + a$d + 1)" for d in 1:N-2]; "c"; "n"]
    weight = join(("abs(1 - a$d - ($(place(d)) - floor($(place(d)))))" for d in 1:N-2), " * ")
    ranges = " (" * join(("a$d in 0:1" for d in 1:N-2), ", ") * ")"
    return neighbours, [indices(N - 2); "c"; "n"], "($weight)$ranges", [Symbol(:r, d) => ratio(d) for d in 1:N-2]
end

function NNlib.upsample_linear_kernel!(y::AbstractTensor{T,N}, x::AbstractTensor{T,N}; align_corners::Bool=true) where {T,N}
    neighbours, own, weight, ratios = interpolation(x, y, align_corners)
    return update!(y, "$(element(:y, own)) = $(element(:x, neighbours)) * $weight", [ratios; :x => x])
end

function NNlib.∇upsample_linear_kernel!(dx::AbstractTensor{T,N}, dy::AbstractTensor{T,N}; align_corners::Bool=true) where {T,N}
    neighbours, own, weight, ratios = interpolation(dx, dy, align_corners)
    return update!(dx, "$(element(:y, neighbours)) += $(element(:x, own)) * $weight", [ratios; :x => dy])
end
