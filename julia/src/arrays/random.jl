# Draws are made on the device, from a key that Julia's generator gives. So `Random.seed!` decides
# them, and they are the same on every device.

function draw!(rng::AbstractRNG, y::AbstractTensor{T}, value::String) where {T}
    target = element(:y, reverse(indices(ndims(y))))
    # A draw follows the row-major position, and this makes that the order of the memory.
    seen = permuted(y, ntuple(d -> ndims(y) + 1 - d, Val(ndims(y))))
    update!(seen, "$target = $(type_name(T))($value)", (:key => random_key(rng, y),); narrow=true)
    return y
end

random_key(rng::AbstractRNG, like::AbstractTensor) = duplicate(fill(rand(rng, Int64)), device(like))

function uniform_text(y::AbstractTensor{T}) where {T}
    T === Bool && return "uniform(key) < 0.5"
    # Rounding to the nearest would give 1.
    T === Float16 && return "floor(2048uniform(key)) / 2048"
    T <: AbstractFloat && return "uniform(key)"
    steps = column_major(size(y), 1)
    return "philox(key, 0" * join(" + $(steps[d])*i$d" for d in 1:ndims(y)) * ")"
end

Random.rand!(rng::AbstractRNG, y::AbstractTensor) = draw!(rng, y, uniform_text(y))
Random.randn!(rng::AbstractRNG, y::AbstractTensor{T}) where {T} = draw!(rng, y, "normal(key)")

function Random.randexp!(rng::AbstractRNG, y::AbstractTensor{T}) where {T}
    return draw!(rng, y, "-log1p(-uniform(key))")
end

function Random.rand!(rng::AbstractRNG, y::AbstractTensor, choices::AbstractRange)
    isempty(choices) && throw(ArgumentError("there is nothing to choose from"))
    bits = Random.rand!(rng, similar(y, Int))
    return y .= first(choices) .+ step(choices) .* mod.(bits, length(choices))
end

Random.rand!(y::AnyTensor) = Random.rand!(Random.default_rng(), y)
Random.rand!(rng::AbstractRNG, y::Wrapped) = (Random.rand!(rng, as_tensor(y)); y)
