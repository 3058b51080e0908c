# One run of a formula: its types, its device, and the choice between a kernel and a loop.

"The programs of the latest calls. Threads replace the list, and never change it."
mutable struct Memos
    @atomic list::Vector{Any}
end

"""
What the macro knows of a formula. `Kind` is that of its [`Target`](@ref), `Update` is `:replace`,
`:reduce` or `:subtract`, and `Restarts` tells which axes of a new array are moved to 1.
"""
Base.@kwdef struct Site{Kind,Update,Restarts}
    text::String
    # For each array, and then each value. `nograd` freezes them.
    names::Vector{String}
    is_frozen::Vector{Bool}
    # For each array.
    is_subscript::Vector{Bool}
    # The target's subscripts are only constants, and indices that stand alone and once.
    is_dense::Bool
    is_injective::Bool
    # The index that stands alone in each of the target's subscripts, or 0.
    layout::Vector{Int}
    has_gradient::Bool
    is_verbose::Bool
    memos::Memos = Memos(Any[])
end

Base.show(io::IO, site::Site) = print(io, "@ricci ", site.text)

# The places of the first three values.
const REDUCER, INIT, PAD = 1, 2, 3

"""
`code` has the closures for the ranges, the right side, the target's subscripts and the finaliser.
An existing target is the first of the `arrays`. `spans` are the ranges of a new one's subscripts.
"""
struct Call{S<:Site,C<:Tuple,A<:Tuple,V<:Tuple,K<:Tuple,R<:Tuple,P<:Tuple}
    site::S
    code::C
    arrays::A
    values::V
    kept::K
    reduced::R
    spans::P
end

function Call(site::Site, code::Tuple, arrays::Tuple, values::Tuple)
    return Call(site, code, arrays, values, code[1](arrays, values, ())...)
end

kind(::Call{<:Site{Kind}}) where {Kind} = Kind
update(::Call{<:Site{Kind,Update}}) where {Kind,Update} = Update
restarts(::Call{<:Site{Kind,Update,Restarts}}) where {Kind,Update,Restarts} = Restarts

reducer(call::Call) = unpack(call.values[REDUCER])
has_finaliser(call::Call) = call.code[4] !== nothing

"How the value that a reduction starts from takes in another."
combiner(call::Call) = update(call) === :subtract ? (-) : reducer(call)

function finalised(call::Call, arrays, values, point, value)
    return has_finaliser(call) ? call.code[4](arrays, values, (point..., value)) : value
end

function family_of(call::Call)
    return family(call.arrays..., map(x -> x isa Term ? x : nothing, call.values)...)
end

"Subscripts, and arrays of what no tensor holds, follow the other arrays to their device."
function device_of(call::Call)
    family_of(call) === Array && return HOST
    stays(x, n) = x isa AbstractArray &&
                  (is_resident(x) || eltype(x) <: Element && !call.site.is_subscript[n])
    bound = Any[x for (n, x) in enumerate(call.arrays) if stays(x, n)]
    sums = Device[Ricci.device_of(x.node) for x in call.values if x isa Term]
    return common_device(bound, get(filter(!is_host, sums), 1, HOST))
end

is_numeric(x) = !(x isa AbstractArray) || eltype(x) <: Element
may_fit(T::Type) = T === Any || T <: Element

function is_writable(call::Call)
    kind(call) === :existing || return true
    y = written_array(call)
    return y isa AbstractArray && (is_resident(y) || Ricci.element_layout(y) !== nothing)
end

"Runs a formula of `@ricci`. It is the one call in what the macro writes, and has an `rrule`."
function run_indexed(site::Site, code::Tuple, arrays::Tuple, values::Tuple)
    call = Call(site, code, arrays, values)
    return delivered(call, computed(call))
end

"The target by position, which has no axes for a scalar."
function computed(call::Call)
    F, T, home = family_of(call), value_type(call), device_of(call)
    R = result_type(call, T)
    may_loop = F === Array || is_host(home) && !is_tracing()
    suits = all(map(is_numeric, call.arrays)) && may_fit(T) && may_fit(R) &&
            !(F === Array && is_tracing()) && is_writable(call)
    program = may_loop && !suits ? nothing : program_for(call, home, may_loop)
    # Most formulas never loop, and so their loops need not be compiled.
    program === nothing && return Base.inferencebarrier(looped)(call)
    (; text, arguments) = program
    kind(call) === :existing && return Ricci.update!(written_array(call), text, arguments)
    A = F{R === Any || !supports_type(home, R) ? program.type : R,length(call.spans)}
    return Ricci.compute(A, home, text, arguments)
end

function written_array(call::Call)
    y = call.arrays[1]
    return length(call.site.layout) == 1 && ndims(y) != 1 ? vec(y) : y
end

supports_type(home::Device, T::Type) = T !== Float64 || is_host(home) || supports(home, T)

"The result, with its type asserted and on its axes."
function delivered(call::Call, y)
    kind(call) === :existing && return call.arrays[1]
    R = result_type(call, value_type(call))
    F = R <: Element ? family_of(call) : Array
    if kind(call) === :scalar
        number = as_number(y)
        return R === Any ? number : F === TracedTensor ? convert_term(R, number)::term_type(R) :
               convert(R, number)::R
    end
    ranges = map((span, is_moved) -> is_moved ? Base.OneTo(length(span)) : span, call.spans,
                 restarts(call))
    return Ricci.on_axes(R === Any ? y : y::F{R,length(ranges)}, ranges)
end
