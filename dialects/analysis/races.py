"""A heuristic search for data races between the iterations of a `prange` loop.

The writer of a `prange` vouches that there are none, so unlike `Dependences` this proves nothing.
It catches the usual mistakes, so that such a loop still gives Python's result: by the form of the
subscripts, and by looking for two sample iterations that conflict.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from typing_extensions import override

from dialects import arith, func, memref, py, scf
from dialects.analysis.accesses import BufferAccess, origin, view_chain
from dialects.analysis.aliasing import Aliases, Root
from dialects.analysis.dependences import Dependences
from dialects.analysis.intervals import Intervals
from dialects.analysis.linear_forms import Form, LinearForms
from dialects.analysis.overlap import Distance, iteration_distance
from dialects.analysis.repeats import Subscripts
from dialects.analysis.samples import Sample, sample_runs
from dialects.analysis.views import AxisRange, BaseSlice, Slices
from dialects.shaped.mixed import Index
from ir.core import Op, Value
from ir.types import MemRefType

_CONFLICT = "an iteration uses an element of {} that another writes"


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


class Race(NamedTuple):
    buffer: Value
    reason: str

    @staticmethod
    def at(access: BufferAccess, reason: str) -> Race:
        """`reason` has a place for the array's name."""
        assert access.buffer is not None
        names = [view.name for view in view_chain(access.buffer) if view.name]
        array = f"`{names[-1]}`" if names else "an array"
        line = access.op.location.line
        return Race(access.buffer, reason.format(array) + (f" at line {line}" if line else ""))


def races_in(
    loop: scf.For, aliases: Aliases, trusts_arguments: bool, samples: bool = True
) -> Iterator[Race]:
    """Likely races, at least one for each array that has any. Sampling, which is slow, is last."""
    shared = list(_shared_accesses(loop, aliases))
    subscripts = Subscripts(loop, _LikelyForms())
    watched: set[Root] = set()
    racy: set[Root] = set()
    suspects: list[tuple[BufferAccess, BufferAccess, int]] = []
    for ours in shared:
        write, roots = ours.access, aliases.roots(ours.buffer)
        if not write.writes or roots <= racy:
            continue
        others = [theirs for theirs in shared if aliases.may_conflict(ours.buffer, theirs.buffer)]
        related = [theirs for theirs in others if roots & aliases.roots(theirs.buffer)]
        if len(related) < len(others) and not trusts_arguments:
            yield Race.at(write, "another array may overlap {}, which it writes")
        if _stored_constant(write) and len({_stored_constant(it.access) for it in related}) == 1:
            continue
        reason = _reason(ours, related, subscripts)
        for theirs in () if reason else related:
            distance = _distance(ours.region, theirs.region, loop)
            if isinstance(distance, int) and distance:
                if not (subscripts.is_guarded(write.op) or subscripts.is_guarded(theirs.access.op)):
                    reason = _CONFLICT
                    break
                suspects.append((write, theirs.access, abs(distance)))
                watched |= roots
            elif subscripts.are_loaded([*ours.indices, *theirs.indices]):
                continue  # No sample could name the element.
            elif distance is Distance.UNKNOWN or loop.contains(ours.region.base):
                watched |= roots
        if reason:
            racy |= roots
            yield Race.at(write, reason)
    if samples and (watched := watched - racy) and not _is_proved_independent(loop, aliases):
        yield from _sampled_races(loop, aliases, watched, suspects)


def _is_proved_independent(loop: scf.For, aliases: Aliases) -> bool:
    return not any(each.is_carried_by(loop) for each in Dependences(loop, loop, aliases))


def _reason(ours: _Shared, related: list[_Shared], subscripts: Subscripts) -> str | None:
    """What is wrong with a write, going by its subscripts alone."""
    write, buffer = ours.access, ours.buffer
    address = write.op.operands if isinstance(write.op, func.Call) else (buffer, *ours.indices)
    if not subscripts.vary(address):
        return "every iteration writes the same elements of {}"
    is_update = any(
        other is not write and (not other.writes or other.op is write.op)
        for other in (it.access for it in related if it.buffer is buffer and it.indices)
    )
    if is_update and ours.indices and not subscripts.are_distinct(write, address):
        return "two iterations may update the same element of {}"
    return None


def _sampled_races(
    loop: scf.For,
    aliases: Aliases,
    watched: set[Root],
    suspects: list[tuple[BufferAccess, BufferAccess, int]],
) -> Iterator[Race]:
    """`suspects` meet at some distance unless a condition prevents it, which samples must show."""
    seen: set[Op] = set()
    for run in sample_runs(loop, aliases, watched, {distance for *_, distance in suspects}):
        for _, access, (base, _) in _conflicts(run, seen):
            if not watched.isdisjoint(aliases.roots(base)):
                yield Race.at(access._replace(buffer=base), _CONFLICT)
                watched -= aliases.roots(base)
            if not watched:
                return
    for write, other, _ in suspects:
        if not seen.issuperset((write.op, other.op)):
            yield Race.at(write, _CONFLICT)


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
            if isinstance(maker := origin(access.buffer).owner, py.Call) and loop.contains(maker):
                continue  # Only the loop's writer knows whether Python's results overlap.
            indices: list[Index] = [*access.indices]
            field = _bytes_of_field(access.buffer, loop)
            for buffer in view_chain(field or access.buffer):
                if not (isinstance(buffer.owner, memref.SubView) and loop.contains(buffer)):
                    break
                indices[:0] = buffer.owner.mixed_offsets
            region = slices.of(field) if field else _region(access, access.buffer, slices)
            yield _Shared(access, buffer, indices, region)


def _bytes_of_field(buffer: Value, loop: scf.For) -> Value | None:
    """The slice of bytes that a typed view is of, if each iteration takes a slice of its own."""
    for view in view_chain(buffer):
        if isinstance(view.owner, memref.View) and loop.contains(shift := view.owner.byte_shift):
            layout = shift.owner
            return layout.source if isinstance(layout, memref.ExtractStridedMetadata) else None
    return None


def _region(access: BufferAccess, view: Value, slices: Slices) -> BaseSlice:
    if not isinstance(view.type, MemRefType):
        return BaseSlice(view, ())
    region = slices.of(view)
    # A vector counts as its first element.
    has_indices = len(access.indices) == view.type.rank
    if not has_indices or (subscripts := slices.subscripts(view, access.indices)) is None:
        return region
    return BaseSlice(region.base, tuple(AxisRange(None, subscript) for subscript in subscripts))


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


def _stored_constant(access: BufferAccess) -> object:
    """Iterations that only store one and the same constant do not conflict."""
    op = access.op
    return op.value if isinstance(op, memref.Store) and op.value.constant is not None else None


def _conflicts(samples: Iterable[Sample], seen: set[Op]) -> Iterator[Sample]:
    """The uses of an element that another iteration writes, or the reverse. Notes the ops seen."""
    uses: dict[object, dict[tuple[Form, object], None]] = {}
    for sample in samples:
        iteration, access, element = sample
        seen.add(access.op)
        # What the access leaves in the element: None for a read.
        effect = _stored_constant(access) or (object() if access.writes else None)
        earlier = uses.setdefault(element, {})
        if any(other != iteration and its is not effect for other, its in earlier):
            yield sample
        else:
            earlier[iteration, effect] = None
