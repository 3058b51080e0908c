"""
    @ricci (reducer) target := expression |> finaliser (ranges) options...

Runs a formula in the syntax of Tullio.jl, on the device of its arrays. Operators and functions
mean what they do in Julia, and other names come from the caller's scope.

    @ricci C[i,k] := A[i,j] * B[j,k]            # a new array, summed over j
    @ricci y[i] += \$α * u[pad(i-a, 2)] * v[a]   # in place, with padding
    @ricci (max) m := abs(A[i,j])               # a number
    @ricci n[j] := sqrt <| A[i,j]^2             # a function of the sum
    @ricci H[i,j] := 1 / (i + j - 1) (i in 1:3, j in 1:3)

The options are `init`, `pad`, `nograd`, `grad` and `verbose`. Tullio's others have no effect.
"""
macro ricci(parts...)
    options = parse_options(parts)
    options.assignment === nothing && return QuoteNode(set_defaults!(options))
    return esc(expansion(options))
end

function require_sense(options::Options, target::Target, finaliser, reduced::Vector{Symbol})
    is_update = !(options.assignment.head in (:(:=), :(=)))
    options.init === nothing || !(isempty(reduced) || is_update && target.kind !== :scalar) ||
        refuse("init=", options.init, " would not be used, because ",
               is_update ? "an update starts from the target" : "no index is reduced")
    is_update || !isempty(reduced) || reducer_of(options) === :+ ||
        refuse("there is no index to reduce with (", options.reducer, ")\n  ",
               "to combine values with those of an existing target, write ^=")
    for index in reduced
        mentions(finaliser, (index,)) &&
            refuse("the finaliser cannot use the index ", index, ", which the target lacks")
    end
end

function expansion(options::Options)
    head, (left, right) = options.assignment.head, options.assignment.args
    target = Target(left, head)
    right, finaliser = map(with_primes ∘ tidied, split_finaliser(right))
    both = Expr(:block, right, finaliser)
    locals = local_names(both)
    kept, reduced = split_indices(target, both, options, locals)
    names = Names([kept; reduced], locals)
    right, finaliser = with_primes(right, names.indices), with_primes(finaliser, names.indices)
    require_sense(options, target, finaliser, reduced)
    call = call_code(options, target, right, finaliser, names, length(kept))
    if !isempty(target.keywords)
        call = :(NamedDims.NamedDimsArray($call, $(Tuple(target.keywords))))
    end
    return target.kind === :existing || target.name === :_ ? call : :($(target.name) = $call)
end

"The first values of every call are the reducer, what it starts from, and the padding."
function start_captures(options::Options, target::Target, names::Names)
    captures = Captures(names)
    is_update = target.kind === :scalar && !(options.assignment.head in (:(:=), :(=)))
    for ex in (reducer_of(options), is_update ? target.name : options.init, options.pad)
        capture!(captures.values, Expr(:block, undollared(ex)); shares=false)
    end
    target.kind === :existing && capture!(captures.arrays, undollared(target.name))
    return captures
end

function call_code(options::Options, target::Target, right, finaliser, names::Names, kept::Int)
    captures = start_captures(options, target, names)
    array = target.kind === :existing ? first(captures.arrays[1]) : :_
    place = Expr(:ref, array, (captured_subscript(captures, ex) for ex in target.subscripts)...)
    right, finaliser = captured(captures, right), captured(captures, finaliser)
    ranges = ranges_code(captures, options, target, place, Expr(:block, right, finaliser), kept)
    closures = (closure(captures, ranges),
                closure(captures, looking(captures, right), names.indices),
                closure(captures, Expr(:tuple, subscripts_code(captures, place)...),
                        names.indices[1:kept]),
                finaliser_code(captures, finaliser, names.indices[1:kept]))
    site = site_of(options, target, captures, place, Expr(:block, place, right, finaliser), kept)
    return :($run_indexed($site, ($(closures...),), ($(map(last, captures.arrays)...),),
                          ($((:($pack($ex)) for (_, ex) in captures.values)...),)))
end

"The arrays whose elements are subscripts."
function subscripting(ex, found=Symbol[], is_inside=false)
    isexpr(ex, :ref) || return (each_part(x -> subscripting(x, found, is_inside), ex); found)
    is_inside && root(ex) isa Symbol && push!(found, root(ex))
    subscripting(ex.args[1], found, is_inside)
    foreach(part -> subscripting(part, found, true), ex.args[2:end])
    return found
end

bare(ex) = isexpr(ex, :block, 1) ? only(ex.args) : ex

one_line(ex::Expr) = replace(string(Base.remove_linenums!(deepcopy(ex))), r"\s*\n\s*" => "; ")

function site_of(options::Options, target::Target, captures::Captures, place, whole, kept::Int)
    head, names, subscripts = options.assignment.head, captures.names, place.args[2:end]
    origins = [bare(last(pair)) for pair in [captures.arrays; captures.values]]
    alone = filter(ex -> varies(ex, names) || ex isa Expr && any_part(x -> isexpr(x, :ref), ex),
                   subscripts)
    update = head in (:(:=), :(=)) ? :replace : head === :-= ? :subtract : :reduce
    return Site{target.kind,update,Tuple(target.restarts)}(;
        text=one_line(options.assignment), names=map(string, origins),
        is_frozen=[root(ex) in options.nograd for ex in origins],
        is_subscript=[first(pair) in subscripting(whole) for pair in captures.arrays],
        is_dense=allunique(alone) && issubset(alone, names.indices),
        is_injective=is_injective(subscripts, names.indices[1:kept], names),
        layout=Int[something(findfirst(==(ex), names.indices), 0) for ex in subscripts],
        has_gradient=options.settings[:grad] != false,
        is_verbose=options.settings[:verbose] != false)
end
