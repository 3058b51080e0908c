# The library records the calls of the thread on which a function is being traced.

struct Trace
    task::Task
    thread::Int
    # What the recorded calls have borrowed.
    loans::Vector{Any}
end

const TRACES = Trace[]
const TRACES_LOCK = Threads.SpinLock()
const TRACE_COUNT = Threads.Atomic{Int}(0)

function trace_here()
    TRACE_COUNT[] == 0 && return nothing
    return @lock TRACES_LOCK begin
        n = findfirst(trace -> trace.thread == Threads.threadid(), TRACES)
        n === nothing ? nothing : TRACES[n]
    end
end

function is_tracing()
    trace = trace_here()
    return trace !== nothing && trace.task === current_task()
end

"A task that runs while a traced function waits, as for a print, must not be recorded with it."
function await_other_traces()
    while (trace = trace_here()) !== nothing && trace.task !== current_task()
        yield()
    end
    return trace
end

function join_trace(scope)
    trace = await_other_traces()
    trace === nothing && return
    push!(trace.loans, scope.loans)
    scope.family = TracedTensor
end

function with_trace(body, loans::Vector{Any})
    task = current_task()
    trace, was_sticky = Trace(task, Threads.threadid(), loans), task.sticky
    task.sticky = true
    @lock TRACES_LOCK push!(TRACES, trace)
    Threads.atomic_add!(TRACE_COUNT, 1)
    try
        return body()
    finally
        Threads.atomic_sub!(TRACE_COUNT, 1)
        @lock TRACES_LOCK filter!(other -> other.task !== task, TRACES)
        task.sticky = was_sticky
    end
end
