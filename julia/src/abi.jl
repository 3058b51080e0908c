# The structs and constants of ricci.h.

const DTYPES = Dict{Type,Int32}(Bool => 1, UInt8 => 2, UInt16 => 3, UInt32 => 4, Int8 => 5,
                                Int16 => 6, Int32 => 7, Int64 => 8, Float16 => 9, Float32 => 11,
                                Float64 => 12, ComplexF32 => 13, ComplexF64 => 14)
if isdefined(Core, :BFloat16)
    DTYPES[Core.BFloat16] = 10
end

"What a tensor can hold."
const Stored = Union{keys(DTYPES)...}
"Those types on which Julia's own code can be traced."
const Element = typeintersect(Stored, Real)
const Inexact = Union{AbstractFloat,ComplexF32,ComplexF64}

function dtype(T::Type)
    refuse("the element type ", T, " is not supported\n  convert to Bool, UInt8 to UInt32, ",
           "Int8 to Int64, Float16 to Float64, ComplexF32 or ComplexF64")
end

for (T, code) in DTYPES
    @eval dtype(::Type{$T}) = $code
end

function element_type(code::Int32)
    T = findfirst(==(code), DTYPES)
    T === nothing && refuse("this Julia has no type for a result in bf16\n  cast it with f32(...)")
    return T
end

struct CArray
    size::Csize_t
    memory::Pointer
    byte_offset::Int64
    byte_size::Int64
    dtype::Int32
    ndim::Int32
    shape::Ptr{Int64}
    strides::Ptr{Int64}
    origin::Ptr{Int64}
    read_only::Int32
end

struct CFormulaOptions
    size::Csize_t
    base::Int32
    output_count::Int32
    outputs::Ptr{Cstring}
    device::Pointer
    column_major::Int32
    prefers_f64::Int64
end

struct CArgument
    name::Cstring
    tensor::Pointer
    number_type::Int32
    integer::Int64
    real::Float64
end

const PADDING_MODES = (zeros=0, reflect=1, replicate=2, circular=3)

struct CConvOptions
    size::Csize_t
    stride::NTuple{3,Int64}
    padding_before::NTuple{3,Int64}
    padding_after::NTuple{3,Int64}
    dilation::NTuple{3,Int64}
    output_padding::NTuple{3,Int64}
    groups::Int64
    padding_mode::Int32
    flip_kernel::Int32
end

struct CPoolOptions
    size::Csize_t
    stride::NTuple{3,Int64}
    padding::NTuple{3,Int64}
    dilation::NTuple{3,Int64}
    ceil_mode::Int32
    exclude_padding::Int32
end

struct CAttentionOptions
    size::Csize_t
    mask::Pointer
    scale::Ptr{Float64}
    dropout::Float64
    seed::Int64
    is_causal::Int32
    grouped_heads::Int32
end

struct CRecurrentOptions
    size::Csize_t
    lengths::Pointer
    dropout::Float64
    seed::Int64
    bidirectional::Int32
    batch_first::Int32
    relu::Int32
end

struct CStats
    size::Csize_t
    kernels_compiled::Int64
    launches::Int64
    bytes_transferred::Int64
    peak_bytes::Int64
end

# Symbols are never collected, so their text needs no rooting.
c_name(name::Symbol) = Cstring(Base.unsafe_convert(Ptr{UInt8}, name))
