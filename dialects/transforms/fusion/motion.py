"""What an op does to memory and to the outside world, and whether it may be done later."""

from __future__ import annotations

import functools
from collections.abc import Container, Iterable
from dataclasses import dataclass, field

from dialects import func, memref, py
from dialects.analysis.aliasing import Aliases, buffers
from dialects.analysis.overlap import Overlaps
from dialects.py.attributes import ROUTINE
from ir import traits
from ir.core import Block, Op, Value, used_from_above
from ir.interfaces import Access, MemoryEffects

MAX_DISTANCE = 100
"""How many ops that touch memory another may move past. This keeps the passes linear."""


@dataclass
class Footprint:
    reads: list[Value] = field(default_factory=list)
    writes: list[Value] = field(default_factory=list)
    events: set[object] = field(default_factory=set)
    """What it may raise or print. Checks that raise the same class are one event."""
    is_unknown: bool = False


def footprint_of(ops: Iterable[Op], aliases: Aliases | None = None) -> Footprint:
    """Without `aliases`, a call of a function may do anything."""
    found = Footprint()
    pending = list(ops)
    while pending:
        op = pending.pop()
        if op.traits & traits.MAY_NOT_END:
            found.events.add(op)
        if op.traits & traits.NO_EFFECTS:
            continue
        if (raising := py.MayRaise.of(op)) is not None:
            found.events.add(raising.event())
            found.reads += buffers(op.operands)
            continue
        if isinstance(op, func.Call) and aliases is not None and aliases.sees_all_of(op):
            found.events.update([] if ROUTINE in aliases.functions[op.callee].attributes else [op])
            found.reads += buffers(op.operands)
            found.writes += aliases.written_operands(op)
            continue
        declared = MemoryEffects.of(op)
        for access, buffer in declared.effects() if declared else ():
            if buffer is None:
                found.is_unknown = True
            elif access is not Access.ALLOCATE:
                (found.reads if access is Access.READ else found.writes).append(buffer)
        if op.traits & traits.RECURSIVE_EFFECTS:
            pending.extend(op.children())
        elif declared is None:
            found.is_unknown = True
    found.reads, found.writes = list(dict.fromkeys(found.reads)), list(dict.fromkeys(found.writes))
    return found


def in_order(ops: Iterable[Op]) -> list[Op]:
    """Sort the ops of one block."""
    return sorted(ops, key=functools.cmp_to_key(_compare))


def _compare(first: Op, second: Op) -> int:
    return -1 if first.is_before(second) else 1


def precedes(first: Op, second: Op) -> bool:
    """Whether one op, or one around it, comes before the other in the other's block."""
    peer = peer_of(first, second.parent)
    return peer is not None and peer.is_before(second)


def follows(first: Op, second: Op) -> bool:
    peer = peer_of(first, second.parent)
    return peer is not None and second.is_before(peer)


def peer_of(op: Op, block: Block | None) -> Op | None:
    """The op of that block which is, or holds, this one."""
    found: Op | None = op
    while found is not None and found.parent is not block:
        found = found.parent_op
    return found


def may_interleave(first: set[object], second: set[object]) -> bool:
    """Whether it makes no difference which of two sets of events comes first."""
    return not first or not second or first == second == {IndexError}


class Motion(Overlaps):
    """Remembers each op's footprint, which no fusion inside that op enlarges."""

    def forget(self) -> None:
        super().forget()
        self._footprints: dict[Op, Footprint] = {}

    def footprint(self, op: Op) -> Footprint:
        if op not in self._footprints:
            self._footprints[op] = footprint_of([op], self.aliases)
        return self._footprints[op]

    def are_local(self, written: Iterable[Value]) -> bool:
        """Whether nobody could see these buffers after an exception."""
        return all(map(self.aliases.is_local, written))

    def any_overlap(self, first: Iterable[Value], second: list[Value]) -> bool:
        return any(self.may_overlap(a, b) for a in first for b in second)

    def commute(self, first: Footprint, second: Footprint) -> bool:
        if first.is_unknown or second.is_unknown or not may_interleave(first.events, second.events):
            return False
        for one, other in (first, second), (second, first):
            if one.events and not self.are_local(other.writes):
                return False
            if self.any_overlap(one.writes, other.reads):
                return False
        return not self.any_overlap(first.writes, second.writes)

    def can_delay(self, work: Footprint, op: Op, until: Op, skip: Container[Op] = ()) -> bool:
        """Whether the work of `op` may as well be done just before a later op of its block."""
        distance = 0
        while (following := op.next) is not until:
            if following is None or distance > MAX_DISTANCE:
                return False
            op = following
            if op.traits & traits.NO_EFFECTS or isinstance(op, memref.Allocation) or op in skip:
                continue
            other = self.footprint(op)
            distance += bool(other.reads or other.writes)
            if not self.commute(work, other):
                return False
        return True

    def followers(self, op: Op, until: Op) -> list[Op] | None:
        """The loads of what `op` writes, and the arithmetic on them, that come before `until`.

        None if anything else there, or `until` itself, needs their results.
        """
        written = self.footprint(op).writes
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
