"What a trace gave. `result` has the traced values, of which `outputs` are the library's results."
mutable struct Program
    const handle::Handle
    const loans::Vector{Any}
    # Inputs that the trace took as they were, by their position.
    const kept::Vector{Pair{Int,Any}}
    result::Any
    outputs::Vector{Any}
    stand_ins::Vector{Any}
end

function Program()
    made = Ref(C_NULL)
    @checked ricci_jit_new(made::Ref{Pointer})
    handle = Handle(made[], @entry ricci_jit_free)
    return Program(handle, Any[], Pair{Int,Any}[], nothing, Any[], Any[])
end

struct Jitted{F} <: Function
    f::F
    programs::Dict{Any,Program}
    lock::ReentrantLock
    # Whether `f` has been seen to change what no program can, such as a generator or a field.
    has_state::Base.RefValue{Bool}
end

"""
    jit(f)

A function that gives what `f` gives, and runs as one compiled program. `f` itself runs once for
each set of types, sizes and devices of its arguments, on `TracedTensor`s and traced floats.
"""
jit(f) = Jitted(f, Dict{Any,Program}(), ReentrantLock(), Ref(false))

const MOST_PROGRAMS = 64

Base.show(io::IO, jitted::Jitted) = print(io, "jit(", jitted.f, ")")
Base.show(io::IO, ::MIME"text/plain", jitted::Jitted) = show(io, jitted)

parts_of(jitted::Jitted) = Any[jitted.f]
rebuild(::Jitted, parts::Vector{Any}) = only(parts)

"One call, as the library's callback sees it."
mutable struct Call
    const f::Any
    const arguments::Any
    const survey::Survey
    const program::Program
    const handles::Vector{Pointer}
    # Tensors that the function has stored in a mutable struct. They follow the outputs.
    escaped::Vector{Any}
    has_run::Bool
    failure::Any
end

function (jitted::Jitted)(arguments...; options...)
    (jitted.has_state[] || is_tracing()) && return jitted.f(arguments...; options...)
    return @lock jitted.lock call_jitted(jitted, (arguments, values(options)))
end

function call_jitted(@nospecialize(jitted::Jitted), @nospecialize(arguments))
    survey = Survey(jitted.f, arguments)
    program = get(jitted.programs, (survey.facts, survey.tallies), nothing)
    fits = program !== nothing && all(((n, x),) -> survey.inputs[n] === x, program.kept)
    fits || (program = Program())
    call = Call(jitted.f, arguments, survey, program, Pointer[], Any[], false, nothing)
    generator = copy(Random.default_rng())
    result = run_program(call)
    if call.has_run
        after = Survey(jitted.f, arguments)
        has_drawn = generator != Random.default_rng()
        jitted.has_state[] = has_drawn || !isequal(after.facts, survey.facts)
        length(jitted.programs) < MOST_PROGRAMS || empty!(jitted.programs)
        # The facts name these arrays by their address, which another must not get.
        push!(call.program.loans, after.fixed)
        jitted.programs[(after.facts, after.tallies)] = call.program
    end
    return result
end

function run_program(call::Call)
    inputs = call.survey.inputs
    return with_scope(HOST; reversed=false) do scope
        bound = CArgument[bind_given(scope, :input, x) for x in inputs]
        family = any(is_resident, inputs) || any(is_resident, call.survey.fixed) ? Tensor : Array
        handles = call_library(call, bound)
        append!(scope.handles, handles)
        count = length(call.program.outputs)
        foreach(settle!, call.escaped, handles[count+1:end])
        results = Any[take_output(family, traced, handle, scope.loans)
                      for (traced, handle) in zip(call.program.outputs, handles)]
        assemble(call, results)
    end
end

"Gives a traced tensor that has outlived its trace the elements that were computed for it."
function settle!(x::AbstractTensor, handle::Pointer)
    traced, x.elements.handle = x.elements.handle, shared_handle(handle)
    free_tensor(traced)
end

function take_output(family::Type, @nospecialize(traced), handle::Pointer, loans::Vector{Any})
    form, home = form_of(handle), device_of(handle)
    # It may be a view of an argument.
    A = Tensor{element_type(form.dtype),Int(form.ndim)}
    y = adopt(A, shared_handle(handle), home, loans; is_new=true)
    traced isa Term && return convert(plain_type(traced), as_number(y))
    family === Array && is_host(home) || return in_form_of(traced, y)
    array = adopt(Array{eltype(y),ndims(y)}, shared_handle(handle), home, loans; is_new=true)
    finalize(y.elements)
    return in_form_of(traced, array)
end

"The traced result with this call's values."
function assemble(call::Call, results::Vector{Any})
    (; program, survey) = call
    return map_leaves(program.result) do x
        n = findfirst(y -> y === x, program.outputs)
        n === nothing || return results[n]
        x isa Union{Term,AbstractArray} || return x
        n = findfirst(y -> y === x, program.stand_ins)
        n === nothing || return survey.inputs[n]
        # An array that Base made while the function was traced must not be shared between calls.
        ismutable(x) && !any(y -> y === x, survey.fixed) ? copy(x) : x
    end
end
