"""A heuristic search for data races between the iterations of a `prange` loop.

The writer of a `prange` vouches that there are none, so unlike `Dependences` this proves nothing.
It catches the usual mistakes, so that such a loop runs in order and still gives Python's result.
"""

from __future__ import annotations

from collections.abc import Iterator

from typing_extensions import override

from dialects import arith, func, memref, py, scf
from dialects.analysis.accesses import BufferAccess, view_chain
from dialects.analysis.aliasing import Aliases
from dialects.analysis.linear_forms import Form, LinearForms
from dialects.analysis.overlap import Distance, iteration_distance
from dialects.shaped.mixed import Index
from ir.core import Op, Value
from ir.interfaces import ViewLike
from ir.traits import TERMINATOR

_LOSSY = {
    *("arith.divsi", "arith.divui", "arith.floordivsi", "arith.remsi", "arith.remui"),
    *("arith.andi", "arith.shrsi", "arith.shrui"),
    *("arith.fptosi", "arith.fptoui", "arith.minsi", "arith.maxsi", "memref.load", "func.call"),
    "py.libm",
}
"""Ops that may give the same index for two iterations."""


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


def race_in(loop: scf.For, aliases: Aliases) -> str | None:
    """Why the loop should run in order, or None."""
    shared = list(_shared_accesses(loop, aliases))
    varying = _reached_from(loop, lossy=True)
    distinct = _reached_from(loop, lossy=False)
    forms = _LikelyForms()
    for write, buffer, indices in shared:
        if not write.writes:
            continue
        address = write.op.operands if isinstance(write.op, func.Call) else (buffer, *indices)
        if varying.isdisjoint(address):
            return "every iteration writes the same elements"
        for other, other_buffer, other_indices in shared:
            if other is write or not aliases.may_conflict(buffer, other_buffer):
                continue
            if aliases.roots(buffer).isdisjoint(aliases.roots(other_buffer)):
                return "an array that it writes may overlap another"
            if other_buffer is not buffer or not indices or not other_indices:
                continue
            is_update = not other.writes or other.op is write.op
            if is_update and distinct.isdisjoint(address):
                return "two iterations may update the same element"
            if _is_shifted(indices, other_indices, loop.variable, forms):
                return "an iteration uses an element that another writes"
    return None


def _shared_accesses(
    loop: scf.For, aliases: Aliases
) -> Iterator[tuple[BufferAccess, Value, list[Index]]]:
    """Each, with its buffer outside the loop, and the offsets and indices that lead from there."""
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
            yield access, buffer, indices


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
            pending += op.results
            if ViewLike.of(op) is None:
                pending += [a for region in op.regions for b in region.blocks for a in b.arguments]
    return found


def _is_shifted(
    ours: list[Index], theirs: list[Index], variable: Value, forms: LinearForms
) -> bool:
    """Whether two addresses are a whole number of iterations apart, and otherwise alike."""
    is_shifted = False
    for mine, other in zip(ours, theirs, strict=False):
        first, second = forms.form(mine), forms.form(other)
        distance = iteration_distance(first, second, first.atoms)
        if first.atoms == [variable] and distance is not Distance.UNKNOWN:
            if distance in (0, Distance.NEVER):
                return False
            is_shifted = True
        elif mine != other:
            return False
    return is_shifted
