module RicciSpecialFunctionsExt

using Ricci: Ricci, FloatTerm
using SpecialFunctions: SpecialFunctions

for f in (:erf, :erfc, :erfcx, :erfinv)
    @eval SpecialFunctions.$f(x::FloatTerm{T}) where {T} = Ricci.apply(SpecialFunctions.$f, T, x)
end

end
