# Julia's functions of numbers, for terms. Base's promotion brings mixed types to these methods.

"For each function that a node can apply, the text before, between and after its operands."
const SPELLINGS = IdDict{Any,Vector{String}}(
    (+) => ["(", " + ", ")"], (-) => ["(", " - ", ")"], (*) => ["(", " * ", ")"],
    (/) => ["(", " / ", ")"], (^) => ["pow(", ", ", ")"], fld => ["(", " // ", ")"],
    mod => ["(", " % ", ")"], (==) => ["(", " == ", ")"], (<) => ["(", " < ", ")"],
    (<=) => ["(", " <= ", ")"], (!) => ["(!", ")"], (&) => ["bitand(", ", ", ")"],
    (|) => ["bitor(", ", ", ")"], xor => ["bitxor(", ", ", ")"], (<<) => ["shl(", ", ", ")"],
    (>>) => ["shr(", ", ", ")"], ifelse => ["where(", ", ", ", ", ")"])

"The notation's function of the same name."
spelling(f, count::Int) = [string(nameof(f), '('); fill(", ", count - 1); ")"]

negate(x) = -x
both(a, b) = a & b
either(a, b) = a | b
atan2(y, x) = atan(y, x)
SPELLINGS[negate] = ["(-", ")"]
SPELLINGS[both] = ["(", " && ", ")"]
SPELLINGS[either] = ["(", " || ", ")"]

for f in (:abs, :sign, :sqrt, :cbrt, :exp, :exp2, :expm1, :log, :log2, :log10, :log1p, :sin, :cos,
          :tan, :asin, :acos, :atan, :sinh, :cosh, :tanh, :asinh, :acosh, :atanh)
    @eval Base.$f(x::FloatTerm{T}) where {T} = apply($f, T, x)
end

for f in (:+, :-, :*, :/, :^, :mod, :min, :max, :hypot)
    @eval Base.$f(a::FloatTerm{T}, b::FloatTerm{T}) where {T} = apply($f, T, a, b)
end

for (mode, f) in (:Down => floor, :Up => ceil, :ToZero => trunc, :Nearest => round)
    Mode = RoundingMode{mode}
    @eval Base.round(x::FloatTerm{T}, ::$Mode) where {T} = apply($f, T, x)
end

Base.trunc(::Type{T}, x::FloatTerm) where {T<:Element} = T(trunc(x))
Base.trunc(::Type{Bool}, x::FloatTerm) = Bool(trunc(x))
Base.unsafe_trunc(::Type{T}, x::FloatTerm) where {T<:Element} = cast(T, trunc(x))
Base.:-(x::FloatTerm{T}) where {T} = apply(negate, T, x)
Base.atan(y::FloatTerm{T}, x::FloatTerm{T}) where {T} = apply(atan2, T, y, x)
Base.rem(a::FloatTerm{T}, b::FloatTerm{T}) where {T} = copysign(mod(abs(a), abs(b)), a)
Base.fma(a::FloatTerm{T}, b::FloatTerm{T}, c::FloatTerm{T}) where {T} = a * b + c
Base.exp10(x::FloatTerm) = oftype(x, 10)^x
Base.sincos(x::FloatTerm) = (sin(x), cos(x))
Base.sinpi(x::FloatTerm) = sin(π * (x - 2round(x / 2)))
Base.cospi(x::FloatTerm) = cos(π * (x - 2round(x / 2)))
Base.sind(x::FloatTerm) = sinpi(x / 180)
Base.cosd(x::FloatTerm) = cospi(x / 180)
Base.mod2pi(x::FloatTerm) = mod(x, oftype(x, 2π))
Base.copysign(a::FloatTerm, b::FloatTerm) = ifelse(has_minus(b), -abs(a), abs(a))

function Base.clamp(x::Term, low::Real, high::Real)
    return ifelse(is_less(high, x), high, ifelse(is_less(x, low), low, x))
end

function Base.:^(x::FloatTerm, n::Integer)
    n isa Term || abs(n) > 64 ? x^oftype(x, n) : n < 0 ? inv(x)^-n : power(x, n)
end

Base.:^(x::IntegerTerm, n::Base.BitInteger) = power(x, n)
Base.:^(x::IntegerTerm, n::IntegerTerm) = integer_power(x, n)
Base.:^(x::Base.BitInteger, n::IntegerTerm) = integer_power(constant(x), n)
Base.:^(x::IntegerTerm, n::Bool) = n ? x : one(x)

for T in (Float16, Float32, Float64)
    @eval Base.:^(x::$T, n::IntegerTerm) = constant(x)^cast($T, n)
end

integer_power(x::IntegerTerm{T}, n::IntegerTerm) where {T} = apply(^, T, x, n)

function power(x::Term, n::Integer)
    n < 0 && throw(DomainError(n, "an integer cannot be raised to a negative power"))
    n <= 1 && return n == 1 ? x : one(x)
    root = power(x, n ÷ 2)
    return isodd(n) ? root * root * x : root * root
end

# Integers.

for f in (:+, :-, :fld, :mod)
    @eval function Base.$f(a::IntegerTerm{T}, b::IntegerTerm{T}) where {T}
        R = T === Bool ? Int : T
        return apply($f, R, cast(R, a), cast(R, b))
    end
