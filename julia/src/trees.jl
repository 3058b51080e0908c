# Nests of containers, structs and closures, such as a model.

const Opaque = Union{Type,Module,Symbol,AbstractString,AbstractRNG,Number,Task,IO,Device,Handle}

is_leaf(x) = x isa Opaque || fieldcount(typeof(x)) == 0
is_leaf(x::AbstractArray) = !(x isa Array) || isbitstype(eltype(x)) || eltype(x) <: Number
is_leaf(::Union{Tuple,NamedTuple,AbstractDict}) = false

parts_of(@nospecialize(x)) = Any[getfield(x, n) for n in 1:fieldcount(typeof(x)) if isdefined(x, n)]
parts_of(x::Array) = Any[x[n] for n in eachindex(x) if isassigned(x, n)]
parts_of(x::AbstractDict) = collect(Any, values(x))

"""
`x` with `f(leaf)` for each of its leaves. What holds no changed leaf is kept. `rigid(x)` is called
for a struct that cannot hold the new ones.
"""
function map_leaves(f, @nospecialize(x); rigid=refuse_rigid, open=Base.IdSet{Any}())
    is_leaf(x) && return f(x)
    x in open && return x
    ismutable(x) && push!(open, x)
    old = parts_of(x)
    new = Any[map_leaves(f, part; rigid, open) for part in old]
    delete!(open, x)
    all(n -> new[n] === old[n], eachindex(new)) && return x
    rebuilt = rebuild(x, new)
    return rebuilt === nothing ? rigid(x) : rebuilt
end

refuse_rigid(x) = refuse("the fields of a ", nameof(typeof(x)), " cannot hold other types of array")

rebuild(::Tuple, parts::Vector{Any}) = Tuple(parts)
rebuild(x::NamedTuple, parts::Vector{Any}) = NamedTuple{keys(x)}(Tuple(parts))
rebuild(x::Array, parts::Vector{Any}) =
    reshape(eltype(x) === Any ? parts : map(identity, parts), size(x))

function rebuild(x::AbstractDict, parts::Vector{Any})
    values = valtype(x) === Any ? parts : map(identity, parts)
    return merge!(empty(x, keytype(x), eltype(values)), Dict(zip(keys(x), values)))
end

"Constructors may do anything, so this goes round them. It is `nothing` if the types do not fit."
function rebuild(@nospecialize(x), parts::Vector{Any})
    T = typeof(x)
    parameters = map(T.parameters) do parameter
        is_outgrown(n) = fieldtype(T, n) === parameter && !(parts[n] isa parameter)
        n = findfirst(is_outgrown, eachindex(parts))
        n === nothing ? parameter : typeof(parts[n])
    end
    R = try
        isempty(parameters) ? T : T.name.wrapper{parameters...}
    catch error
        error isa TypeError || rethrow()
        return nothing
    end
    all(n -> parts[n] isa fieldtype(R, n), eachindex(parts)) || return nothing
    return @ccall jl_new_structv(R::Any, parts::Ptr{Any}, length(parts)::UInt32)::Any
end
