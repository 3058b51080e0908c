"A plain, centred or standardised machine."
abstract type AbstractRBM end

"""
    RBM(visible, hidden, w)

A restricted Boltzmann machine over these layers and weights, which it shares. The axes of `w` are
the visible layer's, then the hidden one's. A batch has its layer's axes, then any others.
"""
struct RBM{V,H,W} <: AbstractRBM
    visible::V
    hidden::H
    w::W

    RBM{V,H,W}(parts...) where {V,H,W} = new{V,H,W}(parts...)
end

"""
    CenteredRBM(rbm, [offset_v, offset_h])
    CenteredRBM(visible, hidden, w, [offset_v, offset_h])

A machine whose `w` couples `v - offset_v` to `h - offset_h`. It shares the parameters as they are,
where [`center`](@ref) keeps the distribution.
"""
struct CenteredRBM{V,H,W,Ov,Oh} <: AbstractRBM
    visible::V
    hidden::H
    w::W
    offset_v::Ov
    offset_h::Oh

    CenteredRBM{V,H,W,Ov,Oh}(parts...) where {V,H,W,Ov,Oh} = new{V,H,W,Ov,Oh}(parts...)
end

"""
    StandardizedRBM(rbm, [offset_v, offset_h, scale_v, scale_h])
    StandardizedRBM(visible, hidden, w, offset_v, offset_h, scale_v, scale_h)

A machine whose `w` couples `(v - offset_v) ./ scale_v` to `(h - offset_h) ./ scale_h`. It shares
the parameters as they are, where [`standardize`](@ref) keeps the distribution.
"""
struct StandardizedRBM{V,H,W,Ov,Oh,Sv,Sh} <: AbstractRBM
    visible::V
    hidden::H
    w::W
    offset_v::Ov
    offset_h::Oh
    scale_v::Sv
    scale_h::Sh

    function StandardizedRBM{V,H,W,Ov,Oh,Sv,Sh}(parts...) where {V,H,W,Ov,Oh,Sv,Sh}
        return new{V,H,W,Ov,Oh,Sv,Sh}(parts...)
    end
end

const Model = Union{AbstractLayer,AbstractRBM}

assemble(parts::Vararg{Any,3}) = RBM{map(typeof, parts)...}(parts...)
assemble(parts::Vararg{Any,5}) = CenteredRBM{map(typeof, parts)...}(parts...)
assemble(parts::Vararg{Any,7}) = StandardizedRBM{map(typeof, parts)...}(parts...)

offsets(::RBM) = ()
offsets(rbm::AbstractRBM) = (rbm.offset_v, rbm.offset_h)
scales(::AbstractRBM) = ()
scales(rbm::StandardizedRBM) = (rbm.scale_v, rbm.scale_h)

"One of the model's arrays, for its type and its device."
storage(layer::AbstractLayer) = layer.par
storage(rbm::AbstractRBM) = rbm.visible.par

map_arrays(f, layer::AbstractLayer) = with_par(layer, f(layer.par))

function map_arrays(f, rbm::AbstractRBM)
    return assemble(map_arrays(f, rbm.visible), map_arrays(f, rbm.hidden), f(rbm.w),
                    map(f, offsets(rbm))..., map(f, scales(rbm))...)
end

for_both(rbm, value) = map(layer -> filled(rbm.w, value, size(layer)), (rbm.visible, rbm.hidden))

function require_size(name, x::AbstractArray, wanted::Dims, reason)
    size(x) == wanted || refuse(name, " has size ", size(x), ", but needs ", reason, ", ", wanted)
    return nothing
end

"A checked machine, whose arrays all have one type."
function machine(visible::AbstractLayer, hidden::AbstractLayer, w::AbstractArray, others...)
    require_size("w", w, (size(visible)..., size(hidden)...),
                 "that of the visible layer and then that of the hidden")
    T = real_type(visible.par, hidden.par, w)
    return checked(map_arrays(Base.Fix1(owned, T), assemble(visible, hidden, w, others...)))
end

RBM(visible::AbstractLayer, hidden::AbstractLayer, w::AbstractArray) = machine(visible, hidden, w)

"Shares the layers and `w`, and leaves out any offsets and scales."
RBM(rbm::AbstractRBM) = assemble(rbm.visible, rbm.hidden, rbm.w)

"""
    RBM(visible::Layer, hidden::Layer, w)

A machine with a copy of these parameters. Here the axes of `w` are the hidden layer's, then the
visible one's. Those of the machine's own `w` are the other way round, as in every machine.
"""
function RBM(visible::Layer, hidden::Layer, w::AbstractArray)
    require_size("w", w, (size(hidden)..., size(visible)...),
                 "that of the hidden layer and then that of the visible")
    own(layer) = map_arrays(x -> copyto!(fresh(w, eltype(x), size(x)), x), layer)
    T = real_type(visible.par, hidden.par, w)
    return machine(own(visible), own(hidden), copied(T, rotated(w, Val(ndims(hidden))), w))
end

function CenteredRBM(visible::AbstractLayer, hidden::AbstractLayer, w::AbstractArray,
                     offset_v::AbstractArray, offset_h::AbstractArray)
    return machine(visible, hidden, w, offset_v, offset_h)
