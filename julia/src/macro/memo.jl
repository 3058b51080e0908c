# Tracing and writing cost far more than a small kernel, so a call that repeats reuses its program.

"""
`slots` pairs the place of each of the program's arguments that the call supplies with its place
among the call's arrays and values.
"""
struct Memo
    key::Any
    program::Program
    slots::Vector{Pair{Int,Int}}
end

const MOST_MEMOS = 8

"Such a number is traced as if it were unknown, so that one program serves all of its values."
is_variable(x) = x isa Element && !(x isa Bool)

"Whether a value is sure to mean the same in every call. A user's function may not."
is_standard(::Union{Element,AbstractIrrational,Rational,Nothing,Packed,AbstractRange}) = true
is_standard(x::Tuple) = all(map(is_standard, x))
is_standard(f::Function) = Base.issingletontype(typeof(f)) && parentmodule(f) in (Base, Base.Math)
is_standard(x) = false

"All that the program of a pure call depends on, or `nothing` if some of that can change unseen."
function memo_key(call::Call, home::Device)
    shapes = map(x -> x isa AbstractArray ? axes(x) : x, call.arrays)
    values = map(x -> is_variable(x) ? nothing : x, call.values)
    isbits(shapes) && isbits(values) && isbits(call.code) || return nothing
    types = Packed{Tuple{typeof(call.arrays),typeof(call.values)}}()
    # A function may be defined anew.
    world = is_standard(call.values) ? UInt(0) : world_age()
    return (types, shapes, values, call.values[PAD], call.kept, call.reduced, call.spans, world,
            home.name)
end

"An array with no memory, so that reading it is no effect."
struct Uniform{T,N} <: AbstractArray{T,N}
    value::T
    size::Dims{N}
end

Base.size(x::Uniform) = x.size
Base.getindex(x::Uniform, ::Integer...) = x.value

function one_point(code, arrays, values, kept, reduced)
    value = code[2](arrays, values, (kept..., reduced...))
    total = isempty(reduced) ? value : unpack(values[REDUCER])(value, value)
    return code[3](arrays, values, kept), total,
           code[4] === nothing || code[4](arrays, values, (kept..., total))
end

"For each type of call, the world in which the compiler was last asked, and its answer."
const PURITY = IdDict{Any,Tuple{UInt,Bool}}()

world_age() = ccall(:jl_get_tls_world_age, UInt, ())

"Whether the compiler can prove that the user's functions read no global variable."
function is_pure(@nospecialize(call::Call))
    is_standard(call.values) && return true
    asked, answer = @lock Ricci.GENERATED_LOCK get(PURITY, typeof(call), (UInt(0), false))
    asked == world_age() && return answer
    answer = infer_purity(call)
    @lock Ricci.GENERATED_LOCK PURITY[typeof(call)] = (world_age(), answer)
    return answer
end

function infer_purity(@nospecialize(call::Call))
    arrays = map(x -> x isa AbstractArray ? Uniform{eltype(x),ndims(x)} : typeof(x), call.arrays)
    kept, reduced = (Tuple{map(eltype, ranges)...} for ranges in (call.kept, call.reduced))
    types = (typeof(call.code), Tuple{arrays...}, typeof(call.values), kept, reduced)
    return Core.Compiler.is_inaccessiblememonly(Base.infer_effects(one_point, types))
end

function recall(memos::Memos, @nospecialize(key), inputs::Vector{Any})
    for memo::Memo in @atomic memos.list
        memo.key === key || continue
        arguments = copy(memo.program.arguments)
        for (place, slot) in memo.slots
            arguments[place] = Pair{Symbol,Any}(first(arguments[place]), inputs[slot])
        end
        return Program(memo.program.text, arguments, memo.program.type)
    end
end

function remember!(@nospecialize(call::Call), @nospecialize(key), draft::Draft, made::Program)
    arguments, slots, memos = copy(made.arguments), Pair{Int,Int}[], call.site.memos
    inputs = Any[draft.arrays..., draft.values...]
    for (source, place) in draft.used
        slot = findfirst(x -> x === source, inputs)
        # An array that was reshaped, split or moved must be made again.
        slot !== nothing && last(arguments[place]) === source.value || return
        arguments[place] = Pair{Symbol,Any}(first(arguments[place]), nothing)
        push!(slots, place => slot)
    end
    is_pure(call) || return
    memo = Memo(key, Program(made.text, arguments, made.type), slots)
    @atomic memos.list = Any[memo, Iterators.take((@atomic memos.list), MOST_MEMOS - 1)...]
end
