"""Which of two ops, or of two definitions, comes first."""

from __future__ import annotations

import functools
from collections.abc import Iterable

from ir.core import Block, Op, Value


def ancestor_in(block: Block | None, op: Op) -> Op | None:
    """The op of a block that is, or holds, this one."""
    found: Op | None = op
    while found is not None and found.parent is not block:
        found = found.parent_op
    return found


def precedes(first: Op, second: Op) -> bool:
    """Whether one op, or one around it, comes before the other in the other's block."""
    ancestor = ancestor_in(second.parent, first)
    return ancestor is not None and ancestor.is_before(second)


def follows(first: Op, second: Op) -> bool:
    """Whether one op, or one around it, comes after the other in the other's block."""
    ancestor = ancestor_in(second.parent, first)
    return ancestor is not None and second.is_before(ancestor)


def in_order(ops: Iterable[Op]) -> list[Op]:
    """Sort the ops of one block."""
    return sorted(ops, key=functools.cmp_to_key(_compare))


def _compare(first: Op, second: Op) -> int:
    return -1 if first.is_before(second) else 1


class DefinitionOrder(dict[Value, int]):
    """Numbers the values under an op, when first asked. Those built since then come last."""

    def __init__(self, root: Op) -> None:
        self.root = root

    def __missing__(self, value: Value) -> int:
        for op in () if self else self.root.walk():
            inner = [v for region in op.regions for b in region.blocks for v in b.arguments]
            self.update((v, len(self)) for v in (*op.results, *inner))
        return self.setdefault(value, len(self))
