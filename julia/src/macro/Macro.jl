"""
The parts of `@ricci`. The macro turns a formula into a few closures and one call of `run_indexed`,
which traces them into the notation, or loops over them on the host if no tensor holds their values.
"""
module Macro

using Base.Meta: isexpr
using ..Ricci: Ricci, Access, Arguments, Device, Element, HOST, IntegerTerm, Node, Term, Text,
               TracedTensor, Untraceable, Writer
using ..Ricci: argument!, as_number, as_term, cast, common_device, convert_term, device, element,
               family, is_host, is_resident, is_tracing, leaf, plain_type, refuse,
               supports, term_type, trace, write_node

# When the macro is expanded.
include("options.jl")
include("syntax.jl")
include("subscripts.jl")
include("captures.jl")
include("inference.jl")
include("starts.jl")
include("target.jl")
include("closures.jl")
include("expansion.jl")

# When its formula runs.
include("ranges.jl")
include("lookup.jl")
include("call.jl")
include("types.jl")
include("loops.jl")
include("readers.jl")
include("compounds.jl")
include("draft.jl")
include("statements.jl")
include("placement.jl")
include("pairs.jl")
include("programs.jl")
include("memo.jl")
include("inputs.jl")
include("gradients.jl")

end

using .Macro: @ricci, run_indexed

rrule(::typeof(run_indexed), arguments...) = Macro.pullback(arguments...)

function frule(tangents::Tuple, ::typeof(run_indexed), arguments...)
    return Macro.pushforward(tangents[3], tangents[4], arguments...)
end
