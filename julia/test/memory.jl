const SQUARE = Formula("y[i] := x[i]^2")

# Only the pullback and the view outlive this call.
@noinline function orphans(n, device)
    x = to(fill(Float64(n), 2000), device)
    return rrule(SQUARE, (x=view(x, 1:2:2000),))[2], view(SQUARE(; x), 5:6)
end

@testset "pullbacks and views keep their memory on $device" for device in DEVICES
    kept = [orphans(n, device) for n in 1:20]
    GC.gc()
    Ricci.release_cached_memory()
    litter = [to(fill(NaN, 2000), device) for _ in 1:50]
    GC.gc()
    seed = to(ones(1000), device)
    @test all(n -> host(kept[n][1](seed)[2].x) == fill(2n, 1000), 1:20)
    @test all(n -> host(kept[n][2]) == [n^2, n^2], 1:20)
    @test all(x -> all(isnan, host(x)), litter)
end

@noinline function watched_input()
    x = ones(1000)
    rrule(SQUARE, (; x))
    return WeakRef(x)
end

@testset "a dropped pullback lets its inputs go" begin
    input = watched_input()
    GC.gc()
    @test input.value === nothing
end

@testset "dropped tensors do not fill the device" begin
    t = to(Float32[0], "opencl")
    Ricci.reset_stats()
    foreach(_ -> similar(t, 1 << 23), 1:64)
    @test Ricci.stats().peak_bytes < 1 << 30
end

@testset "a pullback outlives the memory of a vector that has been resized" begin
    x = fill(2.0, 100_000)
    _, back = rrule(SQUARE, (; x))
    resize!(x, 1 << 22)
    GC.gc()
    @test all(==(4), back(ones(100_000))[2].x)
end

@testset "a large result on the host is the library's own memory, and an Array like any other" begin
    x = ones(1 << 20)
    y = SQUARE(; x)
    @test VERSION < v"1.11" || @allocated(SQUARE(; x)) < 1 << 12
    matrix = reshape(SQUARE(x=2x), 2, :)
    GC.gc()
    @test sum(SQUARE(x=3x)) == 9 << 20 && sum(matrix) == 4 << 20
    @test sum(push!(y, 1)) == 1 << 20 + 1
end

@testset "tasks share a formula while the collector runs" begin
    Ricci.set_num_threads(2)
    tasks = map(1:4) do n
        Threads.@spawn all(1:40) do round
            back, part = orphans(n, DEVICES[mod1(n, end)])
            round % 10 == 0 ? GC.gc(false) : yield()
            host(back(1.0:1000.0)[2].x)[3] == 6n && host(part) == [n^2, n^2]
        end
    end
    @test all(fetch, tasks)
end

@testset "a driver leaves Julia's signal handlers alone" begin
    script = """
        using Ricci
        function handler(signal)
            action = zeros(UInt, 32)
            @ccall sigaction(signal::Cint, C_NULL::Ptr{Cvoid}, action::Ptr{UInt})::Cint
            return action[1]
        end
        before = handler.([2, 8, 11])
        Array(Formula("y[i] := 2x[i]")(x=to([1f0], "opencl")))
        print(handler.([2, 8, 11]) == before)"""
    @test read(`$(Base.julia_cmd()) --project=$(Base.active_project()) -e $script`, String) == "true"
end
