"""Recognising `total = total + term` in a nest of loops, which can become an update in place."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from dialects import memref, py, scf
from dialects.analysis.accesses import accessors, origin
from dialects.scf.common import ending
from dialects.transforms.fusion.in_place import is_new_at
from dialects.transforms.fusion.nests import OpNest
from ir.core import Op, Value


class Carried(NamedTuple):
    """An array that an op replaces by a new one, and that nothing else in a loop uses."""

    operand: Value
    """The op's input."""
    before: Value
    """The same, before it is broadcast."""
    loop: scf.For
    position: int


def carried_array(nest: OpNest) -> list[Carried]:
    """The array, for each loop that passes it along and does no more with it, innermost first."""
    (target, old, _), *others = nest.writes
    if others or old.is_used or not nest.spans(target) or not is_new_at(target.buffer, nest.op):
        return []
    for operand, loops in (read.operand for read in nest.loads):
        before = operand.owner.source if isinstance(operand.owner, py.Broadcast) else operand
        is_once = sum(origin(x) is origin(before) for x in nest.op.operands) == 1
        if loops == target.loops and is_once and (found := _follow(nest.op, operand, before)):
            return found
    return []


def _follow(op: Op, operand: Value, before: Value) -> list[Carried]:
    """Go outwards while each block takes `old`, hands it to `op` alone, and yields `new`."""
    found, old, new = [], _uncast(before), op.operands[-1]
    while isinstance(holder := op.parent_op, scf.For | scf.If) and holder.results:
        ends = sorted(map(ending, holder.regions), key=lambda end: end.parent is not op.parent)
        position = _position(new, ends[0].operands)
        if position is None or not set(accessors(new)) <= {op, ends[0]}:
            break
        # The users in a branch were looked at a moment ago.
        users = {x for x in accessors(old) if not (isinstance(op, scf.If) and op.contains(x))}
        if any(holder.contains(x) and x is not holder for x in users - {op, *ends[1:]}):
            break
        if isinstance(holder, scf.If):
            if _position(old, ends[1].operands) != position:
                break
        else:
            first = _uncast(holder.inits[position])
            if old is not holder.carried[position] or _position(first, holder.inits) != position:
                break
            found.append(Carried(operand, before, holder, position))
            old = first
        op, new = holder, holder.results[position]
    return found


def _position(buffer: Value, values: Sequence[Value]) -> int | None:
    """Where a buffer is among some values, if it is there once and no view of it is."""
    places = [n for n, value in enumerate(values) if origin(value) is origin(buffer)]
    return places[0] if len(places) == 1 and _uncast(values[places[0]]) is buffer else None


def _uncast(buffer: Value) -> Value:
    return origin(buffer, (memref.Cast,))
