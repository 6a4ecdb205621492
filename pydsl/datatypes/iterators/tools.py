"""`itertools`, in the DSL. What CPython does at the call comes before the generator."""

from __future__ import annotations

import itertools
import operator
from collections import deque
from typing import Any

from pydsl.frontend.iterables import suspended
from pydsl.frontend.registry import implements, takes_as_given
from pydsl.frontend.values import active_heap, class_of
from pydsl.frontend.variables import is_assigned


@implements(itertools.count)
def count(start: Any = 0, step: Any = 1) -> Any:
    while True:
        yield start
        start = start + step


@implements(itertools.repeat)
def repeat(object: Any, times: Any = None) -> Any:
    for _ in count() if times is None else range(times):
        yield object


@implements(itertools.cycle)
def cycle(iterable: Any, /) -> Any:
    saved = []
    for item in iterable:
        saved.append(item)
        yield item
    while saved:
        yield from saved


@implements(itertools.chain.from_iterable)
def chain_of(iterables: Any, /) -> Any:
    for iterable in iterables:
        yield from iterable


@implements(itertools.chain)
def chain(*iterables: Any) -> Any:
    return chain_of(iterables)


@implements(itertools.islice)
def islice(iterable: Any, /, *bounds: Any) -> Any:
    span = slice(*bounds)
    start = 0 if span.start is None else operator.index(span.start)
    step = 1 if span.step is None else operator.index(span.step)
    if start < 0 or step < 1 or (span.stop is not None and span.stop < 0):
        raise ValueError("the indices of islice() must not be negative, and its step positive")
    return _sliced(iterable, start, span.stop, step)


def _sliced(items: Any, start: Any, stop: Any, step: Any) -> Any:
    """No item is taken after the last that counts."""
    if stop is not None and max(start, stop) == 0:
        return
    wanted = start
    for position, item in enumerate(items):
        if position == wanted and (stop is None or position < stop):
            yield item
            wanted += step
        if stop is not None and position + 1 >= max(start, stop):
            return


@implements(itertools.accumulate)
def accumulate(iterable: Any, func: Any = None, *, initial: Any = None) -> Any:
    if initial is not None:
        total = initial
        yield total
    for item in iterable:
        if is_assigned("total"):
            total = total + item if func is None else func(total, item)
        else:
            total = item
        yield total


@implements(itertools.pairwise)
def pairwise(iterable: Any, /) -> Any:
    last = None
    for item in iterable:
        if last is not None:
            yield last[0], item
        last = item, True


@implements(itertools.takewhile)
def takewhile(predicate: Any, iterable: Any, /) -> Any:
    for item in iterable:
        if not predicate(item):
            return
        yield item


@implements(itertools.dropwhile)
def dropwhile(predicate: Any, iterable: Any, /) -> Any:
    is_dropping = True
    for item in iterable:
        is_dropping = is_dropping and bool(predicate(item))
        if not is_dropping:
            yield item


@implements(itertools.filterfalse)
def filterfalse(function: Any, iterable: Any, /) -> Any:
    return (item for item in iterable if not (item if function is None else function(item)))


@implements(itertools.compress)
def compress(data: Any, selectors: Any) -> Any:
    return (item for item, is_chosen in zip(data, selectors, strict=False) if is_chosen)


@implements(itertools.starmap)
def starmap(function: Any, iterable: Any, /) -> Any:
    return (function(*arguments) for arguments in iterable)


@implements(itertools.zip_longest)
def zip_longest(*iterables: Any, fillvalue: Any = None) -> Any:
    sources = tuple(suspended((item, True) for item in iterable) for iterable in iterables)
    return _longest(sources, fillvalue)


def _longest(sources: Any, fill: Any) -> Any:
    while True:
        found = tuple(next(source, (fill, False)) for source in sources)
        if not any(is_real for _, is_real in found):
            return
        yield tuple(item for item, _ in found)


def _are_boxes_allowed(*sources: Any) -> bool:
    return active_heap.get() is not None and not all(class_of(x) in (range, tuple) for x in sources)


@implements(itertools.product, when=_are_boxes_allowed)
def product(*iterables: Any, repeat: Any = 1) -> Any:
    return _product(tuple(tuple(iterable) for iterable in iterables) * repeat)


def _product(factors: Any) -> Any:
    if not factors:
        return (nothing for nothing in ((),))
    return ((*others, last) for others in _product(factors[:-1]) for last in factors[-1])


