# The arrays that layers and machines own, and those of their results.

const Owned{T} = Union{Array{T},Tensor{T}}

"An uninitialised array on the device of `like`. Only a plain host array gives an `Array`."
fresh(::Array, ::Type{T}, dims::Dims{N}) where {T,N} = Array{T,N}(undef, dims)
fresh(like::Tensor, ::Type{T}, dims::Dims{N}) where {T,N} = similar(like, T, dims)::Tensor{T,N}
fresh(like::AbstractArray, T::Type, dims::Dims) = fresh(on_its_device(like), T, dims)

on_its_device(::Union{BitArray,AbstractRange}) = Bool[]
on_its_device(x::AbstractArray) = is_host(device(x)) ? Bool[] : to(Bool[], device(x))

"The library's rule: Float64 where any array has that, and else Float32."
real_type(arrays::AbstractArray...) = promote_type(map(x -> widened(eltype(x)), arrays)...)
widened(::Type{Float64}) = Float64
widened(::Type) = Float32

"Converts the elements behind a handle, and writes them into `target`."
function deliver!(target::AbstractArray, scope, handle::Pointer)
    @checked ricci_tensor_astype(handle::Pointer, dtype(eltype(target))::Int32,
                                 Ref(lend_target(scope, target))::Ref{Pointer})
    return target
end

function deliver!(target::BitArray, scope, handle::Pointer)
    return copyto!(target, deliver!(Array{Bool}(undef, size(target)), scope, handle))
end

function convert_into!(target::AbstractArray, x::AbstractArray)
    with_scope(scope -> deliver!(target, scope, lend(scope, x)), device(target); reversed=true)
    return target
end

copied(::Type{T}, x::AbstractArray, like=x) where {T} = convert_into!(fresh(like, T, size(x)), x)

"`x` itself if the library can work on it in place, and else a copy."
owned(::Type{T}, x::Owned{T}) where {T} = x
owned(::Type{T}, x::AbstractArray) where {T} = copied(T, x)

function filled(like::AbstractArray, value::Real, dims::Dims)
    return copyto!(fresh(like, eltype(like), dims), fill(eltype(like)(value), dims))
end

"A view of `x` that has its first `A` axes last."
function rotated(x::AbstractArray{T,N}, ::Val{A}) where {T,N,A}
    return PermutedDimsArray(x, ntuple(d -> mod1(d + A, N), Val(N)))
end

number_or_array(x::AbstractArray) = x
number_or_array(x::AbstractArray{T,0}) where {T} = Array(x)[]::T
