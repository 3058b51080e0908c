# Rules for the functions of Base whose usual ones would index single elements, or leave the device.

const FloatTensor = AbstractTensor{<:AbstractFloat}

"The tangent of a tensor is a tensor of its type, on its device."
function ProjectTo(x::AbstractTensor{T}) where {T<:Union{AbstractFloat,Signed,Unsigned}}
    # Integers have tangents of Float64, where the device has that.
    is_held = T <: AbstractFloat || Ricci.supports(Ricci.device(x), Float64)
    element = ProjectTo(is_held ? zero(T) : 0f0)
    return ProjectTo{AbstractTensor}(; element, axes=axes(x), device=Ricci.device(x))
end

function (project::ProjectTo{AbstractTensor})(dx::Union{AbstractArray,Number})
    y = ProjectTo{AbstractArray}(; project.element, project.axes)(dx)
    return y isa AbstractArray ? Ricci.as_tensor_on(project.device, y) : y
end

"A rule whose only tangent is `pullback(ȳ)`, for the first of the arguments."
function unary_rule(pullback, y, others::Tuple=())
    function back(ȳ)
        Δ = unthunk(ȳ)
        x̄ = Δ isa AbstractZero ? Δ : @thunk(pullback(Δ))
        return (NoTangent(), x̄, map(_ -> NoTangent(), others)...)
    end
    return y, back
end

for A in (Array, Tensor)
    @eval function rrule(T::Type{<:$A}, x::$(A === Array ? FloatTensor : Array{<:AbstractFloat}))
        return unary_rule(Δ -> ProjectTo(x)(Ricci.moved_like(x, Δ)), T(x))
    end
end

as_array(x::AbstractTensor, Δ::AbstractArray) = Δ
as_array(x::AbstractTensor, Δ::Number) = fill!(similar(x, ()), Δ)

function spread(x::AbstractTensor, Δ, indices::Tuple)
    return Ricci.combine_at!(zero(x), "+", "+=", as_array(x, Δ), indices)
end

rrule(::typeof(getindex), x::FloatTensor, i...) = unary_rule(Δ -> spread(x, Δ, i), x[i...], i)
rrule(::typeof(view), x::FloatTensor, i...) = unary_rule(Δ -> spread(x, Δ, i), view(x, i...), i)

function rrule(::typeof(view), x::FloatTensor, first::Integer, rest::Integer...)
    return invoke(rrule, Tuple{typeof(view),FloatTensor,Vararg{Any}}, view, x, first, rest...)
end

rrule(::typeof(sum), x::FloatTensor; dims=:) = unary_rule(Δ -> similar(x) .= Δ, sum(x; dims))

"A rule by the library's own gradient, for a function whose result may be a number."
function library_rule(f, x::FloatTensor; is_number::Bool=false)
    y, back = Ricci.differentiate_call(f, x)
    return unary_rule(back, is_number ? Ricci.as_number(y) : y)
end

function rrule(::typeof(prod), x::FloatTensor; dims=:)
    return library_rule(x -> Ricci.reduce_axes(*, Ricci.lazily(identity, x), dims), x;
                        is_number=dims === (:))
end

for A in (FloatTensor, AbstractTensor{<:AbstractFloat,1})
    @eval rrule(::typeof(cumprod), x::$A; dims=nothing) = library_rule(x -> cumprod(x; dims), x)
end

# As for an Array, the first of equal extremes gets the whole gradient.
for (f, op) in ((maximum, max), (minimum, min))
    @eval function rrule(::typeof($f), x::FloatTensor; dims=:)
        return unary_rule($f(x; dims)) do Δ
            _, places = Ricci.locate($op, x, dims)
            similar(x) .= ifelse.(reshape(Ricci.positions(x), size(x)) .== places, Δ, 0)
        end
    end
end

"The rule of `reduce(f.(x))`, for `outer(f, x)`."
function mapped_rule(reduce, config::RuleConfig, f, x::AbstractTensor)
    y, back = rrule_via_ad(config, (f, x) -> reduce(f.(x)), f, x)
    return y, ȳ -> (NoTangent(), Base.tail(back(ȳ))...)
end

for outer in (sum, prod, maximum, minimum)
    @eval function rrule(config::RuleConfig{>:HasReverseMode}, ::typeof($outer),
                         f::Union{Function,Type}, x::AbstractTensor; dims=:)
        return mapped_rule(y -> $outer(y; dims), config, f, x)
    end
end

function rrule(::RuleConfig{>:HasReverseMode}, ::typeof(sum), ::typeof(abs2),
               x::AbstractTensor{T}; dims=:) where {T<:Union{Real,Complex}}
    back(ȳ) = (NoTangent(), NoTangent(), @thunk(similar(x, float(T)) .= 2 .* x .* unthunk(ȳ)))
    return sum(abs2, x; dims), back
end

for (op, outer) in ((+) => sum, (*) => prod, max => maximum, min => minimum)
    @eval function rrule(config::RuleConfig{>:HasReverseMode}, ::typeof(mapreduce), f,
                         ::typeof($op), x::AbstractTensor; dims=:, init=nothing)
        y, back = mapped_rule(config, f, x) do mapped
            init === nothing ? $outer(mapped; dims) : $op.(init, $outer(mapped; dims))
        end
        return y, ȳ -> ((_, df, dx) = back(ȳ); (NoTangent(), df, NoTangent(), dx))
    end
end
