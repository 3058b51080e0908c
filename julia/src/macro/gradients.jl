# The gradient of a formula, for its arrays and for every float that it takes from the caller.

function tangent_of(source::Source, found::IdDict)
    x = source.value
    own = get(found, source, Ricci.ZeroTangent())
    x isa AbstractArray || return own isa AbstractArray ? Ricci.as_primal(own, x) : own
    parts = Any[get(found, part, nothing) for (key, part) in source.parts if key === :vec]
    arrays = [reshape(t, size(x)) for t in Any[own, parts...] if t isa AbstractArray]
    isempty(arrays) && return Ricci.is_float(x) ? Ricci.ZeroTangent() : Ricci.NoTangent()
    total = length(arrays) == 1 ? arrays[1] : arrays[1] .+ arrays[2]
    return Ricci.on_axes_of(x, is_resident(total) && !is_resident(x) && !is_tracing() ?
                               Ricci.download(total) : total)
end

function tangent_of(x::Composite, found::IdDict)
    parts = Tuple(Any[tangent_of(part, found) for part in x.parts])
    return x.whole isa Tuple ? parts : NamedTuple{fieldnames(typeof(x.whole))}(parts)
end

tangent_of(x, ::IdDict) = Ricci.NoTangent()

"Runs the call, and gives its target by position, its tape and its draft."
function recorded(@nospecialize(call::Call))
    call.site.has_gradient || untraceable("it has the option grad=false")
    home = device_of(call)
    draft = Draft(call, home, lifted_inputs(call)...)
    made = program(call, draft)
    make_differentiable!(call, draft)
    F = is_tracing() ? TracedTensor : family_of(call)
    y, tape = Ricci.compute_recorded(F{made.type,length(call.spans)}, home, made.text,
                                     made.arguments)
    return y, tape, draft
end

const IN_PLACE = "it writes in place; make a new array with :="

function refuse_gradient(site::Site, reason::String)
    refuse(site, " has no gradient\n  ", reason,
           "\n  to take a variable as a constant, name it in nograd=")
end

"The result of `run_indexed`, and its pullback."
function pullback(site::Site, code::Tuple, arrays::Tuple, values::Tuple)
    call, none = Call(site, code, arrays, values), ntuple(_ -> Ricci.NoTangent(), 5)
    inputs = Any[arrays..., values...]
    is_live = any(n -> !site.is_frozen[n] && is_input(inputs[n], n <= length(arrays)),
                  eachindex(inputs))
    if kind(call) === :existing
        any(n -> !site.is_frozen[n] && holds_floats(inputs[n]), 2:length(inputs)) &&
            refuse_gradient(site, IN_PLACE)
    elseif is_live
        return recorded_pullback(call)
    end
    return delivered(call, computed(call)), _ -> none
end

is_input(x, is_array::Bool) = holds_floats(x) || is_array && eltype(x) <: Signed

Base.@nospecializeinfer function recorded_pullback(@nospecialize(call::Call))
    y, tape, draft = try
        recorded(call)
    catch error
        error isa Untraceable || rethrow()
        return delivered(call, computed(call)), refusing_pullback(call, error.reason)
    end
    function back(ȳ)
        pulled = Ricci.pull(tape, ȳ)
        found = IdDict{Source,Any}(source => pulled[place] for (source, place) in draft.used)
        tangents = Any[call.site.is_frozen[n] ? Ricci.NoTangent() : tangent_of(x, found)
                       for (n, x) in enumerate(Any[draft.arrays..., draft.values...])]
        count = length(draft.arrays)
        return (ntuple(_ -> Ricci.NoTangent(), 3)..., Tuple(tangents[1:count]),
                Tuple(tangents[count+1:end]))
    end
    return delivered(call, y), back
end

function refusing_pullback(@nospecialize(call::Call), reason::String)
    inputs = Any[call.arrays..., call.values...]
    is_lost = any(n -> !call.site.is_frozen[n] && holds_floats(inputs[n]), eachindex(inputs))
    return function (ȳ)
        is_lost && !(ȳ isa Ricci.Zero) && refuse_gradient(call.site, reason)
        return ntuple(_ -> Ricci.NoTangent(), 5)
    end
end

"Notes in `found` the tangent of each source in `x`."
function distribute!(found::IdDict, source::Source, tangent)
    tangent isa Ricci.Zero && return
    found[source] = tangent
    foreach(((key, part),) -> key === :vec && (found[part] = vec(tangent)), source.parts)
end

function distribute!(found::IdDict, x::Composite, tangent)
    tangent isa Ricci.Zero || foreach((part, t) -> distribute!(found, part, t), x.parts, tangent)
end

distribute!(::IdDict, x, tangent) = nothing

"The result of `run_indexed` and its tangent, from those of the arrays and of the values."
function pushforward(of_arrays, of_values, site::Site, code::Tuple, arrays::Tuple, values::Tuple)
    call, found = Call(site, code, arrays, values), IdDict{Source,Any}()
    kind(call) === :existing && refuse_gradient(site, IN_PLACE)
    y, tape, draft = try
        recorded(call)
    catch error
        error isa Untraceable ? refuse_gradient(site, error.reason) : rethrow()
    end
    distribute!(found, Composite(arrays, draft.arrays), of_arrays)
    distribute!(found, Composite(values, draft.values), of_values)
    given = Any[nothing for _ in draft.writer.arguments]
    for (source, place) in draft.used
        is_frozen(call, draft, source) || (given[place] = get(found, source, nothing))
    end
    ẏ, result = only(Ricci.push(tape, given)), delivered(call, y)
    ẏ isa Ricci.Zero && return result, ẏ
    kind(call) === :scalar && return result, as_number(ẏ)
    return result, Ricci.on_axes_of(result, ẏ isa Ricci.Shifted ? parent(ẏ) : ẏ)
end

function is_frozen(@nospecialize(call::Call), draft::Draft, source::Source)
    holds(x) = x === source || x isa Source && any(part -> last(part) === source, x.parts)
    return any(holds, Any[draft.arrays..., draft.values...][call.site.is_frozen])
end
