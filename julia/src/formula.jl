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

is_narrow(x) = x isa Union{Float16,Float32}

function handle_for(formula::Formula, given)
    prefers_f64 = !any(is_narrow, given) || any(x -> x isa Float64, given)
    return prefers_f64 ? formula.handle : formula.narrow
end

bind(scope::Scope, name::Symbol, x::AbstractArray) = tensor_argument(name, lend(scope, x))
tensor_argument(name::Symbol, handle::Pointer) = CArgument(c_name(name), handle, 0, 0, 0)
bind(::Scope, name::Symbol, x::Bool) = CArgument(c_name(name), C_NULL, dtype(Bool), x, 0)
bind(::Scope, name::Symbol, x::Real) = CArgument(c_name(name), C_NULL, dtype(Float64), 0, x)

function bind(::Scope, name::Symbol, x::Integer)
    typemin(Int64) <= x <= typemax(Int64) || refuse(name, " does not fit in an Int64: ", x)
    return CArgument(c_name(name), C_NULL, dtype(Int64), x, 0)
end

function bind(::Scope, name::Symbol, x)
    refuse(name, " must be an array or a number, but is a ", typeof(x))
end

# A write to the copy of a view without strides would be lost, so the copy is read-only.
function bind_given(scope::Scope, name::Symbol, x)
    x isa Term && return bind_given(scope, name, as_argument(x, scope.device))
    if x isa Complex
        held = fill(float(x))
        return bind(scope, name, is_host(scope.device) ? held : to(held, scope.device))
    end
    is_copied = x isa AbstractArray && is_resident(x) &&
                (x isa Adjoint{<:Complex} || is_indirect(as_tensor(x)))
    is_copied || return bind(scope, name, x)
    scope.family = join_families(scope.family, family(x))
    tensor = as_tensor(x)
    copied = Layout(walk(is_indirect(tensor) ? direct(tensor) : tensor); read_only=true)
    return tensor_argument(name, lend_memory(scope, copied, eltype(x), origins(x)))
end

function bind_all(scope::Scope, names, given)
    bound = Vector{CArgument}(undef, length(names))
    foreach((n, name, x) -> bound[n] = bind_given(scope, name, x),
            ntuple(identity, length(names)), names, given)
    return bound
end

function with_arguments(body::F, formula::Formula, arguments::NamedTuple) where {F}
    given = Tuple(arguments)
    return with_scope(common_device(given, formula.device); reversed=false) do scope
        body(scope, keys(arguments), given)
    end
end

function run_formula(scope::Scope, handle::Handle, bound::Vector{CArgument}, count::Int)
    return receive(scope, count) do results
        @checked ricci_formula_run(handle::Pointer, bound::Ptr{CArgument}, length(bound)::Int32,
                                   results::Ptr{Pointer}, count::Int32)
    end
end

function run_formula(scope::Scope, formula::Formula, bound::Vector{CArgument}, given)
    return run_formula(scope, handle_for(formula, given), bound, length(formula.outputs))
end

"A target that was written in place is the caller's array, and one without axes a number."
function formula_result(scope::Scope, formula::Formula, results, names, given)
    function result(n)
        position = findfirst(==(formula.outputs[n]), names)
        position === nothing || return given[position]
        taken = take(scope, results[n])
        return ndims(taken) == 0 && is_host(scope.device) ? as_number(taken) : taken
    end
    return formula.returns_tuple ? ntuple(result, length(results)) : result(1)
end

(formula::Formula)(; arguments...) = formula(values(arguments))

function (formula::Formula)(arguments::NamedTuple)
    return with_arguments(formula, arguments) do scope, names, given
        results = run_formula(scope, formula, bind_all(scope, names, given), given)
        formula_result(scope, formula, results, names, given)
    end
end

"""
    explain(formula; arguments...)

The ranges, the plan and the kernels of a call, as text.
"""
function explain(formula::Formula; arguments...)
    return with_arguments(formula, values(arguments)) do scope, names, given
        explanation(handle_for(formula, given), bind_all(scope, names, given))
    end
end

# The text is the thread's, so it is copied before anything can yield.
function explanation(handle::Handle, bound::Vector{CArgument})
    text = Ref(Ptr{UInt8}(0))
    @checked ricci_formula_explain(handle::Pointer, bound::Ptr{CArgument},
                                   length(bound)::Int32, text::Ref{Ptr{UInt8}})
    return unsafe_string(text[])
end
