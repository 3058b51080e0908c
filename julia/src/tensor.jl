"""
A tensor of the library, with its axes in Julia's order. `root` keeps borrowed memory alive, and
`held_bytes` is what the collector is told of. A view that strides cannot express is *indirect*: it
has no handle, and `root` is Base's wrapper of that view.
"""
mutable struct Elements{N}
    handle::Pointer
    const device::Device
    const dims::Dims{N}
    const strides::Dims{N}
    const root::Any
    const held_bytes::Int
    # Of the first element, on the host, once it has been asked for.
    address::Pointer
end

function own_elements(handle::Pointer, device::Device, dims::Dims, strides::Dims, root, bytes::Int)
    # A finalizer must not be the first to look the function up.
    free_tensor(C_NULL)
    note_held(bytes)
    return finalizer(release, Elements(handle, device, dims, strides, root, bytes, C_NULL))
end

free_tensor(handle::Pointer) = @unchecked ricci_tensor_free(handle::Pointer)::Cvoid

function release(elements::Elements)
    free_tensor(elements.handle)
    elements.handle = C_NULL
    note_released(elements.held_bytes)
    return nothing
end

abstract type AbstractTensor{T,N} <: AbstractArray{T,N} end

"""
An array on a device, whose operations Ricci runs. [`to`](@ref) makes one, and `Array` downloads it.
`Tensor(x)` shares the memory of any array that Ricci can read in place.
"""
struct Tensor{T,N} <: AbstractTensor{T,N}
    elements::Elements{N}
end

"""
What a function under [`jit`](@ref) gets for an array. It is a type of its own so that its `sum` can
be a traced number, while that of a `Tensor` is known to be a plain one.
"""
struct TracedTensor{T,N} <: AbstractTensor{T,N}
    elements::Elements{N}
end

"The family of array that results from these values: `Array`, `Tensor` or `TracedTensor`."
family() = Array
family(x) = Array
family(::Tensor) = Tensor
family(::TracedTensor) = TracedTensor
family(values::Union{Tuple,NamedTuple}) = family(values...)
family(first, second, rest...) = join_families(family(first), family(second, rest...))

function family(x::AbstractArray)
    return device_memory(x) !== nothing ? Tensor : is_wrapper(x) ? family(parent(x)) : Array
end

join_families(::Type{Array}, ::Type{B}) where {B} = B
join_families(::Type{Tensor}, ::Type{B}) where {B} = B === Array ? Tensor : B
join_families(::Type{TracedTensor}, ::Type) = TracedTensor

tensor_family(values...) = join_families(Tensor, family(values...))

"Whether `x` is a tensor, another package's GPU array, or a view of either."
is_resident(x) = family(x) !== Array

is_indirect(x::AbstractTensor) = x.elements.handle == C_NULL

"`x`, or a copy of it if it has no strides."
direct(x::A) where {A<:AbstractTensor} = is_indirect(x) ? read_through(x.elements.root)::A : x

function indirect(wrapper::AbstractArray{T,N}) where {T,N}
    dims = size(wrapper)
    elements = Elements(C_NULL, device(wrapper), dims, map(zero, dims), wrapper, 0, C_NULL)
    return family(wrapper){T,N}(elements)
end

"Base's wrappers of a tensor. Taking a view gives a tensor again, so they do not nest."
const Rearranged{T,N} = Union{SubArray{T,N,<:AbstractTensor},
                              Base.ReshapedArray{T,N,<:AbstractTensor},
                              PermutedDimsArray{T,N,<:Any,<:Any,<:AbstractTensor},
                              Base.ReinterpretArray{T,N,<:Any,<:AbstractTensor}}
const Transposed = Union{Adjoint{<:Any,<:AbstractTensor},Transpose{<:Any,<:AbstractTensor}}
const Wrapped = Union{Rearranged,Transposed,Shifted{<:Any,<:Any,<:AbstractTensor}}
const RowTensor{T} = Union{Adjoint{T,<:AbstractTensor{T,1}},Transpose{T,<:AbstractTensor{T,1}}}
const AnyTensor = Union{AbstractTensor,Wrapped}

const HostArray = Union{Array,SubArray{<:Any,<:Any,<:Array}}

"What may stand beside a tensor in a method, where other packages have methods for any array."
const Companion = Union{AnyTensor,HostArray,BitArray,AbstractRange}

device(x::AbstractTensor) = x.elements.device
Base.size(x::AbstractTensor) = x.elements.dims
Base.elsize(::Type{<:AbstractTensor{T}}) where {T} = sizeof(T)
# Ricci finds overlaps itself, and Base's loops must assume one.
Base.dataids(::AbstractTensor) = (UInt(0),)

function Base.strides(x::AbstractTensor)
    is_indirect(x) && throw(ArgumentError("this view has no strides"))
    return x.elements.strides
end

is_dense(dims::Dims, strides::Dims) =
    all(map((count, a, b) -> count == 1 || a == b, dims, strides, column_major(dims, 1)))

is_dense(x::AbstractTensor) = !is_indirect(x) && is_dense(size(x), strides(x))

function walk(x::AbstractTensor{T}) where {T}
    is_indirect(x) && return nothing
    array = GC.@preserve x describe(x.elements.handle)
    return Layout(x, device(x), array.memory, 0, Int(array.byte_offset), size(x),
                  strides(x) .* sizeof(T), array.read_only != 0)
end

function Base.unsafe_convert(::Type{Ptr{T}}, x::Tensor{T}) where {T}
    elements = x.elements
    if elements.address == C_NULL
        is_host(device(x)) && !is_indirect(x) ||
            throw(ArgumentError("only a strided tensor on cpu has a pointer"))
        found = walk(x)
        elements.address = found.memory + found.offset
    end
    return Ptr{T}(elements.address)
end

function Base.summary(io::IO, x::AbstractTensor)
    print(io, Base.dims2string(size(x)), " ", nameof(typeof(x)), "{", eltype(x), ", ", ndims(x),
          "} on ", device(x).name)
end
