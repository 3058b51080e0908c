# Printing downloads.

shown(x::AbstractArray) = is_tracing() ? nothing : on_axes_of(x, download(x))

function show_inline(io::IO, x::AbstractArray)
    values = shown(x)
    values === nothing && return summary(io, x)
    is_host(device(x)) && return show(io, values)
    print(io, "to(")
    show(io, values)
    print(io, ", ", repr(device(x).name), ")")
end

Base.show(io::IO, x::AnyTensor) = show_inline(io, x)
# LinearAlgebra has methods of its own for rows.
Base.show(io::IO, x::Adjoint{<:Real,<:AbstractTensor{<:Any,1}}) = show_inline(io, x)
Base.show(io::IO, x::Transpose{<:Number,<:AbstractTensor{<:Any,1}}) = show_inline(io, x)

Base.show(io::IO, ::MIME"text/plain", x::AnyTensor) = show_block(io, x)

function show_block(io::IO, x::AbstractArray)
    summary(io, x)
    values = shown(x)
    (isempty(x) || values === nothing) && return
    println(io, ":")
    Base.print_array(IOContext(io, :typeinfo => eltype(x), :compact => ndims(x) > 1), values)
end

# A handle means nothing in another process, so the elements are saved, and the device's name.
function Serialization.serialize(stream::Serialization.AbstractSerializer, x::Tensor)
    Serialization.serialize_cycle(stream, x.elements) && return
    Serialization.serialize_type(stream, typeof(x), true)
    Serialization.serialize(stream, (Array(x), device(x).name))
end

function Serialization.deserialize(stream::Serialization.AbstractSerializer, ::Type{<:Tensor})
    slot = pop!(stream.pending_refs)
    return stream.table[slot] = to(Serialization.deserialize(stream)...)
end
