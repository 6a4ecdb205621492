"""The steps in which the methods of datatypes are written. None of them checks anything.

Both rules and functions of the DSL can call them. They take a fixed object as its box. Reading a
part in which nothing is ever stored ends the path, so a check must come first.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from typing import Any, TypeVar

from dialects import py
from dialects.py.attributes import FORM
from dialects.py.boxes import CAPACITY, LENGTH
from dialects.shaped.extents import MAX_EXTENT
from ir.attributes import IntegerAttr
from ir.core import Op, Value
from ir.types import i64
from pydsl.errors import CompileError
from pydsl.frontend import facts, models, registry
from pydsl.frontend.boxes.heap import is_fixed, the_heap
from pydsl.frontend.boxes.shapes import Shape
from pydsl.frontend.context import current, location
from pydsl.frontend.iterables import kept
from pydsl.frontend.numbers import as_index, materialize
from pydsl.frontend.raising import Unreachable
from pydsl.frontend.unions.model import carrier_from_members
from pydsl.frontend.values import BoxValue, Number, describe, type_of
from pydsl.language.types import INT, Scalar, Type
from pydsl.language.unions import UnionType

_SHARED_FORM = -2
"""Shapes count from 0, and strings have -1."""

T = TypeVar("T", bound=Op)
F = TypeVar("F", bound=Callable[..., Any])


def step(function: F) -> F:
    """Make a primitive that is given optionals, variants and unions as they are."""
    registry.takes_as_given(function)
    registry.primitive(function)
    return function


def _index(number: Any) -> Value:
    return number if isinstance(number, Value) else facts.index_value(as_index(number))


def on(box: BoxValue, op: T) -> T:
    """Say which form of box an op uses, so that passes can tell it from others."""
    number = _SHARED_FORM if box.shape.family.shares_code else box.shape.root.number
    op.set_attribute(FORM, IntegerAttr(number, i64))
    return op


def allocate(shape: Shape, capacity: Any = 0) -> BoxValue:
    form = shape.form()
    fields, items = form.field_places, form.item_places
    op = py.NewBox(_index(capacity), fields.size, items.size, fields.references, items.references)
    return BoxValue(op.out, shape)


@step
def new(cls: type, capacity: Any = 0, label: Hashable = None) -> Any:
    """A box without items, whose fields are zeros. `label` tells two of one rule apart."""
    heap = the_heap()
    return allocate(heap.shape_at(heap.site(label), cls), capacity)


@step
def boxed(value: Any) -> Any:
    """The box that a fixed object, or one from outside, has to be."""
    context, key = current(), ("box", id(value))
    if isinstance(value, BoxValue):
        return value
    _, box = context.known.get(key) or (value, the_heap().boxed(value))
    context.learn(key, (value, box))
    return box


def _changed(value: Any) -> BoxValue:
    if is_fixed(value) and not the_heap().origins_of(value):
        raise CompileError(f"this {describe(value)} cannot change", help="change a copy of it")
    box: BoxValue = boxed(value)
    box.shape.mark_written()
    return box


def _count(box: Any, offset: int) -> Any:
    box = boxed(box)
    count = on(box, py.BoxLoad(box.value, offset, i64)).result
    return Number(facts.set_bounds(count, 0, MAX_EXTENT), INT)


@step
def length(box: Any) -> Any:
    return _count(box, LENGTH)


@step
def capacity(box: Any) -> Any:
    return _count(box, CAPACITY)


@step
def set_length(box: Any, count: Any) -> None:
    """Within the capacity. Items that this adds must be set by `init`, and any that it drops must
    have been cleared. It does not count as a change of an argument."""
    box = boxed(box)
    on(box, py.BoxStore(materialize(count).value, box.value, LENGTH))


@step
def splice(box: Any, position: Any, removed: Any, added: Any) -> None:
    """Replace some items by others that are zeros, and need `init`."""
    box = _changed(box)
    stride = box.shape.form().item_places.size
    on(box, py.Splice(box.value, _index(position), _index(removed), _index(added), stride))


def _places(box: BoxValue, name: str, position: Any) -> Iterator[dict[str, Any]]:
    form = box.shape.form()
    if position is None:
        return ({"offset": offset} for offset in form.field_places.offsets[name])
    item = {"position": _index(position), "stride": form.item_places.size}
    return ({"offset": offset, **item} for offset in form.item_places.offsets[name])


@step
def get(box: Any, name: str, position: Any = None) -> Any:
    """A field or, given a position, a column of an item."""
    box = boxed(box)
    if (type := box.shape.held_in(name)) is None:
        raise Unreachable
    pairs = zip(models.leaf_types(type), _places(box, name, position), strict=True)
    leaves = (on(box, py.BoxLoad(box.value, type=leaf, **place)).result for leaf, place in pairs)
    return models.unflatten(type, _completed(type, iter(list(leaves))))


def _completed(type: Type, leaves: Iterator[Value]) -> Iterator[Value]:
    """A union that was copied from Python has only its tag and its member's payload."""
    if isinstance(type, UnionType):
        own = [next(leaves) for _ in type.leaves()]
        yield from (carrier_from_members(type, own), *own[1:])
    elif children := type.children():
        for child in children:
            yield from _completed(child, leaves)
    else:
        yield from [next(leaves) for _ in type.leaves()]


@step
def admit(box: Any, name: str, value: Any) -> None:
    """Make room for a value here, for the sake of messages, if an outlined function stores it."""
    boxed(box).shape.store(name, the_heap().boxed_type(type_of(value)), location())


def _store(box: BoxValue, name: str, position: Any, value: Any, fresh: bool) -> None:
    admit(box, name, value := kept(value))
    # Boxing the value's own parts may widen the slot further.
    while True:
        type = box.shape.held_in(name)
        assert type is not None
        leaves = models.flatten(value, type)
        if type == box.shape.held_in(name):
            break
    for leaf, place in zip(leaves, _places(box, name, position), strict=True):
        on(box, py.BoxStore(leaf, box.value, fresh=fresh, **place))


@step
def put(box: Any, name: str, value: Any, position: Any = None) -> None:
    """Replace what `get` reads."""
    _store(_changed(box), name, position, value, fresh=False)


@step
def init(box: Any, name: str, value: Any, position: Any = None) -> None:
    """Like `put`, for a place that holds nothing yet. It does not count as a change."""
    _store(boxed(box), name, position, value, fresh=True)


@step
def replace(box: Any, name: str, value: Any) -> None:
    """Like `put`, for a field that Python never sees. It does not count as a change."""
    _store(boxed(box), name, None, value, fresh=False)


@step
def clear(box: Any, name: str, position: Any = None) -> None:
    """Release what a place holds, which must not be read again."""
    box = _changed(box)
    if (type := box.shape.held_in(name)) is not None:
        leaves = zip(
            type.leaves(), models.undefined(type), _places(box, name, position), strict=True
        )
        for leaf, nothing, place in leaves:
            if not isinstance(leaf, Scalar):
                on(box, py.BoxStore(nothing, box.value, **place))


@step
def mark_changed(box: Any) -> None:
    """For a change that is made by `init` and `set_length` alone."""
    _changed(box)


@step
def address(box: Any) -> Any:
    """An int that no other live box has."""
    return Number(py.BoxAddress(boxed(box).value).out, INT)


@step
def is_boxed(value: Any) -> bool:
    return isinstance(value, BoxValue)
