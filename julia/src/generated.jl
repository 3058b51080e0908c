# The formulas that the package itself writes. They go by position, under base 1.

const GENERATED = Dict{Tuple{String,String},Formula}()
const GENERATED_LOCK = ReentrantLock()
const MOST_GENERATED = 4096

function generated(text::String, device::Device)
    # A formula that reads no tensor runs on its own device, so each device has its copy.
    @lock GENERATED_LOCK begin
        length(GENERATED) < MOST_GENERATED || empty!(GENERATED)
        return get!(() -> Formula(text; device), GENERATED, (text, device.name))
    end
end

const Arguments = Vector{Pair{Symbol,Any}}

by_position(scope::Scope, name::Symbol, x) = bind(scope, name, x)

function by_position(scope::Scope, name::Symbol, x::AbstractArray)
    return tensor_argument(name, lend(scope, x, map(zero, size(x))))
end

function run_generated(scope::Scope, text::String, arguments, bound=CArgument[]; narrow=false)
    for (name, x) in arguments
        push!(bound, by_position(scope, name, x)::CArgument)
    end
    formula = generated(text, scope.device)
    return only(run_formula(scope, narrow ? formula.narrow : formula.handle, bound, 1))
end

"The last target of `text`, as an `A`. `arguments` are pairs of a name and an array or a number."
function compute(::Type{A}, device::Device, text::String, arguments; narrow=false) where {A}
    return with_scope(device; reversed=false) do scope
        take(A, scope, run_generated(scope, text, arguments; narrow))
    end
end

"Runs `text`, which writes into `y`."
function update!(y::AbstractArray, text::String, arguments; narrow=false)
    with_scope(device(y); reversed=false) do scope
        target = tensor_argument(:y, lend_target(scope, y, map(zero, size(y))))
        run_generated(scope, text, arguments, [target]; narrow)
    end
    return y
end

const INDICES = ["i$d" for d in 1:16]

function indices(rank::Int)
    rank <= length(INDICES) || refuse("a tensor has at most 16 axes, but this one has ", rank)
    return INDICES[1:rank]
end

"The text of an element, such as `x[i1,i2]`."
element(name, subscripts) = isempty(subscripts) ? string(name) :
                            string(name, '[', join(subscripts, ','), ']')

"The text that gives each of the indices numbered `axes` the range of that axis of `dims`."
function stated_ranges(axes, dims)
    isempty(axes) && return ""
    return " (" * join(("$(INDICES[d]) in 1:$(dims[d])" for d in axes), ", ") * ")"
end

const TYPE_NAMES = IdDict{Type,String}(
    T => T === Bool ? "bool" : T <: Complex ? string("c", 8sizeof(T)) :
         string(T <: AbstractFloat ? code == 10 ? "bf" : "f" : T <: Signed ? "i" : "u", 8sizeof(T))
    for (T, code) in DTYPES)

"The notation's name for a type, which is also that of its cast."
type_name(T::Type) = (dtype(T); TYPE_NAMES[T])
