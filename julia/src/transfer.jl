"An uninitialised, column-major array of the family `F`."
allocate(::Type{Array}, ::Device, ::Type{T}, dims::Dims) where {T} = Array{T}(undef, dims)

function allocate(::Type{F}, device::Device, ::Type{T}, dims::Dims{N}) where {F,T,N}
    return with_scope(device; reversed=true) do scope
        made, shape = Ref(C_NULL), Ref((reverse(dims)..., 0))
        with_room() do
            @checked ricci_tensor_empty(device.handle::Pointer, dtype(T)::Int32, N::Int32,
                                        shape::Pointer, made::Ref{Pointer})
        end
        take(F{T,N}, scope, hold(scope, made[]))
    end
end

"Copies by position, between any two devices. The types must be the same."
function assign!(target::AbstractArray, source::AbstractArray)
    with_scope(HOST; reversed=true) do scope
        from, place = lend(scope, source), Ref(lend_target(scope, target))
        @checked ricci_tensor_copy(from::Pointer, device(target).handle::Pointer,
                                   place::Ref{Pointer})
    end
    return target
end

"A column-major copy of `x` as a tensor, on any device, whose axes start at 1."
function duplicate(x::AbstractArray, onto=device(x))
    return assign!(allocate(tensor_family(x), Device(onto), eltype(x), size(x)), x)
end

function require_values()
    is_tracing() || return
    refuse("under jit, an array has no values yet to read\n  return it, and look at it outside; ",
           "to reduce an array that is a global, pass it as an argument")
end

function download(x::AbstractArray)
    require_values()
    return assign!(Array{eltype(x)}(undef, size(x)), x)
end

function read_element(x::AbstractTensor{T,0}) where {T}
    require_values()
    value, elements = Ref{T}(), direct(x).elements
    GC.@preserve elements @checked ricci_tensor_read(elements.handle::Pointer, value::Pointer,
                                                     sizeof(T)::Csize_t)
    return value[]
end

# In Julia 1.10, a vector's memory stays where it is while a matrix shares it.
pinned(x::Vector) = reshape(x, :, 1)
pinned(x) = x

function Tensor(x::AbstractArray{T,N}) where {T,N}
    is_resident(x) && return as_tensor(x)
    dtype(T)
    element_layout(x) === nothing && refuse("this array has no strides\n  copy it with collect")
    return moved(x, HOST)
end

function borrow_tensor(x::AbstractArray{T,N}) where {T,N}
    from = element_layout(x)
    return adopt(Tensor{T,N}, borrow(from, T), from.device, pinned(from.root))
end

"""
    to(x, device)

`x` on a device or the name of one, with the same axes, as a [`Tensor`](@ref). No elements are
copied if they are there already. From a GPU to `"cpu"` it gives an `Array`. Of a tuple, a model or
any other struct, it moves the arrays inside.
"""
function to(x::AbstractArray{<:Number}, onto)
    target = Device(onto)
    is_host(target) && !(eltype(x) <: Stored) && return x
    return on_axes_of(x, moved(x, target))
end

function moved(x::AbstractArray, target::Device)
    is_resident(x) && device(x) == target && return as_tensor(x)
    is_resident(x) && is_host(target) && return download(x)
    # Each call of a traced function must start from the array's own values.
    is_shared = is_host(target) && element_layout(x) !== nothing && !is_tracing()
    return is_shared ? borrow_tensor(x) : duplicate(x, target)
end

as_tensor_on(target::Device, x::AbstractArray) = Tensor(moved(x, target))

function to(x, onto)
    target, seen = Device(onto), IdDict()
    return map_leaves(x) do leaf
        leaf isa AbstractArray{<:Number} ? get!(() -> to(leaf, target), seen, leaf) : leaf
    end
end

on_axes_of(x::AbstractArray, y::AbstractArray) = on_axes(y, axes(x))
on_axes(y::AbstractArray, ::Tuple{Vararg{Base.OneTo}}) = y
on_axes(y::AbstractArray, ranges::Tuple) = with_origins(y, map(r -> Int(first(r)) - 1, ranges))
