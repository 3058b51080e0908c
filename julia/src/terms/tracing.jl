"A function that cannot become a formula."
struct Untraceable <: Exception
    f::Any
    reason::String
end

function refuse(failure::Untraceable)
    refuse("the function ", failure.f, " cannot be traced into a formula\n  ", failure.reason,
           "\n  write it with arithmetic, comparisons and branches on its numbers, or apply it to ",
           "Array(x)")
end

"The types of the functions that have been traced, and whether each branches on its arguments."
const KNOWN_FUNCTIONS = IdDict{Any,Bool}()

"""
The term that `f` gives for `elements`, which are terms that read arrays. Throws `Untraceable`.
"""
function trace(@nospecialize(f), elements::Vector{Any})
    key = Tuple{typeof(f),map(typeof, elements)...}
    branches = @lock GENERATED_LOCK get(KNOWN_FUNCTIONS, key, nothing)
    try
        branches === true && return explore(f, elements, Bool[], Ref(0))
        branches === false && return result_term(f, f(elements...))
    catch error
        error isa InterruptException && rethrow()
    end
    term, branches = first_trace(f, elements)
    @lock GENERATED_LOCK KNOWN_FUNCTIONS[key] = branches
    return term
end

function first_trace(@nospecialize(f), elements::Vector{Any})
    generator = copy(Random.default_rng())
    term, branches = try
        try
            result_term(f, f(elements...)), false
        catch error
            error isa TypeError && error.got isa BoolTerm || rethrow()
            explore(f, elements, Bool[], Ref(0)), true
        end
    catch error
        error isa Union{Untraceable,InterruptException} && rethrow()
        throw(Untraceable(culprit(f), reason_of(error)))
    end
    generator == Random.default_rng() || throw(Untraceable(culprit(f), "it draws random numbers"))
    verify(f, Any[x.node.type for x in elements], term)
    return term, branches
end

"The function to name when `f` fails."
culprit(f) = f

reason_of(::TooManyPaths) = "its loops or branches go more than $MOST_PATHS ways"

function reason_of(error::MethodError)
    types = join((x isa Term ? plain_type(x) : typeof(x) for x in error.args), ", ")
    return "it calls $(error.f)($types), which has no method for traced numbers"
end

reason_of(error) = "it throws " * first(split(sprint(showerror, error), '\n'))

function result_term(@nospecialize(f), @nospecialize(result))
    result isa Union{Term,Element} && return as_term(result)
    result isa Union{Rational,AbstractIrrational} && return constant(Float64(result))
    throw(Untraceable(culprit(f), "it gives a $(nameof(typeof(result))), which no tensor can hold"))
end

function on_path(x::Term, path::Path)
    followed = leaf(:element, x.node.type, x.node.value, path)
    return followed isa BoolTerm ? decide(followed) : followed
end

"Follows every path that begins with the choices in `taken`, and joins their results."
function explore(@nospecialize(f), elements::Vector{Any}, taken::Vector{Bool}, count::Ref{Int})
    (count[] += 1) <= MOST_PATHS || throw(TooManyPaths())
    path = Path(copy(taken), Any[])
    result = result_term(f, f(Any[on_path(x, path) for x in elements]...))
    for n in length(path.conditions):-1:length(taken)+1
        other = explore(f, elements, [path.choices[1:n-1]; false], count)
        result = ifelse(path.conditions[n], result, other)
    end
    return result
end

const SAMPLES = (0.3, -0.7, 1.9, 2.6, -3.2, 0.6, 7.1)

function sample(::Type{T}, n::Int) where {T}
    x = SAMPLES[mod1(n, length(SAMPLES))]
    return T === Bool ? x > 0.5 : T <: AbstractFloat ? T(x) : ceil(T, T <: Signed ? x : abs(x))
end

# A function may have a method for Float32 that no term reaches, or keep a state.
function verify(@nospecialize(f), types::Vector{Any}, @nospecialize(term))
    for round in eachindex(SAMPLES)
        inputs = Any[sample(T, round * n + n - 1) for (n, T) in enumerate(types)]
        expected, traced = try
            f(inputs...), interpret(term.node, inputs, IdDict{Node,Any}())
        catch error
            error isa InterruptException && rethrow()
            continue
        end
        expected isa Term && return
        isapprox(expected, traced; rtol=1e-2, atol=1e-3, nans=true) && continue
        throw(Untraceable(culprit(f), "it gives $expected for $(Tuple(inputs)), but its trace " *
                                      "gives $traced, so it has a state or dispatches on the type"))
    end
end

function interpret(node::Node, inputs::Vector{Any}, known::IdDict{Node,Any})
    node.op === :number && return node.value
    node.op === :element && return inputs[node.value.position]
    return get!(known, node) do
        value(n) = interpret(node.operands[n], inputs, known)
        node.op === ifelse ? value(value(1) ? 2 : 3) :
        perform(node.op, node.type, map(value, eachindex(node.operands))...)
    end
end
