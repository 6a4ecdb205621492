"""What a value inside a loop is computed from, and whether it could be computed before the loop."""

from __future__ import annotations

from collections.abc import Iterable

from ir.analysis.effects import is_speculatable
from ir.core import Op, Value, used_from_above
from ir.support.deep import deep


def backward_slice(values: Iterable[Value], loop: Op) -> list[Value]:
    """The values inside a loop that these are or depend on, each after its own operands."""
    found: dict[Value, None] = {}

    @deep
    def visit(value: Value) -> None:
        if value not in found and loop.contains(value):
            if isinstance(op := value.owner, Op):
                for operand in (*op.operands, *used_from_above(op)):
                    visit(operand)
            found[value] = None

    for value in values:
        visit(value)
    return list(found)


def ops_to_hoist(values: Iterable[Value], loop: Op) -> list[Op] | None:
    """The ops to move, in order, to have these values before a loop. None if some vary."""
    owners = dict.fromkeys(value.owner for value in backward_slice(values, loop))
    ops = [op for op in owners if isinstance(op, Op) and not op.regions and is_speculatable(op)]
    return ops if len(ops) == len(owners) else None


def hoist_before(anchor: Op, values: Iterable[Value]) -> None:
    """Move what `ops_to_hoist` gives."""
    for op in ops_to_hoist(values, anchor) or ():
        op.move_before(anchor)
