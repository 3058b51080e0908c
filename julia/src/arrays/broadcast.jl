# A dotted expression is one formula.

struct TensorStyle{N} <: Broadcast.AbstractArrayStyle{N} end

(::Type{<:TensorStyle})(::Val{N}) where {N} = TensorStyle{N}()
Base.BroadcastStyle(::Type{A}) where {A<:AnyTensor} = TensorStyle{ndims(A)}()

family(bc::Broadcasted) = family(bc.args)

"A dotted expression as a function of one element of each of its arrays."
struct Fused{F,A<:Tuple}
    f::F
    arguments::A
end

struct Slot
    position::Int
end

(fused::Fused)(elements...) = evaluate_part(fused, elements)

evaluate_part(fused::Fused, elements) = fused.f(map(x -> evaluate_part(x, elements), fused.arguments)...)
evaluate_part(slot::Slot, elements) = elements[slot.position]
evaluate_part(x, elements) = x[]

fuse(bc::Broadcasted, arrays) = Fused(bc.f, map(x -> fuse(x, arrays), bc.args))
fuse(x::AbstractArray, arrays) = Slot(length(push!(arrays, x)))
fuse(x::Tuple, arrays) = length(x) == 1 ? Ref(x[1]) : fuse(Listed(promote(x...)), arrays)
fuse(x, arrays) = x

"A tuple in a broadcast. Like a range, it is on no device."
struct Listed{T,N} <: AbstractVector{T}
    values::NTuple{N,T}
end

Base.size(x::Listed) = (length(x.values),)
Base.getindex(x::Listed, i::Int) = x.values[i]

functions_in(fused::Fused) = Any[fused.f; map(functions_in, fused.arguments)...]
functions_in(x) = Any[]

function culprit(fused::Fused)
    all = unique(functions_in(fused))
    own = filter(f -> !(f isa Union{Function,Type}) || Base.moduleroot(parentmodule(f)) ∉ (Base, Core), all)
    return join(isempty(own) ? all : own, " or ")
end

"The term for a dotted expression over the axes `dims`, and a writer whose arguments are its arrays."
function trace_broadcast(@nospecialize(fused), arrays::Vector{Any}, dims::Vector{Int}, device::Device)
    writer = Writer(device, indices(length(dims)))
    elements = Any[]
    for (position, x) in enumerate(arrays)
        T = eltype(x)
        T <: Element || throw(Untraceable(culprit(fused), "no tensor can hold its $T arguments"))
        push!(elements, leaf(:element, T, access(writer, x, dims, position)))
    end
    return trace(fused, elements), writer
end

function access(writer::Writer, x::AbstractArray, dims::Vector{Int}, position::Int)
    used = UInt64(0)
    subscripts = writer.indices[1:ndims(x)]
    for d in 1:ndims(x)
        d <= length(dims) && size(x, d) == dims[d] ? used |= 1 << (d - 1) : subscripts[d] = "1"
    end
    return Access(element(argument!(writer, x), subscripts), used, position)
end

"Gives a range to each index that `term` leaves out, and drops the arguments that it does not read."
function complete!(writer::Writer, value::Text, dims::Vector{Int}, has_target::Bool)
    text = finish(writer, value.text)
    filter!(pair -> !(last(pair) isa AbstractArray) || reads(text, first(pair)), writer.arguments)
    has_target && return ""
    free = [d for d in eachindex(dims) if iseven(value.indices >> (d - 1))]
    return isempty(free) ? "" : " (" * join(("$(INDICES[d]) in 1:$(dims[d])" for d in free), ", ") * ")"
end

function reads(text::String, name::Symbol)
    word = String(name)
    is_end(found) = last(found) == ncodeunits(text) || !isdigit(text[last(found)+1])
    return any(is_end, findall(word, text))
end

"The formula `(reducer) y[subscripts] assignment term`."
function statement(writer::Writer, @nospecialize(term), dims::Vector{Int}, target::String)
    value = write_node(writer, term.node)
    ranges = complete!(writer, value, dims, endswith(target, " = "))
    return finish(writer, string(target, value.text, ranges))
end

"What Julia would give, if that is known and a tensor can hold it, and else `Any`."
function element_type(bc::Broadcasted)
    T = plain_type(Broadcast.combine_eltypes(bc.f, bc.args))
    return isconcretetype(T) && T <: Element ? T : Any
end

"`T` if it is known, and else the type of `term`."
settled_type(T::Type, term::Term) = T === Any ? plain_type(term) : T

