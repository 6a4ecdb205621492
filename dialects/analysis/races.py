"""A heuristic search for data races between the iterations of a `prange` loop.

The writer of a `prange` vouches that there are none, so unlike `Dependences` this proves nothing.
It catches the usual mistakes, so that such a loop runs in order and still gives Python's result:
by the form of the subscripts, and by looking for two sample iterations that conflict.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from typing_extensions import override

from dialects import arith, func, memref, py, scf
from dialects.analysis.accesses import BufferAccess, view_chain
from dialects.analysis.aliasing import Aliases, Root
from dialects.analysis.conditions import alternatives
from dialects.analysis.intervals import Intervals
from dialects.analysis.invariance import backward_slice
from dialects.analysis.linear_forms import Form, LinearForms
from dialects.analysis.overlap import Distance, iteration_distance
from dialects.analysis.samples import Sample, sample_runs
from dialects.analysis.views import AxisRange, BaseSlice, Slices
from dialects.shaped.mixed import Index
from ir.core import Op, Value
from ir.interfaces import ViewLike
from ir.traits import TERMINATOR
from ir.types import MemRefType

_LOSSY = {
    *("arith.divsi", "arith.divui", "arith.floordivsi", "arith.remsi", "arith.remui"),
    *("arith.andi", "arith.shrsi", "arith.shrui"),
    *("arith.fptosi", "arith.fptoui", "arith.minsi", "arith.maxsi", "memref.load", "func.call"),
    "py.libm",
}
"""Ops that may give the same index for two iterations."""
_CONFLICT = "an iteration uses an element that another writes"


class _LikelyForms(LinearForms):
    """Assumes that nothing overflows, that no index is negative, and that no select is taken."""

    @override
    def can_expand(self, op: Op) -> bool:
        return True

    @override
    def expand(self, value: Value) -> Form:
        if isinstance(op := value.owner, py.WrapIndex):
            return self.form(op.position)
        return self.form(op.false_value) if isinstance(op, arith.Select) else super().expand(value)


class _Shared(NamedTuple):
    """An access to memory that was not allocated in the loop."""

    access: BufferAccess
    buffer: Value
    """What is accessed, seen through the subviews that are taken in the loop."""
    indices: list[Index]
    """The offsets and indices that lead from there."""
    region: BaseSlice
    """The elements that are accessed, seen through all views that are slices."""


def race_in(loop: scf.For, aliases: Aliases) -> str | None:
    """Why the loop should run in order, or None."""
    shared = list(_shared_accesses(loop, aliases))
    varying = _reached_from(loop, lossy=True)
    distinct = _reached_from(loop, lossy=False)
    watched: set[Root] = set()
    for ours in shared:
        write, buffer = ours.access, ours.buffer
        if not write.writes:
            continue
        address = write.op.operands if isinstance(write.op, func.Call) else (buffer, *ours.indices)
        if varying.isdisjoint(address):
            return "every iteration writes the same elements"
        for theirs in shared:
            other = theirs.access
            if not aliases.may_conflict(buffer, theirs.buffer):
                continue
            if aliases.roots(buffer).isdisjoint(aliases.roots(theirs.buffer)):
                return "an array that it writes may overlap another"
            is_update = other is not write and (not other.writes or other.op is write.op)
            is_alike = theirs.buffer is buffer and ours.indices and theirs.indices
            if is_update and is_alike and distinct.isdisjoint(address):
                return "two iterations may update the same element"
            distance = _distance(ours.region, theirs.region, loop)
            if isinstance(distance, int) and distance:
                return _CONFLICT
            if distance is Distance.UNKNOWN or loop.contains(ours.region.base):
                watched |= aliases.roots(buffer)
    runs = sample_runs(loop, aliases, watched) if watched else ()
    return _CONFLICT if any(_has_conflict(run) for run in runs) else None


def _shared_accesses(loop: scf.For, aliases: Aliases) -> Iterator[_Shared]:
    slices = Slices(_LikelyForms())
    for op in loop.body.walk():
        if py.MayRaise.of(op) or isinstance(op, memref.AtomicRMW | memref.GenericAtomicRMW):
            continue
        for access in aliases.accesses(op):
            if access.buffer is None:
                continue
            if all(isinstance(r, Op) and loop.contains(r) for r in aliases.roots(access.buffer)):
                continue
            indices: list[Index] = [*access.indices]
            for buffer in view_chain(access.buffer):
                if not (isinstance(buffer.owner, memref.SubView) and loop.contains(buffer)):
                    break
                indices[:0] = buffer.owner.mixed_offsets
            yield _Shared(access, buffer, indices, _region(access, access.buffer, slices))


def _region(access: BufferAccess, view: Value, slices: Slices) -> BaseSlice:
    if not isinstance(view.type, MemRefType):
        return BaseSlice(view, ())
    region = slices.of(view)
    # A vector counts as its first element.
    has_indices = len(access.indices) == view.type.rank
    if not has_indices or (subscripts := slices.subscripts(view, access.indices)) is None:
        return region
    return BaseSlice(region.base, tuple(AxisRange(None, subscript) for subscript in subscripts))


def _reached_from(loop: scf.For, lossy: bool) -> set[Value]:
    """The values that depend on the loop's variable, with or without the `_LOSSY` ops."""
    found: set[Value] = set()
    # An inner loop may start anywhere, as the row of a sparse matrix does.
    inner = [op for op in loop.find(scf.For) if loop.contains(op.lower) and not op.lower.constant]
    pending = [loop.variable, *(op.variable for op in inner)]
    while pending:
        value = pending.pop()
        if value in found:
            continue
        found.add(value)
        for user in value.users:
            op = user.parent_op if user.traits & TERMINATOR else user
            if op is None or op is loop or (op.name in _LOSSY and not lossy):
                continue
            pending += [v for v in op.results if lossy or not _may_be_loaded(v, loop)]
            if ViewLike.of(op) is None:
                pending += [a for region in op.regions for b in region.blocks for a in b.arguments]
    return found


