"""Whether two accesses can reach the same element.

`iteration_distance` compares subscripts, for loops. `Overlaps` compares whole memrefs, and can
build a run-time test where it has no proof. Both rest on `step_distance`.
"""

from __future__ import annotations

import enum
from collections.abc import Sequence

from dialects import memref
from dialects.analysis.aliasing import Aliases
from dialects.analysis.intervals import Intervals
from dialects.analysis.linear_forms import Form, LikelyForms, build_form
from dialects.analysis.order import DefinitionOrder
from dialects.analysis.prover import Prover
from dialects.analysis.views import AxisRange, Slices
from dialects.arith.expr import Expr
from ir.core import Op, Value
from ir.types import ComplexType, FloatType, IntegerType, MemRefType, Type


class Distance(enum.Enum):
    """The answers other than a number of steps."""

    NEVER = enum.auto()
    UNKNOWN = enum.auto()


def step_distance(first: Form, second: Form, step: Form) -> int | Distance:
    """How many steps lead from one index to another, if that is a constant."""
    gap, stride = (second - first).constant, step.constant
    if gap is None or stride is None:
        return Distance.UNKNOWN
    if not stride:
        return Distance.NEVER if gap else Distance.UNKNOWN
    return Distance.NEVER if gap % stride else gap // stride


def iteration_distance(first: Form, second: Form, varying: Sequence[Value]) -> int | Distance:
    """By how much the varying atom must be greater in `first` for two subscripts to be equal.

    These are the ZIV and strong SIV tests. Nothing is known if several atoms vary.
    """
    if not varying:
        return step_distance(first, second, Form.of(0))
    line = None if varying[1:] else first.split(varying[0])
    return Distance.UNKNOWN if line is None else step_distance(first, second, line[0])


class Overlaps:
    """Overlap of the memrefs of one module. Call `forget` after changing a memref's uses."""

    def __init__(self, module: Op) -> None:
        self._module = module
        self._prover = Prover(Intervals(), DefinitionOrder(module))
        self.forget()

    def forget(self) -> None:
        self.aliases = Aliases(self._module)
        self.slices = Slices(self._prover)
        self._answers: dict[tuple[Value, Value], bool] = {}

    def may_overlap(self, first: Value, second: Value) -> bool:
        """Whether a write through one of two memrefs may be seen through the other."""
        pair = first, second
        if pair not in self._answers:
            self._answers[pair] = self.aliases.may_share(first, second) and not any(
                self._are_apart(*ranges) for ranges in self._common_axes(first, second) or ()
            )
        return self._answers[pair]

    def may_overlap_itself(self, view: Value) -> bool:
        """Whether two indices of a ranked memref that is written may name the same element."""
        if not self.aliases.may_overlap_itself(view):
            return False
        base, ranges = self.slices.of(view)
        is_slice = all(axis.step.constant and not axis.is_broadcast for axis in ranges)
        return not is_slice or self.aliases.may_overlap_itself(base)

    def is_at_most(self, value: Value, limit: int) -> bool:
        return self._prover.intervals.of(value).high <= limit

    def is_likely_to_overlap(self, first: Value, second: Value) -> bool:
        """Whether the two are slices that only a constant shift, or a reversal, sets apart."""
        axes = self._common_axes(first, second)
        return axes is not None and all(
            a.size is None
            or b.size is None
            or (a.start - b.start).constant is not None
            or (a.axis is not None and LikelyForms().guess(a.start - b.start).constant is not None)
            or (a.step + b.step).constant == 0
            for a, b in axes
        )

    def build_test(self, first: Value, second: Value) -> Value:
        """Build a condition that holds only if the two have no element in common."""
        axes = self._common_axes(first, second)
        if axes is not None and all(axis.step.constant for ranges in axes for axis in ranges):
            gaps = [build_form(gap) for ranges in axes for gap in self._gaps(*ranges)]
            return Expr.any([gap >= 0 for gap in gaps]).value
        (low, high), (other_low, other_high) = _addresses(first), _addresses(second)
        return (high.compare("ule", other_low) | other_high.compare("ule", low)).value

    def _common_axes(self, first: Value, second: Value) -> list[tuple[AxisRange, AxisRange]] | None:
        """Their ranges along each axis, if both are slices of one buffer with no self-overlap."""
        if not (isinstance(first.type, MemRefType) and isinstance(second.type, MemRefType)):
            return None
        a, b = self.slices.of(first), self.slices.of(second)
        if a.base is not b.base or self.aliases.may_overlap_itself(a.base):
            return None
        return list(zip(a.ranges, b.ranges, strict=True))

    def _are_apart(self, first: AxisRange, second: AxisRange) -> bool:
        distance = step_distance(first.start, second.start, first.step)
        if first.step == second.step and distance is Distance.NEVER:
            return True
        return any(self._prover.prove(gap) == () for gap in self._gaps(first, second))

    def _gaps(self, first: AxisRange, second: AxisRange) -> list[Form]:
        """If one of these is not negative, one range ends before the other begins."""
        a, b = self._ends(first), self._ends(second)
        return [] if a is None or b is None else [a[0] - b[1] - 1, b[0] - a[1] - 1]

    def _ends(self, axis: AxisRange) -> tuple[Form, Form] | None:
        if axis.size is None or not (step := axis.step.constant):
            return None
        last = axis.start + axis.step * (self._prover.form(axis.size) - 1)
        return (axis.start, last) if step > 0 else (last, axis.start)


def item_size(type: Type) -> int | None:
    """The bytes that a number of this type takes in memory, if it is one that NumPy has."""
    if isinstance(type, ComplexType):
        return (part := item_size(type.element)) and 2 * part
    if isinstance(type, IntegerType | FloatType) and type.width in (1, 8, 16, 32, 64):
        return max(type.width // 8, 1)
    return None


def _addresses(buffer: Value) -> tuple[Expr, Expr]:
    """Build the address of a memref's lowest byte, and of the one after its highest."""
    size = item_size(memref.type_of(buffer).element)
    if size is None:
        return Expr(0), Expr(-1)
    _, offset, sizes, strides = memref.metadata(buffer)
    low = high = Form.of(offset)
    for extent, stride in zip(sizes, strides, strict=True):
        reach = build_form((Form.of(extent) - 1) * Form.of(stride))
        low += Form.of(reach.min(0).folded)
        high += Form.of(reach.max(0).folded)
    start = Form.of(memref.ExtractAlignedPointerAsIndex(buffer).result)
    return build_form(start + low * size), build_form(start + (high + 1) * size)
