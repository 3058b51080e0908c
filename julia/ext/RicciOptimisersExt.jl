module RicciOptimisersExt

using Optimisers: Optimisers
using Ricci: AbstractTensor

Optimisers.maywrite(::AbstractTensor) = true

end
