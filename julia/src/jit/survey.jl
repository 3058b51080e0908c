# Everything that a traced function may depend on, gathered anew for each call.

"""
`inputs` are the arrays and floats that a trace gets stand-ins for, and `fixed` the arrays that it
takes as they are. A trace fits while `facts` and `tallies` are the same. The function itself may
change only the tallies: integers in a `Ref` or a variable, and the contents of fixed `Array`s.
"""
struct Survey
    inputs::Vector{Any}
    fixed::Vector{Any}
    facts::Vector{Any}
    tallies::Vector{Any}
    seen::Base.IdSet{Any}
end

"Where a value stands: among the arguments, in a struct there, in the closure, or out of reach."
@enum Place ARGUMENT IN_ARGUMENT CAPTURED FIXED

function Survey(@nospecialize(f), @nospecialize(arguments))
    survey = Survey(Any[], Any[], Any[], Any[], Base.IdSet{Any}())
    note!(survey, f, CAPTURED)
    note!(survey, arguments, ARGUMENT)
    return survey
end

function is_input(@nospecialize(x), place::Place)
    x isa AbstractFloat && return place == ARGUMENT && x isa Base.IEEEFloat
    x isa AbstractArray{<:Element} && !follows(x) || return false
    return place <= IN_ARGUMENT || place == CAPTURED && is_resident(x)
end

"A mutable struct cannot be replaced by a copy, since the function may write to it."
function place_within(@nospecialize(x), place::Place)
    x isa Union{Tuple,NamedTuple} && return place
    ismutable(x) && !(x isa Union{Array,AbstractDict} && place == ARGUMENT) && return FIXED
    return ismutable(x) ? place : max(place, IN_ARGUMENT)
end

function note!(survey::Survey, @nospecialize(x), place::Place)
    if is_input(x, place)
        push!(survey.inputs, x)
        push!(survey.facts, x isa AbstractArray ? (typeof(x), axes(x), device(x).name) : typeof(x))
    elseif is_leaf(x)
        note_leaf!(survey, x)
    elseif !(ismutable(x) && x in survey.seen)
        ismutable(x) && push!(survey.seen, x)
        push!(survey.facts, x isa AbstractDict ? collect(keys(x)) : typeof(x))
        inner = place_within(x, place)
        for part in parts_of(x)
            x isa Union{Ref,Core.Box} ? note_variable!(survey, part) : note!(survey, part, inner)
        end
        note_code!(survey, typeof(x))
    end
end

function note_variable!(survey::Survey, @nospecialize(x))
    return x isa Base.BitInteger ? push!(survey.tallies, x) : note!(survey, x, FIXED)
end

function note_leaf!(survey::Survey, @nospecialize(x))
    if x isa AbstractArray && !follows(x)
        push!(survey.fixed, x)
        push!(survey.facts, objectid(x))
        # Base's own code may have computed with the elements while the function was traced.
        is_resident(x) || push!(survey.tallies, checksum(x))
    else
        is_generator = x isa Union{Random.Xoshiro,Random.MersenneTwister}
        push!(survey.facts, is_generator ? copy(x) : (typeof(x), x))
        note_code!(survey, x isa Type ? Type{x} : typeof(x))
    end
end

function checksum(x::AbstractArray)
    isbitstype(eltype(x)) || return hash(x)
    dense = x isa Array ? x : collect(x)
    return GC.@preserve dense crc32c(unsafe_wrap(Array, Ptr{UInt8}(pointer(dense)), sizeof(dense)))
end

"The methods of one of the user's functions, and the globals and inner functions that they name."
struct Code
    world::UInt
    methods::Vector{Method}
    globals::Vector{GlobalRef}
end

const KNOWN_CODE = IdDict{Type,Code}()

"Whether this is a script's module, and no package's."
function is_users(mod::Module)
    root = Base.moduleroot(mod)
    return Base.PkgId(root).uuid === nothing && root ∉ (Base, Core)
end

function note_code!(survey::Survey, @nospecialize(T))
    named = T <: Type ? T.parameters[1] : T
    named isa DataType && is_users(named.name.module) && T ∉ survey.seen || return
    push!(survey.seen, T)
    code = code_of(T)
    push!(survey.facts, code.methods)
    for (; mod, name) in code.globals
        isdefined(mod, name) || continue
        value = getglobal(mod, name)
        is_inner = value isa Type && value <: Function
        is_inner ? note_code!(survey, Base.unwrap_unionall(value)) : note_variable!(survey, value)
    end
end

function code_of(@nospecialize(T))
    world = Base.get_world_counter()
    known = @lock GENERATED_LOCK get(KNOWN_CODE, T, nothing)
    known !== nothing && known.world == world && return known
    callable = T <: Type ? T : T.name.wrapper
    matches = Base._methods_by_ftype(Tuple{callable,Vararg{Any}}, -1, world)
    found = Method[match.method for match in matches
                   if is_users(match.method.module) && isdefined(match.method, :source)]
    globals = GlobalRef[]
    foreach(method -> add_globals!(globals, Base.uncompressed_ast(method).code), found)
    return @lock GENERATED_LOCK KNOWN_CODE[T] = Code(world, found, unique(globals))
end

add_globals!(globals, code::Vector) = foreach(x -> add_globals!(globals, x), code)
add_globals!(globals, x::Expr) = add_globals!(globals, x.args)
add_globals!(globals, x::Core.ReturnNode) = isdefined(x, :val) && add_globals!(globals, x.val)
add_globals!(globals, x::Core.GotoIfNot) = add_globals!(globals, x.cond)
add_globals!(globals, x::GlobalRef) = is_users(x.mod) && push!(globals, x)
add_globals!(globals, x) = nothing

"""
`x` with `stand_in(input)` for each input, in the order of the survey. An input in a struct that
cannot hold a stand-in is added to `kept`.
"""
function substitute(stand_in, @nospecialize(x), place::Place, kept::Vector{Any},
                    copies::Vector{Any})
    is_input(x, place) && return stand_in(x)
    (is_leaf(x) || place_within(x, place) == FIXED) && return x
    old = parts_of(x)
    new = Any[substitute(stand_in, part, place_within(x, place), kept, copies) for part in old]
    all(n -> new[n] === old[n], eachindex(new)) && return x
    rebuilt = rebuild(x, new)
    rebuilt === nothing && (map_leaves(leaf -> (push!(kept, leaf); leaf), x); return x)
    ismutable(x) && push!(copies, rebuilt => copy(new))
    return rebuilt
end
