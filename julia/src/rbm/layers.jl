"""
Independent units with `N` axes. The first axis of the array `par` runs over the parameters, and
each parameter, such as `layer.θ`, is a view of it.
"""
abstract type AbstractLayer{N} end

const KINDS = (binary=(:Binary, (:θ,), "are 0 or 1"),
               spin=(:Spin, (:θ,), "are -1 or 1"),
               potts=(:Potts, (:θ,), "are one-hot along the first axis"),
               gaussian=(:Gaussian, (:θ, :γ), "have the energy `|γ| x² / 2 - θ x`"),
               relu=(:ReLU, (:θ, :γ), "are Gaussian from 0 up"),
               drelu=(:dReLU, (:θp, :θn, :γp, :γn), "are one Gaussian above 0 and another below"),
               prelu=(:pReLU, (:θ, :γ, :Δ, :η),
                      "are dReLUs of `θ ± Δ / (1 ± η)` and `γ / (1 ± η)`"),
               xrelu=(:xReLU, (:θ, :γ, :Δ, :ξ), "are pReLUs with `η = ξ / (1 + |ξ|)`"))

for (own_kind, (Name, names, units)) in pairs(KINDS)
    text = """
           ```
           $Name(; $(join(names, ", ")))
           $Name([T=Float64], size)
           $Name(par)
           ```

           A layer whose units $units.
           """
    @eval begin
        @doc $text struct $Name{N,A} <: AbstractLayer{N}
            par::A
        end
        with_par(::Type{<:$Name}, par) = $Name{ndims(par) - 1,typeof(par)}(par)
        kind(::$Name) = $(QuoteNode(own_kind))
        $Name(par::AbstractArray) = with_par($Name, checked_par($Name, $names, par))
        $Name(; $(names...)) = checked($Name(stacked($(names...))))
        $Name(T::Type, dims::Dims) = $Name(neutral_par(T, $names, dims))
        $Name(dims::Dims) = $Name(Float64, dims)
    end
end

"Ricci draws all Potts units by Gumbel's method."
const PottsGumbel = Potts

"""
    Layer(kind, parameters...)

A layer whose kind is a symbol, such as `:binary` or `:drelu`. Its draws are floats.
"""
struct Layer{N,A} <: AbstractLayer{N}
    kind::Symbol
    par::A

    Layer{N,A}(kind, par) where {N,A} = new{N,A}(kind, par)
end

function Layer(kind::Symbol, parameters::AbstractArray...)
    isempty(parameters) && refuse("a layer needs its parameters")
    par = stacked(parameters...)
    return checked(Layer{ndims(par) - 1,typeof(par)}(kind, par))
end

kind(layer::Layer) = getfield(layer, :kind)
with_par(layer::Layer, par) = Layer{ndims(par) - 1,typeof(par)}(kind(layer), par)
with_par(layer::AbstractLayer, par) = with_par(typeof(layer), par)
typed(layer::Layer) = getfield(Boltzmann, KINDS[kind(layer)][1])(layer.par)

function checked_par(name, names, par::AbstractArray)
    ndims(par) > 0 && size(par, 1) == length(names) ||
        refuse(nameof(name), ": the first axis of this array must run over ", join(names, ", "),
               ", but its size is ", size(par), "\n  to give a parameter itself, write ",
               nameof(name), "(; ", join(names, ", "), ")")
    return owned(real_type(par), par)
end

function neutral_par(T::Type, names, dims::Dims)
    par = zeros(T, length(names), dims...)
    for (n, name) in enumerate(names)
        name in (:γ, :γp, :γn) && fill!(parameter(par, n), 1)
    end
    return par
end

function stacked(first::AbstractArray, others::AbstractArray...)
    for x in others
        size(x) == size(first) && device(x) == device(first) ||
            refuse("a layer's parameters must be alike, but one has size ", size(first), " on ",
                   device(first).name, " and another ", size(x), " on ", device(x).name)
    end
    par = fresh(first, real_type(first, others...), (1 + length(others), size(first)...))
    for (n, x) in enumerate((first, others...))
        convert_into!(parameter(par, n), x)
    end
    return par
end

parameter(par::AbstractArray{T,N}, n::Int) where {T,N} = view(par, n, ntuple(_ -> :, Val(N - 1))...)

Base.propertynames(layer::AbstractLayer) = (fieldnames(typeof(layer))..., KINDS[kind(layer)][2]...)

Base.@constprop :aggressive function Base.getproperty(layer::AbstractLayer, name::Symbol)
    (name === :par || name === :kind) && return getfield(layer, name)
    names = KINDS[kind(layer)][2]
    n = findfirst(==(name), names)
    n === nothing && refuse("a ", kind(layer), " layer has ", join(names, ", "), ", but no ", name)
    return parameter(getfield(layer, :par), n)
end

Base.size(layer::AbstractLayer) = Base.tail(size(layer.par))
Base.size(layer::AbstractLayer, d::Integer) = size(layer.par, d + 1)
Base.ndims(::AbstractLayer{N}) where {N} = N
Base.length(layer::AbstractLayer) = prod(size(layer))
Base.show(io::IO, layer::AbstractLayer) = print(io, KINDS[kind(layer)][1], "(", size(layer), ")")

for Name in (:dReLU, :pReLU, :xReLU)
    @eval function $Name(layer::AbstractLayer)
        into = $Name(fresh(layer.par, eltype(layer.par), (4, size(layer)...)))
        with_lent(layer) do scope, lent
            @checked ricci_rbm_layer_convert(lent::Pointer, lend_layer(scope, into)::Pointer)
        end
        return into
    end
end

"The axes of `x` that follow those of the layer."
function batch_size(::AbstractLayer{N}, x::AbstractArray{T,M}) where {N,T,M}
    return ntuple(d -> size(x, N + d), Val(max(M - N, 0)))
end
