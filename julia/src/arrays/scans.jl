# Running sums and sorts.

function only_axis(x::AbstractArray, dims)
    dims === nothing && ndims(x) == 1 && return 1
    dims isa Integer && dims >= 1 && return Int(dims)
    throw(ArgumentError("`dims` must name one axis of this array of size $(size(x))"))
end

function scan(op, x::AbstractTensor{T,N}, d::Int) where {T,N}
    R = reduced_type(op, T)
    name = reducer(op, R)
    d <= N && name in ("+", "*") || return scan_by_doubling(op, R.(x), d)::family(x){R,N}
    return scan_in_library(family(x){R,N}, name, x, d)
end

function scan_in_library(::Type{A}, name::String, x::AbstractTensor{T,N}, d::Int) where {A,T,N}
    return with_scope(device(x); reversed=true) do scope
        from, y = lend(scope, x), Ref(C_NULL)
        if name == "+"
            @checked ricci_cumsum(from::Pointer, (N - d)::Int32, y::Ref{Pointer})
        else
            @checked ricci_cumprod(from::Pointer, (N - d)::Int32, y::Ref{Pointer})
        end
        take(A, scope, hold(scope, y[]))
    end
end

"Any associative `op`, in place, over distances that double."
function scan_by_doubling(op, x::AbstractTensor, d::Int)
    count, distance = size(x, d), 1
    while distance < count
        later = selectdim(x, d, distance+1:count)
        later .= op.(selectdim(x, d, 1:count-distance), later)
        distance *= 2
    end
    return x
end

function Base.accumulate(op, x::AbstractTensor; dims=nothing, init=NoInit())
    y = dims === nothing ? reshape(scan(op, vec(x), 1), size(x)) : scan(op, x, only_axis(x, dims))
    return init isa NoInit ? y : op.(init, y)
end

function Base.accumulate!(op, y::AbstractTensor, x::AbstractTensor; options...)
    require_same_size(y, x)
    return y .= accumulate(op, x; options...)
end

for (name, op) in ((:cumsum, Base.add_sum), (:cumprod, Base.mul_prod))
    for A in (AbstractTensor, TensorVector)
        @eval Base.$name(x::$A; dims=nothing) = scan($op, x, only_axis(x, dims))
    end
end

function Base.cumsum!(y::AbstractTensor, x::TensorVector; dims=1)
    return accumulate!(Base.add_sum, y, x; dims)
end

"The sorted values of `x` along axis `d` or, with `places`, the position from 0 that each had."
function sorted(x::AbstractTensor{T,N}, d::Int, rev::Bool, ::Val{places}) where {T,N,places}
    d <= N || throw(ArgumentError("an array of size $(size(x)) has no axis $d"))
    return with_scope(device(x); reversed=true) do scope
        result = Ref(C_NULL)
        values, indices = places ? (C_NULL, result) : (result, C_NULL)
        @checked ricci_sort(lend(scope, x)::Pointer, (N - d)::Int32, rev::Int32,
                            values::Ptr{Pointer}, indices::Ptr{Pointer})
        hold(scope, result[])
        take(family(x){places ? Int : T,N}, scope, result[])
    end
end

function is_descending(; lt=isless, rev=nothing, order=Base.Order.Forward, alg=nothing)
    lt in (isless, <, >) && order in (Base.Order.Forward, Base.Order.Reverse) ||
        refuse("a tensor cannot be sorted with `lt` or `order`\n  give a key with `by`")
    return (lt === >) ⊻ (order === Base.Order.Reverse) ⊻ (rev === true)
end

function Base.sortperm(x::AbstractTensor; dims=nothing, by=identity, options...)
    d = only_axis(x, dims)
    places = sorted(by === identity ? x : by.(x), d, is_descending(; options...), Val(true))
    step = column_major(size(x), 1)[d]
    own = reshape(0:size(x, d)-1, ntuple(n -> n == d ? size(x, d) : 1, Val(ndims(x))))
    return reshape(positions(x), size(x)) .+ step .* (places .- own)
end

function sort_tensor(x::AbstractTensor; dims=nothing, by=identity, options...)
    by === identity || return x[sortperm(x; dims, by, options...)]
    return sorted(x, only_axis(x, dims), is_descending(; options...), Val(false))
end

for A in (AbstractTensor, TensorVector)
    @eval Base.sort(x::$A; options...) = sort_tensor(x; options...)
    @eval Base.sort!(x::$A; options...) = x .= sort_tensor(x; options...)
end

Base.partialsort(x::TensorVector, k::OrdinalRange; options...) = sort(x; options...)[k]
Base.partialsortperm(x::TensorVector, k::OrdinalRange; options...) = sortperm(x; options...)[k]
Base.issorted(x::TensorVector; options...) = issorted(Array(x); options...)
