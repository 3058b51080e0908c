# The statements for a call. Most calls are one. The others first reduce into `r`, which has an
# element for each point of the target's indices, and then put those in their places.

"The text of a formula, its arguments, and the element type of its result."
struct Program
    text::String
    arguments::Arguments
    type::Type
end

function program(@nospecialize(call::Call), draft::Draft)
    is_plain = isempty(call.reduced) && update(call) === :replace
    R = is_plain ? state_plain!(call, draft) : state_reduction!(call, draft)
    text = finished(draft)
    call.site.is_verbose &&
        @info "$(call.site)" ranges = Tuple(draft.ranges) formula = Base.Text(text)
    return Program(text, draft.writer.arguments, R)
end

right_side(call, arrays, values, point, anchor) = call.code[2](arrays, values, point)

function whole_side(call, arrays, values, point, anchor)
    return finalised(call, arrays, values, point, call.code[2](arrays, values, point))
end

"The type that the target holds, given the `term` for it."
function stored_type(@nospecialize(call::Call), draft::Draft, @nospecialize(term))
    known = result_type(call, value_type(call))
    R = known === Any ? plain_type(term) : known
    R <: Element || untraceable("no tensor can hold its results, of type ", R)
    kind(call) === :scalar || Ricci.require_type(draft.writer.device, R)
    return supports_type(draft.writer.device, R) ? R : Float32
end

function state_plain!(@nospecialize(call::Call), draft::Draft)
    term = traced(whole_side, call, draft, length(call.kept))
    R = stored_type(call, draft, term)
    place!(call, draft, convert_term(R, term))
    return R
end

function state_reduction!(@nospecialize(call::Call), draft::Draft)
    value = traced(right_side, call, draft, length(draft.ranges))
    T = value_type(call) === Any ? plain_type(value) : value_type(call)
    S = accumulator_type(call, T)
    S <: Element || S === UInt64 || untraceable("no tensor can hold a ", S)
    value = convert_term(T, value)
    is_update = kind(call) === :existing && update(call) !== :replace
    is_update && state_update!(call, draft, value, S) && return eltype(call.arrays[1])
    return state_finalised!(call, draft, value, S, is_update)
end

"The notation's reducer, or `nothing`."
reducer_name(@nospecialize(call::Call), S::Type) = Ricci.reducer(reducer(call), S)

"""
`value` as the reducer takes it. The notation computes narrow types in wide ones, and a sum is
narrowed as it ends, so the casts between its products would only hide them from the planner.
"""
function summand(@nospecialize(call::Call), @nospecialize(value), S::Type)
    T = plain_type(value)
    is_narrow = T === Float16 || T === S && T <: Integer && T !== Bool
    reducer(call) === (+) && is_narrow && return widened(value.node)
    return S <: AbstractFloat && T <: Integer ? cast(S, value) : value
end

function widened(node::Node)
    W = node.type <: Integer ? Int : Float32
    node.op in (+, -, *) && node.type !== W || return term_type(node.type)(node)
    operands = map(x -> widened(x).node, node.operands)
    return term_type(W)(Node(node.op, W, operands, nothing, nothing))
end

"States an update that needs no finaliser, or whose points collide. False if it is neither."
function state_update!(@nospecialize(call::Call), draft::Draft, @nospecialize(value), S::Type)
    Y, collides = eltype(call.arrays[1]), !call.site.is_injective
    is_sum = reducer(call) === (+) && !has_finaliser(call)
    collides || is_sum && (Y <: AbstractFloat || Y === S) || return false
    name = reducer_name(call, Y)
    name !== nothing && !has_finaliser(call) ||
        untraceable("its writes collide, and it has a finaliser or a reducer of its own")
    term = Y <: Integer && Y !== S ? convert_term(Y, value) : summand(call, value, S)
    text, place = text_of(draft, term), target_read(call, draft)
    kept, count = length(call.kept), length(draft.ranges)
    if is_sum
        head = spell_read(draft, place, "y").text * (update(call) === :subtract ? " -= " : " += ")
        state!(draft, head, text, kept, count; known=known_ranges(draft, term, place))
        return true
    end
    # Only sums are added in place, so other reducers go through a table of the target's size.
    whole = table!(draft, "r", place, neutral(reducer(call), Y))
    state!(draft, "($name) $(spell_read(draft, place, "r").text) = ", text, kept, count)
    old, new = (leaf(:element, Y, Access(x * whole, 0, 0)) for x in ("y", "r"))
    combined = Ricci.expression(draft.writer, reducer(call)(old, new))
    push!(draft.writer.statements, "y$whole = $combined")
    return true
