"""Canonical patterns of the loops. None removes a while loop that might not end."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from dialects import arith, ub
from dialects.scf.common import ending
from dialects.scf.conditionals import If
from dialects.scf.editing import (
    agreement,
    drop_operands,
    implications,
    inline,
    only_yields,
    set_results,
    substitute,
)
from dialects.scf.liveness import is_observed
from dialects.scf.loops import For, While
from dialects.scf.parallel import Parallel
from dialects.shaped.slices import without
from ir.attributes import FALSE
from ir.core import Op, OpResult, Value
from ir.rewrite import Replacement, canonical, revisit
from ir.types import i1

_BySource = dict[Hashable, Sequence[Value]]


@canonical
def unroll_trivial_loop(op: For) -> Replacement:
    """Remove a loop whose trip count is 0, and inline one whose trip count is 1."""
    match op.trip_count:
        case 0:
            return op.inits
        case 1:
            return inline(op.body, op, [op.lower, *op.inits])
    return None


def _replace_if_needless(
    loop: Op, values: Sequence[Value], invariant: Value | None, source: Hashable, kept: _BySource
) -> bool:
    """Replace the values that receive `source`, if they are invariant, duplicates or dead."""
    if invariant is None and source in kept:
        equal = kept[source]
    elif invariant is None and is_observed(loop, *values):
        kept[source] = values
        return False
    else:
        equal = [invariant or ub.Poison(values[0].type).result] * len(values)
    for old, new in zip(values, equal, strict=True):
        substitute(old, new)
    return True


@canonical
def drop_needless_carried(op: For) -> Replacement:
    """Remove a loop-carried value that is invariant, a duplicate or dead."""
    kept: _BySource = {}
    dropped = set()
    for position, pair in enumerate(zip(op.carried, op.results, strict=True)):
        init, yielded = op.operands[3 + position], op.yielded[position]
        invariant = init if yielded in (pair[0], init) else None
        if _replace_if_needless(op, pair, invariant, (init, yielded), kept):
            dropped.add(position)
    if not dropped:
        return None
    drop_operands(op, dropped, first=3)
    drop_operands(ending(op.body), dropped)
    op.body.entry.erase_arguments(position + 1 for position in dropped)
    set_results(op, without(op.results, dropped))
    return op


@canonical
def drop_empty_parallel(op: Parallel) -> Replacement:
    """Replace a parallel loop over an empty range by its initial values."""
    for bounds in zip(op.lowers, op.uppers, strict=True):
        lower, upper = map(arith.constant_int, bounds)
        if bounds[0] is bounds[1] or (lower is not None and upper is not None and upper <= lower):
            return op.inits
    return None


@canonical
def inline_failing_test(op: While) -> Replacement:
    """Replace a loop whose condition is false by its first region."""
    if op.test.condition.constant is not FALSE:
        return None
    return inline(op.before, op, op.inits)[1:]


@canonical
def assume_test(op: While) -> Replacement:
    """The condition holds in the second region, and has failed after the loop."""
    test, changed = op.test, False
    for taken, receivers in ((True, op.after.entry.arguments), (False, op.results)):
        facts = implications(test.condition, taken)
        for passed, receiver in zip(test.values, receivers, strict=True):
            if passed in facts and receiver.is_used:
                substitute(receiver, arith.constant(facts[passed], i1))
                changed = True
    return op if changed else None


@canonical
def drop_needless_passed(op: While) -> Replacement:
    """Remove an operand of `scf.condition` that is invariant, a duplicate or dead."""
    test = op.test
    kept: _BySource = {}
    dropped = set()
    for position, pair in enumerate(zip(op.after.entry.arguments, op.results, strict=True)):
        passed = test.operands[1 + position]
        invariant = None if passed.block is op.before.entry else passed
        if _replace_if_needless(op, pair, invariant, passed, kept):
            dropped.add(position)
    if not dropped:
        return None
    drop_operands(test, dropped, first=1)
    op.after.entry.erase_arguments(dropped)
    set_results(op, without(op.results, dropped))
    return op


@canonical
def drop_needless_inits(op: While) -> Replacement:
    """Remove a loop-carried value that is invariant, a duplicate or dead."""
    kept: _BySource = {}
    dropped = set()
    for position, argument in enumerate(op.before.entry.arguments):
        init, yielded = op.operands[position], op.yielded[position]
        if yielded.owner is op.after.entry:
            yielded = op.test.operands[1 + yielded.index]
        invariant = init if yielded in (argument, init) else None
        if _replace_if_needless(op, [argument], invariant, (init, yielded), kept):
            dropped.add(position)
    if not dropped:
        return None
    drop_operands(op, dropped)
    drop_operands(ending(op.after), dropped)
    op.before.entry.erase_arguments(dropped)
    return op


@canonical
def move_guarded_body_down(op: While) -> Replacement:
    """Move ops guarded by the loop's own condition from the first region to the second."""
    test, after = op.test, op.after.entry
    guard = test.prev
    if not isinstance(guard, If) or (agrees := agreement(test.condition, guard.condition)) is None:
        return None
    going_on, leaving = guard.regions if agrees else guard.regions[::-1]
    if not going_on.blocks or not only_yields(leaving) or after.first is None:
        return None

    revisit(going_on.entry)
    start = after.first
    onward = inline(going_on, start)
    for position, passed in enumerate(test.values):
        if passed.owner is guard:
            substitute(after.arguments[position], onward[passed.index])
    guard.replace(ending(leaving).operands if guard.results else ())
    _pass_on_captures(op)
    return op


@canonical
def split_selected_values(op: While) -> Replacement:
    """A value selected by the loop's own condition is one arm inside and the other outside."""
    test, changed = op.test, False
    for position, passed in enumerate(test.values):
        choice = passed.owner
        if not isinstance(choice, arith.Select):
            continue
        if (agrees := agreement(test.condition, choice.condition)) is not None:
            onward, final = choice.operands[1:] if agrees else choice.operands[:0:-1]
            substitute(op.after.entry.arguments[position], onward)
            test.set_operand(1 + position, final)
            changed = True
    if not changed:
        return None
    _pass_on_captures(op)
    return op


def _pass_on_captures(op: While) -> None:
    """Have the condition pass on each value of the first region that the second has come to use."""
    before, after, test = op.before.entry, op.after.entry, op.test
    received: dict[Value, Value] = {}
    for inner in after.walk():
        for position, value in enumerate(inner.operands):
            if value.block is before:
                if value not in received:
                    received[value] = after.add_argument(value.type, op.location)
                    received[value].name = value.name
                inner.set_operand(position, received[value])
    test.set_operands([*test.operands, *received])
    set_results(op, [*op.results, *(OpResult(op, 0, value.type) for value in received)])
