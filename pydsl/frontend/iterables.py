"""What a `for` can run over. A rule for `iter` gives one of these, or a tuple to unroll."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterator
from types import GeneratorType
from typing import Any

from dialects import arith
from ir.attributes import UNIT, Attribute
from ir.core import Block, Value
from ir.support.records import frozen_record
from pydsl.errors import CompileError
from pydsl.frontend import facts
from pydsl.frontend.context import call, inside
from pydsl.frontend.facts import Bounded
from pydsl.frontend.raising import fail, require
from pydsl.frontend.values import BoxValue, Extent, Number, Symbolic, active_heap
from pydsl.language.types import INT

MAX_UNROLL = 4096


def _tools(names: str) -> list[Any]:
    return [getattr(itertools, name) for name in names.split() if hasattr(itertools, name)]


SOURCES: dict[Any, slice] = {
    **dict.fromkeys((enumerate, iter, reversed, itertools.chain.from_iterable), slice(1)),
    **dict.fromkeys(_tools("accumulate batched cycle groupby islice pairwise"), slice(1)),
    **dict.fromkeys(_tools("combinations combinations_with_replacement permutations"), slice(1)),
    **dict.fromkeys((zip, *_tools("compress product zip_longest")), slice(None)),
    **dict.fromkeys((map, filter), slice(1, None)),
    **dict.fromkeys(_tools("dropwhile filterfalse starmap takewhile"), slice(1, None)),
    itertools.chain: slice(0),
}
"""The functions that adapt iterables, and the arguments of which each calls `iter` at once."""


class OneShot(Symbolic):
    """An iterator. How far it has run is not tracked, so what a user keeps is `suspended`."""

    cls: type = type(iter(()))


@frozen_record
class Counted(OneShot):
    """The items `item(k)`, for each index k from `start` up to `stop`, which may be lower."""

    start: Extent
    stop: Extent
    item: Callable[[Value], Any]
    mark: str | None = None
    """The attribute, if any, that says how the loop is to be compiled."""
    mark_value: Attribute = UNIT

    def length(self) -> Extent:
        if isinstance(self.start, int) and isinstance(self.stop, int):
            return min(max(self.stop - self.start, 0), facts.INT_MAX)
        if self.start == 0 and facts.bounds(self.stop)[0] >= 0:
            return self.stop
        count = Bounded(self.stop).max(self.start) - self.start
        # No loop gets to the end of more items than an int can count.
        count = count.apply(arith.MinUI, facts.INT_MAX)
        most = facts.bounds(self.stop)[1] - facts.bounds(self.start)[0]
        return facts.set_bounds(count.value, 0, max(most, 0))

    def nth(self, position: Value) -> Any:
        """The item at a position, which counts from 0 and is below `length()`."""
        if self.start == 0:
            return self.item(position)
        k = (Bounded(position) + self.start).value
        least = facts.bounds(self.start)[0]
        return self.item(facts.set_bounds(k, least, max(least, facts.bounds(self.stop)[1] - 1)))


class LazyList(Counted):
    """A list comprehension of any length, which is computed as an array is made of it."""

    cls = list


@frozen_record
class Listed(OneShot):
    """An iterator whose items are all computed already."""

    items: tuple[Any, ...]


class Generated(OneShot):
    """Items that only running a loop can give, as a generator expression's are."""

    cls: type = GeneratorType

    def run(self, frame: Any, loop: Any, body: Callable[[Any], Any]) -> Any:
        raise NotImplementedError

    def delegate(self, frame: Any, loop: Any, body: Any) -> Any:
        """Like `run`, and then `RESULT` is the value of a `yield from`."""
        raise no_result()

    def is_users(self) -> bool:
        """Whether it is a generator in Python too."""
        return False

    def without_state(self, keep: Callable[[Any], Any]) -> Any:
        """If it only adapts other iterators, the same over those that `keep` has suspended."""
        return None

    def is_over_a_tuple(self) -> bool:
        """Whether it gives one item for each of a tuple's."""
        return False

    def in_order(self) -> Iterator[Any]:
        """The items, if their number is known. Each is compiled only when it is asked for."""
        raise unknown_count()

    def unrolled(self) -> tuple[Any, ...]:
        items = tuple(itertools.islice(self.in_order(), MAX_UNROLL + 1))
        if len(items) > MAX_UNROLL:
            raise CompileError(
                f"a comprehension can have at most {MAX_UNROLL:,} items", help="use an array"
            )
        return items

    def unpacked(self, count: int) -> tuple[Any, ...]:
        """The items, of which `unpack` expects this many, or else one more."""
        return tuple(itertools.islice(self.in_order(), count + 1))


def iterate(iterable: Any) -> tuple[Any, ...] | Counted | Generated:
    if isinstance(iterable, tuple | list):
        return tuple(iterable)
    if isinstance(iterable, Listed):
        return iterable.items
    return iterable if isinstance(iterable, Counted | Generated) else iterate(call(iter, iterable))


