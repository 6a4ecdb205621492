"""Ranges, the builtins that adapt iterables, and those that consume them."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import math
import operator
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from typing_extensions import override

from dialects import arith
from dialects.py.attributes import AFFINE, PARALLEL, VOUCHED
from ir.attributes import UNIT, StringAttr
from ir.core import Value
from ir.support.records import frozen_record
from pydsl.errors import CompileError
from pydsl.frontend import facts, frames
from pydsl.frontend.context import call
from pydsl.frontend.facts import Bounded
from pydsl.frontend.iterables import (
    MAX_UNROLL,
    UNEVEN,
    Counted,
    Generated,
    Listed,
    OneShot,
    checked_position,
    iterate,
    numbered_without_state,
    unrolled,
)
from pydsl.frontend.lattice import pick
from pydsl.frontend.loops import hidden_key
from pydsl.frontend.numbers import as_bool, as_index, truth
from pydsl.frontend.raising import fail, require
from pydsl.frontend.registry import foldable, hands_on, implements, keeps_classes, primitive, rule
from pydsl.frontend.text import is_plain
from pydsl.frontend.values import UNBOUND, Extent, Maybe, Record, class_of, is_number, scalar_type
from pydsl.frontend.variables import is_assigned
from pydsl.language.ranges import affine_range, prange, static_range
from pydsl.language.types import INT
from pydsl.library.lockstep import Lockstep
from pydsl.runtime.pool import get_num_threads

foldable(range, min, max, any, all)
hands_on(range, prange, affine_range, enumerate, min, max, sum, next, functools.reduce)


def _is_range(value: Any, *_: Any) -> bool:
    return class_of(value) is range


@rule(range)
def _range(*bounds: Any) -> Record:
    if not 1 <= len(bounds) <= 3:
        raise CompileError("`range` takes one to three arguments")
    given = [as_index(bound) for bound in bounds]
    start, stop, step = [0, given[0], 1] if len(given) == 1 else [*given, 1][:3]
    if (nonzero := Bounded(step) != 0).known != 1:
        require(nonzero.value, ValueError, "range() arg 3 must not be zero")
    fields = {"start": start, "stop": stop, "step": step}
    return Record(range, {name: facts.as_int(bound) for name, bound in fields.items()})


@rule(prange)
def _parallel_range(*bounds: Any, independent: Any = False) -> Counted:
    if not isinstance(independent, bool):
        raise CompileError(
            "`independent` must be `True` or `False` at compile time",
            help="use a literal, a global or a `Const[bool]` parameter",
        )
    value = StringAttr(VOUCHED) if independent else UNIT
    return dataclasses.replace(_count_range(call(range, *bounds)), mark=PARALLEL, mark_value=value)


@rule(get_num_threads)
def _thread_count() -> Any:
    from pydsl.frontend.callouts import call_python

    return call_python(get_num_threads, (), {}, INT, isolated=True)


@rule(affine_range)
def _affine_range(*bounds: Any) -> Counted:
    return dataclasses.replace(_count_range(call(range, *bounds)), mark=AFFINE)


@rule(static_range)
def _static_range(*bounds: Any) -> Listed:
    if not is_plain(bounds):
        raise CompileError(
            "the bounds of a `static_range` must be known at compile time",
            help="use literals, globals or `Const[int]` parameters",
        )
    return Listed(unrolled(call(range, *bounds)))


@rule(iter, when=_is_range)
def _count_range(numbers: range | Record) -> Counted:
    fields = numbers.fields if isinstance(numbers, Record) else None
    start, stop, step = (
        as_index(getattr(numbers, name) if fields is None else fields[name])
        for name in ("start", "stop", "step")
    )
    if step == 1:
        return Counted(start, stop, facts.as_int)
    (start_low, start_high), (stop_low, stop_high) = facts.bounds(start), facts.bounds(stop)
    step_low, step_high = facts.bounds(step)
    least, greatest = start_low, start_high
    if step_low < 0:
        least = min(stop_low + 1, start_low if step_high > 0 else facts.INT_MAX)
    if step_high > 0:
        greatest = max(stop_high - 1, start_high if step_low < 0 else facts.INT_MIN)

    def item(position: Value) -> Any:
        number = (Bounded(start) + Bounded(position) * step).value
        return facts.as_int(facts.set_bounds(number, least, max(least, greatest)))

    return Counted(0, _trip_count(start, stop, step), item)


def _trip_count(start: Extent, stop: Extent, step: Extent) -> Extent:
    """The length of a range, in unsigned arithmetic, which cannot overflow."""
    if isinstance(start, int) and isinstance(stop, int) and isinstance(step, int):
        return min(max(-((start - stop) // step), 0), facts.INT_MAX)
    rising = Bounded(step) > 0
    low, high = rising.select(start, stop), rising.select(stop, start)
    stride = rising.select(step, -Bounded(step)).apply(arith.MaxUI, 1)
    count = high - low if stride.known == 1 else (high - low - 1).udiv(stride) + 1
    count = (low < high).select(count, 0)
    least, greatest = facts.bounds(start).union(facts.bounds(stop))
    if greatest - least > facts.INT_MAX:
        count = count.apply(arith.MinUI, facts.INT_MAX)
    return facts.set_bounds(count.value, 0, greatest - least)


@rule(len, when=_is_range)
def _range_length(numbers: Any) -> Any:
    return facts.as_int(_count_range(numbers).length())


@rule(operator.truth, bool, when=_is_range)
def _range_truth(numbers: Any) -> Any:
    return as_bool(truth(_range_length(numbers)))


@rule(operator.getitem, when=lambda numbers, key: _is_range(numbers) and is_number(key))
def _range_item(numbers: Any, key: Any) -> Any:
    items = _count_range(numbers)
    position, length = facts.index_value(as_index(key)), facts.index_value(items.length())
    return items.nth(checked_position(position, length, "range object index out of range"))


@implements(operator.contains, when=lambda numbers, n: _is_range(numbers) and _is_integer(n))
def _in_range(numbers: Any, number: Any) -> bool:
    n = int(number)
    inside = numbers.start <= n < numbers.stop or numbers.stop < n <= numbers.start
    in_direction = (numbers.start < numbers.stop) == (numbers.step > 0)
    return inside and in_direction and n % numbers.step == numbers.start % numbers.step  # type: ignore[no-any-return]


@implements(operator.eq, when=lambda first, second: _is_range(first) and _is_range(second))
def _equal_ranges(first: Any, second: Any) -> bool:
    count = len(first)
    has_same_start = count < 1 or first.start == second.start
    return count == len(second) and has_same_start and (count < 2 or first.step == second.step)


@implements(operator.ne, when=lambda first, second: _is_range(first) and _is_range(second))
def _different_ranges(first: Any, second: Any) -> bool:
    return not _equal_ranges(first, second)


def _is_integer(value: Any) -> bool:
    return (type := scalar_type(value)) is not None and type.kind in "biu"


@rule(iter, when=lambda value: isinstance(value, str | bytes | type) and is_plain(value))
def _iterate_constant(value: Any) -> Listed:
    """The characters of a string, the ints of a bytes, or the members of an enum."""
    return Listed(tuple(value)) if hasattr(type(value), "__iter__") else NotImplemented


rule(iter, when=lambda value: isinstance(value, tuple | list))(lambda items: Listed(tuple(items)))
rule(iter, when=lambda value: isinstance(value, OneShot) and value.cls is not list)(lambda it: it)


@rule(iter, len, when=lambda value: value is None or is_number(value))
def _not_a_collection(value: Any) -> None:
    fail(TypeError, f"'{class_of(value).__name__}' object is not iterable, and has no len()")


def _indexable(iterable: Any) -> tuple[Any, ...] | Counted:
    items = iterate(iterable)
    if isinstance(items, Counted) and items.mark is not None:
        raise CompileError(
            "this kind of range must be the loop's own iterable", help="index by its variable"
        )
    return unrolled(items) if isinstance(items, Generated) else items


@frozen_record
class _Numbered(Generated):
    """`enumerate` of items that have no positions, so that the loop must carry a count."""

    items: Generated
    first: Any

    @override
    def run(self, frame: Any, loop: Any, body: Callable[[Any], Any]) -> Any:
        key = hidden_key(frame, "count", loop)
        frame.variables[key] = self.first

        def numbered(item: Any) -> Any:
            count = frame.variables[key]
            frame.variables[key] = call(operator.add, count, 1)
            return body((count, item))

        outcome = self.items.run(frame, loop._replace(carried=[key, *loop.carried]), numbered)
        for path in outcome.values():
            path.variables.pop(key, None)
        return outcome

    @override
    def without_state(self, keep: Callable[[Any], Any]) -> Any:
        return numbered_without_state(self.items, self.first, keep)

    @override
    def in_order(self) -> Iterator[Any]:
        numbered = enumerate(self.items.in_order())
        return ((call(operator.add, self.first, k), item) for k, item in numbered)


@rule(enumerate)
def _enumerate(iterable: Any, start: Any = 0) -> Any:
    source, first = iterate(iterable), facts.as_int(as_index(start))
    if isinstance(source, Generated):
        return _Numbered(source, first)
    items = _indexable(source)
    if isinstance(items, tuple):
        return Listed(tuple((call(operator.add, first, k), x) for k, x in enumerate(items)))
    return Counted(
        0, items.length(), lambda k: (call(operator.add, facts.as_int(k), first), items.nth(k))
    )


@rule(reversed)
def _reversed(sequence: Any) -> Any:
    if isinstance(sequence, OneShot):
        fail(TypeError, "argument to reversed() must be a sequence")
    items = _indexable(sequence)
    if isinstance(items, tuple):
        return Listed(items[::-1])
    length = items.length()

    def item(position: Value) -> Any:
        mirrored = (Bounded(length) - 1 - position).value
        return items.nth(facts.set_bounds(mirrored, 0, max(facts.bounds(length)[1] - 1, 0)))

    return Counted(0, length, item)


@rule(zip)
def _zip(*iterables: Any, strict: Any = False) -> Any:
    if not isinstance(strict, bool):
        raise CompileError("`strict` must be a constant")
    given = [*map(iterate, iterables)]
    if any(isinstance(each, Generated) for each in given):
        return Lockstep([x if isinstance(x, Generated) else _indexable(x) for x in given], strict)
    sources = [*map(_indexable, given)]
    lengths = [len(source) if isinstance(source, tuple) else source.length() for source in sources]
    is_static = all(isinstance(n, int) and n <= MAX_UNROLL for n in lengths)
    is_uneven = any(not facts.same_extent(n, lengths[0]) for n in lengths)
    are_counted = all(isinstance(source, Counted) for source in sources)
    if is_static and not (strict and is_uneven) and not are_counted:
        # The loop may write to an element that it has yet to take.
        pairs = zip(sources, iterables, strict=True)
        if any(isinstance(source, Counted) and class_of(x) is not range for source, x in pairs):
            return Lockstep([*sources], strict)
        return Listed(tuple(zip(*map(unrolled, sources), strict=False)))
    if not sources:
        return Listed(())
    shortest = longest = lengths[0]
    for length in lengths[1:] if is_uneven else ():
        shortest = Bounded(shortest).min(length).folded
        longest = Bounded(longest).max(length).folded

    def item(position: Value) -> tuple[Any, ...]:
        if strict and is_uneven:
            within = (Bounded(position) < shortest).value
            require(within, ValueError, UNEVEN)
        return tuple(
            pick(s, position) if isinstance(s, tuple) else s.nth(position) for s in sources
        )

    if () in sources and not strict:
        return Listed(())
    return Counted(0, longest if strict else shortest, item)


@implements(map)
@keeps_classes
def _map(function: Any, *iterables: Any) -> Any:
    if len(iterables) == 1:
        return (function(item) for item in iterables[0])
    return (function(*items) for items in zip(*iterables, strict=False))


@implements(filter)
@keeps_classes
def _filter(function: Any, iterable: Any) -> Any:
    return (item for item in iterable if (item if function is None else function(item)))


@implements(itertools.product, when=lambda *sources: all(map(_is_fixed, sources)))
def _product(*sources: Any, repeat: Any = 1) -> Any:
    factors = sources * repeat
    if not factors:
        return (nothing for nothing in ((),))
    return ((*others, last) for others in itertools.product(*factors[:-1]) for last in factors[-1])


def _is_fixed(source: Any) -> bool:
    """Whether iterating again gives the same items, whatever a loop's body does."""
    return _is_range(source) or isinstance(source, tuple | list)


