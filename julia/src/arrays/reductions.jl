# Reductions. The function that is mapped, and a dotted argument, fuse with them.

const Lazy = Union{AnyTensor,Broadcasted{<:TensorStyle}}

"The notation's reducer for `op` on values of type `T`, if it has one."
reducer(op, T::Type) = nothing
reducer(::Union{typeof(+),typeof(Base.add_sum),typeof(Base.FastMath.add_fast)}, ::Type) = "+"
reducer(::Union{typeof(*),typeof(Base.mul_prod)}, T::Type) = T === Bool ? "&" : "*"
reducer(::Union{typeof(max),typeof(Base.FastMath.max_fast)}, ::Type) = "max"
reducer(::Union{typeof(min),typeof(Base.FastMath.min_fast)}, ::Type) = "min"
reducer(::typeof(&), T::Type) = T === Bool ? "&" : nothing
reducer(::typeof(|), T::Type) = T === Bool ? "|" : nothing

"The type that `op` gives for values of type `T`. No tensor holds the `UInt64` of unsigned sums."
reduced_type(op, ::Type{Any}) = Any

function reduced_type(op::O, ::Type{T}) where {O,T}
    R = plain_type(Base.promote_op(op, T, T))
    return R === UInt64 ? Int64 : isconcretetype(R) && R <: Element ? R : T
end

is_reduced(::Colon, d::Int) = true
is_reduced(dims, d::Int) = d in dims

function require_dims(dims)
    dims === (:) || all(d -> d isa Integer && d >= 1, dims) ||
        throw(ArgumentError("the reduced dimensions must be 1 or more, but are $dims"))
end

"The purpose of reducing to elements of `type`, along the axes that have a bit in `axes`."
struct Reducing
    op::Any
    type::Type
    axes::Int
    keeps_axes::Bool
end

function (purpose::Reducing)(@nospecialize(term), writer::Writer)
    T = purpose.type === Any ? reduced_type(purpose.op, plain_type(term)) : purpose.type
    kept = [isodd(purpose.axes >> d) ? "_" : index for (d, index) in enumerate(writer.indices)]
    target = purpose.keeps_axes ? element(:y, kept) : "y"
    return cast(T, term), "($(reducer(purpose.op, T))) $target := "
end

"Reduces `bc` along `dims`, which stay with size 1. A colon leaves no axes."
function reduce_axes(op::O, bc::Broadcasted, dims::D) where {O,D}
    F, T, N = tensor_family(bc), reduced_type(op, element_type(bc)), dims === (:) ? 0 : ndims(bc)
    if reducer(op, T) === nothing
        values = broadcast_new(bc)
        return reduce_in_pairs(op, reduced_type(op, eltype(values)), values, dims)
    end
    home = common_device(leaves_of(bc))
    reduced = sum(d -> is_reduced(dims, d) << d, 1:ndims(bc); init=0)
    plan = plan_of(Reducing(op, T, reduced, dims !== (:)), bc, map(length, axes(bc)), home)
    if plan === nothing
        looped = reduce_axes(op, lazily(identity, loop_on_host(bc)::Tensor), dims)
        return T === Any ? looped : looped::F{T,N}
    end
    return compute(F{T === Any ? plan.type : T,N}, home, plan.text, plan.arguments)
end

"Any associative `op`, by joining neighbours until one is left."
function reduce_in_pairs(op, R::Type, x::AbstractTensor, dims)
    dims === (:) && return reshape(reduce_in_pairs(op, R, vec(x), 1), ())
    x = R.(x)
    for d in 1:ndims(x)
        while is_reduced(dims, d) && (count = size(x, d)) > 1
            joined = R.(op.(selectdim(x, d, 1:2:count-1), selectdim(x, d, 2:2:count)))
            x = iseven(count) ? joined : cat(joined, selectdim(x, d, count:count); dims=d)
        end
    end
    return x
end

struct NoInit end

function reduce_lazy(op::O, bc::Broadcasted, dims::D, init) where {O,D}
    require_dims(dims)
    if is_host(common_device(leaves_of(bc))) && !is_tracing() && is_foreign(bc)
        options = init isa NoInit ? (; dims) : (; dims, init)
        return mapreduce(identity, op, loop_on_host(bc); options...)
    end
    is_void = any(d -> is_reduced(dims, d) && isempty(axes(bc)[d]), 1:ndims(bc))
    lacks_identity = reducer(op, Bool) in (nothing, "max", "min")
    is_void && lacks_identity && return reduce_nothing(op, bc, dims, init)
    y = reduce_axes(op, bc, dims)
    if dims === (:)
        value = widen_unsigned(op, element_type(bc), as_number(y))
        return init isa NoInit ? value : op(init, value)
    end
    placed = on_axes(y, Base.reduced_indices(axes(bc), dims))
    return init isa NoInit ? placed : convert.(plain_type(init), op.(init, placed))
