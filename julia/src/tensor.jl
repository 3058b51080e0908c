"""
An array on a GPU. [`to`](@ref) makes one, and `Array` downloads it. `Tensor(x)` wraps another
package's GPU array, or any strided view of one, in place. Single elements cannot be indexed.
"""
struct Tensor{T,N} <: AbstractArray{T,N}
    layout::Layout
end

function Tensor(x::AbstractArray)
    is_host(device(x)) && refuse("a Tensor is on a GPU\n  move this array with to(x, device)")
    found = element_layout(x)
    found === nothing && refuse("this view has no strides\n  copy it with Ricci.duplicate")
    return Tensor{eltype(x),ndims(x)}(found)
end

# `view` and `reshape` give a plain Tensor where they can, so wrappers seldom nest.
const OnDevice = Union{Tensor,Shifted{<:Any,<:Any,<:Tensor},Transpose{<:Any,<:Tensor},
                       Adjoint{<:Any,<:Tensor},Base.ReshapedArray{<:Any,<:Any,<:Tensor},
                       PermutedDimsArray{<:Any,<:Any,<:Any,<:Any,<:Tensor},
                       Base.ReinterpretArray{<:Any,<:Any,<:Any,<:Tensor}}

walk(x::Tensor, ::Bool) = x.layout
device(x::Tensor) = x.layout.device

@specialize
Base.size(x::Tensor{T,N}) where {T,N} = ntuple(d -> x.layout.dims[d], Val(N))
Base.strides(x::Tensor{T,N}) where {T,N} = ntuple(d -> x.layout.strides[d] ÷ sizeof(T), Val(N))
@nospecialize

function refuse_scalar(x::Tensor)
    refuse("an element of a tensor on ", device(x).name, " cannot be indexed alone\n  ",
           "compute with a Formula, or download it with Array(x)")
end

Base.getindex(x::Tensor, ::Int...) = refuse_scalar(x)
Base.setindex!(x::Tensor, value, ::Int...) = refuse_scalar(x)

function Base.getindex(x::Tensor, index::Union{Int,Colon,AbstractRange{Int}}...)
    return copy(view(x, index...))
end

function collapse(x::AbstractArray)
    return element_layout(x) === nothing ? x : with_origins(Tensor(x), origins(x))
end

function Base.view(x::OnDevice, index...)
    return collapse(invoke(view, Tuple{AbstractArray,Vararg{Any,length(index)}}, x, index...))
end

function Base.reshape(x::OnDevice, dims::Dims)
    prod(dims) == length(x) && all(>=(0), dims) ||
        throw(DimensionMismatch("an array of size $(size(x)) cannot be reshaped to $dims"))
    # Reshaping the parent keeps a reshape of a reshape in place.
    from = x isa Base.ReshapedArray ? parent(x) : Tensor(x)
    return collapse(invoke(reshape, Tuple{AbstractArray,Dims}, from, dims))
end

Base.Array(x::OnDevice) = duplicate(x, HOST)
Base.collect(x::OnDevice) = Array(x)
Base.copy(x::Tensor) = duplicate(x)
Base.deepcopy_internal(x::Tensor, seen::IdDict) = get!(() -> copy(x), seen, x)
Base.similar(x::Tensor, T::Type, dims::Dims) = allocate(device(x), T, Int[dims...])
Base.copyto!(target::Tensor, source::AbstractArray) = assign!(target, source)
Base.copyto!(target::Array, source::Tensor) = assign!(target, source)

function Base.summary(io::IO, x::Tensor)
    print(io, Base.dims2string(size(x)), " Tensor{", eltype(x), ", ", ndims(x), "} on ",
          device(x).name)
end

Base.show(io::IO, x::OnDevice) = show_inline(io, x)
# LinearAlgebra has methods of its own for rows.
Base.show(io::IO, x::Adjoint{<:Real,<:Tensor{<:Any,1}}) = show_inline(io, x)
Base.show(io::IO, x::Transpose{<:Number,<:Tensor{<:Any,1}}) = show_inline(io, x)

function show_inline(io::IO, x::AbstractArray)
    print(io, "to(")
    show(io, Array(x))
    print(io, ", ", repr(device(x).name), ")")
end

function Base.show(io::IO, ::MIME"text/plain", x::OnDevice)
    summary(io, x)
    isempty(x) && return
    println(io, ":")
    Base.print_array(IOContext(io, :typeinfo => eltype(x), :compact => ndims(x) > 1), Array(x))
end
