"""Code motion: whether an op may be moved down past others."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence

from typing_extensions import override

from dialects import memref
from dialects.analysis.effects import EffectSummary, may_interleave, summarize
from dialects.analysis.overlap import Overlaps
from ir import traits
from ir.core import Op, Value, used_from_above

MAX_DISTANCE = 100
"""How many ops that touch memory another may move past. This keeps the passes linear."""


class Motion(Overlaps):
    """Legality of moving ops. It caches each op's effects, which fusion inside it never adds to."""

    @override
    def forget(self) -> None:
        super().forget()
        self._effects: dict[Op, EffectSummary] = {}

    def effects(self, op: Op) -> EffectSummary:
        if op not in self._effects:
            self._effects[op] = summarize([op], self.aliases)
        return self._effects[op]

    def are_local(self, written: Iterable[Value]) -> bool:
        """Whether these buffers are invisible to the caller after an exception."""
        return all(map(self.aliases.is_local, written))

    def any_overlap(self, first: Iterable[Value], second: list[Value]) -> bool:
        return any(self.may_overlap(a, b) for a in first for b in second)

    def commute(self, first: EffectSummary, second: EffectSummary) -> bool:
        if first.is_unknown or second.is_unknown or not may_interleave(first.events, second.events):
            return False
        for one, other in (first, second), (second, first):
            if one.events and not self.are_local(other.writes):
                return False
            if self.any_overlap(one.writes, other.reads):
                return False
        return not self.any_overlap(first.writes, second.writes)

    def can_delay(self, work: EffectSummary, op: Op, until: Op, skip: Container[Op] = ()) -> bool:
        """Whether the work of `op` may as well be done just before a later op of its block."""
        distance = 0
        while (following := op.next) is not until:
            if following is None or distance > MAX_DISTANCE:
                return False
            op = following
            if op.traits & traits.NO_EFFECTS or isinstance(op, memref.Allocation) or op in skip:
                continue
            other = self.effects(op)
            distance += bool(other.reads or other.writes)
            if not self.commute(work, other):
                return False
        return True

    def delay(self, ops: Sequence[Op], until: Op) -> None:
        """Prepare to move ops, given in order, as `can_delay` has allowed. This needs nothing."""

    def followers(self, op: Op, until: Op) -> list[Op] | None:
        """The loads of what `op` writes, and the arithmetic on them, that come before `until`.

        None if anything else there, or `until` itself, needs their results.
        """
        written = self.effects(op).writes
        found: list[Op] = []
        results: set[Value] = set()
        while op is not until and (following := op.next) is not None:
            op = following
            used = [*op.operands, *used_from_above(op)] if results and op.regions else op.operands
            is_load = isinstance(op, memref.Load) and self.any_overlap([op.memref], written)
            if is_load or not results.isdisjoint(used):
                if not is_load and not op.traits & traits.NO_EFFECTS:
                    return None
                found.append(op)
                results.update(op.results)
        return found