@primitive
def example_of(name: str) -> Any:
    """A value of the type of the caller's variable, or None if no path has assigned it."""
    value = frames.innermost.get().variables.get(name, UNBOUND)
    return value.value if isinstance(value, Maybe) else None if value is UNBOUND else value


_NO_DEFAULT = object()


@implements(next, when=lambda iterator, *_: isinstance(iterator, OneShot))
@keeps_classes
def _next(iterator: Any, default: Any = _NO_DEFAULT, /) -> Any:
    for item in iterator:
        return item
    if default is _NO_DEFAULT:
        raise StopIteration
    return default


@implements(functools.reduce)
@keeps_classes
def _reduce(function: Any, iterable: Any, initial: Any = _NO_DEFAULT, /) -> Any:
    if initial is not _NO_DEFAULT:
        result = initial
    for item in iterable:
        result = function(result, item) if is_assigned("result") else item
    if not is_assigned("result"):
        raise TypeError("reduce() of empty iterable with no initial value")
    return result


_COMPENSATED = (float,) * (sys.version_info >= (3, 12)) + (int, bool) * (
    sys.version_info >= (3, 14)
)
"""The items whose rounding errors this Python's `sum` adds up apart, while its total is a float."""


def _two_sum(a: float, b: float) -> tuple[float, float]:
    """The rounded sum, and what it lacks."""
    total = a + b
    return total, (a - total) + b if abs(a) >= abs(b) else (b - total) + a


