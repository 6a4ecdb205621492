"""NumPy's complex kernels that are not one op of the complex dialect."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable

from dialects import complex as complex_
from dialects import math as math_
from pydsl.library.ufuncs.terms import C128, Term, isnan, libm, make_complex, relaxed, select

Binary = Callable[[Term, Term], Term]


def from_libm(name: str) -> Callable[[Term], Term]:
    """A function of C99. Only those for doubles take their argument as two floats."""
    return lambda z: libm(name, z.to(C128)).to(z.dtype)


def square(z: Term) -> Term:
    return relaxed(complex_.Mul, z, z)


def _scaled(z: Term, factor: float) -> Term:
    return make_complex(z.real * factor, z.imag * factor)


def exp2(z: Term) -> Term:
    return _scaled(z, math.log(2)).apply(complex_.Exp)


def log_to_base(z: Term, base: float) -> Term:
    return _scaled(z.apply(complex_.Log), 1 / math.log(base))


def smith_divisor(z: Term) -> tuple[Term, Term, Term]:
    """Whether the real part is the larger; the smaller, and |z|², each over the larger."""
    is_wide = abs(z.real) >= abs(z.imag)
    large, small = select(is_wide, z.real, z.imag), select(is_wide, z.imag, z.real)
    ratio = small / large
    return is_wide, ratio, large + small * ratio


def reciprocal(z: Term) -> Term:
    is_wide, ratio, denominator = smith_divisor(z)
    real, imaginary = select(is_wide, 1, ratio), -select(is_wide, ratio, 1)
    return make_complex(real / denominator, imaginary / denominator)


def rint(z: Term) -> Term:
    return make_complex(z.real.apply(math_.RoundEven), z.imag.apply(math_.RoundEven))


def ordering(compare: Binary) -> Binary:
    """A comparison by real parts and then by imaginary ones, false if there is a NaN."""
    strictly = operator.lt if compare in (operator.lt, operator.le) else operator.gt

    def kernel(z: Term, w: Term) -> Term:
        by_real: Term = strictly(z.real, w.real) & ~(isnan(z.imag) | isnan(w.imag))
        return by_real | ((z.real == w.real) & compare(z.imag, w.imag))

    return kernel


def extremum(compare: Binary, keep_nan: bool) -> Binary:
    return lambda z, w: select(isnan(z if keep_nan else w) | ordering(compare)(z, w), z, w)
