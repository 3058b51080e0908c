# Other parameters for the same distribution of the visible units.

const Shifting = Union{CenteredRBM,StandardizedRBM}

"Changes those of the offsets and the scales that are not `nothing`."
function move_to!(rbm::Shifting, arrays...)
    return acting_on(rbm) do scope, lent
        @checked ricci_rbm_set_standardization(lent::Pointer,
                                               lend_four(scope, arrays...)::Ptr{Pointer})
    end
end

function fit_visible!(rbm::Shifting, data::AbstractArray, wts, ϵ::Real)
    return acting_on(rbm) do scope, lent
        @checked ricci_rbm_fit_visible(lent::Pointer, lend(scope, data)::Pointer,
                                       lend(scope, wts)::Pointer, ϵ::Float64)
    end
end

function fit_hidden!(rbm::Shifting, data::AbstractArray, wts, ϵ::Real, damping::Real)
    return acting_on(rbm) do scope, lent
        @checked ricci_rbm_fit_hidden(lent::Pointer, lend(scope, data)::Pointer,
                                      lend(scope, wts)::Pointer, ϵ::Float64, damping::Float64)
    end
end

independent(rbm::AbstractRBM) = map_arrays(x -> copied(eltype(x), x), rbm)

"The plain machine with the same distribution. A plain one is given back as it is."
uncenter(rbm::RBM) = rbm
uncenter(rbm::CenteredRBM) = RBM(center!(independent(rbm)))
uncenter(rbm::StandardizedRBM) = RBM(standardize!(independent(rbm)))

"The same as [`uncenter`](@ref)."
unstandardize(rbm::AbstractRBM) = uncenter(rbm)

"""
    center(rbm, [offset_v, offset_h])

A new `CenteredRBM` with the same distribution. The offsets default to 0.
"""
center(rbm::AbstractRBM) = CenteredRBM(independent(uncenter(rbm)))
center(rbm::AbstractRBM, offset_v, offset_h) = center!(center(rbm), offset_v, offset_h)

"[`center`](@ref) in place."
center!(rbm::CenteredRBM, offset_v, offset_h) = move_to!(rbm, offset_v, offset_h)
center!(rbm::CenteredRBM) = move_to!(rbm, for_both(rbm, 0)...)
center_visible!(rbm::CenteredRBM, offset_v) = move_to!(rbm, offset_v)
center_hidden!(rbm::CenteredRBM, offset_h) = move_to!(rbm, nothing, offset_h)

"Sets the offsets to the units' means under the data."
function center_from_data!(rbm::CenteredRBM, data; wts=nothing)
    return center_hidden_from_data!(center_visible_from_data!(rbm, data; wts), data; wts)
end

center_visible_from_data!(rbm::CenteredRBM, data; wts=nothing) = fit_visible!(rbm, data, wts, 0)
center_hidden_from_data!(rbm::CenteredRBM, data; wts=nothing) = fit_hidden!(rbm, data, wts, 0, 1)

"""
    standardize(rbm, [offset_v, offset_h, scale_v, scale_h])

A new `StandardizedRBM` with the same distribution. The offsets default to 0, and the scales to 1.
"""
standardize(rbm::AbstractRBM) = StandardizedRBM(independent(uncenter(rbm)))
standardize(rbm::AbstractRBM, four::Vararg{Any,4}) = standardize!(standardize(rbm), four...)

"[`standardize`](@ref) in place."
standardize!(rbm::StandardizedRBM, four::Vararg{Any,4}) = move_to!(rbm, four...)
standardize!(rbm::StandardizedRBM) = move_to!(rbm, for_both(rbm, 0)..., for_both(rbm, 1)...)
standardize_visible!(rbm::StandardizedRBM, offset, scale) = move_to!(rbm, offset, nothing, scale)

function standardize_hidden!(rbm::StandardizedRBM, offset, scale)
    return move_to!(rbm, nothing, offset, nothing, scale)
end

"Sets the visible offsets to the means of the data, and the scales to `sqrt.(variances .+ ϵ)`."
function standardize_visible_from_data!(rbm::StandardizedRBM, data; wts=nothing, ϵ::Real=0)
    return fit_visible!(rbm, data, wts, ϵ)
end

"The same for the hidden layer, whose offsets and scales go the share `damping` of the way."
function standardize_hidden_from_v!(rbm::StandardizedRBM, v; wts=nothing, damping::Real=1,
                                    ϵ::Real=0)
    return fit_hidden!(rbm, v, wts, ϵ, damping)
end

"Makes the parameters of the plain machine add up to 0 over the classes of each Potts site."
zerosum!(rbm::AbstractRBM) = acting_on((_, lent) -> @checked(ricci_rbm_zerosum(lent::Pointer)), rbm)
zerosum(rbm::AbstractRBM) = zerosum!(independent(rbm))

"Divides the hidden units by `λ` if they are continuous, and says whether they are."
function rescale_hidden!(rbm::AbstractRBM, λ::Union{AbstractArray,Nothing})
    is_continuous = Ref(Int32(0))
    with_lent(rbm) do scope, lent
        @checked ricci_rbm_rescale_hidden(lent::Pointer, lend(scope, λ)::Pointer,
                                          is_continuous::Ref{Int32})
    end
    return is_continuous[] != 0
end

"The same, so that each hidden unit has weights of norm 1 in the plain machine."
rescale_weights!(rbm::AbstractRBM) = rescale_hidden!(rbm, nothing)
