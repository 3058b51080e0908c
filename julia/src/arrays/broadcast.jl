# A dotted expression is one formula.

struct TensorStyle{N} <: Broadcast.AbstractArrayStyle{N} end

(::Type{<:TensorStyle})(::Val{N}) where {N} = TensorStyle{N}()
Base.BroadcastStyle(::Type{A}) where {A<:AnyTensor} = TensorStyle{ndims(A)}()

family(bc::Broadcasted) = family(bc.args)

"What Julia would give, if that is known and a tensor can hold it, and else `Any`."
function element_type(bc::Broadcasted)
    T = plain_type(Broadcast.combine_eltypes(bc.f, bc.args))
    return isconcretetype(T) && T <: Element ? T : Any
end

function require_type(device::Device, T::Type)
    T === Float64 && !supports(device, T) &&
        refuse("the result would be Float64, which ", device.name, " lacks\n  ",
               "write numbers as Float32, as in 0.5f0")
end

"The purpose of writing elements of `type`, or with `Any` of the term's own."
struct Assigning
    type::Type
    assignment::String
end

function ((; type, assignment)::Assigning)(@nospecialize(term), writer::Writer)
    T = type === Any ? plain_type(term) : type
    require_type(writer.device, T)
    return convert_term(T, term), element(:y, writer.indices) * assignment
end

function loop_on_host(bc::Broadcasted)
    computed = map(i -> bc[i], CartesianIndices(map(unshifted, axes(bc))))
    return eltype(computed) <: Element ? borrow_tensor(computed) : computed
end

function broadcast_new(bc::Broadcasted{<:TensorStyle})
    F, T, N = tensor_family(bc), element_type(bc), ndims(bc)
    home = common_device(leaves_of(bc))
    plan = plan_of(Assigning(T, " := "), bc, map(length, axes(bc)), home)
    plan === nothing && return T === Any ? loop_on_host(bc) : loop_on_host(bc)::F{T,N}
    return compute(F{T === Any ? plan.type : T,N}, home, plan.text, plan.arguments)
end

Base.copy(bc::Broadcasted{<:TensorStyle}) = on_axes(broadcast_new(bc), axes(bc))
Base.copy(bc::Broadcasted{TensorStyle{0}}) = bc[]

function broadcast_into!(y::AbstractArray, bc::Broadcasted)
    axes(y) == axes(bc) || Broadcast.throwdm(axes(y), axes(bc))
    home = common_device((y, leaves_of(bc)...))
    is_writable = is_resident(y) || eltype(y) <: Element && element_layout(y) !== nothing
    plan = is_writable ? plan_of(Assigning(eltype(y), " = "), bc, size(y), home) : nothing
    plan === nothing && return copyto!(y, collect(loop_on_host(bc)))
    return update!(y, plan.text, plan.arguments)
end

Base.copyto!(y::AbstractArray, bc::Broadcasted{<:TensorStyle}) = broadcast_into!(y, bc)
Base.copyto!(y::AbstractArray, bc::Broadcasted{TensorStyle{0}}) = broadcast_into!(y, bc)

function Base.similar(bc::Broadcasted{<:TensorStyle}, ::Type{T}, ranges) where {T}
    home = common_device(leaves_of(bc))
    return on_axes(allocate(tensor_family(bc), home, T, map(length, ranges)), ranges)
end

lazily(f::F, arrays...) where {F} = Broadcast.instantiate(Broadcast.broadcasted(f, arrays...))

function require_same_size(arrays...)
    allequal(map(size, arrays)) || throw(DimensionMismatch("the sizes $(map(size, arrays)) differ"))
end

# Unlike a broadcast, `map` stops at the end of the shortest vector.
function trimmed(arrays::Tuple)
    arrays isa Tuple{Vararg{AbstractVector}} && !allequal(map(length, arrays)) ||
        return (require_same_size(arrays...); arrays)
    return map(x -> view(x, 1:minimum(length, arrays)), arrays)
end

function Base.map(f, x::AbstractTensor, rest::Companion...)
    return broadcast_new(lazily(f, trimmed((x, rest...))...))
end

function map_into!(f, y::AbstractArray, sources::AbstractArray...)
    target, rest... = trimmed((y, sources...))
    target .= f.(rest...)
    return y
end

Base.map!(f::F, y::AbstractTensor, x::AbstractArray) where {F} = map_into!(f, y, x)
Base.map!(f::F, y::AbstractTensor, a::Companion, b::Companion) where {F} = map_into!(f, y, a, b)
Base.clamp!(x::AbstractTensor, low, high) = x .= clamp.(x, low, high)
