"""`zip` of a generator over a tuple. It is unrolled, but each item is computed only in its turn."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import takewhile
from typing import Any

from typing_extensions import override

from ir.support.deep import deep
from ir.support.records import frozen_record
from pydsl.frontend import facts, flow
from pydsl.frontend.context import call
from pydsl.frontend.facts import Bounded
from pydsl.frontend.flow import Outcome
from pydsl.frontend.frames import Frame
from pydsl.frontend.iterables import MAX_UNROLL, UNEVEN, Counted, Generated, in_order
from pydsl.frontend.numbers import opposite
from pydsl.frontend.raising import fail, require

_END = object()


def _has_fixed_length(source: Any) -> bool:
    length = source.length() if isinstance(source, Counted) else 0
    return isinstance(length, int) and length <= MAX_UNROLL


@frozen_record
class Lockstep(Generated):
    sources: list[tuple[Any, ...] | Counted | Generated]
    is_strict: bool

    @override
    def without_state(self, keep: Callable[[Any], Any]) -> Any:
        return call(zip, *map(keep, self.sources), strict=self.is_strict)

    @override
    def in_order(self) -> Iterator[Any]:
        rests = [*map(in_order, self.sources)]
        while True:
            items = tuple(takewhile(lambda item: item is not _END, (next(r, _END) for r in rests)))
            if len(items) < len(rests):
                break
            yield items
        if self.is_strict and (items or any(next(rest, _END) is not _END for rest in rests[1:])):
            fail(ValueError, UNEVEN)

    @override
    def run(self, frame: Frame, loop: Any, body: Callable[[Any], Outcome]) -> Outcome:
        rests = [in_order(each) if _has_fixed_length(each) else each for each in self.sources]

        def fetch(which: int, position: int) -> tuple[Any, Callable[[], Any]]:
            """Whether a source has another item, and what gives it."""
            if isinstance(rest := rests[which], Counted):
                has_item = (Bounded(position) < rest.length()).folded
                return has_item, partial(rest.nth, facts.index_value(position))
            item = next(rest, _END)  # type: ignore[arg-type]
            return item is not _END, lambda: item

        def end(which: int, position: int) -> Outcome:
            for other in range(1, len(rests)) if self.is_strict else ():
                require(not which and opposite(fetch(other, position)[0]), ValueError, UNEVEN)
            return flow.fall_through(frame)

        @deep
        def step(position: int, *items: Any) -> Outcome:
            if len(items) < len(rests):
                has_item, take = fetch(len(items), position)
                stop = partial(end, len(items), position)
                return flow.branch(frame, has_item, lambda: step(position, *items, take()), stop)
            outer, frame.unrolled = frame.unrolled, (*frame.unrolled, position)
            try:
                outcome = flow.attempt(partial(body, items))
            finally:
                frame.unrolled = outer
            return flow.proceed(frame, outcome, partial(step, position + 1))

        return step(0)
