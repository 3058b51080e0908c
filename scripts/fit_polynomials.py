"""Fits the polynomials of the vector maths, and writes src/plan/loop/scalar/coefficients.hpp.

Run it from the repository's root, with NumPy and mpmath installed, and then run clang-format on
the header. Each fit minimises the largest weighted error. The coefficients are rounded one at a
time, from the lowest, and the later ones are fitted again to make up for each rounding.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from mpmath import mp  # type: ignore[import-untyped,import-not-found,unused-ignore]

mp.prec = 256

Real = Any  # an mpmath number
POINTS = 300
SINGLE, WIDE = 24, 53  # bits of precision
HEADER = """\
// Written by scripts/fit_polynomials.py. Beside each fit stands its largest weighted error.
#pragma once

#include <array>

#include "plan/loop/scalar/floats.hpp"

namespace ricci::plan::scalar {
"""


@dataclass(frozen=True)
class Fit:
    """P(x), of so many terms, such that base + factor * P(x) is near target.

    `shape` gives (target, base, factor) at x. The error is relative to the target.
    """

    shape: Callable[[Real], tuple[Real, Real, Real]]
    low: float
    high: float
    terms: int


def rounded(value: Real, bits: int) -> Real:
    with mp.workprec(bits):
        return +value


def minimax(basis: Any, residual: Any) -> Any:
    """Lawson's method: least squares, with ever more weight where the error is largest."""
    weights = np.ones(len(residual))
    basis_size = np.abs(basis).max(axis=0)
    for _ in range(60):
        root = np.sqrt(weights)
        solution = np.linalg.lstsq(basis / basis_size * root[:, None], residual * root, None)[0]
        error = np.abs(basis / basis_size @ solution - residual)
        weights *= error / error.max() + 1e-6
        weights /= weights.max()
    return solution / basis_size


def chebyshev_polynomials(fit: Fit) -> list[Any]:
    """The Chebyshev polynomials of the fit's interval, as exact coefficients of powers of x."""
    slope = 2 / (mp.mpf(fit.high) - fit.low)
    offset = -1 - slope * fit.low

    def times_position(terms: Any) -> Any:
        return offset * terms + slope * np.roll(terms, 1)

    one = np.array([mp.one] + [mp.zero] * fit.terms)
    found = [one, times_position(one)]
    while len(found) < fit.terms:
        found.append(2 * times_position(found[-1]) - found[-2])
    return [terms[:-1] for terms in found]


def solve(fit: Fit, bits: int) -> tuple[list[Real], float]:
    nodes = np.cos(np.pi * (np.arange(POINTS) + 0.5) / POINTS)
    xs = np.array([fit.low + (mp.mpf(node) + 1) / 2 * (fit.high - fit.low) for node in nodes])
    target, base, factor = np.array([fit.shape(x) for x in xs]).T
    chebyshev = chebyshev_polynomials(fit)
    terms = np.array([mp.zero] * fit.terms)

    def residual() -> Any:
        return ((target - base - factor * np.polyval(terms[::-1], xs)) / target).astype(float)

    for fixed in range(fit.terms):
        basis = np.polynomial.chebyshev.chebvander(nodes, fit.terms - fixed - 1)
        basis *= (factor / target * xs**fixed).astype(float)[:, None]
        # A step in doubles gains only so many digits, and the first starts from nothing.
        for _ in range(3 if fixed == 0 else 1):
            for amount, polynomial in zip(minimax(basis, residual()), chebyshev, strict=False):
                terms += np.roll(polynomial, fixed) * float(amount)
        terms[fixed] = rounded(terms[fixed], bits)
    return list(terms), float(np.abs(residual()).max())


def parts(value: Real, *bits: int) -> list[Real]:
    """`value` as a sum of ever smaller floats, of so many bits each."""
    found: list[Real] = []
    for count in bits:
        found.append(rounded(value - sum(found), count))
    return found


def odd(function: Callable[[Real], Real], high: float, terms: int) -> Fit:
    """function(x) = x + x^3 P(x^2), up to x = high."""
    return Fit(lambda z: (function(mp.sqrt(z)), mp.sqrt(z), z * mp.sqrt(z)), 0, high**2, terms)


def exponential(function: Callable[[Real], Real], half_width: float, terms: int) -> Fit:
    """function(x) = 1 + x P(x)."""
    return Fit(lambda x: (function(x), 1, x), -half_width, half_width, terms)


def curved(function: Callable[[Real], Real], low: float, high: float, terms: int) -> Fit:
    """function(x) = x + x^2 P(x)."""
    return Fit(lambda x: (function(x), x, x * x), low, high, terms)


def log_series(known_terms: int, terms: int) -> Fit:
    """2 atanh(s) = its first terms + the next power of s times P(s^2)."""

