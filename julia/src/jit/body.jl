# The function's own run, which the library asks for when no trace fits.

# No exception may pass through the library.
function run_body(call, inputs::Ptr{Pointer}, outputs::Ptr{Ptr{Pointer}}, count::Ptr{Int32})
    try
        with_trace(() -> trace_call!(call, inputs), call.program.loans)
        unsafe_store!(outputs, pointer(call.handles))
        unsafe_store!(count, length(call.handles))
        return Int32(0)
    catch error
        is_branch = error isa TypeError && error.got isa Term
        call.failure = is_branch ? needs_value(catch_backtrace()) : error
        return Int32(1)
    end
end

function needs_value(backtrace)
    frames = stacktrace(backtrace)
    line = frames[something(findfirst(frame -> frame.line > 0, frames), 1)]
    return RicciError("$(line.file):$(line.line) needs the value of a traced number, and under " *
                      "jit it has none\n  use ifelse, or return it and look at it outside", 1)
end

function stand_in(x, handle::Pointer)
    handle == C_NULL && return x
    if x isa Number
        number = adopt(TracedTensor{Float64,0}, shared_handle(handle), HOST, nothing)
        return leaf(:scalar, typeof(x), number)
    end
    own = all(iszero, origins(x)) ? shared_handle(handle) : shifted_handle(handle, zero.(size(x)))
    return in_form_of(x, adopt(TracedTensor{eltype(x),ndims(x)}, own, device(x), nothing))
end

"`y` with the axes of `x`, and as a row if that is one."
in_form_of(x::AbstractArray, y::AbstractArray) = on_axes_of(x, y)
in_form_of(::LinearAlgebra.AdjOrTransAbsVec, y::AbstractArray) = vec(y)'

function trace_call!(call::Call, inputs::Ptr{Pointer})
    (; program, survey) = call
    call.has_run = true
    program.stand_ins = Any[stand_in(x, unsafe_load(inputs, n))
                            for (n, x) in enumerate(survey.inputs)]
    next, kept, copies = Iterators.Stateful(program.stand_ins), Any[], Any[]
    f = substitute(_ -> popfirst!(next), call.f, CAPTURED, kept, copies)
    arguments, options = substitute(_ -> popfirst!(next), call.arguments, ARGUMENT, kept, copies)
    append!(program.kept, [n => x for (n, x) in enumerate(survey.inputs) if is_among(x, kept)])
    program.result = f(arguments...; options...)
    foreach(require_unchanged, copies)
    note_outputs!(call, Any[survey.fixed..., kept..., program.stand_ins...])
end

is_among(x, values) = any(y -> y === x, values)

"Finds the new tensors and numbers in the result, and in the function's mutable structs."
function note_outputs!(call::Call, old::Vector{Any})
    program = call.program
    is_new(x) = (x isa Term || x isa AbstractArray && is_resident(x)) && !is_among(x, old)
    program.outputs = Any[]
    map_leaves(x -> (is_new(x) && push!(program.outputs, x); x), program.result)
    stored = Survey(call.f, call.arguments).fixed
    call.escaped = filter(x -> x isa AbstractTensor && is_new(x), stored)
    tensors = Any[x isa Term ? materialize(x) : direct(as_tensor(x))
                  for x in Iterators.flatten((program.outputs, call.escaped))]
    push!(program.loans, tensors)
    append!(call.handles, [x.elements.handle for x in tensors])
end

function require_unchanged((container, parts))
    now = parts_of(container)
    length(now) == length(parts) && all(map(===, now, parts)) && return
    refuse("under jit, a ", nameof(typeof(container)), " of arrays among the arguments cannot be ",
           "changed\n  write into its arrays with .=, or return the new ones")
end

function call_library(call::Call, bound::Vector{CArgument})
    body = @cfunction(run_body, Int32, (Any, Ptr{Pointer}, Ptr{Ptr{Pointer}}, Ptr{Int32}))
    first, count = Ref(Ptr{Pointer}(0)), Ref(Int32(0))
    try
        @checked ricci_jit_call(call.program.handle::Pointer, body::Pointer, call::Any,
                                bound::Ptr{CArgument}, length(bound)::Int32,
                                first::Ref{Ptr{Pointer}}, count::Ref{Int32})
    catch
        call.failure === nothing && rethrow()
    end
    call.failure === nothing || throw(call.failure)
    return Pointer[unsafe_load(first[], n) for n in 1:count[]]
end
