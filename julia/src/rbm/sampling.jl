# Draws. A seed gives the same ones on every device, and comes from Julia's generator by default.

"The type of new draws."
state_type(layer::AbstractLayer) = eltype(layer.par)
state_type(::Union{Binary,Potts}) = Bool
state_type(::Spin) = Int8

function holds_states(layer::AbstractLayer, ::Type{T}) where {T}
    T <: AbstractFloat && return true
    return kind(layer) === :spin ? T <: Signed : kind(layer) === :binary || kind(layer) === :potts
end

function require_holds(layer::AbstractLayer, target::AbstractArray)
    holds_states(layer, eltype(target)) ||
        refuse("an array of ", eltype(target), " cannot hold the states of a ",
               kind(layer), " layer")
    return target
end

"An array for the states that follow `v`. It has the type of `v` if that can hold them."
function successor(rbm::AbstractRBM, v::AbstractArray{T}) where {T}
    keeps = !(rbm.visible isa Layer) && holds_states(rbm.visible, T)
    return result(rbm, v, keeps ? T : eltype(storage(rbm)), size(v))
end

successor(::AbstractRBM, v::BitArray, ::Union{Binary,Potts}) = similar(v)
successor(rbm::AbstractRBM, v::AbstractArray, ::AbstractLayer) = successor(rbm, v)

"""
    sample_from_inputs(layer, inputs=0; seed)

Draws the units. Binary and Potts ones are `Bool`s, and spins are `Int8`s.
"""
function sample_from_inputs(layer::AbstractLayer, inputs::Inputs=0; seed=new_seed())
    x = as_array(layer, inputs)
    return compute!(result(layer, x, state_type(layer), size(x)), layer) do scope, lent, place
        @checked ricci_rbm_layer_sample(lent::Pointer, (seed % Int64)::Int64,
                                        lend(scope, x)::Pointer, place::Ref{Pointer})
    end
end

for (name, from, onto) in ((:sample_h_from_v, :visible, :hidden),
                           (:sample_v_from_h, :hidden, :visible))
    name!, entry = Symbol(name, :!), Symbol(:ricci_rbm_, name)
    @eval begin
        @doc $("`$name(rbm, x; beta=1, seed)` draws the $onto units at an inverse temperature.")
        function $name(rbm::AbstractRBM, x::AbstractArray; options...)
            y = result(rbm, x, state_type(rbm.$onto), states_size(rbm.$onto, rbm.$from, x))
            return $name!(y, rbm, x; options...)
        end
        @doc $("`$name`, written into its first argument.")
        function $name!(y, rbm::AbstractRBM, x::AbstractArray; beta::Real=1, seed=new_seed())
            return compute!(require_holds(rbm.$onto, y), rbm) do scope, lent, place
                @checked $entry(lent::Pointer, (seed % Int64)::Int64, lend(scope, x)::Pointer,
                                beta::Float64, place::Ref{Pointer})
            end
        end
    end
end

"""
    sample_v_from_v(rbm, v; steps=1, fixed=nothing, beta=1, seed)

Runs Gibbs sweeps. A unit keeps its value where the bools of `fixed` are true.
"""
function sample_v_from_v(rbm::AbstractRBM, v::AbstractArray; options...)
    return sample_v_from_v!(successor(rbm, v, rbm.visible), rbm, v; options...)
end

"`sample_v_from_v`, written into `next`, which may be `v`."
function sample_v_from_v!(next, rbm::AbstractRBM, v::AbstractArray; steps=1, fixed=nothing,
                          beta::Real=1, seed=new_seed())
    return compute!(require_holds(rbm.visible, next), rbm) do scope, lent, place
        @checked ricci_rbm_sample_v_from_v(lent::Pointer, (seed % Int64)::Int64,
                                           lend(scope, v)::Pointer, steps::Int64, beta::Float64,
                                           lend(scope, fixed)::Pointer, place::Ref{Pointer})
    end
end

"Gibbs sweeps that start and end at the hidden layer."
function sample_h_from_h(rbm::AbstractRBM, h::AbstractArray; options...)
    return sample_v_from_v(exchanged(rbm), h; options...)
end

"The mean absolute change of a unit under `sample_v_from_v`, for each sample."
function reconstruction_error(rbm::AbstractRBM, v::AbstractArray; steps=1, seed=new_seed())
    return by_sample(rbm, rbm.visible, v) do scope, lent, place
        @checked ricci_rbm_reconstruction_error(lent::Pointer, (seed % Int64)::Int64,
                                                lend(scope, v)::Pointer, steps::Int64,
                                                place::Ref{Pointer})
    end
end

"""
    metropolis(rbm, v; β=1, steps=1, seed)

Steps towards the weight `exp(-β * free_energy(rbm, v))`, with Gibbs sweeps as proposals.
"""
function metropolis(rbm::AbstractRBM, v::AbstractArray; β::Real=1, steps=1, seed=new_seed())
    return compute!(successor(rbm, v, rbm.visible), rbm) do scope, lent, place
        @checked ricci_rbm_metropolis(lent::Pointer, (seed % Int64)::Int64, lend(scope, v)::Pointer,
                                      steps::Int64, β::Float64, place::Ref{Pointer})
    end
end

"""
    metropolis!(v, rbm; β=1)

Fills `v` with chains, whose steps run along its last axis from the first states that it holds.
"""
function metropolis!(v::AbstractArray{T,N}, rbm::AbstractRBM; β::Real=1) where {T,N}
    N > ndims(rbm.visible) || refuse("metropolis!: v needs a last axis for the steps")
    require_holds(rbm.visible, v)
    at(step) = view(v, ntuple(_ -> :, Val(N - 1))..., step)
    for step in axes(v, N)[begin+1:end]
        copyto!(at(step), metropolis(rbm, at(step - 1); β))
    end
    return v
end

"Each step takes the likeliest visible states for the hidden means."
function cold_metropolis(rbm::AbstractRBM, v::AbstractArray; steps=1)
    next = sample_v_from_v(rbm, v; steps=0, seed=0)
    for _ in 1:steps
        convert_into!(next, mode_v_from_h(rbm, mean_h_from_v(rbm, next)))
    end
    return next
end
