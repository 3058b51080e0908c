# Zygote has rules of its own for these, which come before any of ChainRules'.
module RicciZygoteExt

using Base.Broadcast: broadcasted
using ChainRulesCore: @thunk, unthunk
using Ricci: Ricci, AbstractTensor, Term, TensorStyle
using Zygote: Zygote, @adjoint

"`x` with each float in it read from a tensor, so that the library's gradient reaches it."
function followed(x, device)
    x isa Tuple && length(x) > 1 && return Ricci.duplicate(collect(promote(x...)), device)
    x isa Array{<:Any,0} && return Ricci.duplicate(x, device)
    return Ricci.map_leaves(x; rigid=identity) do leaf
        leaf isa AbstractFloat || return leaf
        T = Ricci.plain_type(leaf)
        stored = Ricci.supports(device, T) ? T : Float32
        Ricci.leaf(:scalar, T, Ricci.scalar_tensor(stored, leaf, device))
    end
end

function unreached(x)
    Ricci.refuse("a gradient cannot reach the ", typeof(x), " inside a broadcast function\n  ",
                 "pass it as an argument, or give its field a type parameter")
end

"The tangent of `old`, which was traced as `new`. `gradient` gives that of a tensor."
function tangent(context, gradient, old, new)
    old isa AbstractFloat && new === old && return @thunk(unreached(old))
    if old isa AbstractFloat
        found = gradient(new.node.value)
        return found === nothing ? nothing : @thunk(Ricci.as_primal(found, old))
    end
    Ricci.is_leaf(old) && return Ricci.is_float(old) ? @thunk(unreached(old)) : nothing
    parts = map(Ricci.parts_of(old), Ricci.parts_of(new)) do before, after
        tangent(context, gradient, before, after)
    end
    all(isnothing, parts) && return nothing
    old isa Union{Tuple,Array} && return old isa Tuple ? Tuple(parts) : parts
    fields = NamedTuple{fieldnames(typeof(old))}(Tuple(parts))
    ismutable(old) || return fields
    shared = Zygote.grad_mut(context, old)
    shared[] = Zygote.accum(shared[], fields)
    return shared
end

function argument_tangent(context, gradient, old, new)
    new isa AbstractArray || return tangent(context, gradient, old, new)
    found = gradient(new)
    found === nothing && return nothing
    old isa Tuple && return Tuple(Array(found))
    return Zygote._project(old, Ricci.follows(old) ? found : Ricci.moved_like(old, found))
end

function broadcast_rule(context, f, arguments...)
    plain = Ricci.lazily(f, arguments...)
    T = Ricci.element_type(plain)
    T <: Integer && return copy(plain), _ -> nothing
    device = Ricci.common_device(Ricci.leaves_of(plain))
    traced = map(x -> followed(x, device), (f, arguments...))
    bc = Broadcast.Broadcasted(traced[1], Base.tail(traced))
    plan = Ricci.plan_of(Ricci.Assigning(T, " := "), bc, map(length, axes(plain)), device)
    plan === nothing && return Zygote._broadcast_generic(context, f, arguments...)
    A = Ricci.tensor_family(plain){plan.type,ndims(plain)}
    y, tape = Ricci.compute_recorded(A, device, plan.text, plan.arguments)
    function pullback(ȳ)
        gradient = gradient_finder(last.(plan.arguments), Ricci.pull(tape, unthunk(ȳ)))
        each(old, new) = argument_tangent(context, gradient, old, new)
        return (nothing, map(each, (f, arguments...), traced)...)
    end
    return Ricci.on_axes(y, axes(plain)), pullback
end

"An array that is passed twice has two gradients, and each is handed out once."
function gradient_finder(values::Vector, gradients::Vector{Any})
    return function (x)
        n = findfirst(n -> values[n] === x && gradients[n] isa AbstractArray, eachindex(values))
        n === nothing && return nothing
        found, gradients[n] = gradients[n], nothing
        return found
    end
end

for Style in (TensorStyle, TensorStyle{0})
    @eval @adjoint broadcasted(::$Style, f, x, rest...) = broadcast_rule(__context__, f, x, rest...)
end

@adjoint function map(f, x::AbstractTensor, rest::AbstractArray...)
    Ricci.require_same_size(x, rest...)
    y, back = broadcast_rule(__context__, f, x, rest...)
    return y, ȳ -> (tangents = back(ȳ); tangents === nothing ? nothing : Base.tail(tangents))
end

@adjoint Array(x::AbstractTensor) = Array(x), ȳ -> (Ricci.moved_like(x, unthunk(ȳ)),)
@adjoint collect(x::AbstractTensor) = collect(x), ȳ -> (Ricci.moved_like(x, unthunk(ȳ)),)

@adjoint function repeat(x::AbstractTensor; options...)
    y, back = Ricci.differentiate_call(x -> repeat(x; options...), x)
    return y, ȳ -> (Ricci.is_float(x) && !isempty(y) ? back(unthunk(ȳ)) : nothing,)
end

end