end

"Whether the elements are of a type that no tensor holds."
function is_foreign(bc::Broadcasted)
    T = plain_type(Broadcast.combine_eltypes(bc.f, bc.args))
    return isconcretetype(T) && !(T <: Element)
end

function widen_unsigned(op::O, ::Type{T}, value) where {O,T}
    return value isa Int64 && Base.promote_op(op, T, T) === UInt64 ? value % UInt64 : value
end

function reduce_nothing(op, bc::Broadcasted, dims, init)
    init isa NoInit && throw(ArgumentError("$op of no values needs an `init`"))
    dims === (:) && return init
    return fill!(similar(bc, typeof(init), Base.reduced_indices(axes(bc), dims)), init)
end

Base.mapreduce(f, op, x::Lazy; dims=:, init=NoInit()) = reduce_lazy(op, lazily(f, x), dims, init)

function Base.mapreduce(f, op, x::AbstractTensor, y::Companion, rest::Companion...;
                        dims=:, init=NoInit())
    return reduce_lazy(op, lazily(f, trimmed((x, y, rest...))...), dims, init)
end

function Base.mapreducedim!(f, op, y::AbstractTensor,
                            x::Union{AbstractTensor,Broadcasted{<:TensorStyle}})
    Base.check_reducedims(y, x)
    isempty(x) && return y
    dims = filter(d -> size(y, d) == 1, 1:ndims(x))
    return y .= op.(y, reshape(mapreduce(f, op, x; dims), size(y)))
end

Base.any(x::AnyTensor; dims=:) = any(identity, x; dims)
Base.all(x::AnyTensor; dims=:) = all(identity, x; dims)
Base.any(f::Function, x::AnyTensor; dims=:) = mapreduce(truth ∘ f, |, x; dims)
Base.all(f::Function, x::AnyTensor; dims=:) = mapreduce(truth ∘ f, &, x; dims)
Base.in(value, x::AbstractTensor) = any(==(value), x)

function Base.count(f, x::AnyTensor; dims=:, init=0)
    return mapreduce(truth ∘ f, +, x; dims, init=init === 0 ? NoInit() : init)
end

truth(x) = x::Union{Bool,BoolTerm}

Base.extrema(x::AnyTensor; dims=:) = extrema(identity, x; dims)

function Base.extrema(f, x::AnyTensor; dims=:)
    least, most = minimum(f, x; dims), maximum(f, x; dims)
    return dims === (:) ? (least, most) : tuple.(Array(least), Array(most))
end

"The extreme values of `x` along `dims`, and the linear index at which each first stands."
function locate(op, x::AbstractTensor, dims)
    values = mapreduce(identity, op, x; dims=dims === (:) ? (1:ndims(x)) : dims)
    first_place(value, best, place) = ifelse(isequal(value, best), place, typemax(Int))
    places = reshape(positions(x), size(x))
    return values, reduce_lazy(min, lazily(first_place, x, values, places),
                               dims === (:) ? (1:ndims(x)) : dims, NoInit())
end

"`1:length(x)`, made on the device."
positions(x::AbstractTensor) = update!(similar(x, Int, length(x)), "y[i] = i", ())

# No tensor holds a CartesianIndex, so those come to the host.
for (find, op) in ((:findmax, max), (:findmin, min))
    @eval function Base.$find(f, x::AbstractTensor; dims=:)
        values, places = locate($op, f === identity ? x : f.(x), dims)
        dims === (:) || return values, ndims(x) == 1 ? places : keys(x)[Array(places)]
        place = as_number(reshape(places, ()))
        return as_number(reshape(values, ())), ndims(x) == 1 ? place : keys(x)[place]
    end
    @eval Base.$find(x::AbstractTensor; dims=:) = $find(identity, x; dims)
end

for (find, op) in ((:findfirst, min), (:findlast, max))
    @eval function Base.$find(f::Function, x::AbstractTensor)
        none = $op === min ? typemax(Int) : 0
        place_of(value, i) = ifelse(f(value), i, none)
        place = mapreduce(place_of, $op, vec(x), positions(x); init=none)
        return place == none ? nothing : keys(x)[place]
    end
    @eval Base.$find(x::AbstractTensor) = $find(identity, x)
end
