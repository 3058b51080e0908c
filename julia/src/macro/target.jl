# The left side of a formula, and the indices that it keeps.

"""
The left side. `kind` is `:scalar`, `:new` or `:existing`. `restarts` tells for each subscript
whether it was `i+_`, and `keywords` are the names of the axes, as in `y[row=i]`.
"""
struct Target
    kind::Symbol
    name::Any
    subscripts::Vector{Any}
    restarts::Vector{Bool}
    keywords::Vector{Symbol}
end

is_restart(ex) = is_call(ex, :+, 2) && ex.args[2] isa Symbol && ex.args[3] === :_

function Target(left, head::Symbol)
    (left isa Symbol || is_field(left)) && return Target(:scalar, left, [], [], [])
    isexpr(left, :vect) && return Target(Expr(:ref, :_, left.args...), head)
    isexpr(left, :ref) || refuse("the target is a name or an element such as y[i], but not ", left)
    name, given = left.args[1], with_primes(left).args[2:end]
    keywords = Symbol[ex.args[1] for ex in given if isexpr(ex, :kw)]
    restarts = Bool[is_restart(unnamed(ex)) for ex in given]
    subscripts = Any[ex === :_ ? 1 : is_restart(ex) ? ex.args[2] : ex for ex in map(unnamed, given)]
    if head === :(:=)
        foreach(require_new_subscript, subscripts)
    elseif name === :_ || any(restarts) || !isempty(keywords)
        refuse(left, " can only be a new array\n  write := instead of ", head)
    end
    return Target(head === :(:=) ? :new : :existing, name, subscripts, restarts, keywords)
end

function require_new_subscript(ex)
    ex === 1 || ex isa Symbol && !(ex in (:(:), :begin, :end)) || isexpr(ex, :ref) ||
        refuse("a new array cannot have the subscript ", ex, "\n  write i, i+_, J[i], _ or 1, ",
               "or make the array first and write into it with =")
end

"The indices of the target and the reduced ones. Each list starts with the one that runs fastest."
function split_indices(target::Target, right, options::Options, locals::Vector{Symbol})
    names = Names(Symbol[], locals)
    is_plain = [ex isa Symbol for ex in target.subscripts] .& .!target.restarts
    find_indices!(names, Expr(:ref, :y, target.subscripts[is_plain]..., target.subscripts...))
    kept = copy(names.indices)
    find_indices!(names, right)
    union!(names.indices, map(first, options.ranges))
    :_ in names.indices && refuse("_ cannot be the name of an index")
    # The target may use an index in a subscript that does not bring it in, as in y[i*j].
    union!(kept, filter(i -> any(ex -> mentions(ex, (i,)), target.subscripts), names.indices))
    return kept, setdiff(names.indices, kept)
end
