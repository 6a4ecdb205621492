"""Liveness: whether a use of a value can run after a given op."""

from __future__ import annotations

import enum

from dialects.lowering.bufferize.tensors import repeats
from ir.core import Block, Op, Region, Value


class Timing(enum.Enum):
    PAST = enum.auto()
    """The use cannot run again until the value is redefined. The op's own uses count as past."""
    AHEAD = enum.auto()
    """The use comes later, in the same iteration of every enclosing loop."""
    UNKNOWN = enum.auto()


class ProgramPoint:
    """The program point at which an op runs."""

    def __init__(self, op: Op) -> None:
        self.op = op
        self.holders: dict[Region | None, Op] = {
            _region_of(holder): holder for holder in (op, *op.ancestors())
        }
        """For each region around the op, the member of it that is or holds the op."""

    def timing(self, value: Value, user: Op) -> Timing:
        home = value.block
        if home is None or home.parent not in self.holders:
            return Timing.PAST
        lifted = next(op for op in (user, *user.ancestors()) if _region_of(op) in self.holders)
        here = self.holders[_region_of(lifted)]
        if lifted.parent in _reachable(here, home) or self._can_repeat(here, home):
            return Timing.UNKNOWN
        if lifted is not here:
            is_ahead = lifted.parent is here.parent and here.is_before(lifted)
            return Timing.AHEAD if is_ahead else Timing.PAST
        if user is here:
            return Timing.PAST
        # The user is inside the op itself, or in another region of an op around it.
        return Timing.UNKNOWN if here is self.op or repeats(here) else Timing.PAST

    def _can_repeat(self, op: Op, home: Block) -> bool:
        """Whether the region of `op` can run again without `home` running again."""
        for outer in op.ancestors():
            if _region_of(op) is home.parent:
                break
            if repeats(outer) or outer.parent in _reachable(outer, home):
                return True
            op = outer
        return False


def _region_of(op: Op) -> Region | None:
    return None if op.parent is None else op.parent.parent


def _reachable(op: Op, avoided: Block) -> set[Block]:
    """The blocks that branches can lead to after an op, without passing through one block."""
    found: set[Block] = set()
    pending = list(op.parent.successors) if op.parent else []
    while pending:
        block = pending.pop()
        if block is not avoided and block not in found:
            found.add(block)
            pending += block.successors
    return found
