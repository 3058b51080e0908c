# The statements that put values in their places in the target.

"Makes a tensor of the target's size that holds `value`, and gives the subscripts of all of it."
function table!(draft::Draft, name::String, place::Node, value)
    dims = size(place.op.source.value)
    subscripts = element("", ["j$d" for d in eachindex(dims)])
    ranges = join(("j$d in 1:$(argument!(draft.writer, n))" for (d, n) in enumerate(dims)), ", ")
    text = text_of(draft, as_term(value)).text
    push!(draft.writer.statements, "$name$subscripts := $text ($ranges)")
    return subscripts
end

"The node that reads the target where the formula writes it."
function target_read(@nospecialize(call::Call), draft::Draft)
    array = kind(call) === :existing ? written_array(call) : Blank(call.spans)
    source = Source(array, 4, "y", 0, [])
    read(call, arrays, values, point, anchor) =
        look(Reader(source, anchor), call.code[3](arrays, values, point)...)
    node = traced(read, call, draft, length(call.kept)).node
    node.op isa Read || untraceable("a subscript of its target branches")
    foreach(operand -> spell_reads!(draft, operand), node.operands)
    return node
end

"The axes of a new target."
struct Blank{N} <: AbstractArray{Int,N}
    axes::NTuple{N,UnitRange{Int}}
end

Blank(spans::Tuple) = Blank{length(spans)}(spans)
Base.axes(x::Blank) = x.axes
Base.size(x::Blank) = map(length, x.axes)

"Writes `term`, which reduces nothing, to the target. Of writes that collide, the last is kept."
function place!(@nospecialize(call::Call), draft::Draft, @nospecialize(term))
    kept, text = length(call.kept), text_of(draft, term)
    if kind(call) !== :existing && call.site.is_dense
        known = known_ranges(draft, term)
        return state!(draft, direct_head(call, draft, nothing), text, kept, kept; known)
    end
    place = target_read(call, draft)
    kind(call) === :existing || table!(draft, "y", place, filling(draft, plain_type(term)))
    filter = call.site.is_injective ? "" : last_writes!(draft, place, kept)
    state!(draft, spell_read(draft, place, "y").text * " = ", text, kept, kept;
           filter, known=known_ranges(draft, term, place))
end

"What a new target holds where nothing is written."
function filling(draft::Draft, R::Type)
    pad = revived(draft.values[PAD], as_term(0))
    return pad === nothing ? zero(R) : convert(R, pad)
end

"States which point writes each element last, and gives the filter that passes only those."
function last_writes!(draft::Draft, place::Node, kept::Int)
    order = foldr(1:kept; init=as_term(0)) do n, slower
        slower * length(draft.ranges[n]) + index_term(draft, n)
    end
    table!(draft, "latest", place, typemin(Int))
    text, latest = text_of(draft, order), spell_read(draft, place, "latest").text
    state!(draft, "(max) $latest = ", text, kept, kept)
    # The filter reads no padding of the user's: a point outside the target is dropped anyway.
    return "$(replace(latest, "pad(" => "clamp(")) == $(text.text)"
end
