# Traces the closures of a call, and writes statements of the notation.

"""
A formula that is being written. `arrays` and `values` are those of the call, with sources in them.
`bounds` has the text of each index's range once a statement has needed it, and `used` the sources
that have become arguments, with their places among those.
"""
struct Draft
    writer::Writer
    arrays::Vector{Any}
    values::Vector{Any}
    ranges::Vector{Any}
    bounds::Vector{String}
    used::Vector{Pair{Source,Int}}
    padding::Base.RefValue{String}
end

const INDICES = ["i$n" for n in 1:64]

function Draft(@nospecialize(call::Call), home::Device, arrays::Vector{Any}, values::Vector{Any})
    ranges = Any[call.kept..., call.reduced...]
    length(ranges) < 64 || refuse("a formula has at most 63 indices")
    # The last index is for the steps of a reducer that the notation lacks.
    names = INDICES[1:length(ranges)+1]
    return Draft(Writer(home, names), arrays, values, ranges, fill("", length(ranges)), [], Ref(""))
end

"Counts through a range. One with other steps than 1 is read as an array, or computed."
counter(range) = range isa AbstractUnitRange{Int} ? range : Base.OneTo(length(range))

function index_value(range, count, anchor)
    range isa AbstractUnitRange{Int} && return count
    range isa Source && return look(Reader(range, anchor), count)
    return first(range) + step(range) * (count - 1)
end

"""
Calls `f(call, arrays, values, point, anchor)`. Its type tells `trace` one formula from another.
`ranges` are those of the indices in `point`.
"""
struct Traced{C,F}
    f::F
    call::Any
    draft::Draft
    ranges::Vector{Any}
end

Base.@nospecializeinfer function (@nospecialize(traced::Traced))(@nospecialize(elements...))
    point, (; draft, ranges) = Any[elements...], traced
    anchor = pop!(point)
    for n in eachindex(point)
        point[n] = index_value(ranges[n], point[n], anchor)
    end
    return traced.f(traced.call, all_revived(draft.arrays, anchor),
                    all_revived(draft.values, anchor), (point...,), anchor)
end

function all_revived(list::Vector{Any}, @nospecialize(anchor))
    parts = copy(list)
    for (n, x) in enumerate(list)
        x isa Union{Source,Composite} && (parts[n] = revived(x, anchor))
    end
    return (parts...,)
end

function index_term(draft::Draft, n::Int)
    return leaf(:element, Int, Access(draft.writer.indices[n], UInt64(1) << (n - 1), n))
end

function source_for(draft::Draft, range)
    n = findfirst(x -> x isa Source && x.value === range, draft.values)
    return n === nothing ? Source(range, 0) : draft.values[n]
end

"The term that `f` gives at the first `count` indices."
function traced(@nospecialize(f), @nospecialize(call::Call), draft::Draft, count::Int)
    ranges = Any[range isa AbstractRange{<:Integer} ? range : source_for(draft, range)
                 for range in draft.ranges[1:count]]
    elements = Any[index_term(draft, n) for n in 1:count]
    push!(elements, leaf(:element, Int, Access("", 0, count + 1)))
    return trace(Traced{typeof(call),typeof(f)}(f, call, draft, ranges), elements)
end

Ricci.culprit(::Traced) = nothing

function name!(draft::Draft, source::Source)
    if isempty(source.name)
        value = as_argument(source.value, draft.writer.device)
        source.name = String(argument!(draft.writer, value))
        push!(draft.used, source => length(draft.writer.arguments))
    end
    return source.name
end

as_argument(x, home::Device) = x
as_argument(x::Term, home::Device) = Ricci.as_argument(x, home)

function as_argument(x::AbstractArray, home::Device)
    is_resident(x) && device(x) != home && Ricci.refuse_mixed(home, device(x))
    is_narrowed = !supports_type(home, eltype(x))
    is_host(home) || is_resident(x) || return Ricci.duplicate(is_narrowed ? Float32.(x) : x, home)
    return x
end

"Gives the writer the text of each read under `node`, inner ones first."
function spell_reads!(draft::Draft, node::Node, seen=Base.IdSet{Node}())
    (node.op === :element || node.op === :number || node in seen) && return
    push!(seen, node)
    foreach(operand -> spell_reads!(draft, operand, seen), node.operands)
    node.op isa Read && !haskey(draft.writer.written, node) &&
        (draft.writer.written[node] = spell_read(draft, node, name!(draft, node.op.source)))
