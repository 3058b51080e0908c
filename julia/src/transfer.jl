"An uninitialised, column-major `Array` or `Tensor`."
function allocate(device::Device, T::Type, dims::Vector{Int})
    is_host(device) && return Array{T}(undef, dims...)
    return with_scope(device; reversed=true) do scope
        made = Ref(C_NULL)
        @checked ricci_tensor_empty(device.handle::Pointer, dtype(T)::Int32, length(dims)::Int32,
                                    reverse(dims)::Ptr{Int64}, made::Ref{Pointer})
        take(scope, hold(scope, made[]))
    end
end

function copy_handle(source::Pointer, device::Device, target::Pointer)
    @checked ricci_tensor_copy(source::Pointer, device.handle::Pointer, Ref(target)::Ref{Pointer})
end

function assign!(target::AbstractArray, source::AbstractArray)
    with_scope(HOST; reversed=true) do scope
        copy_handle(lend(scope, source), device(target), lend_target(scope, target))
    end
    return target
end

"A column-major copy of `x`, on any device, whose axes start at 1."
function duplicate(x::AbstractArray, onto=device(x))
    return assign!(allocate(Device(onto), eltype(x), dims_of(x)), x)
end

"""
    to(x, device)

`x` on a device or the name of one, with the same axes. It is `x` itself if that is there already.
"""
function to(x::AbstractArray, onto)
    target = Device(onto)
    return device(x) == target ? x : with_origins(duplicate(x, target), origins(x))
end
