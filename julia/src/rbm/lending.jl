# Layers and machines as the C interface takes them, over their own arrays.

"It starts as a `ricci_rbm_layer` does, and keeps the list of handles alive."
mutable struct LentLayer
    const kind::Ptr{UInt8}
    const parameters::Ptr{Pointer}
    const parameter_count::Int32
    const handles::Vector{Pointer}
end

Base.unsafe_convert(::Type{Pointer}, layer::LentLayer) = pointer_from_objref(layer)

function lend_layer(scope, layer::AbstractLayer)
    handles = Pointer[lend_target(scope, parameter(layer.par, n)) for n in 1:size(layer.par, 1)]
    # Symbols are never collected, so their text needs no rooting.
    name = Base.unsafe_convert(Ptr{UInt8}, kind(layer))
    return LentLayer(name, pointer(handles), length(handles), handles)
end

"A `ricci_rbm_standardization` of these arrays, where any may be `nothing`."
function lend_four(scope, arrays...)
    return Pointer[n <= length(arrays) ? lend(scope, arrays[n]) : C_NULL for n in 1:4]
end

# With its axes reversed `w` has the hidden ones first, and the library wants those last.
function lend_weights(scope, rbm::AbstractRBM)
    count, made = ndims(rbm.w), Ref(C_NULL)
    order = Int32[mod(d + ndims(rbm.hidden), count) for d in 0:count-1]
    @checked ricci_tensor_permute(lend_target(scope, rbm.w)::Pointer, count::Int32,
                                  order::Ptr{Int32}, made::Ref{Pointer})
    return hold(scope, made[])
end

function share(scope, rbm::AbstractRBM)
    made = Ref(C_NULL)
    @checked ricci_rbm_share(lend_layer(scope, rbm.visible)::Pointer,
                             lend_layer(scope, rbm.hidden)::Pointer,
                             lend_weights(scope, rbm)::Pointer,
                             lend_four(scope, offsets(rbm)..., scales(rbm)...)::Ptr{Pointer},
                             made::Ref{Pointer})
    return made[]
end

"""
Calls `body(scope, lent)`, where `lent` is a pointer to the layer or the machine. The work is in the
library, so this is compiled once, and not for each body and each type of model.
"""
Base.@nospecializeinfer function with_lent(@nospecialize(body), @nospecialize(model::Model))
    given = Ref{Any}((body, model))
    with_scope(device(model)::Device; reversed=true) do scope
        call, owner = given[]
        owner isa AbstractLayer && return call(scope, lend_layer(scope, owner))
        lent = share(scope, owner)::Pointer
        try
            call(scope, lent)
        finally
            @unchecked ricci_rbm_free(lent::Pointer)::Cvoid
        end
    end
    return nothing
end

"Calls `body(scope, lent)` for what it does, and gives the model back."
function acting_on(body, model::Model)
    with_lent(body, model)
    return model
end

function checked(layer::AbstractLayer)
    return acting_on((_, lent) -> @checked(ricci_rbm_layer_check(lent::Pointer)), layer)
end

checked(rbm::AbstractRBM) = acting_on((_, lent) -> @checked(ricci_rbm_check(lent::Pointer)), rbm)

"Writes into `target` the result that `call(scope, lent, place)` leaves in `place`."
function compute!(call, target::AbstractArray, model::Model)
    is_direct = eltype(target) == eltype(storage(model))
    with_lent(model) do scope, lent
        place = Ref(is_direct ? lend_target(scope, target) : C_NULL)
        call(scope, lent, place)
        is_direct || deliver!(target, scope, hold(scope, place[]))
    end
    return target
end

"An array for a result, which is a `Tensor` if the parameters or `x` are."
result(model::Model, x, T::Type, dims::Dims) = fresh(storage(model), T, dims)
result(model::Model, x::Tensor, T::Type, dims::Dims) = fresh(x, T, dims)
result(model::Model, x, dims::Dims) = result(model, x, eltype(storage(model)), dims)

"A number for each sample of `x`, or just a number if `x` is one state of `layer`."
function by_sample(call, model::Model, layer::AbstractLayer, x::AbstractArray)
    return number_or_array(compute!(call, result(model, x, batch_size(layer, x)), model))
end

"The size of a batch of `to` for the batch `x` of `from`."
states_size(to, from, x::AbstractArray) = (size(to)..., batch_size(from, x)...)

new_seed() = rand(Int64)

# The library would take 0 for its default.
function require_positive(name, value::Integer)
    value >= 1 || refuse(name, " must be at least 1, but is ", value)
    return value
end
