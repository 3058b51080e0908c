# Energies, inputs and conditional moments.

const Inputs = Union{Real,AbstractArray}

as_array(::AbstractLayer, inputs::AbstractArray) = inputs
as_array(layer::AbstractLayer, inputs::Real) = filled(layer.par, inputs, size(layer))

"""
    energy(layer, x)
    energy(rbm, v, h)

The energy of each sample. The batches of `v` and `h` broadcast.
"""
function energy(layer::AbstractLayer, x::AbstractArray)
    return by_sample(layer, layer, x) do scope, lent, place
        @checked ricci_rbm_layer_energy(lent::Pointer, lend(scope, x)::Pointer, place::Ref{Pointer})
    end
end

"The logarithm of the total weight of all the layer's states, for each sample of the inputs."
function cgf(layer::AbstractLayer, inputs::Inputs=0)
    x = as_array(layer, inputs)
    return by_sample(layer, layer, x) do scope, lent, place
        @checked ricci_rbm_layer_cgf(lent::Pointer, lend(scope, x)::Pointer, place::Ref{Pointer})
    end
end

for (moment, words) in ((:mean, "mean"), (:var, "variance"), (:mode, "likeliest value"))
    name, entry = Symbol(moment, :_from_inputs), Symbol(:ricci_rbm_layer_, moment)
    of_hidden, of_visible = Symbol(moment, :_h_from_v), Symbol(moment, :_v_from_h)
    @eval begin
        @doc $("The $words of each unit under the inputs.")
        function $name(layer::AbstractLayer, inputs::Inputs=0)
            x = as_array(layer, inputs)
            return compute!(result(layer, x, size(x)), layer) do scope, lent, place
                @checked $entry(lent::Pointer, lend(scope, x)::Pointer, place::Ref{Pointer})
            end
        end
        @doc $("The $words of each hidden unit, for any numbers `v`.")
        $of_hidden(rbm::AbstractRBM, v) = $name(rbm.hidden, inputs_h_from_v(rbm, v))
        @doc $("The $words of each visible unit, for any numbers `h`.")
        $of_visible(rbm::AbstractRBM, h) = $name(rbm.visible, inputs_v_from_h(rbm, h))
    end
end

std_from_inputs(layer::AbstractLayer, inputs::Inputs=0) = sqrt.(var_from_inputs(layer, inputs))

function meanvar_from_inputs(layer::AbstractLayer, inputs::Inputs=0)
    return mean_from_inputs(layer, inputs), var_from_inputs(layer, inputs)
end

for (name, from, onto) in ((:inputs_h_from_v, :visible, :hidden),
                           (:inputs_v_from_h, :hidden, :visible))
    @eval @doc $("What $from states give each $onto unit through the weights.")
    function $name(rbm::AbstractRBM, x::AbstractArray)
        inputs = result(rbm, x, states_size(rbm.$onto, rbm.$from, x))
        return compute!(inputs, rbm) do scope, lent, place
            @checked $(Symbol(:ricci_rbm_, name))(lent::Pointer, lend(scope, x)::Pointer,
                                                  place::Ref{Pointer})
        end
    end
end

# The library aligns two batches by their last axes, which are Julia's first.
function common_size(a::Dims{A}, b::Dims{B}) where {A,B}
    return ntuple(d -> get(a, d, 1) == 1 ? get(b, d, 1) : a[d], Val(max(A, B)))
end

for name in (:energy, :interaction_energy)
    @eval function $name(rbm::AbstractRBM, v::AbstractArray, h::AbstractArray)
        dims = common_size(batch_size(rbm.visible, v), batch_size(rbm.hidden, h))
        energies = compute!(result(rbm, v, dims), rbm) do scope, lent, place
            @checked $(Symbol(:ricci_rbm_, name))(lent::Pointer, lend(scope, v)::Pointer,
                                                  lend(scope, h)::Pointer, place::Ref{Pointer})
        end
        return number_or_array(energies)
    end
end

"""
    free_energy(rbm, v; beta=1)

For each sample, the number that gives it the weight `exp(-beta * free_energy)`.
"""
function free_energy(rbm::AbstractRBM, v::AbstractArray; beta::Real=1)
    return by_sample(rbm, rbm.visible, v) do scope, lent, place
        @checked ricci_rbm_free_energy(lent::Pointer, lend(scope, v)::Pointer, beta::Float64,
                                       place::Ref{Pointer})
    end
end

free_energy_v(rbm::AbstractRBM, v; options...) = free_energy(rbm, v; options...)

"The free energy of hidden states."
free_energy_h(rbm::AbstractRBM, h; options...) = free_energy(exchanged(rbm), h; options...)