end

function spell_read(draft::Draft, node::Node, name::String)
    read, parts = node.op::Read, Text[write_node(draft.writer, x) for x in node.operands]
    subscripts = String[isempty(wrapper) ? part.text : string(wrapper, '(', part.text, ')')
                        for (wrapper, part) in zip(read.wrappers, parts)]
    indices = mapfoldl(part -> part.indices, |, parts; init=read.source.indices)
    text = element(name, subscripts)
    # A number has no type of its own in the notation.
    read.source.value isa Number && (text = "$(Ricci.cast_name(draft.writer, node.type))($text)")
    return Text(text, indices, maximum(part -> part.depth, parts; init=0) + 1)
end

function text_of(draft::Draft, @nospecialize(term))
    spell_reads!(draft, term.node)
    return write_node(draft.writer, term.node)
end

"A source that stands for `text`, which uses the first `count` indices."
stand_for(text::String, count::Int) = Source(nothing, 5, text, (UInt64(1) << count) - 1, [])

function bounds!(draft::Draft, n::Int)
    if isempty(draft.bounds[n])
        range = counter(draft.ranges[n])
        start = first(range) == 1 ? 1 : argument!(draft.writer, first(range))
        stop = argument!(draft.writer, last(range))
        draft.bounds[n] = "$(draft.writer.indices[n]) in $start:$stop"
    end
    return draft.bounds[n]
end

"The bits of the indices to which the reads under `node` give the right range by themselves."
function settled(draft::Draft, node::Node)
    fitting, clashing = Ref(UInt64(0)), Ref(UInt64(0))
    each_node(node) do read
        read.op isa Read || return
        for (d, operand) in enumerate(read.operands)
            operand.op === :element && isempty(read.op.wrappers[d]) || continue
            n = (operand.value::Access).position
            fits = counter(draft.ranges[n]) == 1:size(read.op.source.value, d)
            (fits ? fitting : clashing)[] |= UInt64(1) << (n - 1)
        end
    end
    return fitting[] & ~clashing[]
end

function each_node(f, node::Node, seen=Base.IdSet{Node}())
    node in seen && return
    push!(seen, node)
    f(node)
    foreach(operand -> each_node(f, operand, seen), node.operands)
end

has(bits::UInt64, n::Int) = isodd(bits >> (n - 1))

"The ranges of the indices in `stated`, and the padding if `reads` needs it."
function clauses(draft::Draft, stated::Vector{Int}, reads::String)
    ranges = isempty(stated) ? "" : " (" * join((bounds!(draft, n) for n in stated), ", ") * ")"
    pad = draft.values[PAD]
    pad !== nothing && occursin("pad(", reads) || return ranges
    if isempty(draft.padding[])
        draft.padding[] = pad isa Source ? name!(draft, pad) : String(argument!(draft.writer, pad))
    end
    return string(ranges, " pad=", draft.padding[])
end

"""
Adds the statement `head value |> finaliser`, which runs over the first `count` indices and whose
head uses the first `kept`. The ranges in the bits of `known` go without saying.
"""
function state!(draft::Draft, head::String, value::Text, kept::Int, count::Int;
                filter="", finaliser="", known=UInt64(0))
    # The notation refuses a range for an index that is not used.
    idle = ["$name == $name" for (n, name) in enumerate(draft.writer.indices)
            if kept < n <= count && !has(value.indices, n)]
    conditions = isempty(filter) ? idle : [filter; idle]
    tail = string(isempty(conditions) ? "" : " if " * join(conditions, " && "),
                  finaliser in ("", "_") ? "" : " |> " * finaliser)
    stated = Int[n for n in 1:count if !has(known, n)]
    push!(draft.writer.statements,
          string(head, value.text, tail, clauses(draft, stated, value.text * tail)))
end

"The whole formula. The parts that the writer has set apart get their ranges here."
function finished(draft::Draft)
    statements = map(unique(draft.writer.statements)) do statement
        startswith(statement, 't') || return statement
        names = split(first(split(statement, " := ")), ('[', ',', ']'))
        stated = Int[n for n in eachindex(draft.ranges) if draft.writer.indices[n] in names]
        statement * clauses(draft, stated, statement)
    end
    return join(statements, '\n')
end
