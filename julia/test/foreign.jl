const CL = "libOpenCL.so.1"
const Pointer = Ptr{Cvoid}

function cl_context_and_queue()
    # Ricci's own context names a device that is known to work.
    id = Ref(C_NULL)
    CL_CONTEXT_DEVICES = 0x1081
    @test 0 == @ccall CL.clGetContextInfo(Ricci.queue("opencl").context::Pointer,
        CL_CONTEXT_DEVICES::UInt32, sizeof(id)::Csize_t, id::Ref{Pointer}, C_NULL::Pointer)::Int32
    context = @ccall CL.clCreateContext(C_NULL::Pointer, 1::UInt32, id::Ref{Pointer}, C_NULL::Pointer,
                                        C_NULL::Pointer, C_NULL::Pointer)::Pointer
    queue = @ccall CL.clCreateCommandQueue(context::Pointer, id[]::Pointer, 0::UInt64,
                                           C_NULL::Pointer)::Pointer
    return context, queue
end

const CONTEXT, QUEUE = cl_context_and_queue()
const OWNER = Device(:opencl, CONTEXT, QUEUE)
const HEADER = 16

"Another package's GPU array, whose elements start `HEADER` bytes into its buffer."
mutable struct CLArray{T,N} <: AbstractArray{T,N}
    buffer::Pointer
    dims::Dims{N}
end

Base.size(x::CLArray) = x.dims
Ricci.device_memory(x::CLArray) = Ricci.DeviceMemory(OWNER, x.buffer; byte_offset=HEADER)

function CLArray(x::Array{T,N}; context=CONTEXT) where {T,N}
    bytes = [zeros(UInt8, HEADER); reinterpret(UInt8, vec(x))]
    CL_MEM_COPY_HOST_PTR = 1 << 5
    buffer = @ccall CL.clCreateBuffer(context::Pointer, CL_MEM_COPY_HOST_PTR::UInt64,
                                      length(bytes)::Csize_t, bytes::Ptr{UInt8}, C_NULL::Pointer)::Pointer
    return finalizer(x -> (@ccall CL.clReleaseMemObject(x.buffer::Pointer)::Int32),
                     CLArray{T,N}(buffer, size(x)))
end

"Reads through the owner's queue, with no wait for Ricci."
function fetch_own(x::CLArray{T}) where {T}
    y = Array{T}(undef, size(x))
    GC.@preserve x @ccall CL.clEnqueueReadBuffer(QUEUE::Pointer, x.buffer::Pointer, 1::UInt32,
        HEADER::Csize_t, sizeof(y)::Csize_t, y::Ptr{T}, 0::UInt32, C_NULL::Pointer, C_NULL::Pointer)::Int32
    return y
end

@testset "a device on the owner's queue" begin
    @test Ricci.queue(OWNER) == (context=CONTEXT, queue=QUEUE)
    @test Device(:opencl, CONTEXT, QUEUE) == OWNER != Device("opencl")
end

@testset "formulas, ops and pullbacks use a cl_mem in place" begin
    x, b = randn(Float32, 4, 2, 3, 8), randn(Float32, 3, 3, 8)
    cx, cb, cc = CLArray(x), CLArray(b), CLArray(zeros(Float32, 4, 3, 8))
    u, v, y = CLArray([1, 2, 3, 4, 5]), CLArray([10, 0, -1]), CLArray(zeros(Int, 6))
    Ricci.reset_stats()
    Formula("y[i] = u[i+a-1] * v[a]")(; y=view(y, 1:2:5), u, v=view(v, 3:-1:1))
    @test fetch_own(y) == [29, 0, 38, 0, 47, 0]
    slice = reshape(eachslice(cx; dims=2)[2], 4, 3, :)
    @test Ricci.batched_mul!(cc, slice, cb) === cc
    c = fetch_own(cc)
    @test c ≈ loop_batched_mul(x[:, 2, :, :], b)
    _, back = rrule(batched_mul, slice, cb)
    b̄ = back(cc)[3]
    Ricci.synchronize(OWNER)
    @test Ricci.stats().bytes_transferred == 0
    @test Ricci.device(b̄) == OWNER
    @test Array(b̄) ≈ loop_batched_mul(permutedims(x[:, 2, :, :], (2, 1, 3)), c)
    @test Array(Tensor(PermutedDimsArray(cb, (3, 1, 2)))) == permutedims(b, (3, 1, 2))
end

@testset "bad device memory is refused" begin
    total = Formula("s := x[i]")
    @test_throws "context" total(x=CLArray([1, 2]; context=Ricci.queue("opencl").context))
    @test_throws "null" total(x=CLArray{Int,1}(C_NULL, (2,)))
    short = CLArray([1, 2])
    short.dims = (3,)
    @test_throws RicciError total(x=short)
end
