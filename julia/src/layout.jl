"""
Where the elements of an array lie. The offset and the strides count bytes, so that they hold
through `reinterpret`. The memory lasts as long as `root`.
"""
struct Layout
    root::Any
    device::Device
    memory::Pointer
    byte_size::Int
    offset::Int
    dims::Vector{Int}
    strides::Vector{Int}
    read_only::Bool
end

function Layout(from::Layout; offset=from.offset, dims=from.dims, strides=from.strides,
                read_only=from.read_only)
    return Layout(from.root, from.device, from.memory, from.byte_size, offset, dims, strides,
                  read_only)
end

dims_of(x::AbstractArray) = Int[size(x, d) for d in 1:ndims(x)]

function column_major(dims::Vector{Int}, step::Int)
    return Int[step * prod(@view dims[1:d-1]) for d in eachindex(dims)]
end

"""
The `Layout` of `x`, or `nothing` if strides cannot express it. With `may_copy`, a reshape on a GPU
that has none gives that of a read-only copy, since Julia cannot collect it.
"""
function layout(x::AbstractArray, may_copy::Bool=false)
    memory = device_memory(x)
    return memory === nothing ? walk(x, may_copy) : foreign_layout(x, memory)
end

function walk(x::Array, ::Bool)
    isbitstype(eltype(x)) || return nothing
    dims = dims_of(x)
    strides = column_major(dims, Base.elsize(x))
    return Layout(x, HOST, pointer(x), sizeof(x), 0, dims, strides, false)
end

# The strided interface of Base, which OffsetArrays and others implement.
function walk(x::AbstractArray, ::Bool)
    isbitstype(eltype(x)) && applicable(strides, x) || return nothing
    address, steps = try
        pointer(x), Int[strides(x)...] .* Base.elsize(x)
    catch error
        # A wrapper forwards these methods, and finds only now that its parent lacks them.
        error isa Union{MethodError,ArgumentError,ErrorException} || rethrow()
        return nothing
    end
    address isa Ptr || return nothing
    return Layout(x, HOST, address, 0, 0, dims_of(x), steps, x isa Base.CodeUnits)
end

walk(x::Shifted, may_copy::Bool) = layout(parent(x), may_copy)

function walk(x::SubArray, may_copy::Bool)
    from = layout(parent(x), may_copy)
    from === nothing && return nothing
    offset, strides = from.offset, Int[]
    for (d, index) in enumerate(Any[parentindices(x)...])
        index isa Union{Integer,AbstractRange{<:Integer}} || return nothing
        isempty(x) || (offset += (first(index) - first(axes(parent(x), d))) * from.strides[d])
        index isa Integer || push!(strides, step(index) * from.strides[d])
    end
    return Layout(from; offset, dims=dims_of(x), strides)
end

permutation(::PermutedDimsArray{T,N,order}) where {T,N,order} = Int[order...]

function walk(x::PermutedDimsArray, may_copy::Bool)
    from = layout(parent(x), may_copy)
    from === nothing && return nothing
    return Layout(from; dims=dims_of(x), strides=from.strides[permutation(x)])
end

function walk(x::Union{Transpose,Adjoint}, may_copy::Bool)
    # Other elements are conjugated or transposed themselves as they are read.
    eltype(x) <: (x isa Adjoint ? Real : Number) || return nothing
    from = layout(parent(x), may_copy)
    from === nothing && return nothing
    return Layout(from; dims=dims_of(x), strides=[get(from.strides, 2, 0), from.strides[1]])
end

function walk(x::Base.ReshapedArray, may_copy::Bool)
    from = layout(parent(x), may_copy)
    from === nothing && return nothing
    dims = dims_of(x)
    strides = reshaped_strides(from, dims)
    strides === nothing || return Layout(from; dims, strides)
    may_copy && !is_host(from.device) || return nothing
    copied = layout(duplicate(parent(x), from.device))
    return Layout(copied; dims, strides=reshaped_strides(copied, dims), read_only=true)
end

# A new axis must lie within one run of old axes that are evenly spaced.
function reshaped_strides(from::Layout, dims::Vector{Int})
    0 in dims && return zero(dims)
    strides = Int[]
    old, left, stride = 0, 1, 0
    for count in dims
        while left % count != 0
            old += 1
            from.dims[old] == 1 && continue
            left == 1 && (stride = from.strides[old])
            from.strides[old] == left * stride || return nothing
            left *= from.dims[old]
        end
        push!(strides, stride)
        left, stride = left ÷ count, stride * count
    end
    return strides
end

function walk(x::Base.ReinterpretArray, may_copy::Bool)
    from = layout(parent(x), may_copy)
    from !== nothing && x.readable && x.writable || return nothing
    new, old = sizeof(eltype(x)), sizeof(eltype(parent(x)))
    new == old && return from
    dims = dims_of(x)
    ndims(x) > ndims(parent(x)) && return Layout(from; dims, strides=[new; from.strides])
    from.dims[1] <= 1 || from.strides[1] == old || return nothing
    rest = from.strides[2:end]
    return Layout(from; dims, strides=ndims(x) < ndims(parent(x)) ? rest : [new; rest])
end

"The layout of `x`, if it counts in whole, aligned elements."
function element_layout(x::AbstractArray, may_copy::Bool=false)
    found = layout(x, may_copy)
    found === nothing && return nothing
    width::Int = sizeof(eltype(x))
    start = is_host(found.device) ? Int(found.memory) + found.offset : 0
    return all(bytes -> bytes % width == 0, [start; found.strides]) ? found : nothing
end

"The device that holds `x`, or the array of which `x` is a view."
function device(x::AbstractArray)
    memory = device_memory(x)
    memory === nothing || return memory.device
    return parent(x) isa AbstractArray && parent(x) !== x ? device(parent(x)) : HOST
end

"The layout of `x`, or else that of a read-only copy."
function readable_layout(x::AbstractArray)
    found = element_layout(x, true)
    found === nothing || return found
    is_host(device(x)) ||
        refuse("this view of an array on ", device(x).name, " has no strides\n  ",
               "index it by integers and ranges, or gather with a formula such as y[i] := x[k[i]]")
    copied = copyto!(Array{eltype(x)}(undef, size(x)), x)
    return Layout(layout(copied); read_only=true)
end
