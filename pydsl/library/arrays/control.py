"""Loops and branches inside array rules."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from dialects.scf import builders
from dialects.shaped.extents import MAX_EXTENT
from ir.core import Value
from pydsl.frontend import facts, flow, frames
from pydsl.frontend.context import inside
from pydsl.frontend.facts import Bounded
from pydsl.frontend.numbers import Condition
from pydsl.frontend.raising import Unreachable
from pydsl.frontend.values import Extent

T = TypeVar("T")
State = Sequence[Any]
"""Arrays and index values that a loop or a conditional step updates."""
Step = Callable[..., State]


def _carried(state: State) -> list[Value]:
    """An array is updated in place, so it is not loop-carried."""
    return [item for item in state if isinstance(item, Value)]


def _rebuilt(state: State, values: Sequence[Value]) -> State:
    rest = iter(values)
    return [next(rest) if isinstance(item, Value) else item for item in state]


def _carried_after(step: Callable[[], State], before: State) -> list[Value]:
    """What a block yields. A step that is sure to raise does so only if the block runs."""
    try:
        return _carried(step())
    except Unreachable as end:
        end.emit()
        return _carried(before)


def loop_nest(shape: Sequence[Extent], state: Sequence[T], step: Step) -> Sequence[T]:
    """Run `step(indices, *state)` at each place of a shape, in row-major order."""
    if not shape:
        return step((), *state)

    def body(indices: Sequence[Value], *values: Value) -> list[Value]:
        indices = [facts.set_bounds(index, 0, MAX_EXTENT) for index in indices]
        before = _rebuilt(state, values)
        return _carried_after(lambda: step(indices, *before), before)

    ranges = [(Bounded(0), Bounded(extent), Bounded(1)) for extent in shape]
    return _rebuilt(state, builders.loop_nest(ranges, _carried(state), body, scope=inside))


def when(condition: Value, state: State, step: Callable[[], State]) -> State:
    """The state after a step that is taken only if the condition holds."""
    sides = (lambda: _carried_after(step, state)), (lambda: _carried(state))
    return _rebuilt(state, builders.if_else(condition, *sides, scope=inside))


def choose(condition: Condition, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
    """The value of one of two functions, of which only the chosen one's ops run."""
    return flow.choose(frames.innermost.get(), condition, then, otherwise)
