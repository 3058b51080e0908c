"""
    DeviceMemory(device, handle; byte_offset=0, byte_size=0, strides=nothing, read_only=false)

Where a GPU array lies. `handle` is a `cl_mem`, a CUDA pointer or an `MTLBuffer`, as a pointer or an
integer. `strides` count elements, and default to column-major. A `byte_size` of 0 means unknown.
"""
struct DeviceMemory
    device::Device
    handle::Pointer
    byte_offset::Int
    byte_size::Int
    strides::Union{Nothing,Vector{Int}}
    read_only::Bool
end

function DeviceMemory(device, handle; byte_offset=0, byte_size=0, strides=nothing, read_only=false)
    return DeviceMemory(Device(device), Pointer(UInt(handle)), byte_offset, byte_size,
                        strides === nothing ? nothing : Int[strides...], read_only)
end

"""
    device_memory(x)

Define this for a GPU array type to return its [`DeviceMemory`](@ref). Ricci then reads and writes
such arrays, and views of them, in place.
"""
device_memory(::AbstractArray) = nothing

function foreign_layout(x::AbstractArray, memory::DeviceMemory)
    strides = something(memory.strides, column_major(size(x), 1))
    length(strides) == ndims(x) ||
        refuse("device_memory gave ", length(strides), " strides for ", ndims(x), " axes")
    return Layout(x, memory.device, memory.handle, memory.byte_size, memory.byte_offset, size(x),
                  ntuple(d -> strides[d] * sizeof(eltype(x)), ndims(x)), memory.read_only)
end