end

# A range that the library infers lets one plan serve several lengths.
function known_ranges(draft::Draft, @nospecialize(term), others::Node...)
    isempty(draft.writer.statements) || return UInt64(0)
    return settled(draft, Node(nothing, Int, (term.node, others...), nothing, nothing))
end

"The term that the target gets, from the `total` of the reduction and from its own `old` value."
function ending(@nospecialize(call::Call), draft::Draft, total::Source, old, S::Type)
    # The notation's sum of narrow integers is wide.
    W = S <: Integer && S !== Bool ? Int : S
    function finish(call, arrays, values, point, anchor)
        value = narrowed(S, read_term(total, W, anchor))
        start = old === nothing ? values[INIT] : read_term(old, eltype(call.arrays[1]), anchor)
        # The notation's own reducers start from their neutral value.
        if start === nothing && reducer_name(call, S) === nothing
            start = neutral(reducer(call), S)
        end
        start === nothing || (value = combiner(call)(start, value))
        return finalised(call, arrays, values, point, value)
    end
    return traced(finish, call, draft, length(call.kept))
end

narrowed(S::Type, x::Term) = cast(S, x)
narrowed(S::Type, x) = S <: Integer && S !== Bool ? x % S : x

"Whether a finaliser can hold `node`. It must use the total, and no part may be set apart."
function fits_finaliser(node::Node, total::Source)
    count, uses = Ref(0), Ref(false)
    function fits(part::Node, is_subscript::Bool)
        is_total = part.op isa Read && part.op.source === total
        uses[] |= is_total
        (count[] += 1) <= Ricci.DEEPEST && part.op !== Ricci.exactly || return false
        return !(is_total && is_subscript) &&
               all(x -> fits(x, is_subscript || part.op isa Read), part.operands)
    end
    return fits(node, false) && uses[]
end

function state_finalised!(@nospecialize(call::Call), draft::Draft, @nospecialize(value), S::Type,
                          is_update::Bool)
    kept, count = length(call.kept), length(draft.ranges)
    place = kind(call) === :existing ? target_read(call, draft) : nothing
    old = is_update ? stand_for(spell_read(draft, place, "y").text, kept) : nothing
    total, name = stand_for("_", kept), reducer_name(call, S)
    term = summand(call, value, S)
    finish = ending(call, draft, total, old, S)
    R = stored_type(call, draft, finish)
    finish = convert_term(R, finish)
    if name !== nothing && count > kept && is_direct(call) && fits_finaliser(finish.node, total)
        text, finaliser = text_of(draft, term), text_of(draft, finish).text
        known = known_ranges(draft, term, finish.node, (place === nothing ? () : (place,))...)
        state!(draft, "($name) " * direct_head(call, draft, place), text, kept, count;
               finaliser, known)
        return R
    end
    total.name = count == kept ? text_of(draft, convert_term(S, value)).text :
                 name === nothing ? reduce_in_pairs!(call, draft, value, S) :
                 reduce_into_table!(draft, name, term, kept)
    place!(call, draft, finish)
    return R
end

"Whether the reducer can write the target itself, and a finaliser see all of the target's indices."
function is_direct(@nospecialize(call::Call))
    call.site.is_dense && all(range -> range isa AbstractUnitRange{Int}, call.kept) || return false
    return kind(call) !== :existing || all(iszero, Ricci.origins(written_array(call)))
end

function direct_head(@nospecialize(call::Call), draft::Draft, place)
    place === nothing || return spell_read(draft, place, "y").text * " = "
    return element("y", [n == 0 ? "_" : draft.writer.indices[n] for n in call.site.layout]) * " := "
end

function reduce_into_table!(draft::Draft, name::String, @nospecialize(term), kept::Int)
    total = element("r", draft.writer.indices[1:kept])
    state!(draft, "($name) $total := ", text_of(draft, term), kept, length(draft.ranges))
    return total
end
