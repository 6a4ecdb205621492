"""Complex arithmetic and functions in terms of real ones, step for step as NumPy has them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import inf, nan
from typing import NamedTuple

from dialects import arith, complex, math
from dialects.arith.expr import Expr, select
from ir.attributes import FloatAttr
from ir.core import Op, Value
from ir.types import bf16, f16, f32, f64, i32

CallC = Callable[[str, Sequence[Value], int], Sequence[Value]]
"""Calls a function of libm that takes `f64`s and returns the given number of them.

On x86-64 and on AArch64, C passes and returns a complex double just as it does two doubles.
"""

#: NumPy multiplies out whole powers below this one.
_WHOLE_POWERS = 100
#: Up to this power its product starts from the base, and beyond it from 1: zeros and NaNs differ.
_DIRECT_POWERS = 3


class Parts(NamedTuple):
    real: Expr
    imag: Expr


def fabs(x: Expr) -> Expr:
    return x.apply(math.AbsF)


def _choose(condition: Expr, a: Parts, b: Parts) -> Parts:
    return Parts(select(condition, a.real, b.real), select(condition, a.imag, b.imag))


def _constant(model: Parts, real: float, imag: float = 0.0) -> Parts:
    return Parts(model.real.like(real), model.real.like(imag))


def _is_zero(z: Parts) -> Expr:
    return (z.real == 0) & (z.imag == 0)


def add(a: Parts, b: Parts) -> Parts:
    return Parts(a.real + b.real, a.imag + b.imag)


def multiply(a: Parts, b: Parts) -> Parts:
    return Parts(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)


def divide(a: Parts, b: Parts) -> Parts:
    """Smith's method, which divides through by the larger part of the divisor."""
    is_wide = fabs(b.real) >= fabs(b.imag)
    large, small = _choose(is_wide, b, Parts(b.imag, b.real))
    ratio = small / large
    scale = 1 / (large + small * ratio)
    real, imag = a.real * ratio, a.imag * ratio
    wide, tall = Parts(a.real + imag, a.imag - real), Parts(real + a.imag, imag - a.real)
    is_zero = _is_zero(b)
    top = _choose(is_zero, a, _choose(is_wide, wide, tall))
    scale = select(is_zero, inf, scale)
    return Parts(top.real * scale, top.imag * scale)


def magnitude(z: Parts) -> Expr:
    """`hypot`, inline and without a branch, to about one ulp."""
    x, y = fabs(z.real), fabs(z.imag)
    if x.element is f64:
        larger = select(x > y, x, y)
        is_huge, is_tiny = larger > 2.0**500, larger < 2.0**-450
        down, up, one = x.like(2.0**-600), x.like(2.0**600), x.like(1)
        scale = select(is_huge, down, select(is_tiny, up, one))
        length = _length(x * scale, y * scale) * select(is_huge, up, select(is_tiny, down, one))
    else:
        length = _narrowed(_length(_widened(x), _widened(y)), x)
    return select((x == inf) | (y == inf), inf, length)


def _length(x: Expr, y: Expr) -> Expr:
    return (x * x + y * y).apply(math.Sqrt)


def _widened(x: Expr) -> Expr:
    return x if x.element is f64 else x.cast(arith.ExtF, f64)


def _narrowed(x: Expr, model: Expr) -> Expr:
    return x if model.element is f64 else x.cast(arith.TruncF, model.element)


def sign(z: Parts) -> Parts:
    length = magnitude(z)
    real_is_infinite, imag_is_infinite = fabs(z.real) == inf, fabs(z.imag) == inf
    one = length.like(1)
    along_real = Parts(one.apply(math.CopySign, z.real), length.like(0))
    along_imag = Parts(length.like(0), one.apply(math.CopySign, z.imag))
    unit = _choose(length == 0, _constant(z, 0), Parts(z.real / length, z.imag / length))
    unit = _choose(real_is_infinite, along_real, _choose(imag_is_infinite, along_imag, unit))
    return _choose(real_is_infinite & imag_is_infinite, _constant(z, nan, nan), unit)


def expm1(z: Parts) -> Parts:
    half_sine = (z.imag * 0.5).apply(math.Sin)
    real = z.real.apply(math.ExpM1) * z.imag.apply(math.Cos) - 2 * half_sine * half_sine
    return Parts(real, z.real.apply(math.Exp) * z.imag.apply(math.Sin))


def _log1p(call: CallC, z: Parts) -> Parts:
    """With libm's own `hypot`, since near 1 the logarithm magnifies its last bit."""
    real = z.real + 1
    (length,) = call("hypot", [_widened(real).value, _widened(z.imag).value], 1)
    return Parts(_narrowed(Expr(length), real).apply(math.Log), z.imag.apply(math.Atan2, real))


def _through_c(call: CallC, name: str, *operands: Parts) -> Parts:
    real, imag = call(name, [_widened(part).value for z in operands for part in z], 2)
    model = operands[0].real
    return Parts(_narrowed(Expr(real), model), _narrowed(Expr(imag), model))