def _may_be_loaded(value: Value, loop: scf.For) -> bool:
    """Whether a value is a choice, and one of the alternatives comes from an array."""
    sources = backward_slice(alternatives(value), loop)
    return any(isinstance(source.owner, memref.Load) for source in sources)


def _distance(ours: BaseSlice, theirs: BaseSlice, loop: scf.For) -> int | Distance:
    """How many iterations apart two accesses meet, if that is a constant."""
    if ours.base is not theirs.base:
        return Distance.UNKNOWN
    distances: set[int] = set()
    is_exact = True
    for mine, other in zip(ours.ranges, theirs.ranges, strict=True):
        if any(along.axis is not None and along.size is None for along in (mine, other)):
            continue  # A whole axis meets any index.
        first, second = mine.start, other.start
        varying = [atom for atom in {*first.atoms, *second.atoms} if loop.contains(atom)]
        found = iteration_distance(first, second, varying)
        if varying != [loop.variable] or found is Distance.UNKNOWN:
            is_exact &= first == second
        elif isinstance(found, int) and found:
            distances.add(found)
        elif mine.axis is None and other.axis is None:
            return found
        else:
            is_exact = False
    if not is_exact or len(distances) != 1:
        return Distance.UNKNOWN
    span = Intervals().of(loop.variable)
    distance = distances.pop()
    return distance if abs(distance) <= span.high - span.low else Distance.UNKNOWN


def _has_conflict(samples: Iterable[Sample]) -> bool:
    """Whether one iteration writes an element that another uses, unless both store one constant."""
    uses: dict[object, dict[tuple[Form, object], None]] = {}
    for iteration, access, element in samples:
        # What the access leaves in the element: None for a read.
        effect: object = object() if access.writes else None
        if isinstance(op := access.op, memref.Store) and op.value.constant is not None:
            effect = op.value
        earlier = uses.setdefault(element, {})
        if any(other != iteration and its is not effect for other, its in earlier):
            return True
        earlier[iteration, effect] = None
    return False
