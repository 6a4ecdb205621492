"""The index dialect: arithmetic on `index`, whose width depends on the target.

Each op means what one of arith does, but folds only where 32 and 64 bits give the same result.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, Self

from dialects import arith
from dialects.arith.compare import compared
from dialects.arith.constants import materialize
from dialects.arith.flags import INTEGER_PREDICATE
from ir import kinds, registry
from ir.attributes import Attribute, IntegerAttr
from ir.builtin import UnrealizedCast
from ir.constraints import instance
from ir.core import Folded, Op, Value
from ir.fields import operand, prop, result, result_type
from ir.interfaces import Inliner, Speculatable
from ir.passes.manager import register_pass
from ir.rewrite import apply_patterns, pattern
from ir.traits import COMMUTATIVE, CONSTANT, NO_EFFECTS, PURE
from ir.types import IndexType, IntegerType, Type, i1, i32, index

if TYPE_CHECKING:
    from ir.text.parser import Parser
    from ir.text.printer import Printer

Constants = Sequence[Attribute | None]


class IndexOp(Op):
    def to_arith(self) -> Value:
        """Build the same value with arith ops, for which `index` has 64 bits."""
        raise NotImplementedError


def _narrow(number: IntegerAttr) -> IntegerAttr:
    return IntegerAttr(number.signed, i32)


def _read(number: IntegerAttr, signed: bool) -> int:
    return number.signed if signed else number.unsigned


class Binary(IndexOp, Speculatable, traits=NO_EFFECTS):
    lhs: Value = operand(index)
    rhs: Value = operand(index)
    out: Value = result(index)
    format = "$lhs `,` $rhs attr-dict"

    like: ClassVar[type[arith.IntegerBinary]]

    def to_arith(self) -> Value:
        return self.like(self.lhs, self.rhs).result

    def is_speculatable(self) -> bool:
        return not issubclass(self.like, Speculatable) or (arith.constant_int(self.rhs) or 0) > 0

    def _evaluate(self, a: IntegerAttr, b: IntegerAttr) -> IntegerAttr | None:
        numbers = [_read(each, self.like.signed) for each in (a, b)]
        is_defined = self.like.is_defined(numbers[0], numbers[1], a.width)
        return IntegerAttr(self.like.compute(*numbers), a.type) if is_defined else None

    def fold(self, constants: Constants) -> Folded:
        match constants:
            case [IntegerAttr() as a, IntegerAttr() as b]:
                wide, narrow = self._evaluate(a, b), self._evaluate(_narrow(a), _narrow(b))
                return wide if wide is not None and _narrow(wide) is narrow else None
            case [_, IntegerAttr() as b] if b.signed == self.like.neutral:
                return self.lhs
            case [_, IntegerAttr() as b] if b.signed == self.like.absorbing:
                return b
        return None


class Add(Binary, name="index.add", traits=COMMUTATIVE):
    """The sum, wrapping on overflow."""

    like = arith.AddI


class Sub(Binary, name="index.sub"):
    """The difference, wrapping on overflow."""

    like = arith.SubI


class Mul(Binary, name="index.mul", traits=COMMUTATIVE):
    """The product, wrapping on overflow."""

    like = arith.MulI


class DivS(Binary, name="index.divs"):
    """The signed quotient, rounded toward zero."""

    like = arith.DivSI


class DivU(Binary, name="index.divu"):
    """The unsigned quotient, rounded down."""

    like = arith.DivUI


class CeilDivS(Binary, name="index.ceildivs"):
    """The signed quotient, rounded up."""

    like = arith.CeilDivSI


class CeilDivU(Binary, name="index.ceildivu"):
    """The unsigned quotient, rounded up."""

    like = arith.CeilDivUI


class FloorDivS(Binary, name="index.floordivs"):
    """The signed quotient, rounded down."""

    like = arith.FloorDivSI


class RemS(Binary, name="index.rems"):
    """The signed remainder, which has the sign of `lhs`."""

    like = arith.RemSI


class RemU(Binary, name="index.remu"):
    """The unsigned remainder."""

    like = arith.RemUI


class MaxS(Binary, name="index.maxs", traits=COMMUTATIVE):
    """The greater, as signed numbers."""

    like = arith.MaxSI


class MaxU(Binary, name="index.maxu", traits=COMMUTATIVE):
    """The greater, as unsigned numbers."""

    like = arith.MaxUI


class MinS(Binary, name="index.mins", traits=COMMUTATIVE):
    """The lesser, as signed numbers."""

    like = arith.MinSI


class MinU(Binary, name="index.minu", traits=COMMUTATIVE):
    """The lesser, as unsigned numbers."""

    like = arith.MinUI


class Shl(Binary, name="index.shl"):
    """Shift left."""

    like = arith.ShLI


class ShrS(Binary, name="index.shrs"):
    """Shift right, repeating the sign bit."""

    like = arith.ShRSI


class ShrU(Binary, name="index.shru"):
    """Shift right, filling with zeros."""

    like = arith.ShRUI


class And(Binary, name="index.and", traits=COMMUTATIVE):
    """The bits that both have."""

    like = arith.AndI


class Or(Binary, name="index.or", traits=COMMUTATIVE):
    """The bits that either has."""

    like = arith.OrI


class XOr(Binary, name="index.xor", traits=COMMUTATIVE):
    """The bits that just one has."""

    like = arith.XOrI


class Predicate(kinds.EnumAttr, name="index.cmp_predicate"):
    """`#index<cmp_predicate slt>`."""

    cases = tuple(INTEGER_PREDICATE.numbers)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls(parser.choice(cls.cases))

    def print(self, printer: Printer) -> None:
        printer.write(" ", self.value)


class _Predicates(kinds.Kind):
    def from_python(self, value: str) -> Attribute:
        return Predicate(value)

    def unwrap(self, attr: Predicate) -> str:
        return attr.value

    def print(self, printer: Printer, attr: Predicate) -> None:
        printer.write(attr.value)


class Cmp(IndexOp, name="index.cmp", traits=PURE):
    """Compare two indices, with a predicate of `arith.cmpi`."""

    predicate: str = prop(_Predicates("a comparison predicate", Predicate), name="pred")
    lhs: Value = operand(index)
    rhs: Value = operand(index)
    out: Value = result(i1)
    format = "$predicate `(` $lhs `,` $rhs `)` attr-dict"

    def to_arith(self) -> Value:
        return arith.CmpI(self.predicate, self.lhs, self.rhs).result

    def fold(self, constants: Constants) -> Folded:
        a, b = (IntegerAttr(0, index),) * 2 if self.lhs is self.rhs else constants
        if not isinstance(a, IntegerAttr) or not isinstance(b, IntegerAttr):
            return None
        wide = compared(self.predicate, a, b)
        return wide if wide is compared(self.predicate, _narrow(a), _narrow(b)) else None


_Integer = instance("an integer or index", IntegerType, IndexType)


class Cast(IndexOp, traits=PURE):
    input: Value = operand(_Integer)
    to: Type = result_type(_Integer)
    format = "$input attr-dict `:` type($input) `to` type($to)"

    signed: ClassVar[bool]

    def verify(self) -> None:
        if (self.input.type is index) == (self.to is index):
            raise self.error(f"must cast to or from index, not {self.input.type} to {self.to}")

    def to_arith(self) -> Value:
        value = _retyped(self.input, _signless(self.input.type))
        return _retyped(arith.resize(value, _signless(self.to), signed=self.signed), self.to)

    def fold(self, constants: Constants) -> Folded:
        (number,) = constants
        if not isinstance(number, IntegerAttr) or self.to is not _signless(self.to):
            return None
        wide = IntegerAttr(_read(number, self.signed), self.to)
        narrow = IntegerAttr(_read(_narrow(number), self.signed), self.to)
        return wide if self.to is index or wide is narrow else None


def _signless(type: Type) -> Type:
    return IntegerType(type.width) if isinstance(type, IntegerType) else type


def _retyped(value: Value, type: Type) -> Value:
    return value if value.type is type else UnrealizedCast([value], [type]).result


class CastS(Cast, name="index.casts"):
    """Convert between `index` and an integer, extending the sign."""

    signed = True


class CastU(Cast, name="index.castu"):
    """Convert between `index` and an integer, extending with zeros."""

    signed = False


class SizeOf(IndexOp, name="index.sizeof", traits=PURE):
    """The number of bits in an `index`."""

    out: Value = result(index)
    format = "attr-dict"

    def to_arith(self) -> Value:
        return arith.constant(index.width, index)


class Literal(IndexOp, traits=PURE | CONSTANT):
    format = "attr-dict $value"

    def fold(self, constants: Constants) -> Attribute:
        return self.properties["value"]

    def to_arith(self) -> Value:
        number = self.properties["value"]
        assert isinstance(number, IntegerAttr)
        return arith.Constant(number).result


class Constant(Literal, name="index.constant"):
    """An index."""

    value: int = prop(kinds.INDEX)
    out: Value = result(index)

    def result_names(self) -> Sequence[str]:
        return [f"idx{self.value}"]


class BoolConstant(Literal, name="index.bool.constant"):
    """An `i1`."""

    value: bool = prop(kinds.BOOL)
    out: Value = result(i1)

    def result_names(self) -> Sequence[str]:
        return ["true" if self.value else "false"]


def _materialize(attribute: Attribute, type: Type) -> Op | None:
    if isinstance(attribute, IntegerAttr) and type is attribute.type is index:
        return Constant(attribute.signed)
    if isinstance(attribute, IntegerAttr) and type is attribute.type is i1:
        return BoolConstant(bool(attribute.value))
    return materialize(attribute, type)


@pattern
def _lower(op: IndexOp) -> Value:
    return op.to_arith()


@register_pass("convert-index-to-arith")
def convert_to_arith(root: Op) -> None:
    """Replace index ops by arith ops, for a target of 64 bits."""
    apply_patterns(root, [_lower], fold=False)


registry.dialect("index").materialize = _materialize
registry.register_lowering("index", "convert-index-to-arith")
Inliner.attach("index")(Inliner)
