"""NumPy's functions and methods on whole structured arrays."""

from __future__ import annotations

import functools
import inspect
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from pydsl.errors import CompileError
from pydsl.frontend import registry
from pydsl.frontend.binding import bind_signature
from pydsl.frontend.callouts import call_python
from pydsl.frontend.context import call
from pydsl.frontend.numbers import DType
from pydsl.frontend.outside import load_attribute
from pydsl.frontend.raising import fail
from pydsl.frontend.unions.splitting import Arguments, Keywords
from pydsl.frontend.values import ArrayValue, class_of, describe, parts
from pydsl.language.types import ArrayType
from pydsl.library.arrays import attributes, extents, indexing, reshaping, storage, views
from pydsl.library.arrays.arguments import any_order, as_shape, integers_of, known
from pydsl.library.arrays.assignment import assign, require_cast
from pydsl.library.arrays.axes import with_axes, with_axis
from pydsl.library.records import subscripts, unaligned, values
from pydsl.library.records.subscripts import converted, getitem, in_numpy, new_view, setitem, write
from pydsl.library.records.values import Structured, as_item, field, typed, with_bytes

Operation = Callable[..., Any]
OPERATIONS: dict[Any, Operation] = {
    operator.getitem: getitem,
    operator.setitem: setitem,
    setattr: subscripts.set_attribute,
    iter: subscripts.iterate,
    len: lambda a: len(a.names) if a.is_record else attributes.length(a.outline),
    np.shape: lambda a: attributes.shape(a.outline),
    np.ndim: lambda a: a.ndim,
    np.size: lambda a, axis=None: attributes.size(a.outline, axis),
}
"""What each function does if its first argument is structured, unless it gives `NotImplemented`."""
ON_SEVERAL = (np.concatenate, np.hstack, np.array, np.asarray)
"""These may have structured arguments elsewhere."""
MAKERS: dict[Any, Operation] = {}
"""What each function does if it is given a structured dtype."""
METHODS: dict[str, Any] = {}


def apply(operation: Operation, callee: Any, args: Arguments, kwargs: Keywords) -> Any:
    bind_signature(inspect.signature(operation), registry.name_of(callee), args, kwargs)
    return operation(*args, **kwargs)


def _operation(
    *targets: Any, makes: bool = False, records_only: bool = False
) -> Callable[[Operation], Operation]:
    """With `records_only`, an unaligned field is left to the rules for ordinary arrays."""

    def register(function: Operation) -> Operation:
        @functools.wraps(function)
        def if_records(*args: Any, **kwargs: Any) -> Any:
            return function(*args, **kwargs) if args[0].names else NotImplemented

        OPERATIONS.update(dict.fromkeys(targets, if_records if records_only else function))
        MAKERS.update(dict.fromkeys(targets if makes else (), function))
        return function

    return register


def _method(name: str) -> Any:
    METHODS[name] = getattr(np.ndarray, name)
    return METHODS[name]


def _has_fields(value: Any) -> bool:
    return isinstance(value, Structured) and bool(value.names)


def _dtype(given: Any, default: Any = None) -> DType:
    dtype: DType = in_numpy(np.dtype, default if known(given, "dtype") is None else given)
    return dtype


# New arrays


def _filled(shape: Any, dtype: DType, cls: type, value: Any, is_cleared: bool = True) -> Any:
    if dtype.names is None:
        return call(np.full, shape, 0 if value is None else value, dtype)
    made = values.allocate(as_shape(shape), dtype, cls)
    if is_cleared:
        assign(made.bytes, 0)
    if value is not None:
        write(made, value)
    return made


def _like(a: Any, dtype: Any, shape: Any) -> tuple[Any, DType, type]:
    cls = np.recarray if getattr(a, "cls", None) is np.recarray else np.ndarray
    own = _dtype(dtype, getattr(a, "dtype", None))
    if cls is np.recarray:
        own = np.zeros(0, own).view(cls).dtype
    return call(np.shape, a) if shape is None else shape, own, cls


def _register_constructors(value: Any, is_cleared: bool, plain: Any, like: Any) -> None:
    def create(shape: Any, dtype: Any, order: Any = "C") -> Any:
        any_order(order)
        return _filled(shape, _dtype(dtype), np.ndarray, value, is_cleared)

    @_operation(like, makes=True)
    def create_like(a: Any, dtype: Any = None, order: Any = "K", *, shape: Any = None) -> Any:
        any_order(order)
        return _filled(*_like(a, dtype, shape), value, is_cleared)

    MAKERS[plain] = create


_register_constructors(None, False, np.empty, np.empty_like)
_register_constructors(None, True, np.zeros, np.zeros_like)
_register_constructors(1, True, np.ones, np.ones_like)


@_operation(np.array, makes=True)
def _array(object: Any, dtype: Any = None) -> Any:
    made = _asarray(object, dtype)
    is_shared = isinstance(made, Structured) and isinstance(object, Structured)
    is_shared = is_shared and made.dtype == object.dtype
    return typed(values.copy(made)) if is_shared else made


