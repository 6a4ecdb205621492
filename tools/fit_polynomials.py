"""Derive the coefficients of the inline elementary functions. Needs mpmath.

    python tools/fit_polynomials.py > dialects/lowering/elementary/coefficients.py

Each polynomial has the least degree whose error, as a part of the final result, meets a target.
The fit is by least squares, reweighted toward minimax (Lawson's method). Coefficients are then
rounded one at a time, and the later ones fitted again to make up for it.
"""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import mpmath as mp

mp.mp.dps = 90

NODES = 240
REWEIGHTINGS = 8
PRECISIONS = {"f32": 24, "f64": 53}


class Fit(NamedTuple):
    """`weight` turns an error in `function` into a relative error of the final result."""

    formula: str
    function: Callable
    weight: Callable
    interval: tuple
    target: float = 0.15  # in units of 2 ** -precision


def of_square(function):
    return lambda z: function(mp.sqrt(z))


def fits(precision):
    is_single = precision == 24
    half_ln2 = mp.log(2) / 2 * 1.001
    largest_ratio = (mp.sqrt(2) - 1) / (mp.sqrt(2) + 1) * 1.001
    eighth_turn = mp.pi / 4 * (1.01 if is_single else 1.0001)
    return {
        "EXP": Fit(
            "exp(r) = 1 + r + r**2 P(r)",
            lambda r: (mp.expm1(r) - r) / r**2,
            lambda r: r**2 / mp.exp(r),
            (-half_ln2, half_ln2),
        ),
        "EXPM1": Fit(
            "expm1(r) = r + r**2 P(r)",
            lambda r: (mp.expm1(r) - r) / r**2,
            lambda r: r**2 / abs(mp.expm1(r)),
            (-half_ln2, half_ln2),
        ),
        "EXP2": Fit(
            "2**r = 1 + r P(r)",
            lambda r: (2**r - 1) / r,
            lambda r: abs(r) / 2**r,
            (-0.5, 0.5),
            target=0.25,
        ),
        "LOG": Fit(
            "log(1 + f) = f + f**2 P(f)",
            lambda f: (mp.log1p(f) - f) / f**2,
            lambda f: f**2 / abs(mp.log1p(f)),
            (mp.sqrt(0.5) - 1.0001, mp.sqrt(2) - 0.9999),
        ),
        "ATANH": Fit(
            "2 atanh(s) = 2 s + s**3 P(s**2)",
            of_square(lambda s: 2 * (mp.atanh(s) - s) / s**3),
            lambda z: z / 2,
            (0, largest_ratio**2),
        ),
        "ATANH_FINE": Fit(
            "2 atanh(s) = 2 s + 2/3 s**3 + s**5 P(s**2), closely enough to be scaled up by pow",
            of_square(lambda s: 2 * (mp.atanh(s) - s - s**3 / 3) / s**5),
            lambda z: z**2 / 2,
            (0, largest_ratio**2),
            target=0.15 / (104 if is_single else 745),
        ),
        "SIN": Fit(
            "sin(r) = r + r**3 P(r**2)",
            of_square(lambda r: (mp.sin(r) - r) / r**3),
            of_square(lambda r: r**3 / mp.sin(r)),
            (0, eighth_turn**2),
        ),
        "COS": Fit(
            "cos(r) = 1 + r**2 P(r**2)",
            of_square(lambda r: (mp.cos(r) - 1) / r**2),
            of_square(lambda r: r**2 / mp.cos(r)),
            (0, eighth_turn**2),
        ),
        "TAN": Fit(
            "tan(r) = r + r**3 P(r**2)",
            of_square(lambda r: (mp.tan(r) - r) / r**3),
            of_square(lambda r: r**3 / mp.tan(r)),
            (0, eighth_turn**2),
        ),
        "ATAN": Fit(
            "atan(q) = q + q**3 P(q**2)",
            of_square(lambda q: (mp.atan(q) - q) / q**3),
            of_square(lambda q: q**3 / mp.atan(q)),
            (0, 1),
        ),
        "ERF_NEAR": Fit(
            "erf(x) = x + x P(x**2), below 1",
            of_square(lambda x: mp.erf(x) / x - 1),
            of_square(lambda x: x / mp.erf(x)),
            (0, 1),
        ),
        "ERF_FAR": Fit(
            "erf(1 + t) = 1 - exp(P(t)), until that rounds to 1",
            lambda t: mp.log(mp.erfc(1 + t)),
            lambda t: mp.erfc(1 + t) + 2.0 ** (4 - precision),
            (0, 3 if is_single else 5),
            target=0.25,
        ),
    }


