# The rules of Optimisers.jl that the library has, with that package's names, fields and defaults.

"`Descent(eta=0.1)` is plain gradient descent."
Base.@kwdef struct Descent
    eta::Float64 = 0.1
end

"`Momentum(eta=0.01, rho=0.9)` is gradient descent with momentum."
Base.@kwdef struct Momentum
    eta::Float64 = 0.01
    rho::Float64 = 0.9
end

"`Nesterov(eta=0.001, rho=0.9)` is gradient descent with Nesterov's momentum."
Base.@kwdef struct Nesterov
    eta::Float64 = 0.001
    rho::Float64 = 0.9
end

"`Adam(eta=0.001, beta=(0.9, 0.999), epsilon=1e-8)`."
Base.@kwdef struct Adam
    eta::Float64 = 0.001
    beta::NTuple{2,Float64} = (0.9, 0.999)
    epsilon::Float64 = 1e-8
end

"`AdamW(eta=0.001, beta=(0.9, 0.999), lambda=0, epsilon=1e-8)` also shrinks by `eta * lambda`."
Base.@kwdef struct AdamW
    eta::Float64 = 0.001
    beta::NTuple{2,Float64} = (0.9, 0.999)
    lambda::Float64 = 0
    epsilon::Float64 = 1e-8
end

for Rule in (Momentum, Nesterov, Adam, AdamW), count in 1:fieldcount(Rule)-1
    names = fieldnames(Rule)[1:count]
    @eval $(nameof(Rule))($(names...)) = $Rule(; $(names...))
end

"What an optimiser has learnt about one machine. `pcd!` gives it, and takes it to go on."
struct TrainingState
    handle::Handle
    # The optimiser holds views of its arrays.
    rbm::AbstractRBM
end

Base.show(io::IO, state::TrainingState) = print(io, "TrainingState of ", state.rbm)

# A rule is known by its name, so that those of Optimisers.jl serve without a dependency.
function TrainingState(rule, rbm::AbstractRBM)
    name, made = nameof(typeof(rule)), Ref(C_NULL)
    with_lent(rbm) do _, lent
        if name in (:Descent, :Momentum, :Nesterov)
            @checked ricci_rbm_sgd(lent::Pointer, rule.eta::Float64,
                                   (name === :Descent ? 0 : rule.rho)::Float64,
                                   (name === :Nesterov)::Int32, made::Ref{Pointer})
        elseif name in (:Adam, :AdamW)
            @checked ricci_rbm_adam(lent::Pointer, rule.eta::Float64, rule.beta[1]::Float64,
                                    rule.beta[2]::Float64, rule.epsilon::Float64,
                                    (name === :Adam ? 0 : decay(rule))::Float64, made::Ref{Pointer})
        else
            refuse("there is no optimiser ", name,
                   "\n  use Descent, Momentum, Nesterov, Adam or AdamW")
        end
    end
    return TrainingState(Handle(made[], @entry ricci_rbm_optimizer_free), rbm)
end

# The library multiplies the decay by the rate.
decay(rule) = hasproperty(rule, :couple) && !rule.couple ? rule.lambda / rule.eta : rule.lambda

"Sets the learning rate, as from a callback of `pcd!`."
function adjust!(state::TrainingState, eta::Real)
    @checked ricci_rbm_optimizer_set_rate(state.handle::Pointer, eta::Float64)
    return nothing
end
