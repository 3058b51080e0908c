# Traced elements and values that are not numbers: arrays, structs, tuples and functions.

"An element that is a struct or a function. Its fields become arrays of their own."
struct Record
    source::Source
    anchor::Any
    positions::Vector{Any}
end

function compound(source::Source, anchor, positions::Vector{Any})
    T = eltype(source.value)
    T <: AbstractArray && return Reader(part_of(stack, source, :stack), anchor, positions)
    T <: Union{Number,AbstractString,AbstractChar} && untraceable("no tensor can hold a ", T)
    return Record(source, anchor, positions)
end

function Base.getproperty(x::Record, name::Symbol)
    column = part_of(records -> getproperty.(records, name), getfield(x, :source), (name,))
    return element_at(column, getfield(x, :anchor), getfield(x, :positions))
end

Base.show(io::IO, ::Record) = print(io, "a traced struct")

function (f::Record)(arguments...)
    functions, positions = getfield(f, :source).value, getfield(f, :positions)
    length(positions) == 1 && isempty(positions[1].wrapper) ||
        untraceable("it picks a function by more than one plain subscript")
    return chosen(Any[g(arguments...) for g in functions], positions[1].value)
end

function chosen(choices, position)
    position isa Term || return choices[position]
    pick(n, rest) = ifelse(Ricci.is_zero(position - n), choices[n], rest)
    return foldr(pick, 1:length(choices)-1; init=last(choices))
end

"An element of a tuple, or of a short array that the formula makes, at traced subscripts."
function look_up_terms(x, subscripts::Tuple)
    length(subscripts) == 1 && !(subscripts[1] isa Padded) && 0 < length(x) <= 64 ||
        untraceable("it indexes a ", nameof(typeof(x)), " that is made or held inside the formula")
    axis = axis_of(x, 1, Val(1), "")
    position = convert(Int, resolved(subscripts[1], axis)) - (first(axis) - 1)
    subscripts[1] isa Unchecked || return chosen(Any[x...], position)
    checked = Ricci.apply(Ricci.exactly, Int, clamp(position, 1, length(x)), position)
    return chosen(Any[x...], checked)
end

"A tuple, closure or struct, of whose `parts` some are sources."
struct Composite
    whole::Any
    parts::Vector{Any}
end

"What a closure gets for an array or a value."
revived(@nospecialize(x), anchor) = x

function revived(source::Source, @nospecialize(anchor))
    source.value isa AbstractArray && return Reader(source, anchor)
    return read_term(source, plain_type(typeof(source.value)), anchor)
end

function revived(x::Composite, anchor)
    rebuilt = Ricci.rebuild(x.whole, Any[revived(part, anchor) for part in x.parts])
    rebuilt === nothing && untraceable("the fields of a ", nameof(typeof(x.whole)),
                                       " cannot hold traced numbers")
    return rebuilt
end
