# Julia's own loops, for formulas on the host that no kernel can run: those of tuples, complex
# numbers or strings, and of functions that cannot be traced.

function looped(call::Call)
    kind(call) === :existing || return new_by_loops(call)
    y = call.arrays[1]
    # As in a kernel, all reads come before any write.
    arrays = map(x -> x isa AbstractArray ? Base.unalias(y, x) : x, call.arrays)
    return loop!(y, call, arrays, axes_for(y, Tuple(call.site.layout)), map(_ -> 0, call.spans))
end

function new_by_loops(call::Call)
    R = result_type(call, value_type(call))
    y = Array{R}(undef, map(length, call.spans))
    pad = call.values[PAD]
    call.site.is_dense || fill!(y, pad !== nothing ? pad : R === Any ? false : zero(R))
    loop!(y, call, call.arrays, call.spans, map(span -> first(span) - 1, call.spans))
    narrowed = R === Any && !isempty(y) ? convert(Array{mapreduce(typeof, promote_type, y)}, y) : y
    is_tensor = family_of(call) !== Array && eltype(narrowed) <: Element
    return is_tensor ? Ricci.borrow_tensor(narrowed) : narrowed
end

function loop!(y, call::Call, arrays::Tuple, ranges::Tuple, origin::Tuple)
    for point in Iterators.product(call.kept...)
        subscripts = call.code[3](arrays, call.values, point)
        any(map(is_padding, subscripts, ranges)) && continue
        place = map(resolved, subscripts, ranges)
        kind(call) === :existing || (place = place .- origin)
        is_update = kind(call) === :existing && update(call) !== :replace
        value = folded(call, arrays, point, is_update ? y[place...] : call.values[INIT])
        y[place...] = finalised(call, arrays, call.values, point, value)
    end
    return y
end

"The reduction at one `point` of the target, from `start` or, if that is `nothing`, from nothing."
function folded(call::Call, arrays::Tuple, point::Tuple, start)
    value(rest) = call.code[2](arrays, call.values, (point..., rest...))
    isempty(call.reduced) && update(call) === :replace && return value(())
    points, op = Iterators.product(call.reduced...), combiner(call)
    S = accumulator_type(call, value_type(call))
    if start === nothing
        known = S !== Any ? S : isempty(points) ? Float64 : typeof(value(first(points)))
        return foldl((total, rest) -> op(total, value(rest)), points; init=neutral(op, known))
    end
    init = S === Any ? start : convert(S, start)
    return foldl((total, rest) -> op(total, value(rest)), points; init)
end
