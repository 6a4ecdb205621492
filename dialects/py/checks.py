"""The checks that Python makes: of indices, of overflow, and of any other condition."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import ClassVar

from dialects import arith, cf
from dialects.arith.elementwise import Constants, Elementwise, width_of
from dialects.arith.expr import Expr
from dialects.py.interfaces import Check, RaisingOp
from dialects.shaped import mixed
from dialects.shaped.extents import MAX_EXTENT
from dialects.shaped.mixed import Index
from ir import kinds, traits
from ir.attributes import Attribute, IntegerAttr, StringAttr
from ir.constraints import AnyIndex, AnyInt, Same, like, with_element
from ir.core import Folded, Op, Value
from ir.fields import flag, operand, operands, prop, result
from ir.rewrite import canonical
from ir.types import IntegerType, f64, i64, index

T = Same(like(AnyInt | AnyIndex))


class WrapIndex(Elementwise, name="py.wrap_index", traits=traits.PURE):
    """Count a negative position from the end: `position + extent if position < 0 else position`."""

    position: Value = operand(T)
    extent: Value = operand(T)
    out: Value = result(T)
    format = "$position `,` $extent attr-dict `:` type($out)"

    def simplify(self, constants: Constants) -> Folded:
        known = constants[0]
        return self.position if isinstance(known, IntegerAttr) and known.signed >= 0 else None

    def expand(self) -> Value:
        """Build the same from upstream ops."""
        is_negative = arith.CmpI("slt", self.position, arith.constant(0, self.out.type)).result
        shifted = arith.AddI(self.position, self.extent).result
        return arith.Select(is_negative, shifted, self.position).result


@canonical
def wrap_of_constant(op: WrapIndex) -> Value | None:
    return None if op.position.constant is None else op.expand()


class CheckOp(RaisingOp, Check):
    implicit: bool = flag(default=False, kw_only=True)
    """Whether this is a check that `kernel.mlir()` leaves out."""

    def tested(self) -> Sequence[Value]:
        return self.operands[:1] if isinstance(self, cf.Assertion) else self.operands


class CheckIndex(CheckOp, name="py.check_index"):
    """Raise `IndexError` unless a position, already wrapped, lies within an axis."""

    position: Value = operand(index)
    extent: Value = operand(index)
    axis: int = prop(kinds.I64)
    format = "(`implicit` $implicit^)? $position `in` $extent `axis` $axis attr-dict"

    def event(self) -> object:
        return IndexError

    def build_failure(self, operands: Sequence[Value]) -> Value:
        return arith.CmpI("uge", *operands).result


class CheckOverflow(CheckOp, name="py.check_overflow"):
    """Raise `OverflowError` if an operation on signed integers would wrap."""

    OPERATIONS: ClassVar[dict[str, type[arith.IntegerBinary]]] = {
        "add": arith.AddI,
        "sub": arith.SubI,
        "mul": arith.MulI,
    }

    kind: str = prop(kinds.IntegerEnum("operation", "add sub mul"))
    lhs: Value = operand(T)
    rhs: Value = operand(T)
    format = "(`implicit` $implicit^)? $kind $lhs `,` $rhs attr-dict `:` type($lhs)"

    @property
    def operation(self) -> type[arith.IntegerBinary]:
        return self.OPERATIONS[self.kind]

    @classmethod
    def of_operation(cls, name: str, lhs: Value, rhs: Value, implicit: bool = False) -> Op:
        """Build the check for the arith op of that name."""
        kind = next(kind for kind, op in cls.OPERATIONS.items() if op.name == name)
        return cls(kind, lhs, rhs, implicit=implicit)

    def build_failure(self, operands: Sequence[Value]) -> Value:
        wide = with_element(operands[0].type, IntegerType(128))
        exact = self.operation(*(arith.ExtSI(value, wide).result for value in operands)).result
        wrapped = arith.ExtSI(self.operation(*operands).result, wide).result
        return arith.CmpI("ne", exact, wrapped).result

    def build_suspicion(self, operands: Sequence[Value]) -> Value:
        """Vectors have no wide product, so a factor beyond half the width is suspect."""
        left, right = map(Expr, operands)
        half = 1 << width_of(left.type) - 1
        if self.kind != "mul":
            result = left.apply(self.operation, right)
            return ((result ^ left) & ((result if self.kind == "add" else left) ^ right) < 0).value
        if left.known is not None:
            left, right = right, left
        if right.known is not None:
            limit = (half - 1) // max(abs(right.known), 1)
            return (left + limit).compare("ugt", 2 * limit).value
        limit = 1 << width_of(left.type) // 2 - 1
        return ((left + limit) | (right + limit)).compare("uge", 2 * limit).value


class _TextOrNumber(kinds.Kind):
    def accepts(self, attr: Attribute) -> bool:
        return isinstance(attr, StringAttr | IntegerAttr)

    def from_python(self, value: str | int) -> Attribute:
        return StringAttr(value) if isinstance(value, str) else IntegerAttr(value, i64)

    def unwrap(self, attr: StringAttr | IntegerAttr) -> str | int:
        return attr.value


TEMPLATES = kinds.array_of(_TextOrNumber("string or integer attribute"))
"""Each is a `str.format` template over an op's values, or the number of one to pass as it is."""
TYPE_NAMES = kinds.array_of(kinds.STRING)
"""For each value, the name of its type in Python, or of its elements' if it is a memref."""


