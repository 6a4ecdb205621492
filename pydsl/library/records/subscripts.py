"""Reading and assigning the fields and the elements of structured arrays."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from dialects import arith, vector
from ir.core import Value
from ir.types import VectorType, i8
from pydsl.errors import CompileError
from pydsl.frontend import facts
from pydsl.frontend.context import call
from pydsl.frontend.iterables import Counted, Generated, LazyList, checked_position, unpack
from pydsl.frontend.numbers import DType, as_index, part_dtype
from pydsl.frontend.raising import fail
from pydsl.frontend.values import ArrayValue, BoxValue, Extent, class_of, describe, is_known
from pydsl.library.arrays import extents, picking, storage, windows
from pydsl.library.arrays.arguments import RAGGED
from pydsl.library.arrays.assignment import assign, may_overlap, require_writable
from pydsl.library.arrays.broadcasting import require_broadcast, require_equal
from pydsl.library.arrays.control import choose, loop_nest
from pydsl.library.arrays.identity import as_new_object
from pydsl.library.arrays.keys import Key, read_key
from pydsl.library.arrays.windows import AxisSlice
from pydsl.library.records import unaligned, values
from pydsl.library.records.values import Structured, as_item, element_at, field, typed, with_bytes

_IN_REGISTERS = 256
"""The most bytes of a record that is copied as vectors."""


def in_numpy(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Call a function on samples. The kernel raises what it raises."""
    try:
        return function(*args, **kwargs)
    except (LookupError, TypeError, ValueError) as error:
        fail(next(cls for cls in type(error).__mro__ if "._" not in cls.__module__), str(error))


def new_view(view: Structured, base: Structured) -> Any:
    """A view that is another object than its base, even if it has all the same elements."""
    found = typed(view)
    if isinstance(found, ArrayValue):
        return as_new_object(found, base.bytes)
    return Structured(as_new_object(view.bytes, base.bytes), view.dtype, view.cls, view.grain)


def _names_fields(subscript: Any) -> bool:
    items = subscript if isinstance(subscript, list) and subscript else [subscript]
    is_text = all(issubclass(class_of(item), str) for item in items)
    if is_text and not is_known(subscript):
        raise CompileError(
            "the name of a field must be known at compile time",
            help="write it as a literal, or loop over `.dtype.names`",
        )
    return is_text


def _named(array: Structured, names: str | list[str]) -> Structured:
    """The view of one field, or of several. That of a record is an array of no axes."""
    sample = in_numpy(operator.getitem, array.sample(), names)
    view = field(array, names) if isinstance(names, str) else array
    cls = np.recarray if isinstance(sample, np.recarray) else np.ndarray
    return Structured(view.bytes, sample.dtype if view.names else view.dtype, cls, view.grain)


def component(array: Structured, name: str) -> Any:
    half = part_dtype(array.dtype)
    return new_view(values.part(array, half, half.itemsize * (name == "imag")), array)


def _by_position(record: Structured, position: Any, use: Callable[[str], Any]) -> Any:
    index, names = as_index(position), record.names
    known = index if isinstance(index, int) else arith.constant_int(index)
    if known is not None:
        if not -len(names) <= known < len(names):
            fail(IndexError, f"invalid index ({known})")
        return use(names[known])
    index = checked_position(
        facts.index_value(index), facts.index_value(len(names)), "invalid index"
    )

    def starting_at(k: int) -> Any:
        is_here = k == len(names) - 1 or extents.equal(index, k)
        return choose(is_here, lambda: use(names[k]), lambda: starting_at(k + 1))

    return starting_at(0)


def _is_position(array: Structured, subscript: Any) -> bool:
    return array.is_record and issubclass(class_of(subscript), int | np.integer)


def _key(array: Structured, subscript: Any) -> Key:
    """A subscript of the elements, as one of their bytes."""
    key = read_key(array.outline, subscript)
    return dataclasses.replace(key, spans=[*key.spans, AxisSlice(0, array.dtype.itemsize)])


def _plain_key(subscript: Any) -> Any:
    """With arrays in place of lists that are boxes, and of unaligned fields."""
    if type(subscript) is tuple:
        return tuple(map(_plain_key, subscript))
    if isinstance(subscript, BoxValue) and subscript.cls is list:
        from pydsl.library.arrays.lists import as_indices

        return as_indices(subscript)
    is_field = isinstance(subscript, Structured) and not subscript.names
    return unaligned.gathered(subscript) if is_field else subscript


