"""
    initialize!(rbm, [data]; wts=nothing, ϵ=1e-6, seed)
    initialize!(layer, [data]; wts=nothing, ϵ=1e-6)

Fits independent visible units to the data, or without data makes them neutral. Probabilities are
kept `ϵ` from 0 and 1, and variances grow by it. A machine also gets a neutral hidden layer, small
random weights, and any offsets and scales from the data.
"""
function initialize!(rbm::AbstractRBM, data=nothing; wts=nothing, ϵ::Real=1e-6, seed=new_seed())
    return acting_on(rbm) do scope, lent
        @checked ricci_rbm_initialize(lent::Pointer, (seed % Int64)::Int64,
                                      lend(scope, data)::Pointer, lend(scope, wts)::Pointer,
                                      ϵ::Float64)
    end
end

function initialize!(layer::AbstractLayer, data=nothing; wts=nothing, ϵ::Real=1e-6)
    return acting_on(layer) do scope, lent
        @checked ricci_rbm_layer_initialize(lent::Pointer, lend(scope, data)::Pointer,
                                            lend(scope, wts)::Pointer, ϵ::Float64)
    end
end

struct CTrainOptions
    size::Csize_t
    weights::Pointer
    start::Pointer
    batch_size::Int64
    sweeps::Int64
    l1::Float64
    l2::Float64
    l2l1::Float64
    l2_fields::Float64
    damping::Ptr{Float64}
    epsilon_v::Float64
    epsilon_h::Float64
    rescale::Int32
    no_zerosum::Int32
    no_shuffle::Int32
    no_penalize_plain::Int32
end

function new_trainer(scope, state::TrainingState, data, iters, wts, vm, batchsize; steps=1,
                     l2_fields=0, l1_weights=0, l2_weights=0, l2l1_weights=0, zerosum=true,
                     shuffle=true, rescale_hidden=true, rescale=rescale_hidden,
                     hidden_offset_damping=0.01, damping=hidden_offset_damping, ϵv=0, ϵh=0,
                     regularize_unstandardized=true, seed=new_seed(), unknown...)
    isempty(unknown) || refuse("pcd! has no keyword ", join(keys(unknown), " or "))
    rate, made = Float64[damping], Ref(C_NULL)
    options = CTrainOptions(sizeof(CTrainOptions), lend(scope, wts), lend(scope, vm),
                            require_positive("batchsize", batchsize),
                            require_positive("steps", steps),
                            l1_weights, l2_weights, l2l1_weights, l2_fields, pointer(rate), ϵv, ϵh,
                            rescale, !zerosum, !shuffle, !regularize_unstandardized)
    GC.@preserve rate @checked ricci_rbm_trainer_new(
        state.handle::Pointer, (seed % Int64)::Int64, lend(scope, data)::Pointer, iters::Int64,
        Ref(options)::Pointer, made::Ref{Pointer})
    return made[]
end

"Takes a step, and writes the batch, its weights and the chains into those that are not `nothing`."
function step!(trainer::Pointer, home::Device, targets...)
    with_scope(home; reversed=true) do scope
        found = fill(C_NULL, 3)
        place(n) = targets[n] === nothing ? C_NULL : Pointer(pointer(found, n))
        GC.@preserve found @checked ricci_rbm_trainer_step(trainer::Pointer, C_NULL::Pointer,
                                                           place(1)::Pointer, place(2)::Pointer,
                                                           place(3)::Pointer)
        foreach(handle -> handle == C_NULL || hold(scope, handle), found)
        for (target, handle) in zip(targets, found)
            target === nothing || deliver!(target, scope, handle)
        end
    end
    return nothing
end

"New arrays for a batch and its weights."
function batch_for(rbm::AbstractRBM, data::AbstractArray, wts, batchsize::Integer)
    count = min(batchsize, length(data) ÷ length(rbm.visible))
    return result(rbm, data, eltype(data), (size(rbm.visible)..., count)),
           wts === nothing ? nothing : result(rbm, data, (count,))
end

function chains_for(rbm::AbstractRBM, data::AbstractArray, vm, batchsize::Integer)
    layer = rbm.visible
    vm === nothing && return result(rbm, data, state_type(layer), (size(layer)..., batchsize))
    ndims(vm) == ndims(layer) + 1 ||
        refuse("pcd!: vm needs the visible axes, and then one of chains")
    return require_holds(layer, vm)
end

parameters(rbm::AbstractRBM) = (; visible=rbm.visible.par, hidden=rbm.hidden.par, rbm.w)

"""
    state, ps = pcd!(rbm, data; iters=1, batchsize=1, optim=Adam(), steps=1, options...)

Trains by persistent contrastive divergence, for `iters` steps with `steps` sweeps each. After each,
it calls any `callback(; rbm, optim, state, ps, iter, vm, vd, wd)`. The manual lists the options.
"""
function pcd!(rbm::AbstractRBM, data::AbstractArray; iters::Integer=1, batchsize::Integer=1,
              wts=nothing, vm=nothing, callback=nothing, optim=Adam(), ps=parameters(rbm),
              state::TrainingState=TrainingState(optim, rbm), options...)
    state.rbm === rbm && ps === parameters(rbm) ||
        refuse("pcd!: state and ps must come from an earlier call for this very machine")
    chains = chains_for(rbm, data, vm, require_positive("batchsize", batchsize))
    with_scope(device(rbm); reversed=true) do scope
        trainer = new_trainer(scope, state, data, iters, wts, vm, batchsize; options...)
        GC.@preserve state try
            for iter in 1:iters
                if callback === nothing
                    step!(trainer, device(rbm), nothing, nothing, iter == iters ? vm : nothing)
                    continue
                end
                vd, wd = batch_for(rbm, data, wts, batchsize)
                step!(trainer, device(rbm), vd, wd, chains)
                callback(; rbm, optim, state, ps, iter, vm=chains, vd, wd)
            end
        finally
            @unchecked ricci_rbm_trainer_free(trainer::Pointer)::Cvoid
        end
    end
    return state, ps
end
