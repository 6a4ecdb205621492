"""Suspending an iterator: the loop that drains it becomes a coroutine, whose frame is a box."""

from __future__ import annotations

import itertools
import operator
from collections import deque
from collections.abc import Mapping, MappingView, Set
from functools import partial
from types import BuiltinFunctionType
from typing import Any

from dialects import arith, func, py, ub
from dialects.transforms.coroutines import split_coroutine
from ir.core import Block, Op, Region
from ir.types import FunctionType, i1
from pydsl.datatypes import comparing
from pydsl.datatypes.iterators import ITEM, PHASE, RESUME, STATE, captures, iterator, tools  # noqa: F401
from pydsl.errors import CompileError
from pydsl.frontend import registry
from pydsl.frontend.boxes import primitives as box
from pydsl.frontend.boxes.cursors import Cursor, fetching
from pydsl.frontend.boxes.heap import the_heap
from pydsl.frontend.context import call, inside
from pydsl.frontend.facts import Bounded
from pydsl.frontend.frames import innermost
from pydsl.frontend.generators import GeneratorCall
from pydsl.frontend.iterables import SOURCES, Generated, OneShot, iterate, suspended
from pydsl.frontend.raising import Unreachable
from pydsl.frontend.registry import implements, rule
from pydsl.frontend.stopping import may_stop
from pydsl.frontend.values import Bound, BoxValue, Number, Symbolic, active_heap, class_of
from pydsl.language.captures import has_plain_instances
from pydsl.language.types import BOOL

_RESUMER = FunctionType([py.box], [i1])
_FRESH, _BEGUN, _ENDED = range(3)
_CALLING = (
    *(map, filter, iter, itertools.starmap, itertools.filterfalse),
    *(itertools.takewhile, itertools.dropwhile, itertools.accumulate),
)


def _is_suspended(value: Any = None, *_: Any) -> bool:
    return class_of(value) is iterator


def _drain(frame: Any, items: Any, suspend: Any) -> None:
    """For an adapter without state, which asks its sources again after an end or an exception."""
    for yielded in items:
        suspend(yielded)


def _drain_generator(frame: Any, items: Any, suspend: Any) -> None:
    """An exception ends it."""
    if box.get(frame, PHASE) == _FRESH:
        box.init(frame, PHASE, _ENDED)
        _drain(frame, items, suspend)


def _drain_other(frame: Any, items: Any, suspend: Any) -> None:
    """Each of CPython's iterators has its own way to go on after an exception."""
    if box.get(frame, PHASE) == _BEGUN:
        raise CompileError(
            "this iterator cannot go on after it has raised an exception: "
            "catch that in the function that raises it"
        )
    if box.get(frame, PHASE) == _FRESH:
        box.init(frame, PHASE, _BEGUN)
        _drain(frame, items, suspend)
        box.init(frame, PHASE, _ENDED)


@box.step
def _suspend(frame: BoxValue, points: Any, item: Any) -> None:
    box.put(frame, ITEM, item)
    points.ops.append(ub.Poison(i1))


class _Points(Symbolic):
    """The placeholders at which a coroutine is to be suspended."""

    def __init__(self) -> None:
        self.ops: list[Op] = []