def getitem(array: Structured, subscript: Any) -> Any:
    if _is_position(array, subscript):
        return _by_position(array, subscript, lambda name: getitem(array, name))
    if array.names and _names_fields(subscript):
        view = _named(array, subscript)
        return as_item(typed(view)) if array.is_record and not view.ndim else new_view(view, array)
    key = _key(array, _plain_key(subscript))
    view = with_bytes(array, key.view(array.bytes))
    if key.pickers:
        return typed(with_bytes(array, picking.gather(view.bytes, key), is_new=True))
    return as_item(typed(view)) if key.is_element else new_view(view, array)


def iterate(array: Structured) -> Counted:
    if array.is_record:
        return Counted(0, len(array.names), lambda k: getitem(array, facts.as_int(k)))
    if array.ndim == 0:
        fail(TypeError, "iteration over a 0-d array")
    return Counted(
        0,
        array.shape[0],
        lambda k: as_item(typed(with_bytes(array, windows.item_at(array.bytes, k)))),
    )


def setitem(array: Structured, subscript: Any, value: Any) -> None:
    if _is_position(array, subscript):
        _by_position(array, subscript, lambda name: setitem(array, name, value))
        return
    require_writable(array.bytes)
    if array.names and _names_fields(subscript):
        view = _named(array, subscript)
        write(view, value, is_element=array.is_record and not view.ndim)
        return
    key = _key(array, _plain_key(subscript))
    view = with_bytes(array, key.view(array.bytes))
    if not key.pickers:
        write(view, value, key.is_element)
        return
    source = converted(value, array.dtype)
    if may_overlap(source.bytes, view.bytes):
        source = values.copy(source)
    # The indices may lie in the very bytes that are written.
    key.pickers = {axis: storage.copy(picker) for axis, picker in key.pickers.items()}
    for run in _runs(array.dtype):
        picking.scatter(
            values.byte_range(view.bytes, *run), key, values.byte_range(source.bytes, *run)
        )


def is_field_attribute(array: Structured, name: Any) -> bool:
    has_attributes = array.cls in (np.recarray, np.record) and isinstance(name, str)
    return has_attributes and name in (array.dtype.fields or ()) and not hasattr(array.cls, name)


def set_attribute(array: Structured, name: Any, value: Any) -> Any:
    return setitem(array, name, value) if is_field_attribute(array, name) else NotImplemented


def _occupied(dtype: DType, start: int = 0) -> Iterator[int]:
    if dtype.base.fields is None:
        yield from range(start, start + dtype.itemsize)
        return
    for item in range(start, start + dtype.itemsize, dtype.base.itemsize or 1):
        for part, offset, *_ in dtype.base.fields.values():
            yield from _occupied(part, item + offset)


def _runs(dtype: DType) -> list[tuple[int, int]]:
    """The offset and size of each run of bytes in fields. What lies between may be in use."""
    used = set(_occupied(dtype))
    starts, ends = (sorted(n for n in used if n + step not in used) for step in (-1, 1))
    return [(start, end + 1 - start) for start, end in zip(starts, ends, strict=True)]


def write(target: Structured, value: Any, is_element: bool = False) -> None:
    """`target[...] = value`, for a target that is known to be writable."""
    if isinstance(value, Structured) and (value.value, value.dtype) == (target.value, target.dtype):
        return
    if not target.names:
        _write_numbers(target, value, is_element)
    elif isinstance(value, Structured) and value.names:
        _write_records(target, value)
    elif is_element and issubclass(class_of(value), tuple):
        count = len(target.names)
        if isinstance(value, tuple) and len(value) != count:
            sizes = f"length {len(value)} to structure with {count} fields"
            fail(ValueError, f"could not assign tuple of {sizes}.")
        for name, item in zip(target.names, unpack(value, count), strict=True):
            write(view := field(target, name), item, is_element=not view.ndim)
    elif not is_element and issubclass(class_of(value), tuple | list):
        _write_records(target, converted(value, target.dtype))
    else:
        if isinstance(value, Structured):
            value = unaligned.gathered(value)
        elif isinstance(value, ArrayValue):
            value = storage.copy(value)
        for name in target.names:
            view, item = field(target, name), value
            if isinstance(value, ArrayValue):
                item = windows.insert_axes(
                    value, range(value.ndim, value.ndim + view.ndim - target.ndim)
                )
            write(view, item, is_element and not view.ndim)


