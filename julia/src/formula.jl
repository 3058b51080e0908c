"""
    Formula(text; outputs=nothing, device="cpu")

A formula under base 1. Call it with its arguments as keywords, or as one `NamedTuple`. It returns
its last target, or a tuple of the targets that `outputs` names. `device` is where a call runs whose
only arguments are numbers and ranges.
"""
struct Formula
    handle::Handle
    # For calls whose floats are all narrower than Float64.
    narrow::Handle
    text::String
    outputs::Vector{Symbol}
    returns_tuple::Bool
    device::Device
end

function Formula(text::AbstractString; outputs=nothing, device=HOST)
    outputs isa Union{Symbol,AbstractString} && (outputs = [outputs])
    names = Cstring[c_name(Symbol(name)) for name in something(outputs, ())]
    home = Device(device)
    handle, narrow = map((true, false)) do prefers_f64
        made = Ref(C_NULL)
        GC.@preserve names home begin
            options = CFormulaOptions(sizeof(CFormulaOptions), 1, length(names), pointer(names),
                                      home.handle.pointer, true, prefers_f64)
            @checked ricci_formula_new(text::Cstring, options::Ref{CFormulaOptions},
                                       made::Ref{Pointer})
        end
        Handle(made[], @entry ricci_formula_free)
    end
    count = @unchecked ricci_formula_output_count(handle::Pointer)::Int32
    targets = GC.@preserve handle map(0:count-1) do n
        name = @unchecked ricci_formula_output_name(handle::Pointer, n::Int32)::Cstring
        Symbol(unsafe_string(name))
    end
    return Formula(handle, narrow, text, targets, outputs !== nothing, home)
end

Base.show(io::IO, formula::Formula) = print(io, "Formula(", repr(formula.text), ")")

function handle_for(formula::Formula, given)
    is_narrow = any(x -> x isa Union{Float16,Float32}, given) && !any(x -> x isa Float64, given)
    return is_narrow ? formula.narrow : formula.handle
end

function bind(scope::Scope, name::Symbol, value)
    value isa AbstractArray && return CArgument(c_name(name), lend(scope, value), 0, 0, 0)
    value isa Bool && return CArgument(c_name(name), C_NULL, dtype(Bool), value, 0)
    value isa Real || refuse(name, " must be an array or a real number, but is a ", typeof(value))
    value isa Integer || return CArgument(c_name(name), C_NULL, dtype(Float64), 0, value)
    typemin(Int64) <= value <= typemax(Int64) || refuse(name, " does not fit in an Int64: ", value)
    return CArgument(c_name(name), C_NULL, dtype(Int64), value, 0)
end

function bind(scope::Scope, names::Vector{Symbol}, values::Vector{Any})
    return CArgument[bind(scope, names[n], values[n]) for n in eachindex(names)]
end

function with_arguments(body, formula::Formula, arguments::NamedTuple)
    names, given = Symbol[keys(arguments)...], Any[arguments...]
    return with_scope(common_device(given, formula.device); reversed=false) do scope
        body(scope, names, given)
    end
end

function run_formula(scope::Scope, formula::Formula, bound::Vector{CArgument}, given)
    results = fill(C_NULL, length(formula.outputs))
    handle = handle_for(formula, given)
    @checked ricci_formula_run(handle::Pointer, bound::Ptr{CArgument}, length(bound)::Int32,
                               results::Ptr{Pointer}, length(results)::Int32)
    append!(scope.handles, results)
    return results
end

function same_start(scope::Scope, a::Pointer, b::Pointer)
    first, second = describe(scope, a)[2], describe(scope, b)[2]
    return first.memory == second.memory && first.offset == second.offset
end

"A target that was written in place is the caller's array, and one without axes a number."
function formula_result(scope::Scope, formula::Formula, results, bound, given)
    taken = Any[]
    for (name, handle) in zip(formula.outputs, results)
        n = findfirst(argument -> argument.name == c_name(name), bound)
        if n !== nothing && given[n] isa AbstractArray && same_start(scope, handle, bound[n].tensor)
            push!(taken, given[n])
        else
            result = take(scope, handle)
            push!(taken, result isa Array{<:Any,0} ? result[] : result)
        end
    end
    return formula.returns_tuple ? Tuple(taken) : only(taken)
end

(formula::Formula)(; arguments...) = formula(values(arguments))

function (formula::Formula)(arguments::NamedTuple)
    return with_arguments(formula, arguments) do scope, names, given
        bound = bind(scope, names, given)
        formula_result(scope, formula, run_formula(scope, formula, bound, given), bound, given)
    end
end

"""
    explain(formula; arguments...)

The ranges, the plan and the kernels of a call, as text.
"""
function explain(formula::Formula; arguments...)
    return with_arguments(formula, values(arguments)) do scope, names, given
        explanation(handle_for(formula, given), bind(scope, names, given))
    end
end

# The text is the thread's, so it is copied before anything can yield.
function explanation(handle::Handle, bound::Vector{CArgument})
    text = Ref(Ptr{UInt8}(0))
    @checked ricci_formula_explain(handle::Pointer, bound::Ptr{CArgument},
                                   length(bound)::Int32, text::Ref{Ptr{UInt8}})
    return unsafe_string(text[])
end