function require_type(device::Device, T::Type)
    T === Float64 && !supports(device, T) &&
        refuse("the result would be Float64, which ", device.name, " lacks\n  ",
               "write numbers as Float32, as in 0.5f0")
end

"Calls `run` with the term and the writer of `bc`, or `on_host` if Base's own loop has to do."
function with_term(run::R, on_host::H, bc::Broadcasted, dims::Dims, targets...) where {R,H}
    arrays = Any[]
    fused = fuse(bc, arrays)
    device = common_device((targets..., leaves_of(bc)...))
    traced = try
        trace_broadcast(fused, arrays, Int[dims...], device)
    catch error
        error isa Untraceable || rethrow()
        is_host(device) && !is_tracing() || refuse(error)
        return on_host()
    end
    return run(traced[1], traced[2]::Writer)
end

leaves_of(bc::Broadcasted) = leaves_of(bc.args...)
leaves_of() = ()
leaves_of(x) = x isa AbstractArray ? (x,) : ()
leaves_of(first, second, rest...) = (leaves_of(first)..., leaves_of(second, rest...)...)

plain_style(bc::Broadcasted{TensorStyle{N}}) where {N} =
    convert(Broadcasted{Broadcast.DefaultArrayStyle{N}}, bc)

function elementwise(::Type{F}, T::Type, @nospecialize(term), writer::Writer, dims::Dims{N};
                     run=compute) where {F,N}
    R = settled_type(T, term)
    require_type(writer.device, R)
    text = statement(writer, convert_term(R, term), Int[dims...], element(:y, writer.indices) * " := ")
    return run(F{R,N}, writer.device, text, writer.arguments)
end

function loop_on_host(bc::Broadcasted)
    computed = map(i -> bc[i], CartesianIndices(map(unshifted, axes(bc))))
    return eltype(computed) <: Element ? borrow_tensor(computed) : computed
end

function broadcast_new(bc::Broadcasted{<:TensorStyle})
    F, T, dims = tensor_family(bc), element_type(bc), map(length, axes(bc))
    result = with_term(() -> loop_on_host(bc), bc, dims) do term, writer
        elementwise(F, T, term, writer, dims)
    end
    return T === Any ? result : result::F{T,length(dims)}
end

Base.copy(bc::Broadcasted{<:TensorStyle}) = on_axes(broadcast_new(bc), axes(bc))
Base.copy(bc::Broadcasted{TensorStyle{0}}) = bc[]

function broadcast_into!(y::AbstractArray, bc::Broadcasted)
    axes(y) == axes(bc) || Broadcast.throwdm(axes(y), axes(bc))
    on_host() = copyto!(y, plain_style(bc))
    if !is_resident(y) && (!(eltype(y) <: Element) || element_layout(y) === nothing)
        is_host(common_device((y, leaves_of(bc)...))) && return on_host()
    end
    with_term(on_host, bc, size(y), y) do term, writer
        target = element(:y, writer.indices) * " = "
        update!(y, statement(writer, convert_term(eltype(y), term), Int[size(y)...], target),
                writer.arguments)
    end
    return y
end

Base.copyto!(y::AbstractArray, bc::Broadcasted{<:TensorStyle}) = broadcast_into!(y, bc)
Base.copyto!(y::AbstractArray, bc::Broadcasted{TensorStyle{0}}) = broadcast_into!(y, bc)

function Base.similar(bc::Broadcasted{<:TensorStyle}, ::Type{T}, ranges) where {T}
    home = common_device(leaves_of(bc))
    return on_axes(allocate(tensor_family(bc), home, T, map(length, ranges)), ranges)
end

function require_same_size(arrays...)
    allequal(map(size, arrays)) || throw(DimensionMismatch("the sizes $(map(size, arrays)) differ"))
end

# Unlike a broadcast, `map` stops at the end of the shortest vector.
function trimmed(arrays::Tuple)
    arrays isa Tuple{Vararg{AbstractVector}} && !allequal(map(length, arrays)) ||
        return (require_same_size(arrays...); arrays)
    return map(x -> view(x, 1:minimum(length, arrays)), arrays)
end

function Base.map(f, x::AbstractTensor, rest::Companion...)
    return broadcast_new(Broadcast.instantiate(Broadcast.broadcasted(f, trimmed((x, rest...))...)))
end

function Base.map!(f::F, y::AbstractTensor, x::AbstractArray) where {F}
    target, source = trimmed((y, x))
    target .= f.(source)
    return y
end
