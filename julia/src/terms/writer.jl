"""
Turns terms into the text of a formula and its `arguments`. A long part that is used twice, or a
deep one, becomes one of the `statements` that go first, over those of the `indices` that it uses.
"""
struct Writer
    device::Device
    indices::Vector{String}
    arguments::Arguments
    statements::Vector{String}
    written::IdDict{Node,Any}
end

Writer(device::Device, indices) = Writer(device, indices, Arguments(), String[], IdDict{Node,Any}())

struct Text
    text::String
    indices::UInt64
    depth::Int
end

const LONGEST_REPEATED = 400
const DEEPEST = 24
const ARGUMENT_NAMES = [Symbol(:x, n) for n in 1:32]

"Adds an array or a number to the arguments, and gives its name."
function argument!(writer::Writer, @nospecialize(value))
    n = length(writer.arguments) + 1
    name = n <= length(ARGUMENT_NAMES) ? ARGUMENT_NAMES[n] : Symbol(:x, n)
    push!(writer.arguments, Pair{Symbol,Any}(name, value))
    return name
end

"On a device without `Float64`, the numbers of that type that meet narrower arrays are narrowed."
function cast_name(writer::Writer, T::Type)
    return T === Float64 && !supports(writer.device, T) ? "f32" : type_name(T)
end

"The whole formula, whose last statement is `statement`."
function finish(writer::Writer, statement::String)
    isempty(writer.statements) && return statement
    return join([unique(writer.statements); statement], '\n')
end

expression(writer::Writer, term::Term) = write_node(writer, term.node).text

function write_node(writer::Writer, node::Node)::Text
    node.op === :element && return Text((node.value::Access).text, (node.value::Access).indices, 1)
    known = get(writer.written, node, nothing)
    if known === nothing
        fresh = spell(writer, node)
        return writer.written[node] = fresh.depth > DEEPEST ? set_apart(writer, fresh) : fresh
    end
    known = known::Text
    ncodeunits(known.text) <= LONGEST_REPEATED && return known
    return writer.written[node] = set_apart(writer, known)
end

function set_apart(writer::Writer, part::Text)
    used = [index for (n, index) in enumerate(writer.indices) if isodd(part.indices >> (n - 1))]
    target = element("t$(length(writer.statements))", used)
    push!(writer.statements, string(target, " := ", part.text))
    return Text(target, part.indices, 1)
end

function spell(writer::Writer, node::Node)
    cast = cast_name(writer, node.type)
    if node.op === :number || node.op === :scalar
        return Text(string(cast, '(', argument!(writer, node.value), ')'), 0, 1)
    end
    parts = Text[write_node(writer, operand) for operand in node.operands]
    # Inside a statement, the library computes narrow types in wider ones.
    is_rounded = node.op === :cast || sizeof(node.type) < (node.type <: Integer ? 8 : 4) &&
                                      node.type !== Bool
    text = node.op === :cast ? parts[1].text : node.op === exactly ? spell_check(writer, parts) :
           interleave(node.op, parts)
    return Text(is_rounded ? string(cast, '(', text, ')') : text,
                mapfoldl(part -> part.indices, |, parts), maximum(part -> part.depth, parts) + 1)
end

function interleave(@nospecialize(op), parts::Vector{Text})
    around = haskey(SPELLINGS, op) ? SPELLINGS[op] : spelling(op, length(parts))
    text = around[1]
    for (n, part) in enumerate(parts)
        text = string(text, part.text, around[n+1])
    end
    return text
end

# A subscript is the one thing that a kernel can refuse.
function spell_check(writer::Writer, (converted, original))
    pushfirst!(writer.statements, "InexactError[k] := true (k in 1:1)")
    is_exact = "$(converted.text) == $(original.text)"
    return "where(InexactError[$is_exact ? 1 : 2], $(converted.text), 0)"
end

"The device of the sums that a term reads. A number that `jit` was given counts as on the host."
function device_of(node::Node, seen=Base.IdSet{Node}())
    node.op === :scalar && return device(node.value)
    for operand in node.operands
        operand in seen && continue
        found = device_of(operand, push!(seen, operand))
        is_host(found) || return found
    end
    return HOST
end

"A term that reads no elements, as a tensor without axes."
function materialize(term::Term, device::Device=device_of(term.node))
    writer = Writer(device, String[])
    text = finish(writer, "y := " * expression(writer, term))
    T = plain_type(term)
    A = TracedTensor{supports(device, T) ? T : Float32,0}
    return compute(A, device, text, writer.arguments)
end

"What a formula takes for such a term."
function as_argument(term::Term, device::Device)
    return term.node.op in (:number, :scalar) ? term.node.value : materialize(term, device)
end

"The one element of `x`. Under `jit` it is a term."
as_number(x::AbstractArray{<:Any,0}) = is_resident(x) ? read_element(as_tensor(x)) : x[]
as_number(x::TracedTensor{T,0}) where {T} = is_tracing() ? leaf(:scalar, T, x) : read_element(x)
