# Finds the program for a call, or that it has none.

"The program for a call, or `nothing` if it cannot be traced but `may_loop`."
function program_for(call::Call, home::Device, may_loop::Bool)
    # A reducer of the user's is applied in order on the host, so it need not be associative.
    may_loop && !(reducer(call) in (+, *, max, min, &, |)) && return nothing
    key = call.site.is_verbose ? nothing : memo_key(call, home)
    known = recall(call.site.memos, key, Any[call.arrays..., call.values...])
    return known === nothing ? fresh_program(call, key, home, may_loop) : known
end

"The types of the calls on the host that could not be traced. Finding that out takes long."
const LOOPING = Base.IdSet{Any}()

is_looping(@nospecialize(call)) = @lock Ricci.GENERATED_LOCK typeof(call) in LOOPING

function plain_draft(@nospecialize(call::Call), home::Device, has_variables::Bool)
    arrays, values = Any[call.arrays...], Any[call.values...]
    for (n, x) in enumerate(arrays)
        x isa AbstractArray && (arrays[n] = Source(x, n))
    end
    for (n, x) in enumerate(values)
        is_unknown = x isa Term || has_variables && n != PAD && is_variable(x)
        is_unknown && (values[n] = Source(x, length(arrays) + n))
    end
    return Draft(call, home, arrays, values)
end

Base.@nospecializeinfer function fresh_program(@nospecialize(call::Call), @nospecialize(key),
                                               home::Device, may_loop::Bool)
    may_loop && is_looping(call) && return nothing
    draft = plain_draft(call, home, true)
    made = attempt(call, draft)
    made isa Program && key !== nothing && remember!(call, key, draft, made)
    # A function may need to know its numbers, as a loop does its count.
    made isa Program || (made = attempt(call, plain_draft(call, home, false)))
    made isa Program && return made
    may_loop || refuse_untraceable(call.site, made, home)
    call.site.is_verbose && @info "$(call.site) runs as a loop, because $(made.reason)"
    @lock Ricci.GENERATED_LOCK push!(LOOPING, typeof(call))
    return nothing
end

function attempt(@nospecialize(call::Call), draft::Draft)::Union{Program,Untraceable}
    try
        return program(call, draft)
    catch error
        return error isa Untraceable ? error : rethrow()
    end
end

function refuse_untraceable(@nospecialize(site::Site), failure::Untraceable, home::Device)
    refuse(site, " cannot run ", is_host(home) ? "under jit" : "on " * home.name, "\n  ",
           failure.reason, "\n  on the host, such a formula runs as a loop in Julia")
end
