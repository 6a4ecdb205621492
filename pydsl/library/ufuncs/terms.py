"""Machine numbers with operators, so that a kernel reads as the formula that it emits.

Each operator is one op. It never converts, checks or raises, and integers wrap. What the bounds
of the operands decide is folded, so a kernel may test for a case that cannot occur at no cost.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from dialects import arith, py, scf
from dialects import complex as complex_
from dialects import math as math_
from dialects.hints import LIKELY
from ir.attributes import UNIT
from ir.core import Op, Value
from pydsl.frontend import facts
from pydsl.frontend.context import constant, current, pure
from pydsl.frontend.mlir_types import element_type
from pydsl.frontend.numbers import DType, cast, literal, part_dtype
from pydsl.frontend.raising import require
from pydsl.frontend.values import Number
from pydsl.language.types import Scalar

BOOL, I32, I64, U64, F16, F32, F64, C128 = map(
    np.dtype, ("?", "i4", "i8", "u8", "f2", "f4", "f8", "c16")
)
Operand: TypeAlias = "Term | complex"
Bounds = tuple[int, int]

FAST = frozenset({"reassoc", "nsz", "arcp", "contract", "afn"})
"""Without `nnan` and `ninf`, under which a NaN or an infinity would be undefined behaviour."""


def limits(dtype: DType) -> Bounds:
    """The least and greatest value of an integer or boolean type."""
    count = 2 if dtype.kind == "b" else 1 << 8 * dtype.itemsize
    return (-count // 2, count // 2 - 1) if dtype.kind == "i" else (0, count - 1)


def corners(function: Callable[..., int], *bounds: Bounds) -> Bounds:
    """The bounds of a function that is monotonic in each argument."""
    results = list(itertools.starmap(function, itertools.product(*bounds)))
    return min(results), max(results)


class Term:
    __slots__ = ("dtype", "value")

    def __init__(self, value: Value, dtype: DType) -> None:
        self.value = value
        self.dtype = dtype

    @staticmethod
    def of(number: complex, dtype: DType) -> Term:
        if dtype.kind in "biu" and isinstance(number, int):
            return Term(constant(number, element_type(dtype)), dtype)
        return Term(literal(number, dtype), dtype)

    def like(self, other: Operand) -> Term:
        """A term as it is, or a number as a constant of this term's type."""
        return other if isinstance(other, Term) else Term.of(other, self.dtype)

    def to(self, dtype: DType) -> Term:
        return Term(cast(self.value, self.dtype, dtype), dtype)

    def bitcast(self, dtype: DType) -> Term:
        return Term(pure(arith.Bitcast(self.value, element_type(dtype))), dtype)

    def number(self, python: bool = False) -> Number:
        return Number(self.value, Scalar(self.dtype, python))

    @property
    def kind(self) -> str:
        return self.dtype.kind

    @property
    def width(self) -> int:
        return 8 * self.dtype.itemsize

    @property
    def known(self) -> Any:
        """The real number that this is, if that is known at compile time."""
        number = arith.constant_value(self.value)
        return number % (1 << self.width) if number and self.kind == "u" else number

    @property
    def bounds(self) -> Bounds:
        if (known := self.known) is not None:
            return known, known
        if self.width == 64:
            least, greatest = facts.bounds(self.value)
            if self.kind == "i" or least >= 0:
                return least, greatest
        return limits(self.dtype)

    def within(self, least: int, greatest: int) -> Term:
        """Record the bounds of an exact result. They say nothing if it may have wrapped."""
        lowest = 0 if self.kind == "u" else facts.INT_MIN
        if self.width == 64 and lowest <= least and greatest <= facts.INT_MAX:
            facts.set_bounds(self.value, least, greatest)
        return self

    @property
    def real(self) -> Term:
        return emit(complex_.Re, self, dtype=part_dtype(self.dtype)) if self.kind == "c" else self

    @property
    def imag(self) -> Term:
        if self.kind != "c":
            return self.like(0)
        return emit(complex_.Im, self, dtype=part_dtype(self.dtype))

    def _arithmetic(self, other: Operand, function: Callable[[int, int], int]) -> Term:
        other = self.like(other)
        integer, real, complex = _ARITHMETIC[function]
        if self.kind in "fc":
            return emit(real if self.kind == "f" else complex, self, other)
        return emit(integer, self, other).within(*corners(function, self.bounds, other.bounds))

    def __add__(self, other: Operand) -> Term:
        return self._arithmetic(other, operator.add)

    def __sub__(self, other: Operand) -> Term:
        return self._arithmetic(other, operator.sub)

    def __rsub__(self, other: Operand) -> Term:
        return self.like(other) - self

    def __mul__(self, other: Operand) -> Term:
        return self._arithmetic(other, operator.mul)

    def __truediv__(self, other: Operand) -> Term:
        return emit(arith.DivF, self, other)

    def __rtruediv__(self, other: Operand) -> Term:
        return self.like(other) / self

    def __neg__(self) -> Term:
        if self.kind in "fc":
            return emit(arith.NegF if self.kind == "f" else complex_.Neg, self)
        return 0 - self

    def __abs__(self) -> Term:
        if self.kind == "f":
            return emit(math_.AbsF, self)
        least, greatest = self.bounds
        return self if least >= 0 else emit(math_.AbsI, self).within(0, max(-least, greatest))

    def __and__(self, other: Operand) -> Term:
        other = self.like(other)
        result = emit(arith.AndI, self, other)
        masks = [greatest for least, greatest in (self.bounds, other.bounds) if least >= 0]
        return result.within(0, min(masks)) if masks else result

    def _merge_bits(self, op: type[Op], other: Operand) -> Term:
        other = self.like(other)
        ends = (*self.bounds, *other.bounds)
        top = 1 << max((~end if end < 0 else end).bit_length() for end in ends)
        return emit(op, self, other).within(-top if min(ends) < 0 else 0, top - 1)

    def __or__(self, other: Operand) -> Term:
        return self._merge_bits(arith.OrI, other)

    def __xor__(self, other: Operand) -> Term:
        return self._merge_bits(arith.XOrI, other)

    def __invert__(self) -> Term:
        return self ^ (-1 if self.kind == "i" else limits(self.dtype)[1])

    def _shift(self, op: type[Op], count: Operand, function: Callable[[int, int], int]) -> Term:
        count = self.like(count)
        least, greatest = count.bounds
        result = emit(op, self, count)
        if least < 0 or greatest >= self.width:
            return result
        return result.within(*corners(function, self.bounds, count.bounds))

    def __lshift__(self, count: Operand) -> Term:
        """Poison unless the count is less than the width, like `>>`."""
        return self._shift(arith.ShLI, count, operator.lshift)

    def __rshift__(self, count: Operand) -> Term:
        return self._shift(arith.ShRSI if self.kind == "i" else arith.ShRUI, count, operator.rshift)

    def _compare(self, other: Operand, name: str) -> Term:
        other = self.like(other)
        if self.kind == "c":
            op = {"eq": complex_.Equal, "ne": complex_.NotEqual}[name]
            return emit(op, self, other, dtype=BOOL)
        if self.kind == "f":
            predicate = "une" if name == "ne" else f"o{name}"
            return Term(pure(arith.CmpF(predicate, self.value, other.value)), BOOL)
        if (answer := decided(name, self.bounds, other.bounds)) is not None:
            return Term.of(answer, BOOL)
        sign = "" if name in ("eq", "ne") else "s" if self.kind == "i" else "u"
        return Term(pure(arith.CmpI(sign + name, self.value, other.value)), BOOL)

    def __eq__(self, other: Operand) -> Term:  # type: ignore[override]
        return self._compare(other, "eq")

    def __ne__(self, other: Operand) -> Term:  # type: ignore[override]
        return self._compare(other, "ne")

    def __lt__(self, other: Operand) -> Term:
        return self._compare(other, "lt")

    def __le__(self, other: Operand) -> Term:
        return self._compare(other, "le")

    def __gt__(self, other: Operand) -> Term:
        return self._compare(other, "gt")

    def __ge__(self, other: Operand) -> Term:
        return self._compare(other, "ge")

    def __bool__(self) -> bool:
        raise TypeError("a term has no truth at compile time")


