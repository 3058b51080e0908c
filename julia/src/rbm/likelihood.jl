# Likelihoods and partition functions: exact ones, and those of annealing.

"""
    log_pseudolikelihood(rbm, v; exact=false, seed)

For each sample, the log-probability of one random site given the others, or with `exact` the mean
over all its sites.
"""
function log_pseudolikelihood(rbm::AbstractRBM, v::AbstractArray; exact::Bool=false,
                              seed=exact ? 0 : new_seed())
    return by_sample(rbm, rbm.visible, v) do scope, lent, place
        @checked ricci_rbm_log_pseudolikelihood(lent::Pointer, lend(scope, v)::Pointer,
                                                (exact ? C_NULL : Ref(seed % Int64))::Ptr{Int64},
                                                place::Ref{Pointer})
    end
end

"The exact log Z. It needs a discrete layer of 2^26 states at most, or two Gaussian ones."
function log_partition(rbm::AbstractRBM)
    log_z = Ref(0.0)
    with_lent(rbm) do _, lent
        @checked ricci_rbm_log_partition(lent::Pointer, log_z::Ref{Float64})
    end
    return log_z[]
end

"""
    log_likelihood(rbm, v; logZ=log_partition(rbm))

The log-probability of each sample.
"""
function log_likelihood(rbm::AbstractRBM, v::AbstractArray; logZ::Real=log_partition(rbm))
    return by_sample(rbm, rbm.visible, v) do scope, lent, place
        @checked ricci_rbm_log_likelihood(lent::Pointer, lend(scope, v)::Pointer,
                                          Float64(logZ)::Ref{Float64}, place::Ref{Pointer})
    end
end

struct CAisOptions
    size::Csize_t
    start::Pointer
    betas::Ptr{Float64}
    beta_count::Int32
    sweeps::Int64
end

"Calls `call(scope, lent, options, place)` for the estimates of `count` chains."
function annealed(call, rbm::AbstractRBM, count::Integer, βs, init::AbstractLayer, steps::Integer)
    length(βs) >= 2 || refuse("annealing needs at least the inverse temperatures 0 and 1")
    require_positive("steps", steps)
    estimates, betas = Vector{Float64}(undef, max(count, 0)), Vector{Float64}(βs)
    return compute!(estimates, rbm) do scope, lent, place
        start = lend_layer(scope, init)
        GC.@preserve start betas begin
            options = CAisOptions(sizeof(CAisOptions), pointer_from_objref(start), pointer(betas),
                                  length(betas), steps)
            call(scope, lent, Ref(options), place)
        end
    end
end

even_betas(count::Integer) = count < 2 ? Float64[] : collect(range(0, 1, count))

"""
    aise(rbm, [βs]; nbetas=2, init=rbm.visible, nsamples=1, steps=1, seed)

Annealed importance sampling from the independent units `init`, with `steps` sweeps at each inverse
temperature. It gives a `Vector{Float64}` of estimates, whose `logmeanexp` tends to fall short of
log Z.
"""
function aise(rbm::AbstractRBM, βs::AbstractVector; init::AbstractLayer=rbm.visible, nsamples=1,
              steps=1, seed=new_seed())
    return annealed(rbm, nsamples, βs, init, steps) do _, lent, options, place
        @checked ricci_rbm_ais(lent::Pointer, (seed % Int64)::Int64, nsamples::Int64,
                               options::Pointer, place::Ref{Pointer})
    end
end

"""
    raise(rbm, [βs]; v, nbetas=2, init=rbm.visible, steps=1, seed)

The same backwards from samples `v` of the machine. `-logmeanexp(-estimates)` tends to exceed log Z.
"""
function raise(rbm::AbstractRBM, βs::AbstractVector; v::AbstractArray,
               init::AbstractLayer=rbm.visible, steps=1, seed=new_seed())
    count = prod(batch_size(rbm.visible, v))
    return annealed(rbm, count, βs, init, steps) do scope, lent, options, place
        @checked ricci_rbm_reverse_ais(lent::Pointer, (seed % Int64)::Int64,
                                       lend(scope, v)::Pointer, options::Pointer,
                                       place::Ref{Pointer})
    end
end

aise(rbm::AbstractRBM; nbetas::Integer=2, options...) = aise(rbm, even_betas(nbetas); options...)
raise(rbm::AbstractRBM; nbetas::Integer=2, options...) = raise(rbm, even_betas(nbetas); options...)

"`log.(mean(exp.(x); dims))`, without overflow."
function logmeanexp(x::AbstractArray; dims=:)
    top = maximum(x; dims)
    # An infinite maximum would leave NaN in the differences.
    level = ifelse.(isfinite.(top), top, zero(top))
    return level .+ log.(sum(exp.(x .- level); dims) ./ (length(x) ÷ length(top)))
end
