# Sampling on a grid, and short-time Fourier transforms.

function NNlib.grid_sample(x::AbstractTensor{T,N}, grid; padding_mode=:zeros) where {T,N}
    return Ricci.grid_sample(x, grid; padding_mode)
end

function NNlib.∇grid_sample(dy::AbstractArray{T,N}, x::AbstractTensor{T,N}, grid;
                            padding_mode=:zeros) where {T,N}
    return Base.tail(Ricci.rrule(Ricci.grid_sample, x, grid; padding_mode)[2](dy))
end

const FRAMES = Ricci.Formula("y[s,f,b] := x[s + \$hop * f, b] * w[s]")
const UNWINDOWED = Ricci.Formula("y[s,f,b] := x[s,f,b] / w[s]")
const SCALED = Ricci.Formula("y[s,f,b] := x[s,f,b] * scale")
const POWERS = Ricci.Formula("y[s,f,b] := abs(x[s,f,b] * scale + tiny)^power")

"A shorter window lies in the middle of the frame."
function whole_window(window, n_fft::Int, x::AbstractTensor)
    window === nothing && return Ricci.to(ones(real(eltype(x)), n_fft), device(x))
    spare = n_fft - length(window)
    0 <= spare < n_fft ||
        throw(ArgumentError("the window has $(length(window)) samples, but n_fft is $n_fft"))
    return spare == 0 ? window : NNlib.pad_zeros(window, (spare ÷ 2, spare - spare ÷ 2); dims=1)
end

function NNlib.stft(x::AbstractTensor; n_fft::Int, hop_length::Int=n_fft ÷ 4, window=nothing,
                    center::Bool=true, normalized::Bool=false)
    signals = reshape(center ? NNlib.pad_reflect(x, n_fft ÷ 2; dims=1) : x, :, prod(size(x)[2:end]))
    0 < n_fft <= size(signals, 1) && hop_length > 0 ||
        throw(ArgumentError("$(size(signals, 1)) samples have no frames of $n_fft, $hop_length apart"))
    frames = FRAMES((x=signals, w=whole_window(window, n_fft, x), hop=hop_length))
    transform = eltype(x) <: Complex ? :fft : :rfft
    y = Ricci.fourier(frames; transform, n=n_fft, ortho=normalized)
    return reshape(y, size(y, 1), size(y, 2), size(x)[2:end]...)
end

# As in NNlib, each sample comes from the first frame that has it.
function NNlib.istft(y::AbstractTensor; n_fft::Int, hop_length::Int=n_fft ÷ 4, window=nothing,
                     center::Bool=true, normalized::Bool=false, return_complex::Bool=false,
                     original_length::Union{Nothing,Int}=nothing)
    0 < hop_length <= n_fft ||
        throw(ArgumentError("hop_length must be from 1 to n_fft, but is $hop_length"))
    parts = Ricci.fourier(reshape(y, size(y, 1), size(y, 2), :);
                          transform=return_complex ? :ifft : :irfft, n=n_fft, ortho=normalized)
    frames = UNWINDOWED((x=parts, w=whole_window(window, n_fft, y)))
    margin = center ? n_fft ÷ 2 : 0
    count = something(original_length, n_fft + hop_length * (size(y, 2) - 1) - 2margin)
    places = map(t -> t + max(cld(t - n_fft, hop_length), 0) * (n_fft - hop_length), margin .+ (1:count))
    return reshape(reshape(frames, :, size(frames, 3))[places, :], count, size(y)[3:end]...)
end

function NNlib.spectrogram(x::AbstractTensor{T}; pad::Int=0, window, power::Real=2.0,
                           window_normalized::Bool=false, options...) where {T}
    padded = pad > 0 ? NNlib.pad_zeros(x, pad; dims=1) : x
    z = NNlib.stft(reshape(padded, size(padded, 1), :); window, options...)
    scale = window_normalized ? inv(sqrt(sum(abs2, window))) : one(T)
    y = power > 0 ? POWERS((; x=z, scale, tiny=eps(T), power=T(power))) : SCALED((; x=z, scale))
    return reshape(y, size(y, 1), size(y, 2), size(x)[2:end]...)
end
