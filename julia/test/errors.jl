@testset "the library's message arrives" begin
    product = Formula("C[i,j] := A[i,k] * B[k,j]")
    @test_throws RicciError Formula("y[i := x")
    @test_throws "index k has two ranges" product(A=ones(3, 4), B=ones(5, 2))
    @test_throws "opencl" product(A=ones(2, 2), B=to(ones(2, 2), "opencl"))
    @test_throws "abacus" Device("abacus")
    @test_throws RicciError Device(:opencl, C_NULL, C_NULL)
    @test_throws RicciError Device(:cuda, C_NULL, 999)
    @test_throws RicciError Device(:metal, C_NULL)
    @test_throws "tanh" Ricci.RBM(Ricci.Layer(:tanh, ones(1)), Ricci.Layer(:spin, ones(1)), ones(1, 1))
    @test_throws RicciError rrule(product, (A=ones(3, 4), B=ones(5, 2)))
    @test rrule(product, (A=ones(1, 1), B=ones(1, 1)))[2](ones(1, 1))[2].A == ones(1, 1)
end

@testset "unsupported values are refused" begin
    same = Formula("y[i] := x[i]")
    for x in Any[[1im], UInt64[1], ["a"], Any[1], BigFloat[1], [1, missing]]
        @test_throws "is not supported" same(; x)
    end
    @test_throws "is not supported" to([1im], "opencl")
    @test_throws "array or a number" same(x="a")
    @test_throws "does not fit" Formula("y := n")(n=typemax(UInt64))
end

@testset "bad options and targets are refused" begin
    x, w = ones(4, 4, 1, 1), ones(2, 2, 1, 1)
    @test_throws "stride must be at least 1" conv(x, w; stride=0)
    @test_throws "2 spatial axes" conv(x, w; pad=(1, 1, 1))
    @test_throws "pad_mode" conv(x, w; pad_mode=:mirror)
    @test_throws "1 to 3 spatial axes" conv(ones(4), ones(2))
    @test_throws "expected an array" conv(x, 2)
    for y in (zeros(2, 2, 1, 1), zeros(Float32, 3, 3, 1, 1))
        @test_throws RicciError Ricci.conv!(y, x, w)
        @test iszero(y)
    end
    @test_throws "has 2 results" Ricci.rnn!((x,), x, nothing, recurrent_weights(1))
end

@testset "a missing library is named" begin
    withenv("RICCI_LIBRARY" => joinpath(mktempdir(), "absent.so")) do
        @test_throws r"absent\.so.*set RICCI_LIBRARY"s Ricci.open_library()
    end
end

@testset "no method is ambiguous" begin
    @test isempty(detect_ambiguities(Ricci))
end

@testset "each task gets its own message" begin
    tasks = map(1:8) do n
        Threads.@spawn all(1:50) do _
            yield()
            try
                Device("absent$n") === nothing
            catch error
                occursin("absent$n", error.message)
            end
        end
    end
    @test all(fetch, tasks)
end
