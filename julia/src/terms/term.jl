# A scalar function is traced by calling it on terms: numbers that note what is done to them.

"Says which way each comparison goes, so that a function that branches can be followed every way."
mutable struct Path
    const choices::Vector{Bool}
    const conditions::Vector{Any}
end

"""
A step of a computation, which gives a `type`. `op` is a Julia function of the `operands`, or
`:cast`, or one of these, with a `value`:

- `:number`, a number that is known;
- `:element`, an [`Access`](@ref);
- `:scalar`, a tensor without axes, such as a sum under `jit`.
"""
mutable struct Node
    const op::Any
    const type::DataType
    const operands::Tuple{Vararg{Node}}
    const value::Any
    const path::Union{Nothing,Path}
end

"""
What a term reads: the `text` of an element or an index, and a bit for each index that it uses.
`position` is its place among the arguments of the traced function.
"""
struct Access
    text::String
    indices::UInt64
    position::Int
end

struct FloatTerm{T<:AbstractFloat} <: AbstractFloat
    node::Node
    FloatTerm{T}(node::Node) where {T} = new{T}(node)
end

struct IntegerTerm{T<:Integer} <: Integer
    node::Node
    IntegerTerm{T}(node::Node) where {T} = new{T}(node)
end

const Term = Union{FloatTerm,IntegerTerm}
const BoolTerm = IntegerTerm{Bool}
const Plain = Union{Element,UInt64,Int128,UInt128,Rational,AbstractIrrational}

term_type(::Type{T}) where {T<:AbstractFloat} = FloatTerm{T}
term_type(::Type{T}) where {T<:Integer} = IntegerTerm{T}

plain_type(::Type{FloatTerm{T}}) where {T} = T
plain_type(::Type{IntegerTerm{T}}) where {T} = T
plain_type(::Type{T}) where {T} = T
plain_type(x::Number) = plain_type(typeof(x))

# Only a function under `jit` meets a term as an argument.
family(::Term) = TracedTensor

leaf(op::Symbol, ::Type{T}, value, path=nothing) where {T} =
    term_type(T)(Node(op, T, (), value, path))

constant(x::Real) = leaf(:number, typeof(x), x)
is_constant(x::Term) = x.node.op === :number

path_of(x::Term) = x.node.path
path_of(x::Term, rest::Term...) = path_of(x) === nothing ? path_of(rest...) : path_of(x)

"The term for `op(operands...)`, which gives a `T`."
function apply(op, ::Type{T}, operands::Term...) where {T}
    all(is_constant, operands) &&
        return constant(T(perform(op, T, map(x -> x.node.value, operands)...)))
    return term_type(T)(Node(op, T, map(x -> x.node, operands), nothing, path_of(operands...)))
end

perform(op, ::Type, operands...) = op(operands...)

function perform(::Symbol, ::Type{T}, x) where {T}
    return x isa Integer && T <: Integer ? x % T : T(x)
end

"Stands for a conversion that must lose nothing, of which Julia would throw an `InexactError`."
exactly(converted, original) = converted == original ? converted : oftype(converted, original)

"Converts as `%` does between integers."
cast(::Type{T}, x::Term) where {T} = plain_type(x) === T ? x : apply(:cast, T, x)

function is_lossless(::Type{T}, x::Term) where {T}
    T <: AbstractFloat && return true
    S = plain_type(x)
    S <: Integer && return typemin(T) <= typemin(S) && typemax(S) <= typemax(T)
    return T === Int64 && x.node.op in (floor, ceil, trunc, round)
end

function convert_term(::Type{T}, x::Term) where {T}
    is_constant(x) && return constant(T(x.node.value))
    return is_lossless(T, x) ? cast(T, x) : apply(exactly, T, cast(T, x), x)
end

for Kind in (FloatTerm, IntegerTerm), Source in (FloatTerm, IntegerTerm)
    @eval (::Type{$Kind{T}})(x::$Source) where {T} = convert_term(T, x)
end

for Kind in (FloatTerm, IntegerTerm), Source in (Base.uniontypes(Plain)...,)
    @eval (::Type{$Kind{T}})(x::$Source) where {T} = constant(T(x))
end

for T in keys(DTYPES), Source in (FloatTerm, IntegerTerm)
    @eval (::Type{$T})(x::$Source) = convert_term($T, x)
    @eval Base.convert(::Type{$T}, x::$Source) = convert_term($T, x)
end

Base.AbstractFloat(x::IntegerTerm{T}) where {T} = cast(float(T), x)
Base.Integer(x::FloatTerm) = convert_term(Int, x)

function Base.promote_rule(::Type{A}, ::Type{B}) where {A<:Term,B<:Union{Term,Plain}}
    T = promote_type(plain_type(A), plain_type(B))
    return term_type(T <: Rational ? float(T) : T)
end

Base.promote_rule(::Type{A}, ::Type{B}) where {A<:AbstractIrrational,B<:Term} = promote_rule(B, A)

for f in (:typemin, :typemax, :floatmin, :floatmax, :eps, :maxintfloat)
    @eval Base.$f(::Type{FloatTerm{T}}) where {T} = constant($f(T))
end

Base.typemin(::Type{IntegerTerm{T}}) where {T} = constant(typemin(T))
Base.typemax(::Type{IntegerTerm{T}}) where {T} = constant(typemax(T))

Base.show(io::IO, x::FloatTerm) = print(io, "a traced ", plain_type(x))
Base.show(io::IO, x::IntegerTerm) = print(io, "a traced ", plain_type(x))
Base.print(io::IO, x::IntegerTerm) = show(io, x)

"A truth that is known, or that the path chooses, is a `Bool`. Any other stays a term."
function decide(condition::BoolTerm)
    is_constant(condition) && return condition.node.value::Bool
    path = path_of(condition)
    path === nothing && return condition
    push!(path.conditions, condition)
    length(path.conditions) <= MOST_PATHS || throw(TooManyPaths())
    length(path.conditions) > length(path.choices) && push!(path.choices, true)
    return path.choices[length(path.conditions)]
end

const MOST_PATHS = 64

struct TooManyPaths <: Exception end