_ARITHMETIC: dict[Any, tuple[type[Op], type[Op], type[Op]]] = {
    operator.add: (arith.AddI, arith.AddF, complex_.Add),
    operator.sub: (arith.SubI, arith.SubF, complex_.Sub),
    operator.mul: (arith.MulI, arith.MulF, complex_.Mul),
}


def decided(comparison: str, left: Bounds, right: Bounds) -> bool | None:
    """The answer of a comparison such as "lt", if it is the same throughout the bounds."""
    least, greatest = corners(operator.sub, left, right)
    differences = (least, greatest, min(max(0, least), greatest))
    answers = {bool(getattr(operator, comparison)(each, 0)) for each in differences}
    return answers.pop() if len(answers) == 1 else None


def emit(op: Any, first: Term, *others: Operand, dtype: DType | None = None, **flags: Any) -> Term:
    """One op, whose result has the first operand's type unless `dtype` says otherwise."""
    operands = [first.like(other).value for other in others]
    return Term(pure(op(first.value, *operands, **flags)), first.dtype if dtype is None else dtype)


def relaxed(op: Any, first: Term, *others: Operand) -> Term:
    """Like `emit`, for arithmetic that the user wrote, which `fastmath=True` may rearrange."""
    if first.kind in "fc" and current().options.fastmath:
        return emit(op, first, *others, fastmath=FAST)
    return emit(op, first, *others)