def verify_values(op: Op, values: Sequence[Value], types: Sequence[str]) -> None:
    if len(values) != len(types):
        raise op.error(f"has {len(values)} values, but the names of {len(types)} types")


class RaiseUnless(CheckOp, cf.Assertion, name="py.raise_unless"):
    """Raise an exception, whose arguments may show some values, unless a condition holds."""

    exception: str = prop(kinds.STRING)
    arguments: Sequence[str | int] = prop(TEMPLATES)
    values: Sequence[Value] = operands(default=())
    types: Sequence[str] = prop(TYPE_NAMES, default=(), stored=False)
    capture: int | None = prop(kinds.I64, default=None)
    """Unless the class is a builtin: which of the objects that the kernel read it is."""
    format = (
        "(`implicit` $implicit^)? $condition `,` $exception $arguments "
        "(`(` $values^ `:` type($values) `)` `as` $types)? attr-dict"
    )

    def verify(self) -> None:
        verify_values(self, self.values, self.types)
        if any(isinstance(n, int) and not 0 <= n < len(self.values) for n in self.arguments):
            raise self.error("has an argument that numbers none of its values")


def escape(text: str) -> str:
    """Text as a template that stands for itself."""
    return text.replace("{", "{{").replace("}", "}}")


def raise_unless(condition: Value, exception: str, message: str, implicit: bool = False) -> Op:
    """Build a check that raises a builtin exception with a fixed message."""
    return RaiseUnless(condition, exception, [escape(message)], implicit=implicit)


def check_size(extents: Iterable[Value]) -> None:
    """Build NumPy's check that an array is not too big. An extent of 0 excuses no other."""
    size = arith.constant(1.0, f64)  # Floats cannot wrap.
    for extent in extents:
        factor = arith.MaxSI(arith.IndexCast(extent, i64).result, arith.constant(1, i64)).result
        size = arith.MulF(size, arith.SIToFP(factor, f64).result).result
    fits = arith.CmpF("ole", size, arith.constant(float(MAX_EXTENT), f64)).result
    raise_unless(fits, "ValueError", "array is too big", implicit=True)


def check_index(position: Index, extent: Index, axis: int) -> None:
    """Build the check that goes with a subscript, unless both numbers are known and it passes."""
    at, size = mixed.known(position), mixed.known(extent)
    if at is None or size is None or not 0 <= at < size:
        CheckIndex(mixed.as_value(position), mixed.as_value(extent), axis, implicit=True)