@_operation(np.copy)
def _plain_copy(a: Structured, order: Any = "K") -> Any:
    any_order(order)
    return _array(a)


@_operation(np.asarray, makes=True)
def _asarray(a: Any, dtype: Any = None) -> Any:
    own = {x.dtype if isinstance(x, Structured) else None for x in parts(a)}
    wanted = _dtype(dtype, next(iter(own)) if len(own) == 1 and class_of(a) is not tuple else None)
    if wanted.names is None and not (isinstance(a, Structured) and a.dtype == wanted):
        return NotImplemented
    made = converted(a, wanted)
    if made is a and a.cls is np.ndarray:
        return a
    plain = Structured(made.bytes, wanted, np.ndarray, made.grain)
    return new_view(plain, a) if made is a else plain


@_operation(_method("copy"))
def _copy(a: Structured, order: Any = "C") -> Any:
    any_order(order)
    return values.copy(a) if a.names else unaligned.gathered(a)


@_operation(np.astype, makes=True)
def _astype(x: Any, dtype: Any, *, casting: Any = "unsafe", copy: Any = True) -> Any:
    if (dtype := _dtype(dtype)).names is None or getattr(x, "cls", None) is not np.ndarray:
        return NotImplemented
    require_cast(x.dtype, dtype, known(casting, "casting"))
    return (_array if known(copy, "copy") else _asarray)(x, dtype)


@_operation(indexing.fill, records_only=True)
def _fill(a: Structured, value: Any) -> None:
    setitem(a, ..., value)


# Views


@_operation(views.view)
def _view(a: Structured, dtype: Any = None, type: Any = None) -> Any:
    given = [x for x in (known(dtype, "dtype"), known(type, "type")) if x is not None]
    sample = (
        in_numpy(np.zeros((1,) * a.ndim, a.dtype).view(a.cls).view, *given)
        if not a.is_record
        else None
    )
    if (
        sample is None
        or sample.__class__ not in (np.ndarray, np.recarray)
        or sample.dtype.itemsize != a.dtype.itemsize
    ):
        raise CompileError(
            f"{describe(a)} can be viewed only as an array with items of the same size",
            help="take its fields one at a time",
        )
    view = values.part(a, sample.dtype, 0)
    return new_view(Structured(view.bytes, view.dtype, sample.__class__, view.grain), a)


def _permuted(a: Structured, axes: Any) -> Any:
    return new_view(with_bytes(a, storage.permuted(a.bytes, [*axes, a.ndim])), a)


@_operation(np.transpose)
def transpose(a: Structured, axes: Any = None) -> Any:
    axes = range(a.ndim)[::-1] if axes is None else integers_of(axes)
    if len(axes) != a.ndim:
        fail(ValueError, "axes don't match array")
    return with_axes(axes, a.ndim, functools.partial(_permuted, a))


OPERATIONS[views.transpose_method] = lambda a, *axes: transpose(
    a, axes[0] if len(axes) == 1 else axes or None
)


def _relaid(a: Structured, memory: ArrayValue) -> Any:
    """A view, or a copy if the strides allow none."""
    grain = math.gcd(a.grain, a.dtype.itemsize)
    return new_view(Structured(memory, a.dtype, with_bytes(a, memory).cls, grain), a)


@_operation(np.reshape)
def _reshape(a: Structured, shape: Any) -> Any:
    extended = (*reshaping.new_shape(a.outline, shape), a.dtype.itemsize)
    return _relaid(a, reshaping.reshaped(a.bytes, extended))


OPERATIONS[reshaping.reshape_method] = lambda a, *shape: _reshape(
    a, shape[0] if len(shape) == 1 else shape
)


@_operation(np.ravel)
def _ravel(a: Structured) -> Any:
    return _relaid(a, reshaping.contiguous(a.bytes, (extents.size_of(a.shape), a.dtype.itemsize)))


@_operation(np.ascontiguousarray)
def _ascontiguousarray(a: Structured, dtype: Any = None) -> Any:
    if dtype is not None or a.cls is not np.ndarray:
        return NotImplemented
    return _relaid(a, reshaping.contiguous(a.bytes, (*(a.shape or (1,)), a.dtype.itemsize)))


OPERATIONS[reshaping.flatten] = lambda a: _ravel(values.copy(a))


@_operation(np.flip)
def _flip(m: Structured, axis: Any = None) -> Any:
    def reverse(axes: Any) -> Any:
        return getitem(m, tuple(slice(None, None, -1 if n in axes else 1) for n in range(m.ndim)))

    return with_axes(range(m.ndim) if axis is None else axis, m.ndim, reverse)


# Copies in another order


def _positions(a: Structured) -> Any:
    return call(np.reshape, call(np.arange, load_attribute(a, "size")), load_attribute(a, "shape"))