def rounded(number, precision):
    with mp.workprec(precision):
        return +number


def least_squares(points, values, weights, count, fixed=()):
    """The coefficients that follow the `fixed` ones, of `count` in all."""
    free = range(len(fixed), count)
    moments, projections = [], []
    rest = [value - mp.polyval(fixed[::-1], t) for t, value in zip(points, values, strict=True)]
    scaled = list(weights)
    for _ in range(2 * count - 1):
        moments.append(mp.fsum(scaled))
        projections.append(mp.fdot(scaled, rest))
        scaled = [weight * t for weight, t in zip(scaled, points, strict=True)]
    gram = mp.matrix([[moments[i + j] for j in free] for i in free])
    return [*fixed, *mp.lu_solve(gram, [projections[i] for i in free])]


def solve(fit, precision):
    low, high = map(mp.mpf, fit.interval)
    angles = [mp.pi * (i + 0.5) / NODES for i in range(NODES)]
    points = [(low + high + (high - low) * mp.cos(angle)) / 2 for angle in angles]
    values, scales = list(map(fit.function, points)), list(map(fit.weight, points))

    def errors(coefficients):
        found = [mp.polyval(coefficients[::-1], t) for t in points]
        return [
            abs(a - b) * s * 2**precision for a, b, s in zip(found, values, scales, strict=True)
        ]

    for count in itertools.count(2):
        weights = [scale**2 for scale in scales]
        if max(errors(least_squares(points, values, weights, count))) > 8 * fit.target:
            continue
        for _ in range(REWEIGHTINGS):
            missed = errors(least_squares(points, values, weights, count))
            weights = [weight * error for weight, error in zip(weights, missed, strict=True)]
        if max(missed) > fit.target:
            continue
        fixed = []
        while len(fixed) < count:
            best = least_squares(points, values, weights, count, fixed)
            fixed.append(rounded(best[len(fixed)], precision))
        return fixed, max(errors(fixed))
    raise AssertionError


def split(number, precision, count, first_precision=None):
    """Numbers of that precision whose sum is close to `number`."""
    parts = [rounded(number, first_precision or precision)]
    while len(parts) < count:
        parts.append(rounded(number - sum(parts), precision))
    return parts


def constants(precision):
    short = precision - (9 if precision == 24 else 12)
    exact = "The product of the first part and any exponent is exact."
    return {
        "LN_2": (f"ln(2). {exact}", split(mp.log(2), precision, 2, short)),
        "LOG10_2": (f"log10(2). {exact}", split(mp.log10(2), precision, 2, short)),
        "LOG2_E": ("log2(e)", split(1 / mp.log(2), precision, 2)),
        "LOG10_E": ("log10(e)", split(1 / mp.log(10), precision, 2)),
        "HALF_PI": ("pi / 2", split(mp.pi / 2, precision, 3)),
        "TWO_THIRDS": ("2 / 3", split(mp.mpf(2) / 3, precision, 2)),
    }


def print_table(name, comment, rows):
    print(f"\n#: {comment}\n{name} = {{")
    for type, (numbers, remark) in rows.items():
        print(f"    {type}: ({remark}")
        print("".join(f"        {float(number)!r},\n" for number in numbers), end="    ),\n")
    print("}")


def main():
    print('"""Written by tools/fit_polynomials.py. Polynomials start at the constant term."""')
    print("\nfrom ir.types import f32, f64")
    for name, fit in fits(53).items():
        rows = {}
        for type, precision in PRECISIONS.items():
            if (name, type) not in (("LOG", "f64"), ("ATANH", "f32")):
                numbers, error = solve(fits(precision)[name], precision)
                rows[type] = numbers, f"  # relative error {float(error):.2g} * 2**-{precision}"
        print_table(name, fit.formula, rows)
    for name, (comment, _) in constants(53).items():
        rows = {type: (constants(bits)[name][1], "") for type, bits in PRECISIONS.items()}
        print_table(name, f"Parts that add up to {comment}", rows)


if __name__ == "__main__":
    main()
