"""What can be asked of an array: its attributes, its length, and its value as one number."""

from __future__ import annotations

import functools
import operator
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from dialects import memref
from pydsl.frontend import facts
from pydsl.frontend.context import call
from pydsl.frontend.numbers import as_index, every
from pydsl.frontend.raising import fail
from pydsl.frontend.registry import attribute, rule
from pydsl.frontend.values import ArrayValue, Number, is_number
from pydsl.language.types import SCALARS
from pydsl.library.arrays import extents, storage
from pydsl.library.arrays.arguments import as_array, is_array, method_only
from pydsl.library.arrays.axes import checked_axis
from pydsl.library.arrays.broadcasting import insist
from pydsl.library.arrays.extents import size_of

PYTHON_CLASSES = {"b": bool, "i": int, "u": int, "f": float, "c": complex}


def _strides(array: ArrayValue) -> tuple[Any, ...]:
    storage.require_layout(array, "strides")
    strides = memref.metadata(array.value).strides
    return tuple(facts.as_int(extents.multiply(n, array.dtype.itemsize)) for n in strides)


ATTRIBUTES: dict[str, Callable[[ArrayValue], Any]] = {
    "shape": lambda a: tuple(facts.as_int(facts.canonical(extent)) for extent in a.shape),
    "ndim": lambda a: a.ndim,
    "size": lambda a: facts.as_int(size_of(a.shape)),
    "dtype": lambda a: a.dtype,
    "itemsize": lambda a: a.dtype.itemsize,
    "nbytes": lambda a: facts.as_int(size_of([*a.shape, a.dtype.itemsize])),
    "strides": _strides,
}

for _name, _getter in ATTRIBUTES.items():
    attribute(ArrayValue, _name)(_getter)


@rule(np.shape)
def shape(a: Any) -> Any:
    return () if is_number(a) else ATTRIBUTES["shape"](as_array(a))


@rule(np.ndim)
def ndim(a: Any) -> int:
    return len(shape(a))


@rule(np.size)
def size(a: Any, axis: Any = None) -> Any:
    array = as_array(a)
    if axis is None:
        return ATTRIBUTES["size"](array)
    index = checked_axis(axis, array.ndim)
    extent = array.shape[0]
    for candidate in range(1, array.ndim):
        extent = extents.select(extents.equal(index, candidate), array.shape[candidate], extent)
    return facts.as_int(extent)


@rule(len, when=is_array)
def length(array: ArrayValue) -> Any:
    if array.ndim == 0:
        fail(TypeError, "len() of unsized object")
    return facts.as_int(facts.canonical(array.shape[0]))


def _only_element(array: ArrayValue, exception: type[Exception], message: str) -> Number:
    insist(extents.equal_shapes(array.shape, [1] * array.ndim), exception, message)
    return storage.load(array, [0] * array.ndim)


@functools.cache
def _converts_with_axes() -> bool:
    """Whether this NumPy still takes an array such as `[[1.0]]` as a number."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return float(np.ones(1)) == 1
        except TypeError:
            return False


def sole_element(array: ArrayValue, exception: type[Exception], message: str) -> Number:
    """The one element of an array that is used as a number."""
    if array.ndim and not _converts_with_axes():
        fail(exception, message)
    return _only_element(array, exception, message)


@rule(operator.truth, bool, when=is_array)
def truth(array: ArrayValue) -> Any:
    message = (
        "The truth value of an array with no element or more than one is ambiguous. "
        "Use a.any() or a.all()"
    )
    return call(bool, _only_element(array, ValueError, message))


@rule(operator.index, when=is_array)
def index(array: ArrayValue) -> Any:
    if array.ndim or array.dtype.kind not in "iu":
        fail(TypeError, "only integer scalar arrays can be converted to a scalar index")
    return call(operator.index, storage.load(array))


def _convert(cls: type, array: ArrayValue) -> Any:
    if cls.__module__ == "numpy":
        return storage.scalar_or_array(as_array(array, SCALARS[cls].dtype))
    message = "only 0-dimensional arrays can be converted to Python scalars"
    return call(cls, sole_element(array, TypeError, message))


for _class in SCALARS.keys() - {bool}:
    rule(_class, when=is_array)(functools.partial(_convert, _class))


@method_only("item")
def item(array: ArrayValue, *indices: Any) -> Any:
    if len(indices) == 1 and isinstance(indices[0], tuple):
        indices = indices[0]
    if not indices:
        message = "can only convert an array of size 1 to a Python scalar"
        element = _only_element(array, ValueError, message)
    elif len(indices) == 1:
        element = storage.load(array, flat_place(array, indices[0]))
    elif len(indices) == array.ndim:
        element = call(operator.getitem, array, indices)
    else:
        fail(ValueError, "incorrect number of indices for array")
    return call(PYTHON_CLASSES[array.dtype.kind], element)


def flat_place(array: ArrayValue, position: Any) -> list[Any]:
    """The indices of the element at a place in row-major order, which is checked."""
    given, count = as_index(position), size_of(array.shape)
    position = extents.wrapped(given, count)
    ok = every([extents.less(-1, position), extents.less(position, count)])
    insist(ok, IndexError, "index {} is out of bounds for size {}", given, count)
    return extents.unravel(extents.maximum(position, 0), array.shape)
