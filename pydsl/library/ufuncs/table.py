"""What each ufunc does to one element."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from dialects import arith
from dialects import complex as complex_
from dialects import math as math_
from pydsl.language.vectors import COMPARISONS
from pydsl.library.ufuncs import complexes, floats, integers, terms
from pydsl.library.ufuncs.complexes import from_libm
from pydsl.library.ufuncs.terms import BOOL, F16, F32, Term, relaxed

Kernel = Callable[..., Any]
"""An op, or a function from terms to a term or a tuple of them."""


class Ufunc:
    """The kernels of a ufunc. Each keyword lists the kinds of first operand that one serves.

    NumPy computes float16 in float32. With `half`, the kernel gives the same result without that.
    """

    def __init__(self, half: bool = False, **kernels: Kernel) -> None:
        self.half = half
        self.kernels = {kind: kernel for kinds, kernel in kernels.items() for kind in kinds}

    def __call__(self, *operands: Term) -> tuple[Term, ...]:
        kernel = self.kernels[operands[0].kind]
        if isinstance(kernel, type):
            kernel = functools.partial(relaxed, kernel)
        if not self.half:
            operands = tuple(x.to(F32) if x.dtype == F16 else x for x in operands)
        results = kernel(*operands)
        return results if isinstance(results, tuple) else (results,)


def _same(x: Term) -> Term:
    return x


def _comparison(compare: complexes.Binary) -> Ufunc:
    def of_integers(x: Term, y: Term) -> Term:
        if x.kind == y.kind:
            return compare(x, y)
        # int64 against uint64: a negative number is less than any other.
        is_negative = (x if x.kind == "i" else y) < 0
        answer: Any = compare(*((-1, 0) if x.kind == "i" else (0, -1)))  # type: ignore[arg-type]
        return terms.select(is_negative, answer, compare(*map(integers.unsigned, (x, y))))

    is_equality = compare in (operator.eq, operator.ne)
    of_complexes = compare if is_equality else complexes.ordering(compare)
    return Ufunc(half=True, bf=compare, iu=of_integers, c=of_complexes)


def _logical(combine: Kernel) -> Ufunc:
    return Ufunc(half=True, biufc=lambda *operands: combine(*[x.to(BOOL) for x in operands]))


def _extremum(compare: complexes.Binary, of_floats: Kernel, keep_nan: bool) -> Ufunc:
    is_greatest = compare is operator.ge
    return Ufunc(
        half=True,
        b=arith.OrI if is_greatest else arith.AndI,
        iu=terms.maximum if is_greatest else terms.minimum,
        f=of_floats,
        c=complexes.extremum(compare, keep_nan),
    )


UFUNCS: dict[np.ufunc, Ufunc] = {
    # Arithmetic
    np.add: Ufunc(half=True, b=arith.OrI, iu=operator.add, f=arith.AddF, c=complex_.Add),
    np.subtract: Ufunc(half=True, iu=operator.sub, f=arith.SubF, c=complex_.Sub),
    np.multiply: Ufunc(half=True, b=arith.AndI, iu=operator.mul, f=arith.MulF, c=complex_.Mul),
    np.divide: Ufunc(half=True, f=arith.DivF, c=complex_.Div),
    np.floor_divide: Ufunc(iu=integers.floor_divide, f=floats.floor_divide),
    np.remainder: Ufunc(iu=integers.remainder, f=floats.remainder),
    np.divmod: Ufunc(iu=integers.divmod, f=floats.divmod),
    np.fmod: Ufunc(iu=integers.fmod, f=arith.RemF),
    np.power: Ufunc(iu=integers.power, f=floats.power, c=complex_.Pow),
    np.float_power: Ufunc(f=floats.pow, c=complex_.Pow),
    np.square: Ufunc(
        half=True, iu=lambda x: x * x, f=lambda x: floats.multiply(x, x), c=complexes.square
    ),
    np.reciprocal: Ufunc(iu=integers.reciprocal, f=floats.reciprocal, c=complexes.reciprocal),
    np.gcd: Ufunc(iu=integers.gcd),
    np.lcm: Ufunc(iu=integers.lcm),
    # Signs
    np.positive: Ufunc(half=True, iufc=_same),
    np.negative: Ufunc(half=True, iufc=operator.neg),
    np.conjugate: Ufunc(half=True, iuf=_same, c=complex_.Conj),
    np.absolute: Ufunc(half=True, biuf=abs, c=abs),
    np.fabs: Ufunc(half=True, f=abs),
    np.sign: Ufunc(half=True, iu=integers.sign, f=floats.sign, c=complex_.Sign),
    np.signbit: Ufunc(half=True, f=floats.signbit),
    np.copysign: Ufunc(half=True, f=floats.copysign),
    np.heaviside: Ufunc(half=True, f=floats.heaviside),
    # Order and logic
    **{ufunc: _comparison(compare) for ufunc, compare in COMPARISONS.items()},
    np.maximum: _extremum(operator.ge, arith.MaximumF, keep_nan=True),
    np.minimum: _extremum(operator.le, arith.MinimumF, keep_nan=True),
    np.fmax: _extremum(operator.ge, arith.MaxNumF, keep_nan=False),
    np.fmin: _extremum(operator.le, arith.MinNumF, keep_nan=False),
    np.logical_and: _logical(operator.and_),
    np.logical_or: _logical(operator.or_),
    np.logical_xor: _logical(operator.xor),
    np.logical_not: _logical(operator.invert),
    # Bits
    np.bitwise_and: Ufunc(biu=operator.and_),
    np.bitwise_or: Ufunc(biu=operator.or_),
    np.bitwise_xor: Ufunc(biu=operator.xor),
    np.invert: Ufunc(biu=operator.invert),
    np.left_shift: Ufunc(iu=integers.left_shift),
    np.right_shift: Ufunc(iu=integers.right_shift),
    np.bitwise_count: Ufunc(iu=integers.bit_count),
    # Rounding and representation
    np.floor: Ufunc(biu=_same, f=math_.Floor),
    np.ceil: Ufunc(biu=_same, f=math_.Ceil),
    np.trunc: Ufunc(biu=_same, f=math_.Trunc),
    np.rint: Ufunc(f=math_.RoundEven, c=complexes.rint),
    np.isnan: Ufunc(half=True, biufc=terms.isnan),
    np.isinf: Ufunc(half=True, biufc=terms.isinf),
    np.isfinite: Ufunc(half=True, biufc=terms.isfinite),
    np.modf: Ufunc(f=floats.modf),
    np.frexp: Ufunc(f=floats.frexp),
    np.ldexp: Ufunc(f=floats.ldexp),
    np.nextafter: Ufunc(half=True, f=floats.nextafter),
    np.spacing: Ufunc(half=True, f=floats.spacing),
    # Roots, exponentials and logarithms
    np.sqrt: Ufunc(half=True, f=math_.Sqrt, c=complex_.Sqrt),
    np.cbrt: Ufunc(f=math_.Cbrt),
    np.hypot: Ufunc(f=floats.hypot),
    np.exp: Ufunc(f=math_.Exp, c=complex_.Exp),
    np.exp2: Ufunc(f=math_.Exp2, c=complexes.exp2),
    np.expm1: Ufunc(f=math_.ExpM1, c=complex_.Expm1),
    np.log: Ufunc(f=math_.Log, c=complex_.Log),
    np.log2: Ufunc(f=math_.Log2, c=lambda z: complexes.log_to_base(z, 2)),
    np.log10: Ufunc(f=math_.Log10, c=lambda z: complexes.log_to_base(z, 10)),
    np.log1p: Ufunc(f=math_.Log1p, c=complex_.Log1p),
    np.logaddexp: Ufunc(f=floats.logaddexp),
    np.logaddexp2: Ufunc(f=floats.logaddexp2),
    # Angles
    np.sin: Ufunc(f=math_.Sin, c=complex_.Sin),
    np.cos: Ufunc(f=math_.Cos, c=complex_.Cos),
    np.tan: Ufunc(f=math_.Tan, c=complex_.Tan),
    np.arcsin: Ufunc(f=math_.Asin, c=from_libm("casin")),
    np.arccos: Ufunc(f=math_.Acos, c=from_libm("cacos")),
    np.arctan: Ufunc(f=math_.Atan, c=from_libm("catan")),
    np.arctan2: Ufunc(f=math_.Atan2),
    np.sinh: Ufunc(f=math_.Sinh, c=from_libm("csinh")),
    np.cosh: Ufunc(f=math_.Cosh, c=from_libm("ccosh")),
    np.tanh: Ufunc(f=math_.Tanh, c=complex_.Tanh),
    np.arcsinh: Ufunc(f=math_.Asinh, c=from_libm("casinh")),
    np.arccosh: Ufunc(f=math_.Acosh, c=from_libm("cacosh")),
    np.arctanh: Ufunc(f=math_.Atanh, c=from_libm("catanh")),
    **dict.fromkeys((np.radians, np.deg2rad), Ufunc(f=floats.radians)),
    **dict.fromkeys((np.degrees, np.rad2deg), Ufunc(f=floats.degrees)),
}

OPERATORS: dict[Any, np.ufunc] = {
    operator.add: np.add,
    operator.sub: np.subtract,
    operator.mul: np.multiply,
    operator.truediv: np.divide,
    operator.floordiv: np.floor_divide,
    operator.mod: np.remainder,
    operator.pow: np.power,
    operator.and_: np.bitwise_and,
    operator.or_: np.bitwise_or,
    operator.xor: np.bitwise_xor,
    operator.lshift: np.left_shift,
    operator.rshift: np.right_shift,
    operator.pos: np.positive,
    operator.neg: np.negative,
    operator.invert: np.invert,
    operator.abs: np.absolute,
    abs: np.absolute,
    divmod: np.divmod,
    **{compare: ufunc for ufunc, compare in COMPARISONS.items()},
}
"""The ufunc that each operator is on NumPy's values."""
