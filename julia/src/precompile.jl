# Compiles what every program needs. The library may not be installed yet, so none of it is called.

let x = ones(Float32, 2, 2), bc = lazily((a, b) -> a > 0 ? exp(a) * b : a / 2 - b^2, x, x)
    plan_of(Assigning(Float32, " := "), bc, (2, 2), HOST)
    plan_of(Reducing(+, Float32, 2, true), lazily(+, x, 1), (2, 2), HOST)
    empty!(KNOWN_FUNCTIONS)
    empty!(PLANS)
end

for T in (Float32, Float64), N in 0:4
    A = Tensor{T,N}
    precompile(to, (Array{T,N}, String))
    precompile(compute, (Type{A}, Device, String, Arguments))
    precompile(update!, (A, String, Arguments))
    precompile(by_position, (Scope, Symbol, A))
    precompile(download, (A,))
end

precompile(sum, (Tensor{Float32,2},))
precompile(call_jitted, (Jitted, Any))
