# What stands around the assignment: the reducer, ranges and options.

"The options that `@ricci` alone sets for later formulas. Only `verbose` and `grad` have an effect."
const DEFAULTS = Dict{Symbol,Any}(:verbose => false, :grad => :Base, :fastmath => true,
                                  :threads => true, :avx => true, :cuda => true, :tensor => false)
const CHOICES = Dict(:verbose => Any[false, true, 2, 3], :grad => Any[false, :Base, :Dual],
                     :fastmath => Any[false, true], :tensor => Any[false, true])

"`ranges` pairs each index with the expression of its range."
Base.@kwdef mutable struct Options
    assignment::Union{Nothing,Expr} = nothing
    reducer::Any = nothing
    init::Any = nothing
    pad::Any = nothing
    nograd::Vector{Symbol} = Symbol[]
    ranges::Vector{Pair{Symbol,Any}} = Pair{Symbol,Any}[]
    settings::Dict{Symbol,Any} = copy(DEFAULTS)
end

is_range(ex) = is_call(ex, :in, 2) || is_call(ex, :∈, 2)
is_option(ex) = isexpr(ex, (:(=), :kw)) && ex.args[1] in (:init, :pad, :nograd, keys(DEFAULTS)...)

function parse_options(parts)
    options = Options()
    for part in parts
        if is_option(part)
            set_option!(options, part.args...)
        elseif is_range(part) || isexpr(part, :tuple)
            foreach(ex -> add_range!(options, ex), is_range(part) ? [part] : part.args)
        elseif part isa Symbol || isexpr(part, (:., :->, :$))
            options.reducer === nothing || refuse("there are two reducers, ", options.reducer,
                                                  " and ", part)
            options.reducer = part
        else
            set_assignment!(options, part)
        end
    end
    return options
end

function set_assignment!(options::Options, ex)
    isexpr(ex, (:(:=), :(=), :+=, :-=, :*=, :^=)) ||
        refuse("expected an assignment with :=, =, +=, -=, *= or ^=, but got ", ex)
    options.assignment === nothing ||
        refuse("@ricci takes one assignment, but ", ex, " is a second\n  the options are init, ",
               "pad, nograd, ", join(sort!(collect(keys(DEFAULTS))), ", "))
    options.assignment = ex
end

function set_option!(options::Options, name::Symbol, value)
    name in (:init, :pad) && return setfield!(options, name, value)
    if name === :nograd
        names = isexpr(value, :tuple) ? value.args : [value]
        all(x -> x isa Symbol, names) || refuse("write nograd=A or nograd=(A, B), not ", value)
        return append!(options.nograd, names)
    elseif haskey(CHOICES, name)
        value in CHOICES[name] ||
            refuse(name, " is ", join(CHOICES[name], ", ", " or "), ", but not ", value)
    elseif !(value isa Union{Expr,Symbol} || value isa Integer && value >= 0)
        refuse(name, " is true, false or a count, but not ", value)
    end
    options.settings[name] = value
end

function add_range!(options::Options, ex)
    index = is_range(ex) ? primed(ex.args[2]) : nothing
    index isa Symbol || refuse("expected a range such as i in 1:3, but got ", ex)
    push!(options.ranges, index => ex.args[3])
end

function set_defaults!(options::Options)
    all(isnothing, (options.reducer, options.init, options.pad)) && isempty(options.ranges) &&
        isempty(options.nograd) || refuse("@ricci needs an assignment, such as y[i] := A[i,j]")
    merge!(DEFAULTS, options.settings)
    return (; sort!(collect(DEFAULTS); by=first)...)
end

"The reducer, which `*=` implies and the other updates restrict."
function reducer_of(options::Options)
    head, given = options.assignment.head, options.reducer
    implied = head === :*= ? :* : :+
    if head === :^=
        given in (nothing, :+, :*) &&
            refuse("^= updates with a reducer such as (max)\n  for a sum write +=, ",
                   "and for a product *=")
    elseif head in (:+=, :-=, :*=) && !(given in (nothing, implied))
        refuse(head, " cannot go with the reducer (", given, ")\n  write ^= to update with it")
    end
    return something(given, implied)
end