@keeps_classes
def _corrected(total: Any, error: float) -> Any:
    return total + error if type(total) is float and error and math.isfinite(error) else total


@implements(sum)
@keeps_classes
def _sum(iterable: Any, /, start: Any = 0) -> Any:
    """A sum of arrays has its own accumulator, since its type is not the start's."""
    for item in iterable:
        if is_assigned("total"):
            total = total + item  # type: ignore[has-type]  # noqa: F821
        elif isinstance(item, np.ndarray) and item.ndim and not isinstance(start, np.ndarray):
            total = start + item
        elif _COMPENSATED and type(item) in _COMPENSATED and type(start) is float:
            start, lost = _two_sum(start, float(item))
            error = error + lost if is_assigned("error") else lost  # type: ignore[has-type]  # noqa: F821
        else:
            if is_assigned("error") and type(item) not in (int, bool):
                start, error = _corrected(start, error), 0.0
            start = start + item
    if is_assigned("error"):
        start = _corrected(start, error)
    if example_of("total") is None:
        return start
    if not is_assigned("total"):
        raise ValueError("a sum of no arrays would be a number: give it an array as `start`")
    return total


@implements(any)
@keeps_classes
def _any(iterable: Any, /) -> bool:
    for item in iterable:  # noqa: SIM110
        if item:
            return True
    return False


@implements(all)
@keeps_classes
def _all(iterable: Any, /) -> bool:
    for item in iterable:  # noqa: SIM110
        if not item:
            return False
    return True


@keeps_classes
def _best(iterable: Any, is_better: Any, key: Any, default: Any, name: str) -> Any:
    is_empty = True
    for item in iterable:
        rank = item if key is None else key(item)
        if is_empty or is_better(rank, best_rank):  # type: ignore[has-type]  # noqa: F821
            best, best_rank = item, rank  # noqa: F841
        is_empty = False
    if is_empty:
        if default is _NO_DEFAULT:
            raise ValueError(f"{name}() arg is an empty sequence")
        return default
    return best


@implements(min)
def _min(*items: Any, key: Any = None, default: Any = _NO_DEFAULT) -> Any:
    return _best(items[0] if len(items) == 1 else items, operator.lt, key, default, "min")


@implements(max)
def _max(*items: Any, key: Any = None, default: Any = _NO_DEFAULT) -> Any:
    return _best(items[0] if len(items) == 1 else items, operator.gt, key, default, "max")