def _write_numbers(target: Structured, value: Any, is_element: bool) -> None:
    view = typed(target)
    if isinstance(view, ArrayValue):
        trusted = dataclasses.replace(view, writable=True)
        call(operator.setitem, trusted, () if is_element else ..., value)
        return
    made = storage.allocate(target.shape, target.dtype)
    call(operator.setitem, made, ..., value)
    unaligned.scatter(target, made)


def _write_records(target: Structured, source: Structured) -> None:
    """Fields are paired by position, whatever their names."""
    if len(source.names) != len(target.names):
        fail(TypeError, f"Cannot cast array data from {source.dtype!r} to {target.dtype!r}")
    if source.ndim <= target.ndim:
        require_broadcast(source.shape, target.shape)
    is_single = not source.ndim and not target.ndim and target.dtype.itemsize <= _IN_REGISTERS
    if is_single and source.dtype == target.dtype:
        _move(target, source)
        return
    if may_overlap(source.bytes, target.bytes):
        source = values.copy(source)
    if source.dtype == target.dtype:
        for run in _runs(target.dtype):
            assign(values.byte_range(target.bytes, *run), values.byte_range(source.bytes, *run))
        return
    for own, other in zip(target.names, source.names, strict=True):
        if target.dtype[own].shape != source.dtype[other].shape:
            raise CompileError(
                f"the fields {own!r} and {other!r} differ in shape", help="assign each field apart"
            )
        if target.dtype[own] == source.dtype[other]:
            # Their bytes will do, even if they are not numbers.
            _write_records(_alone(target, own), _alone(source, other))
        else:
            write(field(target, own), typed(field(source, other)))


def _move(target: Structured, source: Structured) -> None:
    """Copy one record through registers, which is right whatever overlaps."""
    runs = {facts.index_value(at): VectorType((size,), i8) for at, size in _runs(target.dtype)}
    loaded = {at: vector.Load(source.value, [at], type).result for at, type in runs.items()}
    for at, piece in loaded.items():
        vector.Store(piece, target.value, [at])


def _alone(array: Structured, name: str) -> Structured:
    assert array.dtype.fields is not None
    dtype, offset = array.dtype.fields[name][:2]
    memory = values.byte_range(array.bytes, offset, dtype.itemsize)
    return Structured(memory, np.dtype([("", dtype)]), np.ndarray, array.grain)


def converted(value: Any, dtype: DType) -> Structured:
    """`np.asarray(value, dtype)`. Lists give the axes, and a tuple is one record."""
    if isinstance(value, Structured) and value.dtype == dtype:
        return value
    if dtype.names is None and not isinstance(value, Structured | ArrayValue):
        value = call(np.asarray, value, dtype)
    elif isinstance(value, BoxValue) and value.cls is list:
        value = _lazy(value)
    made = values.allocate(_shape_of(value), dtype)
    if _runs(dtype) != [(0, dtype.itemsize)]:
        assign(made.bytes, 0)
    _fill(made, value)
    return made


def _lazy(items: BoxValue) -> LazyList:
    length = facts.new_extent(facts.index_value(as_index(call(len, items))))
    return LazyList(0, length, lambda k: call(operator.getitem, items, facts.as_int(k)))


def _shape_of(value: Any) -> Sequence[Extent]:
    if isinstance(value, list):
        first, *others = [_shape_of(item) for item in value] or [()]
        for other in others:
            require_equal(tuple(first), tuple(other), ValueError, RAGGED)
        return len(value), *first
    if isinstance(value, LazyList):
        return (value.length(),)
    return value.shape if isinstance(value, Structured | ArrayValue) else ()


def _fill(made: Structured, value: Any) -> None:
    def step(at: Sequence[Value]) -> list[Value]:
        _fill(element_at(made, at), value.nth(at[0]))
        return []

    if isinstance(value, list) and made.ndim:
        for position, item in enumerate(value):
            _fill(with_bytes(made, windows.item_at(made.bytes, position)), item)
    elif isinstance(value, LazyList) and made.ndim == 1:
        loop_nest(made.shape, [], step)
    elif (
        isinstance(value, Counted | Generated)
        or class_of(value) in (list, range)
        or getattr(value, "ndim", 0) > made.ndim
    ):
        raise CompileError(
            f"cannot make a structured array from this {describe(value)}",
            help="give a flat list of tuples, or fill the result of `np.empty`",
        )
    else:
        write(made, value, is_element=not made.ndim)