end

for (f, logical) in (:* => both, :& => both, :min => both, :| => either, :max => either)
    @eval function Base.$f(a::IntegerTerm{T}, b::IntegerTerm{T}) where {T}
        return apply(T === Bool ? $logical : $f, T, a, b)
    end
end

function Base.xor(a::IntegerTerm{T}, b::IntegerTerm{T}) where {T}
    return T === Bool ? !apply(==, Bool, a, b) : apply(xor, T, a, b)
end

Base.:-(x::IntegerTerm) = zero(x) - x
Base.:!(x::BoolTerm) = apply(!, Bool, x)
Base.:~(x::IntegerTerm{T}) where {T} = T === Bool ? !x : xor(x, constant(~zero(T)))
Base.abs(x::IntegerTerm{T}) where {T} = T <: Signed ? apply(abs, T, x) : x
Base.sign(x::IntegerTerm{T}) where {T} = T === Bool ? x : apply(sign, T, x)
Base.rem(x::IntegerTerm, ::Type{T}) where {T<:Base.BitInteger} = cast(T, x)
Base.rem(x::IntegerTerm, ::Type{IntegerTerm{T}}) where {T} = cast(T, x)

# The notation's own quotient and remainder round down, and these round towards 0.
function Base.rem(a::IntegerTerm{T}, b::IntegerTerm{T}) where {T}
    return ifelse(is_rounded_away(a, b), mod(a, b) - b, mod(a, b))
end

Base.div(a::IntegerTerm{T}, b::IntegerTerm{T}, ::typeof(RoundDown)) where {T} = fld(a, b)

function Base.div(a::IntegerTerm{T}, b::IntegerTerm{T}, ::typeof(RoundUp)) where {T}
    return fld(a, b) + oftype(a, !is_zero(mod(a, b)))
end

function Base.div(a::IntegerTerm{T}, b::IntegerTerm{T}, ::typeof(RoundToZero)) where {T}
    return fld(a, b) + oftype(a, is_rounded_away(a, b))
end

is_rounded_away(a, b) = (is_less(a, 0) ⊻ is_less(b, 0)) & !is_zero(mod(a, b))

for Count in (Int, UInt, IntegerTerm)
    @eval Base.:<<(x::IntegerTerm, n::$Count) = shift(<<, >>, x, n)
    @eval Base.:>>(x::IntegerTerm, n::$Count) = shift(>>, <<, x, n)
end

Base.:<<(x::Base.BitInteger, n::IntegerTerm) = constant(x) << n
Base.:>>(x::Base.BitInteger, n::IntegerTerm) = constant(x) >> n

function shift(forward, backward, x::IntegerTerm{S}, count) where {S}
    T, n = S === Bool ? Int : S, IntegerTerm{Int}(count)
    wide = cast(T, x)
    return ifelse(is_less(n, 0), apply(backward, T, wide, -n), apply(forward, T, wide, n))
end

# Truth. These helpers give terms even where a path would decide them.

as_term(x::Term) = x
as_term(x::Real) = constant(x)

is_less(a, b) = apply(<, Bool, map(as_term, promote(a, b))...)
is_zero(x::Term) = apply(==, Bool, x, zero(x))
is_nan(x::FloatTerm) = apply(isnan, Bool, x)
has_minus(x::FloatTerm) = is_less(x, 0) | (is_zero(x) & is_less(inv(x), 0))

for Kind in (FloatTerm, IntegerTerm), f in (:(==), :<, :<=)
    @eval Base.$f(a::$Kind{T}, b::$Kind{T}) where {T} = decide(apply($f, Bool, a, b))
end

for f in (:isnan, :isinf, :isfinite)
    @eval Base.$f(x::FloatTerm) = decide(apply($f, Bool, x))
end

Base.signbit(x::FloatTerm) = decide(has_minus(x))
Base.isinteger(x::FloatTerm) = x - trunc(x) == 0
Base.isodd(x::IntegerTerm) = decide(!is_zero(mod(x, oftype(x + x, 2))))
Base.iseven(x::IntegerTerm) = !isodd(x)

function Base.isless(a::FloatTerm{T}, b::FloatTerm{T}) where {T}
    return decide(is_less(a, b) | (!is_nan(a) & is_nan(b)) |
                  (apply(==, Bool, a, b) & has_minus(a) & !has_minus(b)))
end

Base.isequal(a::FloatTerm{T}, b::FloatTerm{T}) where {T} = !isless(a, b) & !isless(b, a)

function Base.ifelse(condition::BoolTerm, a::Real, b::Real)
    yes, no = map(as_term, promote(a, b))
    is_constant(condition) && return condition.node.value ? yes : no
    return apply(ifelse, plain_type(yes), condition, yes, no)
end

Base.ifelse(condition::BoolTerm, a::Tuple, b::Tuple) = map((x, y) -> ifelse(condition, x, y), a, b)

# In Julia, false times an infinity or a NaN is 0.
for Float in (FloatTerm, Base.IEEEFloat)
    @eval Base.:*(mask::BoolTerm, x::$Float) = ifelse(mask, x, zero(x))
    @eval Base.:*(x::$Float, mask::BoolTerm) = mask * x
end
