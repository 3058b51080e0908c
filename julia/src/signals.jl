# What NNlib's extension builds its sampling and its audio functions on.

const TRANSFORMS = Dict(:fft => 0, :ifft => 1, :rfft => 2, :irfft => 3)

"One of the `TRANSFORMS`, along the first axis of `x`, for a signal of `n` samples."
fourier(x; options...) = evaluate(fourier, (x,), options)

function launch(::typeof(fourier), scope, places, x; transform::Symbol, n::Int, ortho::Bool=false)
    @checked ricci_fft(x::Pointer, TRANSFORMS[transform]::Int32, n::Int64, (-1)::Int32,
                       (ortho ? "ortho" : "backward")::Cstring, places[1]::Ref{Pointer})
end

"`x` is (spatial..., channels, batch), and `grid` is (coordinates, spatial..., batch)."
grid_sample(x, grid; options...) = evaluate(grid_sample, (x, grid), options)

function launch(::typeof(grid_sample), scope, places, x, grid; padding_mode::Symbol=:zeros)
    @checked ricci_grid_sample(x::Pointer, grid::Pointer, "bilinear"::Cstring,
                               String(padding_mode)::Cstring, true::Int32, places[1]::Ref{Pointer})
end
