"""
Restricted Boltzmann machines, with the names of RestrictedBoltzmannMachines.jl. Layers and machines
own Julia arrays, and lend them to the library for each call.
"""
module Boltzmann

using ..Ricci: @checked, @entry, @unchecked, Device, Handle, Pointer, RicciError, Tensor
using ..Ricci: dtype, hold, is_host, lend, lend_target, refuse, take, with_scope
import ..Ricci: device, to

export AbstractLayer, Layer, Binary, Spin, Potts, PottsGumbel, Gaussian, ReLU, dReLU, pReLU, xReLU
export AbstractRBM, RBM, CenteredRBM, StandardizedRBM, BinaryRBM, SpinRBM, GaussianRBM, HopfieldRBM
export CenteredBinaryRBM, BinaryStandardizedRBM, SpinStandardizedRBM, mirror, cpu, gpu
export energy, interaction_energy, free_energy, free_energy_v, free_energy_h, cgf
export mean_from_inputs, var_from_inputs, std_from_inputs, meanvar_from_inputs, mode_from_inputs
export inputs_h_from_v, inputs_v_from_h, mean_h_from_v, mean_v_from_h
export var_h_from_v, var_v_from_h, mode_h_from_v, mode_v_from_h
export sample_from_inputs, sample_h_from_v, sample_v_from_h, sample_v_from_v, sample_h_from_h
export sample_h_from_v!, sample_v_from_h!, sample_v_from_v!, reconstruction_error
export metropolis, metropolis!, cold_metropolis
export log_pseudolikelihood, log_partition, log_likelihood, aise, raise, logmeanexp
export center, center!, uncenter, center_from_data!, center_visible!, center_hidden!
export center_visible_from_data!, center_hidden_from_data!
export standardize, standardize!, unstandardize, standardize_visible!, standardize_hidden!
export standardize_visible_from_data!, standardize_hidden_from_v!
export zerosum, zerosum!, rescale_hidden!, rescale_weights!
export initialize!, pcd!, Descent, Momentum, Nesterov, Adam, AdamW, adjust!, save_rbm, load_rbm

include("rbm/arrays.jl")
include("rbm/layers.jl")
include("rbm/machines.jl")
include("rbm/lending.jl")
include("rbm/statistics.jl")
include("rbm/sampling.jl")
include("rbm/likelihood.jl")
include("rbm/gauges.jl")
include("rbm/optimisers.jl")
include("rbm/training.jl")
include("rbm/files.jl")

end

using .Boltzmann

const Sampler = Union{typeof(sample_h_from_v),typeof(sample_v_from_h),typeof(sample_v_from_v),
                      typeof(sample_h_from_h),typeof(metropolis)}