def libm(name: str, first: Term, *others: Term) -> Term:
    """A call to the C library. `name` is that of the function for doubles."""
    name += "f" if first.dtype == F32 else ""
    operands = [term.value for term in (first, *others)]
    return Term(py.Libm(name, operands, first.value.type).result, first.dtype)


def check(ok: Term, exception: type[BaseException], message: str) -> None:
    require(ok.value, exception, message)


def select(condition: Term, then: Operand, otherwise: Operand) -> Term:
    model = then if isinstance(then, Term) else otherwise
    assert isinstance(model, Term), "one side must give the type"
    then, otherwise = model.like(then), model.like(otherwise)
    if condition.known is not None:
        return then if condition.known else otherwise
    chosen = emit(arith.Select, condition, then, otherwise, dtype=model.dtype)
    if model.kind not in "iu":
        return chosen
    ends = (*then.bounds, *otherwise.bounds)
    return chosen.within(min(ends), max(ends))


def branch(
    condition: Term, then: Callable[[], Term], otherwise: Callable[[], Term], likely: bool = False
) -> Term:
    """Like `select`, for sides too costly to compute both of, or that raise."""
    if condition.known is not None:
        return then() if condition.known else otherwise()
    sides: list[Term] = []

    def build(side: Callable[[], Term]) -> Value:
        sides.append(side())
        return sides[-1].value

    (value,) = scf.if_else(condition.value, lambda: build(then), lambda: build(otherwise))
    if likely and isinstance(value.owner, scf.If):
        value.owner.set_attribute(LIKELY, UNIT)
    return Term(value, sides[0].dtype)


def repeat(
    start: Sequence[Term], condition: Callable[..., Term], step: Callable[..., Sequence[Term]]
) -> list[Term]:
    """The state after applying `step` for as long as `condition` holds of it."""

    def state(values: Sequence[Value]) -> list[Term]:
        return [Term(value, term.dtype) for value, term in zip(values, start, strict=True)]

    return state(
        scf.while_loop(
            [term.value for term in start],
            lambda *values: condition(*state(values)).value,
            lambda *values: [term.value for term in step(*state(values))],
        )
    )


def _extremum(choose: Callable[[int, int], int], x: Term, y: Term, **ops: type[Op]) -> Term:
    result = relaxed(ops["u" if x.kind == "b" else x.kind], x, y)
    return result if x.kind == "f" else result.within(*corners(choose, x.bounds, y.bounds))


def minimum(x: Term, y: Operand) -> Term:
    return _extremum(min, x, x.like(y), i=arith.MinSI, u=arith.MinUI, f=arith.MinimumF)


def maximum(x: Term, y: Operand) -> Term:
    return _extremum(max, x, x.like(y), i=arith.MaxSI, u=arith.MaxUI, f=arith.MaximumF)


def clamp(x: Term, least: Operand, greatest: Operand) -> Term:
    return minimum(maximum(x, least), greatest)


def make_complex(real: Term, imaginary: Operand) -> Term:
    return emit(complex_.Create, real, imaginary, dtype=np.dtype(f"c{2 * real.dtype.itemsize}"))


def isnan(x: Term) -> Term:
    if x.kind == "c":
        return isnan(x.real) | isnan(x.imag)
    return x != x if x.kind == "f" else Term.of(False, BOOL)


def isinf(x: Term) -> Term:
    if x.kind == "c":
        return isinf(x.real) | isinf(x.imag)
    return abs(x) == math.inf if x.kind == "f" else Term.of(False, BOOL)


def isfinite(x: Term) -> Term:
    if x.kind == "c":
        return isfinite(x.real) & isfinite(x.imag)
    return abs(x) < math.inf if x.kind == "f" else Term.of(True, BOOL)


def power_by_squaring(x: Term, exponent: int, multiply: Callable[[Term, Term], Term]) -> Term:
    """`x` to a compile-time power that is not negative."""
    result = x if exponent else x.like(1)
    for bit in f"{exponent:b}"[1:]:
        result = multiply(result, result)
        if bit == "1":
            result = multiply(result, x)
    return result
