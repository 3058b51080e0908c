# The code of the closures that stand for a formula.

function finaliser_code(captures::Captures, finaliser, indices)
    finaliser === nothing && return nothing
    value = gensym()
    return closure(captures, looking(captures, substitute(finaliser, :_, value)), [indices; value])
end

"A function of the tuples of arrays, of values and of `indices`."
function closure(captures::Captures, body, indices=Symbol[])
    arrays, values, point = gensym(), gensym(), gensym()
    bindings = [[:($name = $arrays[$n]) for (n, (name, _)) in enumerate(captures.arrays)];
                [:($name = $unpack($values[$n])) for (n, (name, _)) in enumerate(captures.values)];
                [:($name = $point[$n]) for (n, name) in enumerate(indices)];
                captures.names.locals]
    return :(($arrays, $values, $point) -> $(Expr(:let, Expr(:block, bindings...), body)))
end

"Code for the ranges of the kept and the reduced indices, and those of a new target's axes."
function ranges_code(captures::Captures, options::Options, target::Target, place, right, kept::Int)
    state = Inference(captures)
    constrain!(state, Expr(:block, place, right))
    for (index, ex) in options.ranges
        start = is_call(ex, :(:), 2) ? literal(ex.args[2]) : missing
        name = capture!(captures.values, Expr(:block, undollared(ex)))
        limit!(state, index, :($stated($name, $(Val(start)), $(string(index)))))
    end
    resolve!(state)
    ranges = [fix!(state, index) for index in captures.names.indices]
    span(ex) = ex === 1 ? Base.OneTo(1) : ex isa Symbol ? new_axis_code(state, state.fixed[ex]) :
               :($span_of($(root(ex))))
    spans = target.kind === :new ? map(span, place.args[2:end]) : []
    return Expr(:block, state.code...,
                :(($(ranges[1:kept]...),), ($(ranges[kept+1:end]...),), ($(spans...),)))
end

"`ex` with a call of `look` for each element."
function looking(captures::Captures, ex)
    isexpr(ex, :ref) || return map_parts(part -> looking(captures, part), ex)
    any(part -> isexpr(part, :kw), ex.args) &&
        return Expr(:call, getindex, (looking(captures, part) for part in ex.args)...)
    return :($look($(looking(captures, ex.args[1])), $(subscripts_code(captures, ex)...)))
end

function subscripts_code(captures::Captures, ex::Expr)
    array, count = looking(captures, ex.args[1]), length(ex.args) - 1
    return map(1:count) do d
        subscript = with_ends(ex.args[d+1], :($axis_of($array, $d, $(Val(count)), "an array")))
        subscript_code(captures, subscript)
    end
end

function subscript_code(captures::Captures, ex)
    wrapper, inner = wrapper_of(ex), looking(captures, unwrapped(ex))
    wrapper === :pad && return :($Padded($inner, $(first(captures.values[PAD]))))
    wrapper === nothing || return :($Folded($(wrapper === :mod ? mod : clamp), $inner))
    form = linear(ex, captures.names)
    is_safe = form !== nothing && !isempty(form.terms) &&
              all(term -> first(term) isa Symbol, form.terms)
    return is_safe ? inner : :($Unchecked($inner))
end
