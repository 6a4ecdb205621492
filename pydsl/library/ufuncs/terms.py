"""Numbers of a NumPy dtype with operators, so that a kernel reads as the formula that it emits.

What the bounds of the operands decide is folded, so a test for an impossible case costs nothing.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from typing_extensions import override

from dialects import arith, py, scf
from dialects import complex as complex_
from dialects import math as math_
from dialects.arith.expr import ExprLike
from dialects.hints import LIKELY
from ir.attributes import UNIT
from ir.core import Op, Value
from ir.types import Type
from pydsl.frontend.context import current
from pydsl.frontend.facts import Bounded
from pydsl.frontend.mlir_types import element_type
from pydsl.frontend.numbers import DType, cast, literal
from pydsl.frontend.raising import require
from pydsl.frontend.values import Number
from pydsl.language.types import DTYPES, Scalar

BOOL, I32, I64, U64, F16, F32, F64, C128 = map(
    np.dtype, ("?", "i4", "i8", "u8", "f2", "f4", "f8", "c16")
)

FAST = frozenset({"reassoc", "nsz", "arcp", "contract", "afn"})
"""Without `nnan` and `ninf`, under which a NaN or an infinity would be undefined behaviour."""


_DTYPES = {element_type(dtype): dtype for dtype in DTYPES.values() if dtype.kind != "u"}
_COMPLEX_OPS: dict[Any, type[Op]] = {
    arith.AddF: complex_.Add,
    arith.SubF: complex_.Sub,
    arith.MulF: complex_.Mul,
    arith.NegF: complex_.Neg,
}


class Term(Bounded):
    """A number of a NumPy dtype, which may be complex."""

    __slots__ = ("dtype", "kind")

    def __init__(self, item: Value | complex, dtype: DType) -> None:
        self.dtype, self.kind = dtype, dtype.kind
        if not isinstance(item, Value) and not (self.kind in "biu" and isinstance(item, int)):
            item = literal(item, dtype)
        super().__init__(item, element_type(dtype), self.kind == "u")
        self.is_float = self.kind in "fc"

    @override
    def derive(self, item: Value | float, type: Type) -> Self:
        return self.__class__(item, self.dtype if type is self.type else _DTYPES[type])

    @override
    def apply(self, op: Callable[..., Op], *others: ExprLike, **properties: Any) -> Self:
        op = _COMPLEX_OPS.get(op, op) if self.kind == "c" else op
        return super().apply(op, *others, **properties)

    @override
    def compare(self, predicate: str, other: ExprLike) -> Self:
        if self.kind == "c":
            return self.apply({"oeq": complex_.Equal, "une": complex_.NotEqual}[predicate], other)
        return super().compare(predicate, other)

    def __abs__(self) -> Term:
        if self.is_float:
            return self.apply(complex_.Abs if self.kind == "c" else math_.AbsF)
        least, greatest = self.bounds
        return self if least >= 0 else self.apply(math_.AbsI).within(0, max(-least, greatest))

    def to(self, dtype: DType) -> Term:
        return Term(cast(self.value, self.dtype, dtype), dtype)

    def bitcast(self, dtype: DType) -> Term:
        return Term(self.cast(arith.Bitcast, element_type(dtype)).value, dtype)

    def number(self, python: bool = False) -> Number:
        return Number(self.value, Scalar(self.dtype, python))

    @property
    def width(self) -> int:
        return 8 * self.dtype.itemsize

    @property
    def real(self) -> Term:
        return self.apply(complex_.Re) if self.kind == "c" else self

    @property
    def imag(self) -> Term:
        return self.apply(complex_.Im) if self.kind == "c" else self.like(0)


select = Term.select


def relaxed(op: Any, first: Term, *others: ExprLike) -> Term:
    """An op of arithmetic that the user wrote, which `fastmath=True` may rearrange."""
    if first.kind in "fc" and current().options.fastmath:
        return first.apply(op, *others, fastmath=FAST)
    return first.apply(op, *others)


def libm(name: str, first: Term, *others: Term) -> Term:
    """A call to the C library. `name` is that of the function for doubles."""
    name += "f" if first.dtype == F32 else ""
    operands = [term.value for term in (first, *others)]
    return Term(py.Libm(name, operands, first.value.type).result, first.dtype)


def check(ok: Term, exception: type[BaseException], message: str) -> None:
    require(ok.value, exception, message)


def branch(
    condition: Term, then: Callable[[], Term], otherwise: Callable[[], Term], likely: bool = False
) -> Term:
    """Like `select`, for sides too costly to compute both of, or that raise."""
    if condition.known is not None:
        return then() if condition.known else otherwise()
    hints = {LIKELY: UNIT} if likely else None
    return scf.if_else(condition, lambda: [then()], otherwise, attributes=hints)[0]


def minimum(x: Term, y: ExprLike) -> Term:
    return relaxed(arith.MinimumF, x, y) if x.is_float else x.min(y)


def maximum(x: Term, y: ExprLike) -> Term:
    return relaxed(arith.MaximumF, x, y) if x.is_float else x.max(y)


def clamp(x: Term, least: ExprLike, greatest: ExprLike) -> Term:
    return minimum(maximum(x, least), greatest)


def make_complex(real: Term, imaginary: ExprLike) -> Term:
    return real.apply(complex_.Create, imaginary)


def isnan(x: Term) -> Term:
    if x.kind == "c":
        return isnan(x.real) | isnan(x.imag)
    return x != x if x.kind == "f" else Term(False, BOOL)


def isinf(x: Term) -> Term:
    if x.kind == "c":
        return isinf(x.real) | isinf(x.imag)
    return abs(x) == math.inf if x.kind == "f" else Term(False, BOOL)


def isfinite(x: Term) -> Term:
    if x.kind == "c":
        return isfinite(x.real) & isfinite(x.imag)
    return abs(x) < math.inf if x.kind == "f" else Term(True, BOOL)


def power_by_squaring(x: Term, exponent: int, multiply: Callable[[Term, Term], Term]) -> Term:
    """`x` to a compile-time power that is not negative."""
    result = x if exponent else x.like(1)
    for bit in f"{exponent:b}"[1:]:
        result = multiply(result, result)
        if bit == "1":
            result = multiply(result, x)
    return result
