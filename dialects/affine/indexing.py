"""Ops that compute indices."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from dialects.affine.scope import COMPUTES_INDEX, KEEPS_DIMS, AffineScope, verify_count
from dialects.affine.syntax import APPLICATION
from dialects.shaped import mixed
from dialects.shaped.mixed import DYNAMIC, Index, as_folded
from ir import kinds, traits
from ir.affine import AffineBinary, AffineConstant, AffineDim, AffineExpr, AffineMap, AffineSymbol
from ir.attributes import FALSE, TRUE, UNIT, Attribute
from ir.core import Folded, Op, Value
from ir.fields import operand, operands, prop, result, result_types
from ir.interfaces import Speculatable
from ir.types import Type, index

if TYPE_CHECKING:
    from ir.text.parser import Parser
    from ir.text.printer import Printer


def numbers(items: Sequence[Index]) -> list[int] | None:
    """The indices as numbers, if all are known."""
    found = [number for number in map(mixed.known, items) if number is not None]
    return found if len(found) == len(items) else None


def has_safe_divisors(exprs: Iterable[AffineExpr]) -> bool:
    """Whether each divisor is a positive constant. Dividing by anything else may trap."""
    parts = (part for expr in exprs for part in expr.walk() if isinstance(part, AffineBinary))
    divisors = (part.rhs for part in parts if part.kind not in ("+", "*"))
    return all(isinstance(divisor, AffineConstant) and divisor.value > 0 for divisor in divisors)


class Application(Op, Speculatable, traits=traits.NO_EFFECTS | COMPUTES_INDEX):
    """The base of the ops that apply a map to `inputs`: its dimensions, and then its symbols."""

    map: AffineMap = prop(kinds.AFFINE_MAP)
    inputs: Sequence[Value] = operands(index, default=())
    out: Value = result(index)
    format = f"{APPLICATION} attr-dict"

    def verify(self) -> None:
        verify_count(self, self.map, self.inputs)
        if not self.map.results:
            raise self.error("requires a map with at least one result")

    def is_speculatable(self) -> bool:
        return has_safe_divisors(self.map.results)

    def fold(self, constants: Sequence[Attribute | None]) -> Folded:
        match self.map.results:
            case [AffineDim(position)]:
                return self.inputs[position]
            case [AffineSymbol(position)]:
                return self.inputs[self.map.dim_count + position]
        if (point := numbers(self.inputs)) is None:
            return None
        values = [value for value in self.map.evaluate(point) if value is not None]
        extremum = max if isinstance(self, Max) else min  # an `apply` has just one result
        return as_folded(extremum(values)) if len(values) == len(self.map.results) else None


class Apply(Application, name="affine.apply", traits=KEEPS_DIMS):
    """The value of an affine expression."""

    def verify(self) -> None:
        super().verify()
        if len(self.map.results) != 1:
            raise self.error("mapping must produce one value")
        symbols = self.inputs[self.map.dim_count :]
        if symbols and any(map(AffineScope(self).varies, symbols)):
            raise self.error("dimensional operand cannot be used as a symbol")


class Min(Application, name="affine.min"):
    """The least of some affine expressions."""


class Max(Application, name="affine.max"):
    """The greatest of some affine expressions."""


class _LinearOperand(Op):
    linear: Value = operand(index)


class _IndexOperands(Op):
    indices: Sequence[Value] = operands(index)


class MixedRadix(Op, traits=traits.NO_EFFECTS | COMPUTES_INDEX | KEEPS_DIMS):
    """The base of the ops that have a basis: the extent of each index, or of all but the first."""

    basis: Sequence[Value] = operands(index, kw_only=True)
    static_basis: Sequence[int] = prop(kinds.I64_ARRAY, kw_only=True)

    @property
    def mixed_basis(self) -> list[Index]:
        return mixed.join(self.static_basis, self.basis)

    def inner_basis(self, count: int) -> list[Index]:
        """The extents of all but the first of `count` indices."""
        return self.mixed_basis[len(self.static_basis) - count + 1 :]

    def verify_basis(self, count: int) -> None:
        if not count or len(self.static_basis) not in (count, count - 1):
            raise self.error("needs a basis element for each index, except perhaps the first")
        mixed.verify_list(self, "basis elements", self.static_basis, self.basis)


_BASIS = 'custom<DynamicIndexList>($basis, $static_basis, "()")'


class DelinearizeIndex(_LinearOperand, MixedRadix, Speculatable, name="affine.delinearize_index"):
    """The indices of the element at a position in row-major order."""

    types: Sequence[Type] = result_types(index)
    format = f"$linear `into` {_BASIS} attr-dict `:` type($types)"

    def verify(self) -> None:
        self.verify_basis(len(self.results))
        if any(DYNAMIC < size <= 0 for size in self.static_basis):
            raise self.error("no basis element may be statically non-positive")

    def is_speculatable(self) -> bool:
        divisors = numbers(self.inner_basis(len(self.results)))
        return divisors is not None and all(divisor > 0 for divisor in divisors)

    def fold(self, constants: Sequence[Attribute | None]) -> Folded:
        if len(self.results) == 1:
            return self.linear
        inverse = self.linear.owner
        if isinstance(inverse, LinearizeIndex) and inverse.disjoint and _match(inverse, self):
            return inverse.indices
        given = numbers([self.linear, *self.inner_basis(len(self.results))])
        if given is None or min(given[1:]) <= 0:
            return None
        rest, digits = given[0], []
        for size in reversed(given[1:]):
            rest, digit = divmod(rest, size)
            digits.append(digit)
        return [as_folded(digit) for digit in (rest, *reversed(digits))]


class _Disjoint(kinds.Kind):
    """A keyword, which upstream's generic form holds as `unit` or else as `false`."""

    def accepts(self, attr: Attribute) -> bool:
        return attr in (UNIT, TRUE, FALSE)

    def from_python(self, value: bool) -> Attribute:
        return UNIT if value else FALSE

    def unwrap(self, attr: Attribute) -> bool:
        return attr is not FALSE

    def is_next(self, parser: Parser) -> bool:
        return parser.at("disjoint")

    def parse(self, parser: Parser) -> Attribute:
        parser.expect("disjoint")
        return UNIT

    def print(self, printer: Printer, attr: Attribute) -> None:
        printer.write("disjoint")


class LinearizeIndex(_IndexOperands, MixedRadix, name="affine.linearize_index", traits=traits.PURE):
    """The position of an element in row-major order. `disjoint` promises indices within bounds."""

    disjoint: bool = prop(_Disjoint("unit or bool attribute"), default=False)
    out: Value = result(index)
    format = f"($disjoint^)? ` ` `[` $indices `]` `by` {_BASIS} attr-dict `:` type($out)"

    def verify(self) -> None:
        self.verify_basis(len(self.indices))

    def fold(self, constants: Sequence[Attribute | None]) -> Folded:
        if len(self.indices) == 1:
            return self.indices[0]
        inverse = self.indices[0].owner
        if isinstance(inverse, DelinearizeIndex) and inverse.results == self.indices:
            return inverse.linear if _match(self, inverse) else None
        digits, sizes = numbers(self.indices), numbers(self.inner_basis(len(self.indices)))
        if digits is None or sizes is None:
            return None
        return as_folded(sum(digit * math.prod(sizes[n:]) for n, digit in enumerate(digits)))


def _match(joining: LinearizeIndex, splitting: DelinearizeIndex) -> bool:
    return mixed.all_same(
        joining.inner_basis(len(joining.indices)), splitting.inner_basis(len(splitting.results))
    )
