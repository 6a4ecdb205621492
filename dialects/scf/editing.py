"""Edits that the canonical patterns make in place, so that an op keeps its attributes."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence

from dialects import arith
from dialects.scf.common import Yield, ending
from dialects.shaped.slices import without
from ir import builder
from ir.core import Block, Op, OpResult, Region, Value
from ir.rewrite import revisit
from ir.types import Type, i1

# With more users than this, it is cheaper to search a region than to locate each user.
_FEW_USERS = 8
_MAX_FACTS = 12


def substitute(old: Value, new: Value) -> None:
    """Use `new` for `old` everywhere."""
    revisit(old.users)
    old.replace_uses(new)


def set_results(op: Op, results: Iterable[OpResult]) -> None:
    """Adopt these results, in this order."""
    op.results = tuple(results)
    for position, result in enumerate(op.results):
        result.owner, result.index = op, position


def drop_operands(op: Op, positions: Collection[int], first: int = 0) -> None:
    """Remove operands, counting from the one at `first`."""
    dropped = [op.operands[first + position].owner for position in positions]
    op.set_operands([*op.operands[:first], *without(op.operands[first:], positions)])
    revisit(owner for owner in dropped if isinstance(owner, Op))


def inline(region: Region, anchor: Op, arguments: Sequence[Value] = ()) -> Sequence[Value]:
    """Move a region's one block before `anchor`, and give its terminator's operands."""
    terminator = ending(region)
    revisit(user for argument in region.entry.arguments for user in argument.users)
    region.entry.inline_before(anchor, arguments)
    values = terminator.operands
    terminator.erase()
    revisit(value.owner for value in values if isinstance(value.owner, Op))
    return values


def only_yields(region: Region) -> bool:
    """Whether a region has nothing in it but a terminator."""
    return not region.blocks or region.entry.first is region.entry.last


def lies_in(op: Op, region: Region) -> bool:
    places = (each.parent for each in (op, *op.ancestors()))
    return any(block is not None and block.parent is region for block in places)


def agreement(condition: Value, other: Value) -> bool | None:
    """True if two conditions are the same, False if they are opposite, and otherwise None."""
    if condition is other:
        return True
    opposite = arith.complemented(condition) is other or arith.complemented(other) is condition
    return False if opposite else None


def implications(condition: Value, truth: bool) -> dict[Value, bool]:
    """The conditions whose truth follows directly from that of this one, itself included."""
    facts = [(condition, truth)]
    for value, holds in facts:
        if len(facts) >= _MAX_FACTS:
            break
        if (negated := arith.complemented(value)) is not None:
            facts.append((negated, not holds))
        elif isinstance(value.owner, arith.AndI if holds else arith.OrI):
            facts += [(part, holds) for part in value.owner.operands]
    return {value: holds for value, holds in facts if value.constant is None}


def assume(condition: Value, truth: bool, region: Region) -> bool:
    """Put a constant for a condition within a region, and say whether anything used it there."""
    users = condition.users
    if len(users) > _FEW_USERS:
        inside = [op for op in region.walk() if condition in op.operands]
    else:
        inside = [user for user in users if lies_in(user, region)]
    if inside:
        known = arith.constant(truth, i1)
        for user in inside:
            user.set_operands([known if value is condition else value for value in user.operands])
        revisit(inside)
    return bool(inside)


def add_result(op: Op, type: Type) -> Value:
    set_results(op, [*op.results, OpResult(op, len(op.results), type)])
    return op.results[-1]


def add_operand(op: Op, value: Value) -> None:
    op.set_operands([*op.operands, value])


def add_yielded(choice: Op, values: Sequence[Value]) -> Value:
    """Give an `scf.if` another result, from a value for each of its regions."""
    for region, value in zip(choice.regions, values, strict=True):
        if not region.blocks:
            with builder.at_end(region.add_block(), choice.location):
                Yield(())
        add_operand(ending(region), value)
    return add_result(choice, values[0].type)


def add_carried(loop: Op, initial: Value, through: Callable[[Block, Value], Value]) -> Value:
    """Let an `scf.for` or `scf.while` carry another value, and give its last one.

    `through(block, value)` gives what a block makes of the value that it starts with.
    """
    add_operand(loop, initial)
    for region in loop.regions:
        changed = through(region.entry, region.entry.add_argument(initial.type))
        add_operand(ending(region), changed)
    return add_result(loop, initial.type)
