# From a dotted expression to the text of its formula.

"A dotted expression as a function of one element of each of its arrays."
struct Fused{F,A<:Tuple}
    f::F
    arguments::A
end

struct Slot
    position::Int
end

(fused::Fused)(elements...) = value_of(fused, elements)

value_of(fused::Fused, elements) = fused.f(map(x -> value_of(x, elements), fused.arguments)...)
value_of(slot::Slot, elements) = elements[slot.position]
value_of(x::Some, elements) = x.value

fuse(bc::Broadcasted, arrays) = Fused(bc.f, map(x -> fuse(x, arrays), bc.args))
fuse(x::AbstractArray, arrays) = Slot(length(push!(arrays, x)))
fuse(x::Tuple, arrays) = length(x) == 1 ? Some(x[1]) : fuse(Listed(promote(x...)), arrays)
fuse(x::Array{<:Any,0}, arrays) = Some(x[])
fuse(x, arrays) = Some(x[])

"The arrays in a dotted expression. An `Array` without axes counts as a number."
leaves_of(bc::Broadcasted) = leaves_of(bc.args...)
leaves_of() = ()
leaves_of(x) = x isa AbstractArray && !(x isa Array{<:Any,0}) ? (x,) : ()
leaves_of(first, second, rest...) = (leaves_of(first)..., leaves_of(second, rest...)...)

"A tuple in a broadcast. Like a range, it is on no device."
struct Listed{T,N} <: AbstractVector{T}
    values::NTuple{N,T}
end

Base.size(x::Listed) = (length(x.values),)
Base.getindex(x::Listed, i::Int) = x.values[i]

"Whether `x` holds only Base's functions and plain values, and so always means the same."
function is_fixed(@nospecialize(x))
    x isa Type && return x <: Element
    owner = Base.moduleroot(parentmodule(typeof(x)))
    is_known = x isa Union{Fused,Slot,Listed} || owner in (Base, Core) || x === truth
    return is_known && !ismutable(x) && all(is_fixed, parts_of(x))
end

functions_in(fused::Fused) = Any[fused.f; map(functions_in, fused.arguments)...]
functions_in(x) = Any[]

function culprit(fused::Fused)
    all = unique(functions_in(fused))
    own = filter(!is_fixed, all)
    return join(isempty(own) ? all : own, " or ")
end

"A formula that gives elements of `type`, with a `Slot` for each array among its arguments."
struct Plan
    type::Type
    text::String
    arguments::Arguments
end

"Tracing and writing cost more than a small kernel, so the plans of fixed expressions are kept."
const PLANS = IdDict{Any,Plan}()

"""
The plan for `bc` over the axes `dims`, with its arrays in place, or `nothing` if Base's own loop
has to do. `purpose(term, writer)` gives the term that is written, and the text before it.
"""
function plan_of(purpose, bc::Broadcasted, dims::Dims, device::Device)
    arrays = Any[]
    fused = fuse(bc, arrays)
    key = (purpose, fused, dims, device.name, map(x -> (eltype(x), size(x)), leaves_of(bc)))
    return plan_of(key, arrays, device)
end

Base.@nospecializeinfer function plan_of(@nospecialize(key), arrays::Vector{Any}, device::Device)
    plan = @lock GENERATED_LOCK get(PLANS, key, nothing)
    if plan === nothing
        plan = try
            new_plan(key[1], key[2], arrays, Int[key[3]...], device)
        catch error
            error isa Untraceable || rethrow()
            return is_host(device) && !is_tracing() ? nothing : refuse(error)
        end
        is_fixed(key[2]) && @lock GENERATED_LOCK begin
            length(PLANS) < MOST_GENERATED || empty!(PLANS)
            PLANS[key] = plan
        end
    end
    arguments = Pair{Symbol,Any}[Pair{Symbol,Any}(name, x isa Slot ? arrays[x.position] : x)
                                 for (name, x) in plan.arguments]
    return Plan(plan.type, plan.text, arguments)
end

Base.@nospecializeinfer function new_plan(@nospecialize(purpose), @nospecialize(fused),
                                          arrays::Vector{Any}, dims::Vector{Int}, device::Device)
    writer = Writer(device, indices(length(dims)))
    elements = Any[]
    for (position, x) in enumerate(arrays)
        T = eltype(x)
        T <: Element || throw(Untraceable(culprit(fused), "no tensor can hold its $T arguments"))
        push!(elements, leaf(:element, T, access(writer, Int[size(x)...], dims, position)))
    end
    term, target = purpose(trace(fused, elements), writer)::Tuple{Term,String}
    value = write_node(writer, term.node)
    # An existing target gives each index its range.
    free = [d for d in eachindex(dims) if iseven(value.indices >> (d - 1))]
    ranges = endswith(target, " = ") ? "" : stated_ranges(free, dims)
    text = finish(writer, string(target, value.text, ranges))
    filter!(pair -> reads(text, first(pair)), writer.arguments)
    return Plan(plain_type(term), text, writer.arguments)
end

function access(writer::Writer, sizes::Vector{Int}, dims::Vector{Int}, position::Int)
    used, subscripts = UInt64(0), fill("1", length(sizes))
    for d in eachindex(sizes)
        d <= length(dims) && sizes[d] == dims[d] || continue
        used |= 1 << (d - 1)
        subscripts[d] = writer.indices[d]
    end
    return Access(element(argument!(writer, Slot(position)), subscripts), used, position)
end

function reads(text::String, name::Symbol)
    is_whole(found) = last(found) == ncodeunits(text) || !isdigit(text[last(found)+1])
    return any(is_whole, findall(String(name), text))
end
