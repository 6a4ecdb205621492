"""A summary of all that some ops do to memory and to the outside world."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from dialects import func, py
from dialects.analysis.accesses import accesses_of
from dialects.analysis.aliasing import Aliases
from dialects.py.attributes import ROUTINE
from ir import traits
from ir.core import Op, Value
from ir.interfaces import Access


@dataclass
class EffectSummary:
    reads: list[Value] = field(default_factory=list)
    writes: list[Value] = field(default_factory=list)
    events: set[object] = field(default_factory=set)
    """The ops that may raise, print, use a box or never end. Checks of indices are one event."""
    is_unknown: bool = False
    """Whether it may touch other memory too."""


def summarize(ops: Iterable[Op], aliases: Aliases | None = None) -> EffectSummary:
    """The effects of ops and of those inside them. Without `aliases`, a call may do anything."""
    found = EffectSummary()
    pending = list(ops)
    while pending:
        op = pending.pop()
        if op.traits & traits.MAY_NOT_END:
            found.events.add(op)
        if op.traits & traits.NO_EFFECTS:
            continue
        raising = py.MayRaise.of(op)
        is_contained = isinstance(op, py.BoxOp) if raising is None else raising.is_isolated()
        if raising is not None or is_contained:
            found.events.add(op if raising is None else raising.event())
        elif isinstance(op, func.Call) and aliases is not None and aliases.sees_all_of(op):
            is_contained = True
            found.events.update([] if ROUTINE in aliases.functions[op.callee].attributes else [op])
        for access in accesses_of(op) if aliases is None else aliases.accesses(op):
            if access.buffer is None:
                found.is_unknown |= not is_contained
                continue
            if Access.READ in access.kinds:
                found.reads.append(access.buffer)
            if access.writes or Access.FREE in access.kinds:
                found.writes.append(access.buffer)
        if op.traits & traits.RECURSIVE_EFFECTS:
            pending.extend(op.children())
    found.reads, found.writes = list(dict.fromkeys(found.reads)), list(dict.fromkeys(found.writes))
    return found


def may_interleave(first: set[object], second: set[object]) -> bool:
    """Whether it makes no difference which of two sets of events comes first."""
    return not first or not second or first == second == {IndexError}


def may_raise(*ops: Op) -> bool:
    return any(py.MayRaise.of(inner) for op in ops for inner in op.walk())
