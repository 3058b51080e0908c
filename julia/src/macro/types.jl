# The types of a formula. `Any` means that only running the formula will tell.

stand_in(x) = typeof(x)
stand_in(x::Term) = plain_type(x)
stand_in(x::AbstractArray) = is_resident(x) ? Array{eltype(x),ndims(x)} : typeof(x)
stand_ins(parts::Tuple) = Tuple{map(stand_in, parts)...}

"One type for all of a union, such as that of `c ? x : 0`."
Base.@assume_effects :foldable function joined(T::Type)
    R = T isa Union ? promote_type(joined(T.a), joined(T.b)) : plain_type(T)
    return isconcretetype(R) ? R : Any
end

function inferred(f, call::Call, point::Type)
    return joined(Base.promote_op(f, stand_ins(call.arrays), stand_ins(call.values), point))
end

function value_type(call::Call)
    return inferred(call.code[2], call, Tuple{map(eltype, (call.kept..., call.reduced...))...})
end

"The type in which values of type `T` are reduced."
function running_type(call::Call, ::Type{T}) where {T}
    T === Any && return Any
    start = kind(call) === :existing ? eltype(call.arrays[1]) :
            call.values[INIT] === nothing ? T : stand_in(call.values[INIT])
    S = promote_type(T, start)
    isempty(call.reduced) && update(call) === :replace && return T
    R = joined(Base.promote_op(combiner(call), S, S))
    return R === Any ? S : R
end

"The element type of the target, for values of type `T`."
function result_type(call::Call, ::Type{T}) where {T}
    kind(call) === :existing && return eltype(call.arrays[1])
    S = running_type(call, T)
    has_finaliser(call) && S !== Any || return S
    return inferred(call.code[4], call, Tuple{map(eltype, call.kept)...,S})
end

"As in Tullio, small integers do not overflow on their way to a wider result."
function accumulator_type(call::Call, ::Type{T}) where {T}
    S = running_type(call, T)
    is_small = S <: Union{Int8,Int16,Int32,UInt8,UInt16,UInt32} && !isempty(call.reduced)
    return is_small && reducer(call) in (+, *) && result_type(call, T) !== S ? Int : S
end

"What a reduction starts from, unless `init` or an update says."
neutral(op, T::Type) = zero(T)
neutral(::typeof(*), T::Type) = one(T)
neutral(::typeof(max), T::Type) = typemin(T)
neutral(::typeof(min), T::Type) = typemax(T)
neutral(::typeof(&), T::Type) = T <: Integer ? ~zero(T) : true
