"""NumPy's complex kernels that are more than one op."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable

from dialects import complex as complex_
from dialects import math as math_
from pydsl.library.ufuncs import floats
from pydsl.library.ufuncs.terms import (
    C128,
    I64,
    Term,
    branch,
    emit,
    isinf,
    isnan,
    libm,
    make_complex,
    relaxed,
    repeat,
    select,
)

Binary = Callable[[Term, Term], Term]


def from_libm(name: str) -> Callable[..., Term]:
    """A function of C99, as NumPy uses. Only those for doubles take their arguments as we do."""
    return lambda *operands: libm(name, *[z.to(C128) for z in operands]).to(operands[0].dtype)


exp, log = from_libm("cexp"), from_libm("clog")


def absolute(z: Term) -> Term:
    return floats.hypot(z.real, z.imag)


def scaled(z: Term, factor: float) -> Term:
    return make_complex(z.real * factor, z.imag * factor)


def multiply(z: Term, w: Term) -> Term:
    return relaxed(complex_.Mul, z, w)


def smith_quotient(z: Term, w: Term) -> tuple[Term, Term, Term]:
    """The real and imaginary numerators of `z / w`, and their denominator, by Smith's method."""
    is_wide = abs(w.real) >= abs(w.imag)
    long, short = select(is_wide, w.real, w.imag), select(is_wide, w.imag, w.real)
    ratio = short / long
    real = select(is_wide, z.real + z.imag * ratio, z.real * ratio + z.imag)
    imaginary = select(is_wide, z.imag - z.real * ratio, z.imag * ratio - z.real)
    return real, imaginary, long + short * ratio


def divide(z: Term, w: Term) -> Term:
    """Not `complex.div`, whose infinities and NaNs are C's rather than NumPy's."""
    real, imaginary, denominator = smith_quotient(z, w)
    is_zero = w == 0
    scale = 1 / select(is_zero, 0, denominator)
    real, imaginary = select(is_zero, z.real, real), select(is_zero, z.imag, imaginary)
    return make_complex(real * scale, imaginary * scale)


def reciprocal(z: Term) -> Term:
    is_wide = abs(z.imag) <= abs(z.real)
    long, short = select(is_wide, z.real, z.imag), select(is_wide, z.imag, z.real)
    ratio = short / long
    denominator = long + short * ratio
    real, imaginary = select(is_wide, 1, ratio), -select(is_wide, ratio, 1)
    return make_complex(real / denominator, imaginary / denominator)


def natural_power(z: Term, count: Term) -> Term:
    """`z` to an integer power, with the products in the order that CPython and NumPy take."""
    if count.known is not None:
        result = z.like(1)
        for bit in reversed(f"{count.known:b}"):
            result = result * z if bit == "1" else result
            z = z * z
        return result
    return repeat(
        [z.like(1), z, count],
        lambda _result, _square, rest: rest > 0,
        lambda result, square, rest: [
            select((rest & 1) == 1, result * square, result),
            square * square,
            rest >> 1,
        ],
    )[0]


def is_whole(z: Term) -> Term:
    return (z.imag == 0) & (z.real == emit(math_.Floor, z.real))


def power(z: Term, exponent: Term) -> Term:
    def by_products() -> Term:
        n = exponent.real.to(I64)
        product = natural_power(z, abs(n))
        general = select(n < 0, divide(z.like(1), product), product)
        return select(n == 1, z, select(n == 2, z * z, select(n == 3, z * (z * z), general)))

    is_small = is_whole(exponent) & (abs(exponent.real) < 100)
    result = branch(is_small, by_products, lambda: from_libm("cpow")(z, exponent))
    of_zero = select(exponent.real > 0, z.like(0), complex(math.nan, math.nan))
    return select(exponent == 0, 1, select(z == 0, of_zero, result))


def sign(z: Term) -> Term:
    x, y, length = z.real, z.imag, absolute(z)
    along_real = make_complex(floats.sign(x), 0)
    along_imaginary = make_complex(x.like(0), floats.sign(y))
    infinite = select(
        isinf(x), select(isinf(y), complex(math.nan, math.nan), along_real), along_imaginary
    )
    finite = select(length == 0, 0, make_complex(x / length, y / length))
    return select(isinf(length), infinite, finite)


def rint(z: Term) -> Term:
    return make_complex(emit(math_.RoundEven, z.real), emit(math_.RoundEven, z.imag))


def expm1(z: Term) -> Term:
    x, y = z.real, z.imag
    half_sine = emit(math_.Sin, y / 2)
    real = emit(math_.ExpM1, x) * emit(math_.Cos, y) - half_sine * 2 * half_sine
    return make_complex(real, emit(math_.Exp, x) * emit(math_.Sin, y))


def log1p(z: Term) -> Term:
    x, y = z.real + 1, z.imag
    return make_complex(emit(math_.Log, libm("hypot", x, y)), emit(math_.Atan2, y, x))


def ordering(compare: Binary) -> Binary:
    """A comparison by real parts and then by imaginary ones, false if there is a NaN."""
    strictly = operator.lt if compare in (operator.lt, operator.le) else operator.gt

    def kernel(z: Term, w: Term) -> Term:
        by_real: Term = strictly(z.real, w.real) & ~(isnan(z.imag) | isnan(w.imag))
        return by_real | ((z.real == w.real) & compare(z.imag, w.imag))

    return kernel


def extremum(compare: Binary, keep_nan: bool) -> Binary:
    return lambda z, w: select(isnan(z if keep_nan else w) | ordering(compare)(z, w), z, w)
