# Two patterns, and each with any one unit flipped, so that chains cross between them.
const PATTERNS = [xor(i <= 3, isodd(b), i == (b - 1) ÷ 2 % 8) for i in 1:6, b in 1:64]
const BEST = (2log(2 / 16) + 6log(1 / 16)) / 8

function trained(place, convert, hidden, iters)
    rbm = convert(on(place, RBM(Binary(Float32, (6,)), hidden(Float32, (3,)),
                                zeros(Float32, 6, 3))))
    data = on(place, PATTERNS)
    initialize!(rbm, data; seed=1)
    pcd!(rbm, data; iters, batchsize=32, steps=3, optim=Adam(0.03), seed=2)
    return rbm, average(log_likelihood(rbm, data))
end

const TRAINED = [(identity, Binary), (center, dReLU), (standardize, xReLU)]

@testset "pcd! of $convert with $hidden on $place" for (convert, hidden) in TRAINED, place in PLACES
    before, after = (trained(place, convert, hidden, iters)[2] for iters in (0, 150))
    @test before ≈ 6log(0.5) atol = 0.1
    @test before + 0.7 < after < BEST
    # Only a short run repeats, since in a long one rounding turns some draw.
    rbm, plain = (cpu(trained(each, convert, hidden, 10)[1]) for each in (place, "array"))
    @test rbm.w ≈ plain.w
    @test rbm.visible.par ≈ plain.visible.par && rbm.hidden.par ≈ plain.hidden.par
end

"The slope of the mean free energy of a binary machine along `w`."
weight_slope(rbm, v, wts=ones(size(v, 2))) =
    -(v .* wts') * sigmoid.(rbm.hidden.θ .+ rbm.w' * v)' / size(v, 2)

# It stands for a rule of Optimisers.jl, which is known by its name and its fields.
module Elsewhere
struct Momentum
    eta::Float32
    rho::Float32
end
struct RMSProp end
end

decayed(slopes, rate) = sum(rate^(length(slopes) - n) * slopes[n] for n in eachindex(slopes))

"The change of a parameter for the slopes so far, by each rule's definition."
change(rule::Descent, slopes, w) = rule.eta * slopes[end]
change(rule::Union{Momentum,Elsewhere.Momentum}, slopes, w) =
    rule.eta * decayed(slopes, Float64(rule.rho))
change(rule::Nesterov, slopes, w) = rule.eta * (slopes[end] + rule.rho * decayed(slopes, rule.rho))
function change(rule::Union{Adam,AdamW}, slopes, w)
    moment(values, β) = decayed(values, β) * (1 - β) / (1 - β^length(values))
    size = sqrt.(moment([g .^ 2 for g in slopes], rule.beta[2])) .+ rule.epsilon
    return rule.eta * (moment(slopes, rule.beta[1]) ./ size +
                       (rule isa AdamW ? rule.lambda : 0) * w)
end

const RULES = [Descent(), Momentum(0.1), Nesterov(0.1, 0.5), Adam(0.1, (0.5, 0.9)),
               AdamW(; eta=0.1, lambda=0.2), Elsewhere.Momentum(0.1, 0.5)]

@testset "steps of $optim follow the slopes" for optim in RULES
    rbm = BinaryRBM(Float64.(A), Float64.(B), Float64.(WEIGHTS))
    old, slopes, chains, wts = deepcopy(rbm), [], bitrand(3, 5), (1:8) / 4.5
    function callback(; rbm, iter, vm, vd, wd, _...)
        @test vm === chains && vd == VS[:, 4iter-3:4iter] && wd ≈ wts[4iter-3:4iter]
        penalty = sign.(old.w) .* (0.1 .+ 0.3sum(abs, old.w; dims=1) / 3) + 0.2old.w
        push!(slopes, weight_slope(old, vd, wd) - weight_slope(old, vm) + penalty)
        @test old.w - rbm.w ≈ change(optim, slopes, old.w)
        old = deepcopy(rbm)
    end
    pcd!(rbm, VS; iters=2, batchsize=4, shuffle=false, vm=chains, wts, optim, callback,
         l1_weights=0.1, l2_weights=0.2, l2l1_weights=0.3)
    @test length(slopes) == 2
end

@testset "a state goes on where it stopped" begin
    rbm, vm, optim = BinaryRBM(A, B, copy(WEIGHTS)), zeros(Float32, 3, 20), Momentum(0.1)
    state, ps = pcd!(rbm, VS; optim, vm)
    @test ps.w === rbm.w && !iszero(vm)
    first_step, fresh = rbm.w - WEIGHTS, deepcopy(rbm)
    pcd!(rbm, VS; optim, state, ps, seed=1)
    pcd!(fresh, VS; optim, seed=1)
    @test rbm.w - fresh.w ≈ 0.9first_step
    before = copy(rbm.w)
    adjust!(state, 0)
    pcd!(rbm, VS; state)
    @test rbm.w == before
    @test_throws "this very machine" pcd!(fresh, VS; state)
end

@testset "training keeps the gauges" begin
    rbm = RBM(Potts((2, 6)), Gaussian((2,)), zeros(2, 6, 2))
    data = [PATTERNS[s, b] == c for c in 0:1, s in 1:6, b in 1:64]
    pcd!(initialize!(rbm, data), data; iters=3, batchsize=100)
    @test sum(abs2, rbm.w; dims=1:2) ≈ ones(1, 1, 2) && maximum(abs, sum(rbm.w; dims=1)) < 1e-12
    pcd!(rbm, data; optim=Descent(), rescale=false)
    @test !(sum(abs2, rbm.w; dims=1:2) ≈ ones(1, 1, 2))
end

@testset "bad training is refused" begin
    rbm = BinaryRBM(A, B, copy(WEIGHTS))
    @test_throws "batchsize must be" pcd!(rbm, VS; batchsize=0)
    @test_throws "steps must be" pcd!(rbm, VS; steps=0)
    @test_throws "no keyword epochs" pcd!(rbm, VS; epochs=1)
    @test_throws "no optimiser RMSProp" pcd!(rbm, VS; optim=Elsewhere.RMSProp())
    @test_throws "one for each sample" pcd!(rbm, VS; wts=[1, 2])
    @test_throws "0 or 1" pcd!(rbm, VS / 2)
    @test_throws "diverged" pcd!(rbm, VS; iters=9, optim=Descent(1e30), l2_weights=1)
    @test rbm.w == WEIGHTS
    @test_throws "stop" pcd!(rbm, VS; callback=(; _...) -> error("stop"))
end