    def shape(z: Real) -> tuple[Real, Real, Real]:
        s = mp.sqrt(z)
        known = sum(2 * s ** (2 * k + 1) / (2 * k + 1) for k in range(known_terms))
        return 2 * mp.atanh(s), known, s ** (2 * known_terms + 1)

    return Fit(shape, 0, 0.1716**2, terms)


def levelled_erf(z: Real) -> tuple[Real, Real, Real]:
    """erf(x) = y / sqrt(1 + y^2) with y = x + x P(x^2), made linear around the exact y."""
    x = mp.sqrt(z)
    y = mp.erf(x) / mp.sqrt(1 - mp.erf(x) ** 2)
    slope = (1 + y * y) ** -1.5
    return mp.erf(x), mp.erf(x) + slope * (x - y), slope * x


def erfcx_bulge(middle: float, terms: int) -> Fit:
    """erfcx(x) (1 + 2x) = 1 + w P(w - 1/2), with w = x / (x + middle)."""

    def shape(t: Real) -> tuple[Real, Real, Real]:
        w = t + 0.5
        x = middle * w / (1 - w)
        return mp.erfc(x) * mp.exp(x * x) * (1 + 2 * x), 1, w

    return Fit(shape, -0.5, 0.5, terms)


def erfinv_ratio(w: Real) -> Real:
    x = mp.sqrt(-mp.expm1(-w))
    return mp.erfinv(x) / x


def erfinv_middle(centre: float, border: float, terms: int) -> Fit:
    return Fit(lambda t: (erfinv_ratio(t + centre), 1, 1), -centre, border - centre, terms)


def erfinv_tail(centre: float, low: float, high: float, terms: int) -> Fit:
    return Fit(
        lambda t: (erfinv_ratio((t + centre) ** 2), 0, 1), low - centre, high - centre, terms
    )


def both(make: Callable[[int], Fit], single: int, wide: int) -> tuple[Fit, Fit]:
    return make(single), make(wide)


REST = 0.3467  # a little over ln(2) / 2
LOG_LOW, LOG_HIGH = -0.2929, 0.4143  # sqrt(1/2) - 1 and sqrt(2) - 1

# name: (what it is, the fit for F32, the fit for F64)
FITS: dict[str, tuple[str, Fit | None, Fit | None]] = {
    "Exp": ("e^x = 1 + x P(x)", *both(lambda n: exponential(mp.exp, REST, n), 5, 11)),
    "Exp2": ("2^x = 1 + x P(x)", *both(lambda n: exponential(lambda x: 2**x, 0.5001, n), 5, 11)),
    "Expm1": ("e^x - 1 = x + x² P(x)", *both(lambda n: curved(mp.expm1, -REST, REST, n), 5, 10)),
    "Tanh": (
        "(e^2x - 1) / 2 = x + x² P(x)",
        *both(lambda n: curved(lambda x: mp.expm1(2 * x) / 2, -REST / 2, REST / 2, n), 5, 10),
    ),
    "Sinh": ("sinh(x) = x + x³ P(x²)", *both(lambda n: odd(mp.sinh, 1, n), 3, 7)),
    "Log": (
        "F32: log(1 + x) = x + x² P(x). F64: 2 atanh(s) = 2s + s³ P(s²)",
        curved(mp.log1p, LOG_LOW, LOG_HIGH, 8),
        log_series(1, 7),
    ),
    "LongLog": ("2 atanh(s) = 2s + 2s³/3 + s⁵ P(s²)", None, log_series(2, 8)),
    "Log2OfSingle": (
        "log2(1 + x) = x P(x)",
        None,
        Fit(lambda x: (mp.log(1 + x, 2), 0, x), LOG_LOW, LOG_HIGH, 12),
    ),
    "Cbrt": (
        "cbrt(1 + x) = P(x)",
        *both(lambda n: Fit(lambda x: (mp.cbrt(1 + x), 0, 1), -0.647, 1.829, n), 8, 10),
    ),
    "Sin": ("sin(x) = x + x³ P(x²)", *both(lambda n: odd(mp.sin, 1.585, n), 4, 8)),
    "Tan": ("tan(x) = x + x³ P(x²)", *both(lambda n: odd(mp.tan, 0.795, n), 7, 14)),
    "Asin": ("asin(x) = x + x³ P(x²)", *both(lambda n: odd(mp.asin, 0.5, n), 5, 12)),
    "Atan": ("atan(x) = x + x³ P(x²)", *both(lambda n: odd(mp.atan, 1, n), 8, 20)),
    "Erf": (
        "y = x + x P(x²). F32: erf(x) = y / sqrt(1 + y²). F64: erf(x) = y",
        Fit(levelled_erf, 0, 3.9**2, 9),
        Fit(lambda z: (mp.erf(mp.sqrt(z)), mp.sqrt(z), mp.sqrt(z)), 0, 1, 12),
    ),
    "Erfcx": (
        "erfcx(x) (1 + 2x) = 1 + w P(w - 1/2), with w = x / (x + 2), or x / (x + 3) in F64",
        erfcx_bulge(2, 11),
        erfcx_bulge(3, 24),
    ),
    "ErfinvMiddle": (
        "erfinv(x) / x = 1 + P(w), or 1 + P(w - 2) in F64, with w = -log(1 - x²)",
        erfinv_middle(0, 4, 9),
        erfinv_middle(2, 6, 24),
    ),
    "ErfinvTail": (
        "erfinv(x) / x = P(sqrt(w) - 2.5), or P(sqrt(w) - 3.5) in F64",
        erfinv_tail(2.5, 2, 4, 10),
        erfinv_tail(3.5, 2.449, 6.01, 30),
    ),
}

# name: (what it is, the parts for F32, the parts for F64)
CONSTANTS = {
    "Ln2Parts": ("ln(2) as a sum", parts(mp.ln2, 15, SINGLE), parts(mp.ln2, 41, WIDE)),
    "PiParts": ("pi as a sum", parts(mp.pi, *[SINGLE] * 3), parts(mp.pi, *[WIDE] * 3)),
    "ShortPiParts": ("pi in parts whose products are exact", [], parts(mp.pi, 32, 32, 32, WIDE)),
}


def literal(value: Real) -> str:
    digits, exponent = float(value).hex().split("p")
    return f"{digits.rstrip('0').rstrip('.')}p{exponent}"


def declare(name: str, comment: str, single: list[Real], wide: list[Real]) -> str:
    lines, spans = [""], []
    for suffix, terms in (("Single", single), ("Wide", wide)):
        spans.append(f"k{name}{suffix}" if terms else "{}")
        if terms:
            values = ", ".join(map(literal, terms))
            lines.append(f"inline constexpr std::array {spans[-1]} = {{{values}}};")
    lines.insert(1, f"// {comment}")
    lines.append(f"inline constexpr Polynomial k{name} = {{{', '.join(spans)}}};\n")
    return "\n".join(lines)


def declare_fit(name: str, comment: str, *fits: Fit | None) -> str:
    tables, errors = [], []
    for fit, bits in zip(fits, (SINGLE, WIDE), strict=True):
        terms, error = solve(fit, bits) if fit else ([], 0.0)
        tables.append(terms)
        if fit:
            errors.append(f"2^{np.log2(error):.1f}")
    print(name, *errors)
    return declare(name, f"{comment}: {' and '.join(errors)}", *tables)


def main() -> None:
    text = HEADER
    text += "".join(declare(name, *constant) for name, constant in CONSTANTS.items())
    text += "".join(declare_fit(name, *fit) for name, fit in FITS.items())
    text += "\n}  // namespace ricci::plan::scalar\n"
    Path("src/plan/loop/scalar/coefficients.hpp").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
