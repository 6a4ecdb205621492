"""What operators, builtins and methods compile to for lists that are boxes, or must become so."""

from __future__ import annotations

import contextlib
import itertools
import operator
from typing import Any

from pydsl.datatypes.lists import ITEM, methods
from pydsl.errors import CompileError
from pydsl.frontend import flow, registry
from pydsl.frontend.boxes import primitives as box
from pydsl.frontend.boxes.cursors import Cursor
from pydsl.frontend.boxes.heap import MAX_FIXED, boxers, is_fixed
from pydsl.frontend.boxes.shapes import Shape
from pydsl.frontend.comprehensions import Generator
from pydsl.frontend.context import call
from pydsl.frontend.frames import innermost
from pydsl.frontend.iterables import Counted, Generated, iterate, unrolled
from pydsl.frontend.numbers import as_bool, truth
from pydsl.frontend.registry import implements, rule
from pydsl.frontend.values import BoxValue, active_heap, class_of


def is_list(value: Any = None, *_: Any) -> bool:
    """Whether it is a list that is a box, or can be one in this translation."""
    is_ours = isinstance(value, BoxValue | list) and class_of(value) is list
    return is_ours and active_heap.get() is not None


def is_boxed_list(value: Any = None, *_: Any) -> bool:
    return isinstance(value, BoxValue) and value.cls is list


def _from_fixed(items: list[Any], shape: Shape) -> BoxValue:
    """A run of one item, as `[0] * 1000` has, becomes a loop."""
    made, start = box.allocate(shape, len(items)), 0
    for _, group in itertools.groupby(items, id):
        run = list(group)
        if len(run) > 4 or (len(run) > 1 and is_fixed(run[0])):
            call(
                methods.fill,
                made,
                start,
                start + len(run),
                box.boxed(run[0]) if is_fixed(run[0]) else run[0],
            )
        else:
            for position, item in enumerate(run, start):
                box.init(made, ITEM, item, position)
        start += len(run)
    box.set_length(made, len(items))
    return made


boxers[list] = _from_fixed


def _is_short(items: Any) -> bool:
    """Whether there seem to be few items, whose number is known."""
    if isinstance(items, Generator):
        return _is_short(items.first)
    if isinstance(items, Counted):
        return isinstance(count := items.length(), int) and count <= MAX_FIXED
    return not isinstance(items, Cursor)


@rule(list, when=lambda *_: active_heap.get() is not None)
def _list(iterable: Any = ()) -> Any:
    items, heap = iterate(iterable), active_heap.get()
    assert heap is not None
    if not isinstance(items, Counted | Generated):
        return list(items)
    if _is_short(items) and not heap.is_boxed_here():
        with contextlib.suppress(CompileError):
            return flow.tentatively(innermost.get(), lambda: list(unrolled(items)))
    room = items.length() if isinstance(items, Counted) else 0
    return call(methods.extended, box.new(list, room), items)


def _is_item(items: Any, key: Any, *_: Any) -> bool:
    return is_list(items) and not isinstance(key, slice)


implements(operator.getitem, when=lambda items, key: is_boxed_list(items) and _is_item(items, key))(
    methods.get_item
)
implements(operator.setitem, when=_is_item)(methods.set_item)
rule(len, when=is_boxed_list)(box.length)
rule(operator.truth, bool, when=is_boxed_list)(lambda items: as_bool(truth(box.length(items))))


@rule(iter, when=is_boxed_list)
def _iterate(items: BoxValue) -> Cursor:
    return Cursor(
        0,
        lambda position: (call(operator.lt, position, box.length(items)), position),
        lambda position: (box.get(items, ITEM, position), call(operator.add, position, 1)),
    )


@rule(
    operator.is_,
    when=lambda a, b: class_of(a) is class_of(b) and (is_list(a) or isinstance(a, BoxValue)),
)
def _is_same(first: Any, second: Any) -> Any:
    return first is second or call(operator.eq, box.address(first), box.address(second))


for _method in (methods.append, methods.pop):
    registry.method(list, _method.__name__, _method)
