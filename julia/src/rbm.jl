"""
    Layer(kind, parameters...)

A layer of an [`RBM`](@ref): `:binary`, `:spin` or `:potts` with θ; `:gaussian` or `:relu` with θ
and γ; or `:drelu` with θ₊, θ₋, γ₊ and γ₋. A Potts layer is one-hot along its first axis.
"""
struct Layer
    kind::Symbol
    parameters::Vector{Any}

    Layer(kind::Symbol, parameters::AbstractArray...) = new(kind, Any[parameters...])
end

"""
    RBM(visible::Layer, hidden::Layer, w)
    RBM(path; device="cpu")

A restricted Boltzmann machine with a copy of these parameters, or that of a checkpoint. The axes of
`w` are the hidden layer's, then the visible one's. A batch has its layer's axes, then any others.
"""
struct RBM
    handle::Handle
    device::Device
end

function RBM(visible::Layer, hidden::Layer, w::AbstractArray)
    return with_scope(device(w); reversed=true) do scope
        v, h = lend_all(scope, visible.parameters), lend_all(scope, hidden.parameters)
        made = Ref(C_NULL)
        GC.@preserve v h @checked ricci_rbm_new(
            CLayer(c_name(visible.kind), pointer(v), length(v))::Ref{CLayer},
            CLayer(c_name(hidden.kind), pointer(h), length(h))::Ref{CLayer},
            lend(scope, w)::Pointer, made::Ref{Pointer})
        RBM(Handle(made[], @entry ricci_rbm_free), scope.device)
    end
end

function RBM(path::AbstractString; device=HOST)
    home, made = Device(device), Ref(C_NULL)
    @checked ricci_rbm_load(path::Cstring, home.handle::Pointer, made::Ref{Pointer})
    return RBM(Handle(made[], @entry ricci_rbm_free), home)
end

Base.show(io::IO, rbm::RBM) = print(io, "RBM on ", rbm.device.name)

"""
    sample_h_from_v(rbm, v; beta=1, seed=rand(Int64))

Draws the hidden units at the inverse temperature `beta`. A seed draws alike on every device.
"""
sample_h_from_v(rbm::RBM, v; options...) = evaluate(sample_h_from_v, (v,), (; rbm, options...))

"""
    sample_v_from_h(rbm, h; beta=1, seed=rand(Int64))

Draws the visible units.
"""
sample_v_from_h(rbm::RBM, h; options...) = evaluate(sample_v_from_h, (h,), (; rbm, options...))

"""
    sample_v_from_v(rbm, v; steps=1, fixed=nothing, beta=1, seed=rand(Int64))

Runs Gibbs sweeps. A unit keeps its value where the bools of `fixed` are true.
"""
sample_v_from_v(rbm::RBM, v; options...) = evaluate(sample_v_from_v, (v,), (; rbm, options...))

"`sample_h_from_v`, written into `h`."
function sample_h_from_v!(h, rbm::RBM, v; options...)
    return evaluate(sample_h_from_v, (v,), (; rbm, options...), (h,))
end

"`sample_v_from_h`, written into `v`."
function sample_v_from_h!(v, rbm::RBM, h; options...)
    return evaluate(sample_v_from_h, (h,), (; rbm, options...), (v,))
end

"`sample_v_from_v`, written into `next`, which may be `v`."
function sample_v_from_v!(next, rbm::RBM, v; options...)
    return evaluate(sample_v_from_v, (v,), (; rbm, options...), (next,))
end

const Sampler = Union{typeof(sample_h_from_v),typeof(sample_v_from_h),typeof(sample_v_from_v)}

function launch(::typeof(sample_h_from_v), scope, places, v; rbm, beta=1, seed=rand(Int64))
    @checked ricci_rbm_sample_h_from_v(rbm.handle::Pointer, (seed % Int64)::Int64, v::Pointer,
                                       beta::Float64, places[1]::Ref{Pointer})
end

function launch(::typeof(sample_v_from_h), scope, places, h; rbm, beta=1, seed=rand(Int64))
    @checked ricci_rbm_sample_v_from_h(rbm.handle::Pointer, (seed % Int64)::Int64, h::Pointer,
                                       beta::Float64, places[1]::Ref{Pointer})
end

function launch(::typeof(sample_v_from_v), scope, places, v; rbm, steps=1, fixed=nothing, beta=1,
                seed=rand(Int64))
    @checked ricci_rbm_sample_v_from_v(rbm.handle::Pointer, (seed % Int64)::Int64, v::Pointer,
                                       steps::Int64, beta::Float64, lend(scope, fixed)::Pointer,
                                       places[1]::Ref{Pointer})
end