def power(call: CallC, base: Parts, exponent: Parts, known: float | None) -> Parts:
    """`known` is the exponent, if that is a real constant."""
    one = _constant(base, 1)
    if known == 0:
        return one
    if known is not None and abs(known) < _WHOLE_POWERS and known == int(known):
        result = _known_whole_power(base, int(known))
        result = divide(one, result) if known < 0 else result
    else:
        result = _through_c(call, "cpow", base, exponent)
    if known is None:
        n = exponent.real
        is_whole = (exponent.imag == 0) & (fabs(n) < _WHOLE_POWERS) & (n == n.apply(math.Trunc))
        result = _choose(is_whole, _whole_power(base, n), result)
    of_zero = _choose(exponent.real > 0, _constant(base, 0), _constant(base, nan, nan))
    return _choose(_is_zero(exponent), one, _choose(_is_zero(base), of_zero, result))


def _known_whole_power(base: Parts, n: int) -> Parts:
    count = abs(n)
    product = None if 0 < n <= _DIRECT_POWERS else _constant(base, 1)
    while count:
        if count & 1:
            product = base if product is None else multiply(product, base)
        count >>= 1
        base = multiply(base, base) if count else base
    assert product is not None
    return product


def _whole_power(base: Parts, n: Expr) -> Parts:
    one = product = _constant(base, 1)
    count = select(fabs(n) < _WHOLE_POWERS, fabs(n), 0).cast(arith.FPToSI, i32)
    is_direct = (n > 0) & (n <= _DIRECT_POWERS)
    for bit in range(_WHOLE_POWERS.bit_length()):
        base = multiply(base, base) if bit else base
        is_first = is_direct & ((count & (1 << bit) - 1) == 0)
        grown = _choose(is_first, base, multiply(product, base))
        product = _choose((count & 1 << bit) == 0, product, grown)
    return _choose(n < 0, divide(one, product), product)


def _atan2(call: CallC, y: Parts, x: Parts) -> Parts:
    """`-i log((x + iy) / sqrt(x² + y²))`."""
    length = _through_c(call, "csqrt", add(multiply(x, x), multiply(y, y)))
    turned = _through_c(call, "clog", divide(Parts(x.real - y.imag, x.imag + y.real), length))
    return Parts(turned.imag, -turned.real)


_FORMULAS: dict[type[Op], Callable[..., Parts | Expr]] = {
    complex.Add: add,
    complex.Sub: lambda a, b: Parts(a.real - b.real, a.imag - b.imag),
    complex.Mul: multiply,
    complex.Div: divide,
    complex.Neg: lambda z: Parts(-z.real, -z.imag),
    complex.Conj: lambda z: Parts(z.real, -z.imag),
    complex.Abs: magnitude,
    complex.Angle: lambda z: z.imag.apply(math.Atan2, z.real),
    complex.Sign: sign,
    complex.Expm1: expm1,
    complex.Equal: lambda a, b: (a.real == b.real) & (a.imag == b.imag),
    complex.NotEqual: lambda a, b: a.real.compare("une", b.real) | a.imag.compare("une", b.imag),
}
_IN_LIBM: dict[type[Op], str] = {
    complex.Sqrt: "csqrt",
    complex.Exp: "cexp",
    complex.Log: "clog",
    complex.Sin: "csin",
    complex.Cos: "ccos",
    complex.Tan: "ctan",
    complex.Tanh: "ctanh",
}
EXPANDED: tuple[type[Op], ...] = (
    *_FORMULAS,
    *_IN_LIBM,
    complex.Rsqrt,
    complex.Pow,
    complex.Powi,
    complex.Log1p,
    complex.Atan2,
)


def expand(op: Op, call: CallC) -> Value:
    """Build what one of the `EXPANDED` ops computes, from `complex.re`, `im` and `create`."""
    if complex.part_type(op.operands[0].type) not in (f16, bf16, f32, f64):
        raise op.error(f"has no lowering for {op.operands[0].type}")
    outcome = _compute(op, call)
    if isinstance(outcome, Expr):
        return outcome.value
    return complex.Create(outcome.real.value, outcome.imag.value).result


def _parts(z: Value) -> Parts:
    if isinstance(z.owner, complex.Create):
        return Parts(Expr(z.owner.real), Expr(z.owner.imaginary))
    return Parts(Expr(complex.Re(z)), Expr(complex.Im(z)))


def _compute(op: Op, call: CallC) -> Parts | Expr:
    z = _parts(op.operands[0])
    if isinstance(op, complex.Powi):
        n = Expr(op.rhs).cast(arith.SIToFP, z.real.element)
        return power(call, z, Parts(n, n.like(0)), arith.constant_int(op.rhs))
    others = [_parts(value) for value in op.operands[1:]]
    match op:
        case complex.Pow():
            return power(call, z, others[0], _real_constant(op.rhs))
        case complex.Rsqrt():
            return divide(_constant(z, 1), _through_c(call, "csqrt", z))
        case complex.Log1p():
            return _log1p(call, z)
        case complex.Atan2():
            return _atan2(call, z, others[0])
    if type(op) in _IN_LIBM:
        return _through_c(call, _IN_LIBM[type(op)], z)
    return _FORMULAS[type(op)](z, *others)


def _real_constant(z: Value) -> float | None:
    match z.owner:
        case complex.Constant(value=[FloatAttr(real), FloatAttr(0.0)]):
            return real
        case complex.Create(real=part, imaginary=imag) if arith.constant_value(imag) == 0:
            return arith.constant_value(part)
    return None
