"""Iteration over what may change meanwhile, an item at a time, and the builtins that adapt it."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from typing_extensions import override

from ir.support.records import frozen_record
from pydsl.frontend import facts, loops
from pydsl.frontend.context import call
from pydsl.frontend.flow import choose
from pydsl.frontend.frames import innermost
from pydsl.frontend.iterables import (
    TOO_FEW,
    TOO_MANY,
    UNEVEN,
    Generated,
    OneShot,
    iterate,
    numbered_without_state,
    suspended,
)
from pydsl.frontend.numbers import Condition, as_index, every, opposite, truth
from pydsl.frontend.raising import Unreachable, require
from pydsl.frontend.registry import rule
from pydsl.frontend.values import BoxValue, OrNone, Record, active_heap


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
    advances: Any = None
    """The suspended iterator or the instance of which it only calls `next`."""
    rebuild: Callable[[Callable[[Any], Any]], Any] | None = None
    """Of an adapter whose sources may run a user's code: what `without_state` does."""

    @override
    def without_state(self, keep: Callable[[Any], Any]) -> Any:
        return self if self.advances is not None else self.rebuild and self.rebuild(keep)

    @override
    def run(self, frame: Any, loop: loops.LoopSyntax, body: loops.Body) -> Any:
        key = loops.hidden_key(frame, "position", loop)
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
    def unpacked(self, count: int) -> tuple[Any, ...]:
        items, state = [], self.start
        for taken in range(count):
            has_item, state = self.seek(state)
            require(truth(has_item), ValueError, TOO_FEW.format(count, taken))
            item, state = self.take(state)
            items.append(item)
        require(opposite(truth(self.seek(state)[0])), ValueError, TOO_MANY.format(count))
        return tuple(items)


def fetching(fetch: Any, start: Any, advances: Any = None) -> Cursor:
    """`fetch` takes a position to None, or to an item and the next position."""

    def seek(state: Any) -> tuple[Any, Any]:
        fetched = fetch(state[0])
        return call(operator.is_not, fetched, None), (state[0], fetched)

    def take(state: Any) -> tuple[Any, Any]:
        if (fetched := state[1]) is None:
            raise Unreachable
        item, position = fetched.value if isinstance(fetched, OrNone) else fetched
        return item, (position, None)

    return Cursor((start, None), seek, take, advances=advances)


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


def _steps_of(items: Any) -> Cursor:
    cursor = cursor_over(items)
    return _steps_of(call(suspended, items)) if cursor is None else cursor


def _has_cursor(*iterables: Any) -> bool:
    return any(isinstance(each, BoxValue | Cursor) for each in iterables)


@rule(enumerate, when=lambda iterable, *_: _has_cursor(iterable))
def _enumerate(iterable: Any, start: Any = 0) -> Any:
    source = iterate(iterable)
    if (items := cursor_over(source)) is None:
        return call(enumerate, source, start)

    def seek(state: Any) -> tuple[Any, Any]:
        has_item, inner = items.seek(state[1])
        return has_item, (state[0], inner)

    def take(state: Any) -> tuple[Any, Any]:
        item, inner = items.take(state[1])
        return (state[0], item), (call(operator.add, state[0], 1), inner)

    first = call(operator.index, start)
    rebuild = partial(numbered_without_state, items, first) if _is_live(items) else None
    return Cursor((first, items.start), seek, take, rebuild=rebuild)


def _is_live(cursor: Cursor) -> bool:
    """Whether asking it again, after its end or an exception, may have an effect."""
    return cursor.advances is not None or cursor.rebuild is not None


def _needs_cursors(*iterables: Any) -> bool:
    """Items that have no positions are unrolled only if they come from a tuple."""
    loops = (each for each in iterables if isinstance(each, Generated))
    is_long = not all(each.is_over_a_tuple() for each in loops)
    may_be_long = is_long or any(isinstance(each, Record) for each in iterables)
    return _has_cursor(*iterables) or (may_be_long and active_heap.get() is not None)


@rule(zip, when=_needs_cursors)
def _zip(*iterables: Any, strict: Any = False) -> Any:
    iterated = [*map(iterate, iterables)]
    if not (_has_cursor(*iterables) or _needs_cursors(*iterated)):
        return call(zip, *iterated, strict=strict)
    sources = [*map(_steps_of, iterated)]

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
            require(opposite(is_longer), ValueError, UNEVEN)
        return False, states

    def take(states: tuple[Any, ...]) -> tuple[Any, Any]:
        taken = [source.take(state) for source, state in zip(sources, states, strict=True)]
        return tuple(item for item, _ in taken), tuple(state for _, state in taken)

    def rebuild(keep: Callable[[Any], Any]) -> Any:
        return _zip(*map(keep, sources), strict=strict)

    start = tuple(source.start for source in sources)
    return Cursor(start, seek, take, rebuild=rebuild if any(map(_is_live, sources)) else None)
