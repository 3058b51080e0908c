"""
    Device(name)
    Device(:opencl, context, queue)
    Device(:cuda, stream, ordinal=0)
    Device(:metal, queue)

A device by a name such as `"cpu"`, `"opencl"` or `"cuda:1"`, or one whose work goes into the
caller's own queue. Queues are pointers, or anything that `ccall` converts to one.
"""
struct Device
    handle::Handle
    name::String
end

const HOST = Device(Handle(C_NULL, C_NULL), "cpu")

function own_device(pointer::Pointer)
    name = unsafe_string(@unchecked ricci_device_name(pointer::Pointer)::Cstring)
    return Device(Handle(pointer, @entry ricci_device_free), name)
end

Device(device::Device) = device

function Device(name::AbstractString)
    made = Ref(C_NULL)
    @checked ricci_device_open(name::Cstring, made::Ref{Pointer})
    return own_device(made[])
end

function Device(kind::Symbol, first, second=nothing)
    made = Ref(C_NULL)
    if kind === :opencl && second !== nothing
        @checked ricci_device_from_opencl(first::Pointer, second::Pointer, made::Ref{Pointer})
    elseif kind === :cuda
        @checked ricci_device_from_cuda(first::Pointer, something(second, 0)::Int32,
                                        made::Ref{Pointer})
    elseif kind === :metal && second === nothing
        @checked ricci_device_from_metal(first::Pointer, made::Ref{Pointer})
    else
        refuse("a device on a queue is Device(:opencl, context, queue), ",
               "Device(:cuda, stream, ordinal) or Device(:metal, queue)")
    end
    return own_device(made[])
end

Base.:(==)(a::Device, b::Device) = a.name == b.name
Base.hash(device::Device, seed::UInt) = hash(device.name, seed)
Base.show(io::IO, device::Device) = print(io, "Device(", repr(device.name), ")")
Base.broadcastable(device::Device) = Ref(device)

is_host(device::Device) = device == HOST

function supports(device::Device, T::Type)
    return 0 != @unchecked ricci_device_supports(device.handle::Pointer, dtype(T)::Int32)::Int32
end

"Returns once all that is queued on `device` has run."
synchronize(device) = @checked ricci_device_synchronize(Device(device).handle::Pointer)

"The driver's `(; context, queue)` behind `device`. Both are null on the host."
function queue(device)
    context, queue = Ref(C_NULL), Ref(C_NULL)
    @checked ricci_device_queue(Device(device).handle::Pointer, context::Ref{Pointer},
                                queue::Ref{Pointer})
    return (context=context[], queue=queue[])
end
