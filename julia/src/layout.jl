"""
Where the elements of an array lie. The offset and the strides count bytes, so that they hold
through `reinterpret`. The memory lasts as long as `root`.
"""
struct Layout{N}
    root::Any
    device::Device
    memory::Pointer
    byte_size::Int
    offset::Int
    dims::Dims{N}
    strides::Dims{N}
    read_only::Bool
end

function Layout(from::Layout; offset=from.offset, dims=from.dims, strides=from.strides,
                read_only=from.read_only)
    return Layout(from.root, from.device, from.memory, from.byte_size, offset, dims, strides,
                  read_only)
end

column_major(dims::Dims, step::Int) = (step, column_major(Base.tail(dims), step * dims[1])...)
column_major(::Tuple{}, ::Int) = ()

"The `Layout` of `x`, or `nothing` if strides cannot express it."
function layout(x::AbstractArray)
    memory = device_memory(x)
    return memory === nothing ? walk(x) : foreign_layout(x, memory)
end

memory_owner(x::Array) = VERSION < v"1.11" ? x : x.ref.mem

function walk(x::Array)
    isbitstype(eltype(x)) || return nothing
    strides = column_major(size(x), Base.elsize(x))
    return Layout(memory_owner(x), HOST, Pointer(pointer(x)), sizeof(x), 0, size(x), strides,
                  false)
end

# The strided interface of Base.
function walk(x::AbstractArray)
    isbitstype(eltype(x)) && applicable(strides, x) || return nothing
    address, steps = try
        pointer(x), strides(x) .* Base.elsize(x)
    catch error
        # A wrapper forwards these methods, and finds only now that its parent lacks them.
        error isa Union{MethodError,ArgumentError,ErrorException} || rethrow()
        return nothing
    end
    address isa Ptr || return nothing
    return Layout(x, HOST, Pointer(address), 0, 0, size(x), steps, x isa Base.CodeUnits)
end

walk(x::Shifted) = layout(parent(x))

const StridedIndex = Union{Integer,AbstractRange{<:Integer}}

function walk(x::SubArray)
    indices = parentindices(x)
    indices isa Tuple{Vararg{StridedIndex}} || return nothing
    from = layout(parent(x))
    from === nothing && return nothing
    starts = map((index, axis) -> first(index) - first(axis), indices, axes(parent(x)))
    offset = from.offset + (isempty(x) ? 0 : sum(starts .* from.strides; init=0))
    return Layout(from; offset, dims=size(x), strides=kept_strides(indices, from.strides))
end

kept_strides(::Tuple{}, ::Tuple{}) = ()

function kept_strides(indices::Tuple, strides::Tuple)
    rest = kept_strides(Base.tail(indices), Base.tail(strides))
    return indices[1] isa Integer ? rest : (Int(step(indices[1])) * strides[1], rest...)
end

permutation(::PermutedDimsArray{T,N,order}) where {T,N,order} = order

function walk(x::PermutedDimsArray)
    from = layout(parent(x))
    from === nothing && return nothing
    return Layout(from; dims=size(x), strides=map(d -> from.strides[d], permutation(x)))
end

function walk(x::Union{Transpose,Adjoint})
    # Other elements are conjugated or transposed themselves as they are read.
    eltype(x) <: (x isa Adjoint ? Real : Number) || return nothing
    from = layout(parent(x))
    from === nothing && return nothing
    return Layout(from; dims=size(x), strides=(get(from.strides, 2, 0), from.strides[1]))
end

function walk(x::Base.ReshapedArray)
    from = layout(parent(x))
    from === nothing && return nothing
    strides = reshaped_strides(from.dims, from.strides, size(x))
    return strides === nothing ? nothing : Layout(from; dims=size(x), strides)
end

# A new axis must lie within one run of old axes that are evenly spaced.
function reshaped_strides(old_dims::Dims, old_strides::Dims, dims::Dims)
    strides = map(zero, dims)
    0 in dims && return strides
    old, left, stride = 0, 1, 0
    for (d, count) in enumerate(dims)
        while left % count != 0
            old += 1
            old_dims[old] == 1 && continue
            left == 1 && (stride = old_strides[old])
            old_strides[old] == left * stride || return nothing
            left *= old_dims[old]
        end
        strides = Base.setindex(strides, stride, d)
        left, stride = left ÷ count, stride * count
    end
    return strides
end

function walk(x::Base.ReinterpretArray)
    from = layout(parent(x))
    from !== nothing && x.readable && x.writable || return nothing
    new, old = sizeof(eltype(x)), sizeof(eltype(parent(x)))
    new == old && return from
    dims = size(x)
    ndims(x) > ndims(parent(x)) && return Layout(from; dims, strides=(new, from.strides...))
    from.dims[1] <= 1 || from.strides[1] == old || return nothing
    rest = Base.tail(from.strides)
    return Layout(from; dims, strides=ndims(x) < ndims(parent(x)) ? rest : (new, rest...))
end

"The layout of `x`, if it counts in whole, aligned elements."
function element_layout(x::AbstractArray)
    found = layout(x)
    found === nothing && return nothing
    start = is_host(found.device) ? Int(found.memory) + found.offset : 0
    is_whole(bytes) = bytes % sizeof(eltype(x)) == 0
    return all(is_whole, (start, found.strides...)) ? found : nothing
end

is_wrapper(x::AbstractArray) = parent(x) isa AbstractArray && typeof(parent(x)) !== typeof(x)

"The device that holds `x`, or the array of which `x` is a view."
function device(x::AbstractArray)
    memory = device_memory(x)
    memory === nothing || return memory.device
    return is_wrapper(x) ? device(parent(x)) : HOST
end

"The layout of an array on the host, or else that of a read-only copy."
function readable_layout(x::AbstractArray)
    found = element_layout(x)
    return found === nothing ? copied_layout(x) : found
end

function copied_layout(x::AbstractArray)
    return Layout(layout(copyto!(Array{eltype(x)}(undef, size(x)), x)); read_only=true)
end
