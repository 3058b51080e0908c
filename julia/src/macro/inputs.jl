# Finds what a gradient must reach among a call's arrays and values, and makes float tensors of it.

function holds_floats(@nospecialize(x))
    found = Ref(false)
    Ricci.map_leaves(x) do part
        found[] |= part isa AbstractFloat || part isa Complex{<:AbstractFloat} ||
                   part isa AbstractArray && (isconcretetype(eltype(part)) ?
                                              has_float_fields(eltype(part)) :
                                              any(holds_floats, part))
        part
    end
    return found[]
end

function has_float_fields(T::Type)
    T <: AbstractArray && return has_float_fields(eltype(T))
    return T <: AbstractFloat || isbitstype(T) && any(has_float_fields, fieldtypes(T))
end

"`x` with a source for each float and each array of floats in it."
function lifted(@nospecialize(x), seed::Int, name::String)
    (x isa Union{Term,AbstractFloat} || x isa AbstractArray && eltype(x) <: AbstractFloat) &&
        return Source(x, seed)
    holds_floats(x) || return x
    (x isa Union{AbstractArray,Number} || ismutable(x)) &&
        untraceable("the floats in ", name, ", a ", nameof(typeof(x)), ", cannot be followed")
    parts = enumerate(Ricci.parts_of(x))
    return Composite(x, Any[lifted(part, seed + n, name) for (n, part) in parts])
end

function lifted_inputs(@nospecialize(call::Call))
    (; names, is_frozen), count = call.site, length(call.arrays)
    inputs = map(enumerate(Any[call.arrays..., call.values...])) do (n, x)
        is_array = n <= count && x isa AbstractArray
        is_frozen[n] || is_array && !holds_floats(x) || return lifted(x, n, names[n])
        is_array || x isa Term ? Source(x, n) : x
    end
    return Any[inputs[1:count]...], Any[inputs[count+1:end]...]
end

const SMOOTH = (+, -, *, min, max, abs, Ricci.negate)

"""
The arrays of integers that can be passed as floats, so that they get a gradient as in Tullio. Each
of their elements reaches the result only through arithmetic that floats do alike.
"""
function smooth_sources(node::Node)
    smooth, rough, seen = Base.IdSet{Source}(), Base.IdSet{Source}(), Set{Tuple{Node,Bool}}()
    function visit(part::Node, is_smooth::Bool)
        (part, is_smooth) in seen && return
        push!(seen, (part, is_smooth))
        part.op isa Read && part.type <: Signed && push!(is_smooth ? smooth : rough, part.op.source)
        passes = !(part.op isa Read) && (part.type <: AbstractFloat ||
                 is_smooth && part.type === Int && (part.op in SMOOTH || part.op === ifelse))
        foreach(operand -> visit(operand, passes), part.operands)
    end
    visit(node, true)
    return setdiff!(smooth, rough)
end

"Whether arrays of integers are read, and the statements around the expression could take floats."
function may_float(@nospecialize(call::Call), draft::Draft, wide::Type)
    S = accumulator_type(call, value_type(call))
    return any(((source, _),) -> eltype(source.value) <: Signed, draft.used) &&
           (S <: AbstractFloat || S === Int && wide === Float64) &&
           call.site.is_dense && reducer(call) in (+, *, max, min)
end

"Gives the sources that need a gradient the form of float tensors."
function make_differentiable!(@nospecialize(call::Call), draft::Draft)
    (; arguments, device) = draft.writer
    wide = supports_type(device, Float64) ? Float64 : Float32
    integers = may_float(call, draft, wide) ?
               smooth_sources(traced(whole_side, call, draft, length(draft.ranges)).node) : ()
    for (source, place) in draft.used
        name, x = arguments[place]
        if source.value isa AbstractFloat
            T = plain_type(typeof(source.value))
            x = Ricci.scalar_tensor(T === Float64 ? wide : T, source.value, device)
        elseif source in integers && x isa AbstractArray
            x = wide.(x)
        end
        arguments[place] = Pair{Symbol,Any}(name, x)
    end
end
