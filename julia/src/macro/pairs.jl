# A reducer that the notation lacks is applied to neighbours, until one value is left.

function require_associative(op, S::Type)
    for n in eachindex(Ricci.SAMPLES)
        a, b, c = (Ricci.sample(S, n + step) for step in 0:2)
        left, right = try
            op(op(a, b), c), op(a, op(b, c))
        catch error
            error isa DomainError || rethrow()
            continue
        end
        isapprox(left, right; rtol=1e-2, atol=1e-3, nans=true) ||
            untraceable("its reducer ", op, " is not associative")
    end
end

"States the reduction of `value` with the call's own reducer, and gives the text of the result."
function reduce_in_pairs!(@nospecialize(call::Call), draft::Draft, @nospecialize(value), S::Type)
    require_associative(reducer(call), S)
    kept, count = length(call.kept), length(draft.ranges)
    any(isempty, draft.ranges[kept+1:count]) && untraceable("its reducer ", reducer(call),
                                                            " gets no values")
    subscripts = draft.writer.indices[1:count]
    table = element("r0", subscripts)
    state!(draft, table * " := ", text_of(draft, convert_term(S, value)), count, count)
    steps = 0
    for n in kept+1:count
        start, size = first(counter(draft.ranges[n])), length(draft.ranges[n])
        while size > 1
            halve!(call, draft, S, steps += 1, subscripts, n, start, size)
            start, size = 1, cld(size, 2)
        end
        subscripts[n] = "i64($(argument!(draft.writer, start)))"
    end
    return element("r$steps", subscripts)
end

"States table `step` from the one before, whose axis `n` runs over `size` values from `start`."
function halve!(@nospecialize(call::Call), draft::Draft, S::Type, step::Int, subscripts, n::Int,
                start::Int, size::Int)
    (; writer) = draft
    k, shift, count = last(writer.indices), argument!(writer, start - 1), argument!(writer, size)
    at(name, subscript) = element(name, [subscripts[1:n-1]; subscript; subscripts[n+1:end]])
    bits = foldl(|, (UInt64(1) << (d - 1) for d in eachindex(writer.indices)
                     if d <= length(call.kept) || d > n))
    a, b = (Source(nothing, seed, at("r$(step - 1)", subscript), bits, [])
            for (seed, subscript) in enumerate(("2*$k - 1 + $shift", "clamp(2*$k + $shift)")))
    pair(call, arrays, values, point, anchor) =
        unpack(values[REDUCER])(read_term(a, S, anchor), read_term(b, S, anchor))
    joined = text_of(draft, convert_term(S, traced(pair, call, draft, 0))).text
    head = element("r$step", [fill("_", n - 1 - length(call.kept)); k] |>
                   middle -> [subscripts[1:length(call.kept)]; middle; subscripts[n+1:end]])
    push!(writer.statements, "$head := where(2*$k <= $count, $joined, $(a.name))")
    subscripts[length(call.kept)+1:n-1] .= "1"
end