end

function CenteredRBM(visible::AbstractLayer, hidden::AbstractLayer, w::AbstractArray)
    return CenteredRBM(machine(visible, hidden, w))
end

CenteredRBM(rbm::RBM) = assemble(rbm.visible, rbm.hidden, rbm.w, for_both(rbm, 0)...)

function CenteredRBM(rbm::RBM, offset_v::AbstractArray, offset_h::AbstractArray)
    return machine(rbm.visible, rbm.hidden, rbm.w, offset_v, offset_h)
end

function StandardizedRBM(visible::AbstractLayer, hidden::AbstractLayer, w::AbstractArray,
                         four::Vararg{AbstractArray,4})
    return machine(visible, hidden, w, four...)
end

function StandardizedRBM(rbm::RBM)
    return assemble(rbm.visible, rbm.hidden, rbm.w, for_both(rbm, 0)..., for_both(rbm, 1)...)
end

function StandardizedRBM(rbm::RBM, four::Vararg{AbstractArray,4})
    return machine(rbm.visible, rbm.hidden, rbm.w, four...)
end

"`BinaryRBM(a, b, w)` has two binary layers, with the fields `a` and `b`."
BinaryRBM(a::AbstractArray, b, w) = RBM(Binary(; θ=a), Binary(; θ=b), w)

"`SpinRBM(a, b, w)` has two layers of spins, with the fields `a` and `b`."
SpinRBM(a::AbstractArray, b, w) = RBM(Spin(; θ=a), Spin(; θ=b), w)

"`HopfieldRBM(g, [θ, γ], w)` has visible spins with the fields `g`, and Gaussian hidden units."
HopfieldRBM(g::AbstractArray, θ, γ, w) = RBM(Spin(; θ=g), Gaussian(; θ, γ), w)
HopfieldRBM(g::AbstractArray, w::AbstractArray) = with_unit_gaussians(Spin(; θ=g), w)

"`GaussianRBM(θv, γv, [θh, γh], w)` has two Gaussian layers."
GaussianRBM(θv, γv, θh, γh, w) = RBM(Gaussian(; θ=θv, γ=γv), Gaussian(; θ=θh, γ=γh), w)
GaussianRBM(θ, γ, w) = with_unit_gaussians(Gaussian(; θ, γ), w)

function with_unit_gaussians(visible::AbstractLayer, w::AbstractArray)
    θ, γ = map(value -> filled(visible.par, value, batch_size(visible, w)), (0, 1))
    return RBM(visible, Gaussian(; θ, γ), w)
end

const Size = Union{Int,Dims}

for Name in (:BinaryRBM, :SpinRBM, :HopfieldRBM)
    @eval $Name(n::Size, m::Size) = $Name(Float64, n, m)
end
BinaryRBM(T::Type, n::Size, m::Size) = BinaryRBM(zeros(T, n), zeros(T, m), zeros(T, n..., m...))
SpinRBM(T::Type, n::Size, m::Size) = SpinRBM(zeros(T, n), zeros(T, m), zeros(T, n..., m...))
HopfieldRBM(T::Type, n::Size, m::Size) = HopfieldRBM(zeros(T, n), zeros(T, n..., m...))

CenteredBinaryRBM(a, b, w, offsets...) = CenteredRBM(BinaryRBM(a, b, w), offsets...)
BinaryStandardizedRBM(a, b, w, four...) = StandardizedRBM(BinaryRBM(a, b, w), four...)
SpinStandardizedRBM(a, b, w, four...) = StandardizedRBM(SpinRBM(a, b, w), four...)

"The machine with its layers exchanged. `keep` gets a view of `w` that has the hidden axes first."
function exchanged(rbm::AbstractRBM, keep=identity)
    return assemble(rbm.hidden, rbm.visible, keep(rotated(rbm.w, Val(ndims(rbm.visible)))),
                    reverse(offsets(rbm))..., reverse(scales(rbm))...)
end

"The machine with its layers exchanged. It shares all but `w`."
mirror(rbm::AbstractRBM) = exchanged(rbm, w -> copied(eltype(w), w, rbm.w))

device(model::Model) = device(storage(model))
to(model::Model, onto) = map_arrays(x -> to(x, onto), model)

"A copy of an array, a layer or a machine, in `Array`s."
cpu(x::AbstractArray) = Array(x)
cpu(model::Model) = map_arrays(cpu, model)

"An array, a layer or a machine on CUDA, Metal or else OpenCL, with Float32 in place of Float64."
gpu(x::AbstractArray) = to(eltype(x) == Float64 ? copied(Float32, x) : x, first_gpu())
gpu(model::Model) = map_arrays(gpu, model)

function first_gpu()
    for name in ("cuda", "metal")
        try
            return Device(name)
        catch error
            error isa RicciError || rethrow()
        end
    end
    return Device("opencl")
end

function Base.show(io::IO, rbm::AbstractRBM)
    print(io, nameof(typeof(rbm)), "(", rbm.visible, ", ", rbm.hidden, ") on ", device(rbm).name)
end
