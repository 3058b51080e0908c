# Views of a 4×3×2 array of Int32 that strides can express.
const STRIDED = [
    x -> x,
    x -> view(x, 2:3, :, 2),
    x -> view(x, 4:-2:1, 3:-1:1, :),
    x -> view(x, 2, 3, 1),
    x -> view(x, 3:3:20),
    x -> PermutedDimsArray(x, (3, 1, 2)),
    x -> transpose(view(x, :, :, 2)),
    x -> view(x, 2, :, 1)',
    x -> reshape(view(x, 1:2, :, :), 2, 1, 6),
    x -> reshape(view(x, 4:-1:1, 2, :), 2, 2, 2),
    x -> reshape(view(x, 1:2:3, :, :), 3, 4),
    x -> view(reshape(PermutedDimsArray(view(x, :, 3:-1:1, :), (2, 1, 3)), 3, 2, 2, 2), :, 2, :, 1),
    x -> reinterpret(UInt32, view(x, 1:2:3, :, 1)),
    x -> reinterpret(Int16, view(x, 2:3, :, 1)),
    x -> reinterpret(Int64, view(x, 3:4, :, 2)),
    x -> reinterpret(reshape, Int16, view(x, 1, :, 1)),
    x -> reinterpret(reshape, Int64, view(x, 1:2, :, 1)),
]

const COPY = Formula("y[...] := x[...]")
const INCREMENT = Formula("x[...] += 1")

numbered() = reshape(collect(Int32, 1:24), 4, 3, 2)

@testset "strided view $n is read and written in place" for (n, look) in enumerate(STRIDED)
    x, expected = numbered(), numbered()
    seen = look(expected)
    @test all(COPY(x=look(x)) .== collect(seen))
    gpu = to(x, "opencl")
    @test to(look(gpu), "cpu") == collect(seen)
    for i in CartesianIndices(seen)
        seen[i] += one(eltype(seen))
    end
    INCREMENT(x=look(x))
    @test x == expected
    Ricci.assign!(look(gpu), collect(seen))
    @test Array(gpu) == expected
end

@testset "a reshape has strides exactly when its elements are evenly spaced" begin
    x = reshape(collect(1:144), 6, 4, 6)
    picks = [(1:6, 1:2:5, 6:-1:1, 1:2, 3:3), (1:4, 4:-1:1, 1:2:3, 2:2), (1:6, 6:-1:1, 2:3)]
    wrong = 0
    for index in Iterators.product(picks...)
        part = view(x, map(i -> first(i):step(i):last(i), index)...)
        for a in 1:length(part), b in 1:4
            length(part) % (a * b) == 0 || continue
            shaped = reshape(part, a, b, :)
            # Each element is its own address.
            spaced = all(d -> size(shaped, d) == 1 || allequal(diff(collect(shaped); dims=d)), 1:3)
            wrong += spaced != (Ricci.layout(shaped) !== nothing) || Ricci.duplicate(shaped) != shaped
        end
    end
    @test wrong == 0
end

@testset "other arrays are copied, and cannot be written" begin
    x = numbered()
    for other in Any[2:2:8, trues(3), view(x, [3, 1], :, 1), vec(view(x, 1:3, :, 1)),
                     Symmetric(x[1:3, :, 1]), UpperTriangular(x[1:3, :, 1]),
                     reinterpret(Int64, view(x, 1:2:3, 1, 1)),
                     reinterpret(Int32, view(UInt8.(1:9), 2:9)),
                     reinterpret(Float64, [1.0 + 2im, 3.0 + 4im]')]
        @test COPY(x=other) == collect(other)
        @test_throws "read-only" Formula("x[...] = 0")(x=other)
    end
    @test x == numbered()
    @test_throws "not strided" Ricci.batched_mul!(view(ones(2, 2), [1, 2], :), ones(2, 2), ones(2, 2))
end

@testset "the parts of complex numbers are written in place" begin
    z = [1.0 + 2im, 3.0 + 4im]
    INCREMENT(x=view(reinterpret(reshape, Float64, z), 2, :))
    @test z == [1 + 3im, 3 + 5im]
end

struct Wrapper <: AbstractVector{Int}
    inner::Any
end
Base.size(x::Wrapper) = size(x.inner)
Base.getindex(x::Wrapper, i::Int) = x.inner[i]
Base.strides(x::Wrapper) = strides(x.inner)
Base.elsize(::Type{Wrapper}) = sizeof(Int)
Base.unsafe_convert(::Type{Ptr{Int}}, x::Wrapper) = pointer(x.inner)

@testset "another package's array joins through Base's strided interface" begin
    x = [1, 2, 3, 4]
    INCREMENT(x=Wrapper(view(x, 4:-2:1)))
    @test x == [1, 3, 3, 5]
    @test COPY(x=Wrapper(1:3)) == 1:3
end

@testset "reshaped slices multiply in batches on $device" for device in DEVICES
    x, b = randn(Float32, 4, 2, 3, 8), randn(Float32, 3, 3, 8)
    for dims in 1:2, (n, slice) in enumerate(eachslice(to(x, device); dims))
        c = batched_mul(reshape(slice, :, 3, 8), to(b, device))
        @test Array(c) ≈ loop_batched_mul(collect(selectdim(x, dims, n)), b)
    end
end
