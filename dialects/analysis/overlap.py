"""Whether two memrefs share an element: proved where possible, or else tested at run time."""

from __future__ import annotations

import functools

from dialects import arith, memref
from dialects.analysis.aliasing import Aliases
from dialects.analysis.intervals import Intervals
from dialects.analysis.polynomials import Polynomial
from dialects.analysis.prover import Prover
from dialects.analysis.views import Places, Run, build_index, origin
from dialects.shaped.mixed import as_value
from ir.core import Op, Value
from ir.types import ComplexType, FloatType, IntegerType, MemRefType, Type, i1


class _Order(dict[Value, int]):
    """Numbers a module's values when first asked. Those built since then come last."""

    def __init__(self, module: Op) -> None:
        self.module = module

    def __missing__(self, value: Value) -> int:
        for op in () if self else self.module.walk():
            inner = [v for region in op.regions for b in region.blocks for v in b.arguments]
            self.update((v, len(self)) for v in (*inner, *op.results))
        return self.setdefault(value, len(self))


class Overlaps:
    """Answers for one module. New ops do no harm, but after rewiring memrefs, `forget`."""

    def __init__(self, module: Op) -> None:
        self._module = module
        self._prover = Prover(Intervals(), _Order(module))
        self.forget()

    def forget(self) -> None:
        self.aliases = Aliases(self._module)
        self.places = Places(self._prover.form)
        self._answers: dict[tuple[Value, Value], bool] = {}

    def may_overlap(self, first: Value, second: Value) -> bool:
        """Whether a write through one of two memrefs may be seen through the other."""
        pair = first, second
        if pair not in self._answers:
            self._answers[pair] = self._may_share(first, second) and not any(
                self._are_apart(*runs) for runs in self._common_axes(first, second) or ()
            )
        return self._answers[pair]

    def may_overlap_itself(self, view: Value) -> bool:
        """Whether two indices of a ranked memref that is written may name the same element."""
        if not self.aliases.may_overlap_itself(view):
            return False
        base, runs = self.places.of(view)
        is_slice = all(run.step.constant and not run.is_stretched for run in runs)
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
            or (a.step + b.step).constant == 0
            for a, b in axes
        )

    def build_test(self, first: Value, second: Value) -> Value:
        """Build a condition that holds only if the two have no element in common."""
        axes = self._common_axes(first, second)
        if axes is not None and all(run.step.constant for runs in axes for run in runs):
            gaps = [build_index(gap) for runs in axes for gap in self._gaps(*runs)]
            tests = [arith.CmpI("sge", gap, as_value(0)).result for gap in gaps]
        else:
            (low, high), (other_low, other_high) = _addresses(first), _addresses(second)
            tests = [
                arith.CmpI("ule", *ends).result for ends in ((high, other_low), (other_high, low))
            ]
        either = functools.partial(functools.reduce, lambda a, b: arith.OrI(a, b).result)
        return either(tests) if tests else arith.constant(0, i1)

    def _may_share(self, first: Value, second: Value) -> bool:
        a, b = origin(first), origin(second)
        if a is not b and (_is_newer(a, b) or _is_newer(b, a)):
            return False
        return self.aliases.may_conflict(a, b)

    def _common_axes(self, first: Value, second: Value) -> list[tuple[Run, Run]] | None:
        """What each takes of each axis, if they view one buffer whose indices never coincide."""
        if not (isinstance(first.type, MemRefType) and isinstance(second.type, MemRefType)):
            return None
        a, b = self.places.of(first), self.places.of(second)
        if a.base is not b.base or self.aliases.may_overlap_itself(a.base):
            return None
        return list(zip(a.runs, b.runs, strict=True))

    def _are_apart(self, first: Run, second: Run) -> bool:
        step, shift = first.step.constant, (first.start - second.start).constant
        if step and shift and second.step.constant == step and shift % step:
            return True
        return any(self._prover.prove(gap) == () for gap in self._gaps(first, second))

    def _gaps(self, first: Run, second: Run) -> list[Polynomial]:
        """If one of these is not negative, one run ends before the other begins."""
        a, b = self._ends(first), self._ends(second)
        return [] if a is None or b is None else [a[0] - b[1] - 1, b[0] - a[1] - 1]

    def _ends(self, run: Run) -> tuple[Polynomial, Polynomial] | None:
        if run.size is None or not (step := run.step.constant):
            return None
        last = run.start + run.step * (self.places.form(run.size) - 1)
        return (run.start, last) if step > 0 else (last, run.start)


def _is_newer(buffer: Value, other: Value) -> bool:
    """Whether a buffer is allocated when the other value already exists."""
    allocation, earlier = buffer.owner, other.owner
    if not isinstance(allocation, memref.Allocation):
        return False
    around = (op for op in (allocation, *allocation.ancestors()) if op.parent is other.block)
    peer = next(around, None)
    return peer is not None and (not isinstance(earlier, Op) or earlier.is_before(peer))


def item_size(type: Type) -> int | None:
    """The bytes that a number of this type takes in memory, if it is one that NumPy has."""
    if isinstance(type, ComplexType):
        return (part := item_size(type.element)) and 2 * part
    if isinstance(type, IntegerType | FloatType) and type.width in (1, 8, 16, 32, 64):
        return max(type.width // 8, 1)
    return None


def _addresses(buffer: Value) -> tuple[Value, Value]:
    """Build the address of a memref's lowest byte, and of the one after its highest."""
    size = item_size(memref.type_of(buffer).element)
    if size is None:
        return as_value(0), as_value(-1)
    _, offset, sizes, strides = memref.metadata(buffer)
    low = high = Polynomial.of(offset)
    for extent, stride in zip(sizes, strides, strict=True):
        reach = build_index((Polynomial.of(extent) - 1) * Polynomial.of(stride))
        low += Polynomial.of(arith.MinSI(reach, as_value(0)).result)
        high += Polynomial.of(arith.MaxSI(reach, as_value(0)).result)
    start = Polynomial.of(memref.ExtractAlignedPointerAsIndex(buffer).result)
    scale = Polynomial.of(size)
    return build_index(start + low * scale), build_index(start + (high + 1) * scale)
