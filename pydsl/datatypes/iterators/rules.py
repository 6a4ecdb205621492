"""Suspending an iterator: the loop that drains it becomes a coroutine, whose frame is a box."""

from __future__ import annotations

import operator
from typing import Any

from dialects import arith, func, py, ub
from dialects.transforms.coroutines import split_coroutine
from ir.core import Block, Op, Region
from ir.types import FunctionType, i1
from pydsl.datatypes.iterators import ITEM, RESUME, STATE, captures, iterator, tools  # noqa: F401
from pydsl.errors import CompileError
from pydsl.frontend import registry
from pydsl.frontend.boxes import primitives as box
from pydsl.frontend.boxes.cursors import Cursor, fetching
from pydsl.frontend.boxes.heap import the_heap
from pydsl.frontend.context import call, inside
from pydsl.frontend.facts import Bounded
from pydsl.frontend.frames import innermost
from pydsl.frontend.generators import GeneratorCall
from pydsl.frontend.iterables import OneShot, iterate, suspended
from pydsl.frontend.raising import Unreachable
from pydsl.frontend.registry import implements, rule
from pydsl.frontend.values import Bound, BoxValue, Number, Symbolic, class_of
from pydsl.language.types import BOOL

_RESUMER = FunctionType([py.box], [i1])


def _is_suspended(value: Any = None, *_: Any) -> bool:
    return class_of(value) is iterator


def _drain(items: Any, suspend: Any) -> None:
    for yielded in items:
        suspend(yielded)


@box.step
def _suspend(frame: BoxValue, points: Any, item: Any) -> None:
    box.put(frame, ITEM, item)
    points.ops.append(ub.Poison(i1))


class _Points(Symbolic):
    """The placeholders at which a coroutine is to be suspended."""

    def __init__(self) -> None:
        self.ops: list[Op] = []


@rule(suspended)
def _suspended(items: Any, is_last_use: bool = False, holder: str | None = None) -> Any:
    if _is_suspended(items):
        return items
    heap, maker = the_heap(), innermost.get()
    # What is iterated over is fixed now, although no item is taken yet.
    items = iterate(items)
    shape, body, points = heap.shape_at(heap.site("iterator"), iterator), Block([py.box]), _Points()
    suspend = Bound(Bound(_suspend, BoxValue(body.arguments[0], shape)), points)
    with captures.checked(maker, is_last_use, holder), inside(body):
        try:
            call(_drain, items, suspend)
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
    return fetching(lambda _: call(_fetch, items), True)


_NO_DEFAULT = object()


@implements(next, when=_is_suspended)
def _next(items: Any, default: Any = _NO_DEFAULT, /) -> Any:
    if _resume(items):
        return box.get(items, ITEM)
    if default is _NO_DEFAULT:
        raise StopIteration
    return default


@implements(
    operator.contains, when=lambda items, _: _is_suspended(items) or isinstance(items, OneShot)
)
def _contains(items: Any, wanted: Any) -> Any:
    return any((item,) == (wanted,) for item in items)


@implements(iter, when=lambda function, sentinel: True)
def _until(function: Any, sentinel: Any) -> Any:
    while ((item := function()),) != (sentinel,):
        yield item


rule(operator.truth, bool, when=_is_suspended)(lambda items: True)
registry.takes_as_given(suspended)
