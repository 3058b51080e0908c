# What the closures get for an array while they are traced.

"""
An array or a number that the formula may take as an argument. `name` is its text once it does, and
`indices` are those which that text uses. `seed` picks the values that stand in for its elements
when a trace is checked. `parts` are the sources made from it, such as one for each field.
"""
mutable struct Source
    const value::Any
    const seed::Int
    name::String
    indices::UInt64
    const parts::Vector{Pair{Any,Source}}
end

Source(@nospecialize(value), seed::Int) = Source(value, seed, "", 0, Pair{Any,Source}[])

function part_of(make, source::Source, key)
    n = findfirst(pair -> first(pair) === key, source.parts)
    n === nothing || return last(source.parts[n])
    return last(last(push!(source.parts, key => Source(make(source.value), source.seed + 1))))
end

"The `op` of a node that reads `source`. Its operands are the positions, which count from 1."
struct Read
    source::Source
    wrappers::Vector{String}
end

function Ricci.perform(read::Read, ::Type{T}, positions...) where {T}
    seed = foldl((seed, n) -> 3seed + n, positions; init=read.source.seed)
    return Ricci.sample(T, seed)
end

"""
`anchor` is a term on the path that is being followed, or a plain number while a trace is checked.
The positions in `outer` follow those of a read, as `i` does in `A[i][j]`.
"""
struct Reader
    source::Source
    anchor::Any
    outer::Vector{Any}
end

Reader(source::Source, anchor) = Reader(source, anchor, Any[])

Base.ndims(x::Reader) = ndims(x.source.value)::Int - length(x.outer)
Base.axes(x::Reader) = axes(x.source.value)[1:ndims(x)]
Base.axes(x::Reader, d::Integer) = d <= ndims(x) ? axes(x.source.value, d) : Base.OneTo(1)
Base.size(x::Reader, d...) = isempty(d) ? map(length, axes(x)) : length(axes(x, d...))
Base.length(x::Reader) = prod(size(x))
Base.eltype(x::Reader) = eltype(x.source.value)
Base.getindex(x::Reader, subscripts...) = look(x, subscripts...)
Base.show(io::IO, ::Reader) = print(io, "a traced array")

function axis_of(x::Reader, d::Int, ::Val{N}, ::String) where {N}
    return N == 1 && ndims(x) != 1 ? Base.OneTo(length(x)) : plain(axes(x, d))
end

untraceable(parts...) = throw(Untraceable(nothing, string(parts...)))

"A position on an axis, and the notation's wrapper around it."
struct Position
    value::Any
    wrapper::String
end

wrapper_name(x) = x isa Padded ? "pad" : x isa Folded ? x.fold === mod ? "mod" : "clamp" : ""

function Position(@nospecialize(subscript), start::Int, @nospecialize(anchor))
    index = inner(subscript)
    index isa Integer || untraceable("a subscript is a ", plain_type(typeof(index)),
                                     ", and not one integer")
    value = index isa Union{Int,IntegerTerm{Int}} ? index : convert(Int, index)
    start == 1 || (value -= start - 1)
    return Position(subscript isa Unchecked ? guarded(value, anchor) : value,
                    wrapper_name(subscript))
end

# A kernel checks a subscript even in a branch that is not taken.
function guarded(position, anchor)
    path = anchor isa Term ? Ricci.path_of(anchor) : nothing
    position isa Term && path !== nothing && !isempty(path.conditions) || return position
    taken = map((condition, choice) -> choice ? condition : !condition, path.conditions,
                path.choices)
    return ifelse(reduce(&, taken), position, 1)
end

first_index(x::AbstractArray, d::Int) = Int(first(axes(x, d)))

Base.@nospecializeinfer function look(x::Reader, @nospecialize(subscripts...))
    if length(subscripts) == 1 && ndims(x) != 1 && isempty(x.outer)
        return look(Reader(part_of(vec, x.source, :vec), x.anchor), subscripts...)
    end
    length(subscripts) == ndims(x) ||
        untraceable("an array with ", ndims(x), " axes has ", length(subscripts), " subscripts")
    positions = Any[]
    for (d, subscript) in enumerate(Any[subscripts...])
        # This throws if the array cannot hold the padding.
        subscript isa Padded && subscript.value !== nothing && convert(eltype(x), subscript.value)
        push!(positions, Position(subscript, first_index(x.source.value, d)::Int, x.anchor))
    end
    return element_at(x.source, x.anchor, append!(positions, x.outer))
end

function element_at(source::Source, @nospecialize(anchor), positions::Vector{Any})
    T = eltype(source.value)
    T <: Element && return read_term(source, T, anchor, positions)
    T <: Union{Tuple,NamedTuple} && isconcretetype(T) || return compound(source, anchor, positions)
    field(n) = element_at(part_of(x -> getfield.(x, n), source, n), anchor, positions)
    fields = ntuple(field, fieldcount(T))
    return T <: Tuple ? fields : NamedTuple{fieldnames(T)}(fields)
end

function read_term(source::Source, T::Type, @nospecialize(anchor), positions::Vector{Any}=Any[])
    read = Read(source, String[(p::Position).wrapper for p in positions])
    anchor isa Term || return Ricci.perform(read, T, (p.value for p in positions)...)
    operands = ntuple(d -> as_term((positions[d]::Position).value).node::Node, length(positions))
    term = term_type(T)(Node(read, T, operands, nothing, Ricci.path_of(anchor)))
    # A mask may be the condition of a branch.
    return T === Bool ? Ricci.decide(term) : term
end