def _rearranged(function: Any, a: Structured, /, *args: Any, **kwargs: Any) -> Any:
    """Have a function that only moves elements move their positions, and then gather."""
    if not a.names or "out" in kwargs or len(args) > 2:
        return NotImplemented
    return getitem(_ravel(a), call(function, _positions(a), *args, **kwargs))


for _function in (np.take, np.take_along_axis, np.repeat, np.tile, np.roll, np.delete):
    OPERATIONS[_function] = functools.partial(_rearranged, _function)


@_operation(np.argsort, records_only=True)
def _argsort(
    a: Structured, axis: Any = -1, kind: Any = None, order: Any = None, *, stable: Any = None
) -> Any:
    shape = (extents.size_of(a.shape),) if axis is None else a.shape or (1,)
    options = {"axis": axis, "kind": kind, "order": order, "stable": stable}
    plain = Structured(a.bytes, a.dtype, np.ndarray, a.grain)
    return call_python(np.argsort, [plain], options, ArrayType(storage.INTP, shape), isolated=True)


@_operation(np.sort, records_only=True)
def _sort(
    a: Structured, axis: Any = -1, kind: Any = None, order: Any = None, *, stable: Any = None
) -> Any:
    a, axis = (_ravel(a), 0) if axis is None else (a, axis)
    ranks = with_axis(axis, a.ndim, lambda axis: _argsort(a, axis, kind, order, stable=stable))
    return getitem(a, ranks) if a.ndim == 1 else _rearranged(np.take_along_axis, a, ranks, axis)


@_operation(_method("sort"))
def _sort_in_place(a: Structured, *args: Any, **kwargs: Any) -> None:
    setitem(a, ..., call(np.sort, a, *args, **kwargs))


def _alike(arrays: Any) -> list[Structured] | None:
    """In their common dtype, if all are structured."""
    if not isinstance(arrays, tuple | list) or not all(map(_has_fields, arrays)):
        return None
    dtype = in_numpy(np.result_type, *(a.dtype for a in arrays))
    return [Structured(converted(a, dtype).bytes, dtype, np.ndarray, 1) for a in arrays]


@_operation(np.concatenate)
def _concatenate(arrays: Any, /, axis: Any = 0, **others: Any) -> Any:
    if others or (pieces := _alike(arrays)) is None:
        return NotImplemented
    if axis is None:
        pieces, axis = list(map(_ravel, pieces)), 0
    if not pieces[0].ndim:
        fail(ValueError, "zero-dimensional arrays cannot be concatenated")
    memories = [piece.bytes for piece in pieces]
    joined = with_axis(axis, pieces[0].ndim, lambda axis: call(np.concatenate, memories, axis))
    size = pieces[0].dtype.itemsize
    return with_bytes(pieces[0], values.byte_range(joined, 0, size), is_new=True)


@_operation(np.hstack)
def _hstack(tup: Any, **others: Any) -> Any:
    pieces = _alike(tup)
    return _concatenate(pieces, min(pieces[0].ndim - 1, 1), **others) if pieces else NotImplemented


@_operation(np.append, records_only=True)
def _append(arr: Structured, values: Any, axis: Any = None) -> Any:
    return _concatenate((arr, values), axis)


# Values


def _compare(function: Any, first: Any, second: Any) -> Any:
    if not (_has_fields(first) and _has_fields(second)):
        return NotImplemented
    in_numpy(np.result_type, first.dtype, second.dtype)
    combine = np.logical_and if function is operator.eq else np.logical_or

    def compare_field(name: str) -> Any:
        result = call(function, *(typed(field(x, name)) for x in (first, second)))
        axes = tuple(range(-first.dtype[name].ndim, 0))
        return call(np.all if function is operator.eq else np.any, result, axes) if axes else result

    return functools.reduce(functools.partial(call, combine), map(compare_field, first.names))


for _operator in (operator.eq, operator.ne):
    OPERATIONS[_operator] = functools.partial(_compare, _operator)


@_operation(attributes.item)
def _item(a: Structured, *indices: Any) -> Any:
    attributes.item(a.outline, *indices)  # which checks the indices
    indices = indices[0] if len(indices) == 1 and isinstance(indices[0], tuple) else indices
    if len(indices) > 1:
        return _plain(getitem(a, indices))
    place = attributes.flat_place(a.outline, indices[0]) if indices else [0] * a.ndim
    return _plain(as_item(values.element_at(a, place)))


def _plain(item: Any) -> Any:
    """A record as a tuple of Python's numbers. A sub-array stays a view."""
    if isinstance(item, Structured) and item.is_record:
        return tuple(_plain(getitem(item, name)) for name in item.names)
    return item if isinstance(item, Structured | ArrayValue) else call(load_attribute(item, "item"))


@_operation(_method("tolist"))
def _tolist(a: Structured) -> Any:
    return call(_listed, a) if a.ndim else _item(a)


def _listed(array: Any) -> Any:
    return [item.tolist() for item in array]
