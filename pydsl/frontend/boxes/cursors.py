"""Iteration over what may change meanwhile, an item at a time, and the builtins that adapt it."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from typing_extensions import override

from ir.support.records import frozen_record
from pydsl.frontend import facts, loops
from pydsl.frontend.context import call
from pydsl.frontend.flow import choose
from pydsl.frontend.frames import innermost
from pydsl.frontend.iterables import TOO_FEW, TOO_MANY, Generated, OneShot, iterate, unknown_count
from pydsl.frontend.numbers import Condition, as_index, every, opposite, truth
from pydsl.frontend.raising import require
from pydsl.frontend.registry import rule
from pydsl.frontend.values import BoxValue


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


def cursor_over(iterable: Any) -> Cursor | None:
    """None for items that only a loop of their own can give."""
    items = iterate(iterable)
    if isinstance(items, Generated):
        return items if isinstance(items, Cursor) else None
    count = len(items) if isinstance(items, tuple) else facts.as_int(items.length())

    def take(position: Any) -> tuple[Any, Any]:
        at = facts.index_value(as_index(position))
        item = (
            call(operator.getitem, items, position) if isinstance(items, tuple) else items.nth(at)
        )
        return item, call(operator.add, position, 1)

    return Cursor(0, lambda position: (call(operator.lt, position, count), position), take)


def _has_cursor(*iterables: Any) -> bool:
    return any(isinstance(each, BoxValue | Cursor) for each in iterables)


@rule(enumerate, when=lambda iterable, *_: _has_cursor(iterable))
def _enumerate(iterable: Any, start: Any = 0) -> Any:
    if (items := cursor_over(iterable)) is None:
        return NotImplemented

    def seek(state: Any) -> tuple[Any, Any]:
        has_item, inner = items.seek(state[1])
        return has_item, (state[0], inner)

    def take(state: Any) -> tuple[Any, Any]:
        item, inner = items.take(state[1])
        return (state[0], item), (call(operator.add, state[0], 1), inner)

    return Cursor((call(operator.index, start), items.start), seek, take)


@rule(zip, when=_has_cursor)
def _zip(*iterables: Any, strict: Any = False) -> Any:
    sources = [cursor for cursor in map(cursor_over, iterables) if cursor is not None]
    if len(sources) < len(iterables):
        return NotImplemented

    def seek(states: tuple[Any, ...], first: int = 0) -> tuple[Any, Any]:
        """A source is not asked once an earlier one has ended, unless the zip is strict."""
        if first == len(sources):
            return True, states
        has_item, state = sources[first].seek(states[first])
        states = (*states[:first], state, *states[first + 1 :])
        ended: Any = choose(
            innermost.get(),
            truth(has_item),
            lambda: seek(states, first + 1),
            lambda: end(states, first),
        )
        return ended[0], ended[1]

    def end(states: tuple[Any, ...], first: int) -> tuple[Any, Any]:
        for source, state in zip(sources, states, strict=True) if strict is not False else ():
            is_longer = every([truth(strict), first > 0 or truth(source.seek(state)[0])])
            require(opposite(is_longer), ValueError, "zip() arguments have different lengths")
        return False, states

    def take(states: tuple[Any, ...]) -> tuple[Any, Any]:
        taken = [source.take(state) for source, state in zip(sources, states, strict=True)]
        return tuple(item for item, _ in taken), tuple(state for _, state in taken)

    return Cursor(tuple(source.start for source in sources), seek, take)
