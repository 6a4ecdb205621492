"""Loops and branches inside array rules."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from dialects import scf
from dialects.shaped.extents import MAX_EXTENT
from ir.builder import at_end
from ir.core import Value
from pydsl.frontend import facts, flow, frames
from pydsl.frontend.context import inside
from pydsl.frontend.raising import Unreachable
from pydsl.frontend.values import ArrayValue, Extent
from pydsl.library.arrays.extents import Condition

State = Sequence[Any]
"""Arrays and index values that a loop or a conditional step updates."""


def _carried(state: State) -> list[Value]:
    """A memref is updated in place, and need not be passed on."""
    items = [item for item in state if not isinstance(item, ArrayValue) or item.is_tensor]
    return [item if isinstance(item, Value) else item.value for item in items]


def _rebuilt(state: State, values: Sequence[Value]) -> State:
    rest = iter(values)

    def updated(item: Any) -> Any:
        if isinstance(item, Value):
            return next(rest)
        is_in_place = isinstance(item, ArrayValue) and not item.is_tensor
        return item if is_in_place else dataclasses.replace(item, value=next(rest))

    return [updated(item) for item in state]


def _end_with(step: Callable[[], State], before: State) -> None:
    """A step that is sure to raise does so only if the block is ever run."""
    try:
        after = step()
    except Unreachable as end:
        end.emit()
        after = before
    scf.Yield(_carried(after))


def loop_nest(
    shape: Sequence[Extent], state: State, step: Callable[..., State], outer: Sequence[Value] = ()
) -> State:
    """Run `step(indices, *state)` at each place of a shape, in row-major order."""
    if len(outer) == len(shape):
        return step(outer, *state)
    lower, upper, one = map(facts.index_value, (0, shape[len(outer)], 1))
    loop = scf.For(lower, upper, one, _carried(state))
    with inside(loop.body.entry):
        index = facts.set_bounds(loop.variable, 0, MAX_EXTENT)
        before = _rebuilt(state, loop.carried)
        _end_with(lambda: loop_nest(shape, before, step, [*outer, index]), before)
    return _rebuilt(state, loop.results)


def when(condition: Value, state: State, step: Callable[[], State]) -> State:
    """The state after a step that is taken only if the condition holds."""
    before = _carried(state)
    branch = scf.If(condition, [value.type for value in before])
    with inside(branch.then_region.entry):
        _end_with(step, state)
    with at_end(branch.else_region.entry):
        scf.Yield(before)
    return _rebuilt(state, branch.results)


def choose(condition: Condition, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
    """The value of one of two functions, of which only the chosen one's ops run."""
    return flow.choose(frames.innermost.get(), condition, then, otherwise)
