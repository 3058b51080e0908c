# Tracing and writing cost more than a small kernel, so a call that repeats reuses its program.

"A program whose `slots` are the places among its arguments, and among the call's, of each array."
struct Memo{K}
    key::K
    program::Program
    slots::Vector{Pair{Int,Int}}
end

const MOST_MEMOS = 8

"Whether a value means the same in every call. A user's function may read a global variable."
is_settled(::Union{Element,AbstractIrrational,Rational,Nothing,Packed,AbstractRange}) = true
is_settled(x::Tuple) = all(map(is_settled, x))
is_settled(f::Function) = Base.issingletontype(typeof(f)) && parentmodule(f) in (Base, Base.Math)
is_settled(x) = false

function memo_key(call::Call, home::Device)
    all(map(x -> x isa AbstractArray, call.arrays)) && is_settled(call.values) || return nothing
    shapes = map(x -> (Packed{typeof(x)}(), axes(x)), call.arrays)
    return (shapes, call.values, call.kept, call.reduced, call.spans, home.name)
end

function recall(call::Call, key::K) where {K}
    for memo in @atomic call.site.memos.list
        memo isa Memo{K} && memo.key === key || continue
        arguments = copy(memo.program.arguments)
        for (place, slot) in memo.slots
            arguments[place] = Pair{Symbol,Any}(first(arguments[place]), call.arrays[slot])
        end
        return Program(memo.program.text, arguments, memo.program.type)
    end
end

function remember!(site::Site, key, draft::Draft, made::Program)
    arguments, slots = copy(made.arguments), Pair{Int,Int}[]
    for (source, place) in draft.used
        slot = findfirst(x -> x === source, draft.arrays)
        # An array that was reshaped, split or moved must be made again.
        slot !== nothing && last(arguments[place]) === source.value || return
        arguments[place] = Pair{Symbol,Any}(first(arguments[place]), nothing)
        push!(slots, place => slot)
    end
    older = Iterators.take((@atomic site.memos.list), MOST_MEMOS - 1)
    @atomic site.memos.list = Any[Memo(key, Program(made.text, arguments, made.type), slots), older...]
end

"The types of the calls on the host that could not be traced. Finding that out takes long."
const LOOPING = Base.IdSet{Any}()

"The program for a call, or `nothing` if it cannot be traced but `may_loop`."
function program_for(call::Call, home::Device, may_loop::Bool)
    key = memo_key(call, home)
    known = key === nothing ? nothing : recall(call, key)
    return known === nothing ? fresh_program(call, key, home, may_loop) : known
end

function fresh_program(@nospecialize(call::Call), @nospecialize(key), home::Device,
                       may_loop::Bool)::Union{Nothing,Program}
    may_loop && @lock(Ricci.GENERATED_LOCK, typeof(call) in LOOPING) && return nothing
    # A reducer of the user's is applied in order on the host, so it need not be associative.
    may_loop && !(reducer(call) in (+, *, max, min, &, |)) && return nothing
    lift(x, n) = x isa Union{AbstractArray,Term} ? Source(x, n) : x
    draft = Draft(call, home, Any[lift(x, n) for (n, x) in enumerate(call.arrays)],
                  Any[x isa Term ? Source(x, n) : x for (n, x) in enumerate(call.values)])
    try
        made = program(call, draft)
        key === nothing || call.site.is_verbose || remember!(call.site, key, draft, made)
        return made
    catch error
        error isa Untraceable || rethrow()
        may_loop || refuse_untraceable(call, error, home)
        call.site.is_verbose && @info "$(call.site) runs as a loop, because $(error.reason)"
        @lock Ricci.GENERATED_LOCK push!(LOOPING, typeof(call))
        return nothing
    end
end

function refuse_untraceable(@nospecialize(call::Call), failure::Untraceable, home::Device)
    refuse(call.site, " cannot run ", is_host(home) ? "under jit" : "on " * home.name, "\n  ",
           failure.reason, "\n  on the host, such a formula runs as a loop in Julia")
end