def _positions(r: Any, count: Any, step: Any) -> Any:
    if r < 0:
        raise ValueError("r must be non-negative")
    positions = []
    for k in range(count):
        positions.append(k * step)
    return positions


def _chosen(pool: Any, positions: Any, r: Any) -> Any:
    return tuple(pool[positions[k]] for k in range(r))


@implements(itertools.combinations)
def combinations(iterable: Any, r: Any) -> Any:
    return _rising(tuple(iterable), _positions(r, r, 1), r, 1)


@implements(itertools.combinations_with_replacement)
def combinations_with_replacement(iterable: Any, r: Any) -> Any:
    return _rising(tuple(iterable), _positions(r, r, 0), r, 0)


def _rising(pool: Any, positions: Any, r: Any, gap: Any) -> Any:
    """Each position is at least `gap` past the one before."""
    if r and positions[-1] >= len(pool):
        return
    while True:
        yield _chosen(pool, positions, r)
        k = r - 1
        while k >= 0 and positions[k] + (r - 1 - k) * gap == len(pool) - 1:
            k -= 1
        if k < 0:
            return
        first = positions[k] + 1
        for later in range(k, r):
            positions[later] = first + (later - k) * gap


@implements(itertools.permutations)
def permutations(iterable: Any, r: Any = None) -> Any:
    pool = tuple(iterable)
    length = len(pool) if r is None else r
    return _arranged(pool, _positions(length, len(pool), 1), length)


def _arranged(pool: Any, positions: Any, r: Any) -> Any:
    """With the unused positions in falling order, the next of all permutations has a new start."""
    while r <= len(pool):
        yield _chosen(pool, positions, r)
        _turn_round(positions, r)
        k = len(positions) - 2
        while k >= 0 and positions[k] > positions[k + 1]:
            k -= 1
        if k < 0:
            return
        other = len(positions) - 1
        while positions[other] < positions[k]:
            other -= 1
        positions[k], positions[other] = positions[other], positions[k]
        _turn_round(positions, k + 1)


def _turn_round(positions: Any, start: Any) -> None:
    for k in range((len(positions) - start) // 2):
        positions[start + k], positions[-1 - k] = positions[-1 - k], positions[start + k]


@implements(itertools.groupby)
def groupby(iterable: Any, key: Any = None) -> Any:
    """The groups share one source, the item that has been taken ahead, and a count of groups."""
    keyed = suspended((item if key is None else key(item), item) for item in iterable)
    return _groups(keyed, [], [0])


def _look_ahead(source: Any, ahead: Any) -> Any:
    if not ahead and (pair := next(source, None)) is not None:
        ahead.append(pair)
    return len(ahead) > 0


def _groups(source: Any, ahead: Any, number: Any) -> Any:
    while _look_ahead(source, ahead):
        key = ahead[0][0]
        yield key, suspended(_members(source, ahead, number, number[0], key))
        number[0] += 1
        while _look_ahead(source, ahead) and (key,) == (ahead[0][0],):
            ahead.pop()


def _members(source: Any, ahead: Any, number: Any, own: Any, key: Any) -> Any:
    while number[0] == own and _look_ahead(source, ahead) and (key,) == (ahead[0][0],):
        yield ahead.pop()[1]


@implements(itertools.tee)
def tee(iterable: Any, n: Any = 2, /) -> Any:
    if n < 0:
        raise ValueError("n must be >= 0")
    source = suspended(item for item in iterable)
    queues: Any = [deque() for _ in range(n)]
    return tuple([suspended(_copies(source, queues, own)) for own in queues])


def _copies(source: Any, queues: Any, own: Any) -> Any:
    while True:
        for item in islice(source, 0 if own else 1):
            for queue in queues:
                queue.append(item)
        if not own:
            return
        yield own.popleft()


def batched(iterable: Any, n: Any, *, strict: Any = False) -> Any:
    if n < 1:
        raise ValueError("n must be at least one")
    return _batches(iterable, n, strict)


def _batches(items: Any, n: Any, strict: Any) -> Any:
    batch = []
    for item in items:
        batch.append(item)
        if len(batch) == n:
            yield tuple(batch)
            batch.clear()
    if batch and strict:
        raise ValueError("batched(): incomplete batch")
    if batch:
        yield tuple(batch)


if hasattr(itertools, "batched"):
    implements(itertools.batched)(batched)
takes_as_given(itertools.repeat, itertools.zip_longest, itertools.islice)
