"""Iteration over what may change meanwhile, an item at a time."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from typing_extensions import override

from ir.support.records import frozen_record
from pydsl.frontend import loops
from pydsl.frontend.iterables import TOO_FEW, TOO_MANY, Generated, OneShot, unknown_count
from pydsl.frontend.numbers import Condition, opposite, truth
from pydsl.frontend.raising import require


@frozen_record
class Cursor(Generated):
    """An external iterator, whose *state* is any value of the front end.

    `seek(state)` gives whether there is another item, and the state from which `take` then gives
    that item and the following state. Both emit code.
    """

    start: Any
    seek: Callable[[Any], tuple[Any, Any]]
    take: Callable[[Any], tuple[Any, Any]]
    cls: type = OneShot.cls

    @override
    def run(self, frame: Any, loop: loops.LoopSyntax, body: loops.Body) -> Any:
        key = ("position", loop.site, len(loop.carried))
        frame.variables[key] = self.start

        def test() -> Condition:
            has_item, state = self.seek(frame.variables[key])
            frame.variables[key] = state
            return truth(has_item)

        def step() -> Any:
            item, state = self.take(frame.variables[key])
            frame.variables[key] = state
            return body(item)

        outcome = loops.while_true(frame, loop._replace(carried=[key, *loop.carried]), test, step)
        for path in outcome.values():
            path.variables.pop(key, None)
        return outcome

    @override
    def unrolled(self) -> tuple[Any, ...]:
        raise unknown_count()

    @override
    def unpacked(self, count: int) -> tuple[Any, ...]:
        items, state = [], self.start
        for taken in range(count):
            has_item, state = self.seek(state)
            require(truth(has_item), ValueError, TOO_FEW.format(count, taken))
            item, state = self.take(state)
            items.append(item)
        require(opposite(truth(self.seek(state)[0])), ValueError, TOO_MANY.format(count))
        return tuple(items)
