"""
The tensor handles of one call, which are freed as it ends, and the loans that keep their memory
alive. Ops and formulas run on `device`. Ops have their axes `reversed`.
"""
mutable struct Scope
    const device::Device
    const reversed::Bool
    const handles::Vector{Pointer}
    const loans::Vector{Any}
    # Of the arrays that have been lent.
    family::Type
end

"Copies `values` into `target`, which has no strides, once the call has written them."
struct WriteBack
    target::AbstractTensor
    values::AbstractTensor
end

function with_scope(body::F, device::Device; reversed::Bool) where {F}
    scope = Scope(device, reversed, Pointer[], Any[], is_host(device) ? Array : Tensor)
    TRACE_COUNT[] == 0 || join_trace(scope)
    GC.@preserve scope try
        result = body(scope)
        for loan in scope.loans
            loan isa WriteBack && write_through!(loan.target.elements.root, loan.values)
        end
        return result
    finally
        foreach(free_tensor, scope.handles)
    end
end

hold(scope::Scope, handle::Pointer) = (push!(scope.handles, handle); handle)

"The `count` new handles that `give` writes into its list. The scope holds them."
function receive(give, scope::Scope, count::Int)
    handles = fill(C_NULL, count)
    with_room(() -> give(handles))
    append!(scope.handles, handles)
    return handles
end

ordered(scope::Scope, values::Tuple) = scope.reversed ? reverse(values) : values

"Whether `x` is on no device, as ranges and numbers are. It then follows the arrays beside it."
follows(x) = !(x isa AbstractArray) || isbits(x)

"The device of the arrays that are bound to one."
function common_device(values, default::Device=HOST)
    found = foldl(values; init=nothing) do found, value
        follows(value) && return found
        found === nothing || found == device(value) || refuse_mixed(found, device(value))
        device(value)
    end
    return something(found, default)::Device
end

function refuse_mixed(first::Device, second::Device)
    refuse("one array is on ", first.name, ", but another is on ", second.name,
           "\n  nothing moves unasked: move one of them with to(x, device)")
end

function borrow(from::Layout{N}, ::Type{T}, origin::Dims{N}=map(zero, from.dims)) where {T,N}
    numbers, made = Ref((from.dims..., (from.strides .÷ sizeof(T))..., origin..., 0)), Ref(C_NULL)
    GC.@preserve numbers begin
        shape = Ptr{Int64}(pointer_from_objref(numbers))
        array = CArray(sizeof(CArray), from.memory, from.offset, from.byte_size, dtype(T), N, shape,
                       shape + 8N, shape + 16N, from.read_only)
        @checked ricci_tensor_borrow(from.device.handle::Pointer, array::Ref{CArray},
                                     C_NULL::Pointer, C_NULL::Pointer, made::Ref{Pointer})
    end
    return made[]
end

function lend_memory(scope::Scope, from::Layout, T::Type, origin::Dims)
    push!(scope.loans, from.root)
    seen = Layout(from; dims=ordered(scope, from.dims), strides=ordered(scope, from.strides))
    return hold(scope, borrow(seen, T, ordered(scope, origin)))
end

function permuted_handle(handle::Pointer, order::Dims{N}) where {N}
    made, axes = Ref(C_NULL), Ref((map(d -> Int32(d - 1), order)..., Int32(0)))
    @checked ricci_tensor_permute(handle::Pointer, N::Int32, axes::Pointer, made::Ref{Pointer})
    return made[]
end

reversed_handle(handle::Pointer, ::Val{N}) where {N} =
    permuted_handle(handle, ntuple(d -> N + 1 - d, Val(N)))

function shared_handle(handle::Pointer)
    made = Ref(C_NULL)
    @checked ricci_tensor_share(handle::Pointer, made::Ref{Pointer})
    return made[]
end

function shifted_handle(handle::Pointer, origin::Dims{N}) where {N}
    made = Ref(C_NULL)
    @checked ricci_tensor_with_origin(handle::Pointer, N::Int32, Ref((origin..., 0))::Pointer,
                                      made::Ref{Pointer})
    return made[]
end

"A handle of its own to `x` until the scope ends. It is null for `nothing`."
function lend(scope::Scope, x::AbstractArray, origin::Dims=origins(x))
    dtype(eltype(x))
    is_resident(x) && return lend(scope, as_tensor(x), origin)
    follows(x) && !is_host(scope.device) && return lend(scope, duplicate(x, scope.device), origin)
    # A traced call runs later, and Base may have changed the array by then.
    from = is_tracing() ? copied_layout(x) : readable_layout(x)
    return lend_memory(scope, from, eltype(x), origin)
end

function lend(scope::Scope, x::AbstractTensor{T,N}, origin::Dims=origins(x)) where {T,N}
    scope.family === TracedTensor || (scope.family = family(x))
    elements = direct(x).elements
    push!(scope.loans, elements)
    handle = hold(scope, all(iszero, origin) ? shared_handle(elements.handle) :
                         shifted_handle(elements.handle, origin))
    return scope.reversed && N > 1 ? hold(scope, reversed_handle(handle, Val(N))) : handle
end

lend(::Scope, ::Nothing) = C_NULL
lend(::Scope, x) = refuse("expected an array, but got a ", typeof(x))

function lend_target(scope::Scope, x::AbstractArray, origin::Dims=origins(x))
    dtype(eltype(x))
    if is_resident(x)
        target = as_tensor(x)
        values = direct(target)
        is_indirect(target) && push!(scope.loans, WriteBack(target, values))
        return lend(scope, values, origin)
    end
    is_tracing() &&
        refuse("under jit, a plain ", nameof(typeof(x)), " cannot be written, as Base would not ",
               "see it\n  pass it as an argument, or make it with similar(x) or to(array, device)")
    from = element_layout(x)
    from === nothing &&
        refuse("cannot write into a ", nameof(typeof(x)), " whose memory is not strided\n  ",
               "write into an Array, and copy from there")
    return lend_memory(scope, from, eltype(x), origin)
end

lend_target(::Scope, ::Nothing) = C_NULL