@rule(suspended)
def _suspended(
    items: Any, is_last_use: bool = False, holder: str | None = None, is_source: bool = False
) -> Any:
    """An adapter's source is suspended at the adapter's site, but has a shape of its own."""
    own = items.advances if isinstance(items, Cursor) else items
    # What `iter` gives for an instance is that instance. But an adapter must not call it again.
    if _is_suspended(own) or (isinstance(items, Cursor) and own is not None and not is_source):
        return own
    heap, maker = the_heap(), innermost.get()
    # What is iterated over is fixed now, although no item is taken yet.
    items, drain = iterate(items), _drain_other
    if isinstance(items, Generated):
        keep = partial(_suspended, is_last_use=is_last_use, holder=holder, is_source=True)
        if (adapter := items.without_state(keep)) is not None:
            items, drain = adapter, _drain
        elif items.is_users():
            drain = _drain_generator
    shape = heap.shape_at(heap.new_site("source") if is_source else heap.site("iterator"), iterator)
    body, points = Block([py.box]), _Points()
    inner = BoxValue(body.arguments[0], shape)
    suspend = Bound(Bound(_suspend, inner), points)
    with captures.checked(maker, is_last_use, holder), inside(body):
        try:
            call(drain, inner, items, suspend)
        except Unreachable as end:
            end.emit()
        func.Return([arith.constant(False, i1)])
    stem = items.function.name if isinstance(items, GeneratorCall) else "iterator"
    name = f"{stem}.resume{len(heap.resumable)}"
    function = func.Func(name, _RESUMER, "private", body=Region([body]))
    heap.resumable[name] = function.detach()
    places, inside_it = shape.form().field_places, set(body.walk())
    ((state,), (resume,)) = places.offsets[STATE], places.offsets[RESUME]
    marks = [op for op in points.ops if op in inside_it]
    if any(isinstance(holder, py.Try) for op in marks for holder in op.ancestors()):
        raise CompileError(
            "a generator that is kept or passed on cannot `yield` inside `try`",
            help="loop over it where it is made, or yield after the `try`",
        )
    layout = split_coroutine(function, marks, state, places.size)
    frame = py.NewBox(
        Bounded(0).value, layout.size, 0, [*places.references, *layout.references], []
    ).out
    for value, offset in [(func.Constant(name, _RESUMER).result, resume), *layout.captured]:
        py.BoxStore(value, frame, offset, fresh=True)
    return BoxValue(frame, shape)


@box.step
def _resume(items: BoxValue) -> Any:
    (offset,) = items.shape.form().field_places.offsets[RESUME]
    function = py.BoxLoad(items.value, offset, _RESUMER).result
    return Number(func.CallIndirect(function, [items.value]).result, BOOL)


def _fetch(items: Any) -> Any:
    return (box.get(items, ITEM), True) if _resume(items) else None


@rule(iter, when=_is_suspended)
def _iterate(items: BoxValue) -> Cursor:
    return fetching(lambda _: call(_fetch, items), True, advances=items)


_NO_DEFAULT = object()


@implements(next, when=_is_suspended)
def _next(items: Any, default: Any = _NO_DEFAULT, /) -> Any:
    if _resume(items):
        return box.get(items, ITEM)
    if default is _NO_DEFAULT:
        raise StopIteration
    return default


implements(
    operator.contains, when=lambda items, _: _is_suspended(items) or isinstance(items, OneShot)
)(comparing.contains)


@implements(iter, when=lambda function, sentinel: True)
def _until(function: Any, sentinel: Any) -> Any:
    while ((item := function()),) != (sentinel,):
        yield item


def _starting_at_once(callee: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """An instance's `__iter__` runs at the call, and a dict or a deque is watched from then on."""
    is_adapter = type(callee) in (type, BuiltinFunctionType) and callee in SOURCES
    if not is_adapter or callee in (iter, reversed):
        return NotImplemented
    given = list(args)
    for place in range(len(args))[SOURCES[callee]]:
        cls = class_of(args[place])
        if has_plain_instances(cls) or issubclass(cls, Mapping | Set | MappingView | deque):
            given[place] = iterate(args[place])
    is_same = all(map(operator.is_, given, args))
    return NotImplemented if is_same else call(callee, *given, **kwargs)


registry.adapters.append(_starting_at_once)


def _until_stopped(items: Any) -> Any:
    while True:
        try:
            item = next(items)
        except StopIteration:
            return
        yield item


@registry.around(*_CALLING)
def _ending_at_stop(adapter: Any, args: Any, kwargs: Any, compute: Any) -> Any:
    """To its consumer, a `StopIteration` from the function that an adapter calls is the end."""
    items = compute()
    is_given_one = active_heap.get() and may_stop((*args, *kwargs.values()))
    return call(_until_stopped, call(suspended, items)) if is_given_one else items


rule(operator.truth, bool, when=_is_suspended)(lambda items: True)
registry.takes_as_given(suspended)
