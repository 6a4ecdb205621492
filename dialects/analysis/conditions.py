"""What a value is chosen from, and what follows from the truth of a condition."""

from __future__ import annotations

from collections.abc import Sequence

from dialects import arith, scf, ub
from dialects.scf.common import ending
from ir.core import Block, Op, Value
from ir.types import i1, index

MAX_FACTS = 16
"""Bounds the conditions that are taken to follow from one."""


def alternatives(value: Value) -> Sequence[Value]:
    """The true and the false value of a select or an `scf.if`; none for other ops."""
    if isinstance(op := value.owner, scf.If):
        return [ending(region).operands[value.index] for region in op.regions]
    return op.operands[1:] if isinstance(op, arith.Select) else ()


def passed_as(value: Value) -> Value | None:
    """What an `scf.while` passes on as this result, or as this argument of its second region."""
    owner = value.owner
    loop = owner.parent_op if isinstance(owner, Block) else owner
    if isinstance(loop, scf.While) and owner is not loop.before.entry:
        return loop.test.values[value.index]
    return None


def sources_in_use(value: Value) -> list[Value]:
    """The values that this one may be a copy of. Poison stands for one that is never used."""
    if (passed := passed_as(value)) is not None:
        return [passed]
    return [side for side in alternatives(value) if side.constant is not ub.POISON]


def conjuncts(condition: Value, holds: bool) -> list[tuple[Value, bool]]:
    """The simpler conditions whose truth follows from this one's."""
    found: list[tuple[Value, bool]] = []
    pending = [(condition, holds)]
    while pending and len(found) + len(pending) < MAX_FACTS:
        condition, holds = pending.pop()
        op = condition.owner
        if isinstance(op, arith.AndI if holds else arith.OrI):
            pending += [(operand, holds) for operand in op.operands]
        elif isinstance(op, arith.XOrI) and arith.constant_value(op.operands[1]) == 1:
            pending.append((op.operands[0], not holds))
        elif isinstance(op, Op) and (sides := alternatives(condition)) and condition.type is i1:
            # `a and b` is b where a holds, and false otherwise; `a or b` is its mirror image.
            for side, other, taken in ((sides[0], sides[1], True), (sides[1], sides[0], False)):
                if arith.constant_value(other) == (not holds):
                    pending += [(op.operands[0], taken), (side, holds)]
        else:
            found.append((condition, holds))
    return found


def is_bounds_test(condition: Value) -> bool:
    """Whether it has the form of a test that indices are in bounds, which a hoisted load has."""
    tests = [part.owner for part, _ in conjuncts(condition, True)]
    return bool(tests) and all(
        isinstance(op, arith.CmpI) and op.predicate == "ult" and op.lhs.type is index
        for op in tests
    )
