"""
    launch(op, scope, places, handles...; options...)

Calls the C function of `op`. `places` has a `Ref` for each result, which is null for a new one.
Each op defines this once, and its plain form, its `!` form and its pullback all go through it.
"""
function launch end

result_count(op) = 1

"The arguments of `op` as one list of arrays and `nothing`s."
operands(op, arguments::Tuple) = Any[arguments...]

"Undoes `operands`, for their tangents."
regroup(op, arguments::Tuple, tangents::Vector{Any}) = tangents

function run_op(op, scope::Scope, targets::Vector{Pointer}, handles::Vector{Pointer}, options)
    places = Ref.(targets)
    with_room(() -> launch(op, scope, places, handles...; options...))
    return Pointer[target == C_NULL ? hold(scope, place[]) : target
                   for (target, place) in zip(targets, places)]
end

lend_all(scope::Scope, arrays) = Pointer[lend(scope, array) for array in arrays]

one_or_tuple(results::Vector{Any}) = length(results) == 1 ? only(results) : Tuple(results)

"Runs `op`, and writes its results into `targets`. Where one is `nothing`, the result is new."
function evaluate(op, arguments::Tuple, options,
                  targets::Tuple=ntuple(_ -> nothing, result_count(op)))
    length(targets) == result_count(op) ||
        refuse(op, " has ", result_count(op), " results, but got ", length(targets), " targets")
    arrays, outputs = operands(op, arguments), Any[targets...]
    return with_scope(common_device([arrays; outputs]); reversed=true) do scope
        places = Pointer[lend_target(scope, output) for output in outputs]
        results = run_op(op, scope, places, lend_all(scope, arrays), options)
        one_or_tuple(Any[output === nothing ? take(scope, result) : output
                         for (output, result) in zip(outputs, results)])
    end
end

"Tells Julia the type of a result of floats that has the rank of the first argument."
@inline function typed(result, arguments...)
    arrays = filter(!isnothing, arguments)
    T = promote_type(map(eltype, arrays)...)
    T <: Base.IEEEFloat || return result
    A = family(arrays){T,ndims(arrays[1])}
    return result isa A ? result : retyped(A, result)::A
end

# Under `jit`, a result of tensors that were only captured is traced too.
retyped(::Type{A}, x::AbstractTensor) where {A<:AbstractTensor} = A(eltype(A).(x).elements)
retyped(::Type{A}, x::AbstractArray) where {A<:Array} = A(x)

# Leaves Julia's random stream alone where nothing is drawn.
dropout_seed(dropout) = dropout > 0 ? rand(Int64) : 0
