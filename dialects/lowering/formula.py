"""Python's operators on SSA values, for lowerings that are best read as formulas."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from dialects import arith, math
from ir.constraints import with_element
from ir.core import Op, Value
from ir.types import FloatType, IntegerType, Type, element_type


class Term:
    """A scalar or a vector. Operators build arith ops; a Python number takes the other's type.

    Comparisons of floats are ordered, and those of integers are signed, as is `>>`.
    """

    __slots__ = ("value",)

    def __init__(self, value: Value | Op) -> None:
        self.value = value if isinstance(value, Value) else value.result

    @property
    def type(self) -> Type:
        return self.value.type

    @property
    def element(self) -> FloatType | IntegerType:
        element = element_type(self.type)
        assert isinstance(element, FloatType | IntegerType)
        return element

    @property
    def is_float(self) -> bool:
        return isinstance(self.element, FloatType)

    def like(self, other: Operand) -> Term:
        return other if isinstance(other, Term) else Term(arith.constant(other, self.type))

    def apply(self, op: Callable[..., Op], *others: Operand) -> Term:
        """Build an op with this as its first operand."""
        return Term(op(self.value, *[self.like(other).value for other in others]))

    def cast(self, op: Callable[[Value, Type], Op], element: Type) -> Term:
        return Term(op(self.value, with_element(self.type, element)))

    def __add__(self, other: Operand) -> Term:
        return self.apply(arith.AddF if self.is_float else arith.AddI, other)

    def __sub__(self, other: Operand) -> Term:
        return self.apply(arith.SubF if self.is_float else arith.SubI, other)

    def __mul__(self, other: Operand) -> Term:
        return self.apply(arith.MulF if self.is_float else arith.MulI, other)

    def __truediv__(self, other: Operand) -> Term:
        return self.apply(arith.DivF, other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __rsub__(self, other: float) -> Term:
        return self.like(other) - self

    def __rtruediv__(self, other: float) -> Term:
        return self.like(other) / self

    def __neg__(self) -> Term:
        return self.apply(arith.NegF) if self.is_float else 0 - self

    def __abs__(self) -> Term:
        return self.apply(math.AbsF if self.is_float else math.AbsI)

    def __and__(self, other: Operand) -> Term:
        return self.apply(arith.AndI, other)

    def __or__(self, other: Operand) -> Term:
        return self.apply(arith.OrI, other)

    def __xor__(self, other: Operand) -> Term:
        return self.apply(arith.XOrI, other)

    def __invert__(self) -> Term:
        return self ^ -1

    def __lshift__(self, other: Operand) -> Term:
        return self.apply(arith.ShLI, other)

    def __rshift__(self, other: Operand) -> Term:
        return self.apply(arith.ShRSI, other)

    def compare(self, predicate: str, other: Operand) -> Term:
        op: Any = arith.CmpF if self.is_float else arith.CmpI
        return Term(op(predicate, self.value, self.like(other).value))

    def __lt__(self, other: Operand) -> Term:
        return self.compare("olt" if self.is_float else "slt", other)

    def __le__(self, other: Operand) -> Term:
        return self.compare("ole" if self.is_float else "sle", other)

    def __gt__(self, other: Operand) -> Term:
        return self.compare("ogt" if self.is_float else "sgt", other)

    def __ge__(self, other: Operand) -> Term:
        return self.compare("oge" if self.is_float else "sge", other)

    def equals(self, other: Operand) -> Term:
        return self.compare("oeq" if self.is_float else "eq", other)

    def is_nan(self) -> Term:
        return self.compare("uno", self)

    def __bool__(self) -> bool:
        raise TypeError("a term has no value at compile time; use `where`")


Operand = Term | float


def where(condition: Term, if_true: Operand, if_false: Operand) -> Term:
    """One of two values, of which at least one must be a term."""
    model = if_true if isinstance(if_true, Term) else if_false
    assert isinstance(model, Term)
    return Term(
        arith.Select(condition.value, model.like(if_true).value, model.like(if_false).value)
    )