def unrolled(iterable: Any) -> tuple[Any, ...]:
    """All the items, whose number must be known at compile time."""
    items = iterate(iterable)
    if not isinstance(items, Counted):
        return items.unrolled() if isinstance(items, Generated) else items
    count = items.length()
    if not isinstance(count, int):
        raise unknown_count()
    if count > MAX_UNROLL:
        raise CompileError(
            f"a tuple or list can have at most {MAX_UNROLL:,} items", help="use an array instead"
        )
    return tuple(_first(items, count))


def in_order(iterable: Any) -> Iterator[Any]:
    """Like `unrolled`, but for an item at a time."""
    items = iterate(iterable)
    count = items.length() if isinstance(items, Counted) else None
    if isinstance(items, Counted) and isinstance(count, int) and count <= MAX_UNROLL:
        return _first(items, count)
    return items.in_order() if isinstance(items, Generated) else iter(unrolled(items))


def checked_position(position: Value, length: Value, message: str) -> Value:
    """An index into a sequence, with a negative one counted from the end."""
    index = Bounded(position)
    if index.bounds.low < 0:
        index = (index < 0).select(index + length, index)
    require(index.compare("ult", length).value, IndexError, message)
    return index.value


def unknown_count() -> CompileError:
    return CompileError(
        "the number of these items is not known at compile time",
        help="a tuple, and the arguments of a call, have a fixed length: use a list",
    )


def no_result() -> CompileError:
    return CompileError(
        "the value of this `yield from` cannot be compiled",
        help="it must call a generator function that is not recursive",
    )


def has_fixed_count(iterable: Any) -> bool:
    """Whether `*iterable` is spread at compile time, as it must be in a kernel without boxes."""
    if isinstance(iterable, tuple | list | Listed) or active_heap.get() is None:
        return True
    if isinstance(iterable, BoxValue | Generated):
        return False
    with inside(Block()):
        items = iterate(iterable)
        return isinstance(items, tuple) or (
            isinstance(items, Counted) and isinstance(items.length(), int)
        )


def suspended(iterable: Any, is_last_use: bool = False, holder: str | None = None) -> Any:
    """Stands for an iterator that is a box, and so can be kept, passed and advanced by steps.

    With `is_last_use`, its maker's variables change no more. `holder` is the one that keeps it.
    """


def kept(value: Any, is_last_use: bool = False, holder: str | None = None) -> Any:
    """A value that may be used more than once, with its iterators suspended if there are boxes."""
    if active_heap.get() is None:
        return value
    if type(value) is tuple:
        items = tuple(kept(item, is_last_use, holder) for item in value)
        return value if all(map(operator.is_, items, value)) else items
    is_iterator = isinstance(value, OneShot) and value.cls is not list
    is_iterator = is_iterator and getattr(value, "mark", None) is None
    return call(suspended, value, is_last_use, holder) if is_iterator else value


def numbered_without_state(items: Any, first: Any, keep: Callable[[Any], Any]) -> Any:
    """`Generated.without_state` for `enumerate`."""
    return call(_numbered, keep(items), keep(call(itertools.count, first)))


def _numbered(items: Any, numbers: Any) -> Any:
    return ((next(numbers), item) for item in items)


def with_star(iterable: Any, before: int, after: int) -> Any:
    """Stands for `a, *rest, z = iterable`, whose rule gives the value of each target."""


def growing(items: tuple[Any, ...]) -> Any:
    """Stands for a new list of these items that is a box."""


def call_with_list(function: Any, items: Any, /, **keywords: Any) -> Any:
    """Stands for `function(*items, **keywords)`, where the number of items varies."""


def unpack(iterable: Any, count: int) -> tuple[Any, ...]:
    """Exactly `count` items, as `a, b = iterable` takes them."""
    items = iterate(iterable)
    if isinstance(items, Counted) and isinstance(length := items.length(), Value):
        require((Bounded(length) >= count).value, ValueError, TOO_FEW.format(count, "{}"), length)
        require((Bounded(length) <= count).value, ValueError, TOO_MANY.format(count))
        return tuple(_first(items, count))
    found = items.unpacked(count) if isinstance(items, Generated) else unrolled(items)
    if len(found) != count:
        fail(ValueError, (TOO_FEW if len(found) < count else TOO_MANY).format(count, len(found)))
    return found


TOO_FEW = "not enough values to unpack (expected {}, got {})"
TOO_MANY = "too many values to unpack (expected {})"
UNEVEN = "zip() arguments have different lengths"


def _first(items: Counted, count: int) -> Iterator[Any]:
    return (_known_ints(items.nth(facts.index_value(k))) for k in range(count))


def _known_ints(item: Any) -> Any:
    if type(item) is tuple:
        return tuple(map(_known_ints, item))
    known = arith.constant_value(item.value) if isinstance(item, Number) else None
    return known if known is not None and item.type == INT else item
