"""Subscripts of arrays, and iteration over them."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ir.core import Value
from pydsl.frontend.context import call
from pydsl.frontend.iterables import Counted
from pydsl.frontend.raising import fail
from pydsl.frontend.registry import rule
from pydsl.frontend.values import ArrayValue, class_of, is_number, scalar_type
from pydsl.library.arrays import picking, storage, windows
from pydsl.library.arrays.arguments import (
    as_array,
    is_array,
    is_array_like,
    known,
    method_only,
    plain_number,
)
from pydsl.library.arrays.assignment import assign, require_cast, require_writable
from pydsl.library.arrays.attributes import sole_element
from pydsl.library.arrays.keys import Key, read_key
from pydsl.library.scalars import stored


def _is_unchecked(key: Key) -> bool:
    return any(span.unchecked for span in key.spans)


@rule(operator.getitem, when=is_array)
def getitem(array: ArrayValue, subscript: Any) -> Any:
    key = read_key(array, subscript)
    if key.is_element:
        return storage.load(array, [span.offset for span in key.spans], check=_is_unchecked(key))
    view = key.view(array)
    return picking.gather(view, key) if key.pickers else view


@rule(operator.getitem, when=lambda number, _: issubclass(class_of(number), np.generic))
def _scalar_item(number: Any, subscript: Any) -> Any:
    return getitem(as_array(number), subscript)


@rule(operator.setitem, when=is_array)
def setitem(array: ArrayValue, subscript: Any, value: Any) -> None:
    require_writable(array)
    key, value = read_key(array, subscript), plain_number(value)
    if key.is_element:
        place = [span.offset for span in key.spans]
        if _is_unchecked(key) and _may_not_fit(value, array):
            storage.load(array, place, check=True)  # A bad index is reported before a bad value.
        storage.store(array, place, _element(value, array), check=_is_unchecked(key))
    elif key.pickers:
        picking.scatter(key.view(array), key, value)
    else:
        assign(key.view(array), value)


def _may_not_fit(value: Any, array: ArrayValue) -> bool:
    type = scalar_type(value)
    if type is None:
        return True
    can_refuse = array.dtype.kind in "iu" or type.kind == "c"
    return can_refuse and not np.can_cast(type.dtype, array.dtype)


def _element(value: Any, array: ArrayValue) -> Value:
    """The value that assigning to a single element stores."""
    if is_number(value):
        return stored(value, array.dtype)
    message = "setting an array element with a sequence."
    if is_array_like(value) and not isinstance(value, ArrayValue):
        fail(TypeError if array.dtype.kind in "iuc" else ValueError, message)
    return stored(sole_element(as_array(value), ValueError, message), array.dtype)


@rule(operator.getitem, when=lambda owner, _: owner is np.s_)
def _spelled_key(_: Any, subscript: Any) -> Any:
    return subscript


@rule(iter, when=is_array)
def iterate(array: ArrayValue) -> Counted:
    if array.ndim == 0:
        fail(TypeError, "iteration over a 0-d array")
    if array.ndim == 1:
        return Counted(0, array.shape[0], lambda index: storage.load(array, [index]))
    return Counted(0, array.shape[0], lambda index: windows.item_at(array, index))


@rule(operator.contains, when=is_array)
def contains(array: ArrayValue, item: Any) -> Any:
    return call(bool, call(np.any, call(np.equal, array, item)))


@method_only("fill")
def fill(array: ArrayValue, value: Any) -> None:
    require_writable(array)
    storage.fill(array, _element(plain_number(value), array))


@rule(np.copyto)
def copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    if not isinstance(dst, ArrayValue):
        fail(TypeError, "copyto() argument 1 must be a numpy.ndarray")
    require_writable(dst)
    source = src if is_number(src) else as_array(src)
    require_cast(call(np.result_type, source, dst), dst.dtype, known(casting, "casting"))
    assign(dst, source if where is True else call(np.where, where, source, dst))
