"""NumPy's integers, choices and shuffles."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from pydsl.errors import CompileError
from pydsl.frontend import facts
from pydsl.frontend.context import call
from pydsl.frontend.registry import keeps_classes, routine
from pydsl.frontend.values import ArrayValue, class_of, describe, is_number
from pydsl.language.strings import STRINGS
from pydsl.language.types import INT, SCALARS, ArrayType, Constant, Scalar
from pydsl.library.arrays.arguments import as_dtype, known
from pydsl.library.random.arguments import (
    LEGACY,
    NEW,
    are_numbers,
    as_data,
    method,
    result_of,
    shape_of,
)
from pydsl.library.random.distributions import LONG
from pydsl.library.random.streams import Stream, in_c, in_python, is_legacy, next_double, usually

_INT64 = Scalar(INT.dtype)
_TOLERANCE = 1e-9
"""Probabilities whose sum is this near to 1 are well within NumPy's own tolerance."""


def _position(stream: Stream) -> Scalar:
    return LONG if stream.cls is LEGACY else _INT64


def _bounded(stream: Any, first: Any, last: Any, size: Any) -> Any:
    """An int64 from `first` to `last`, or an array of them. Only the legacy way uses a mask."""
    start, masks = np.int64(first), np.int32(is_legacy(stream))
    span = np.int64(last) - start
    if size is None:
        mask = -1 if span < 0 else (np.int64(1) << int(span).bit_length()) - 1
        return in_c(stream, "bounded_uint64", _INT64, start, span, np.int64(mask), masks)
    made = np.empty(size, np.int64)
    in_c(stream, "bounded_uint64_fill", None, start, span, made.size, masks, made)
    return made


def _integers(
    name: str, stream: Stream, low: Any, high: Any, size: Any, dtype: Any, **options: Any
) -> Any:
    low, high = as_data(low), as_data(high)
    element = _position(stream) if dtype is int else Scalar(as_dtype(dtype))
    result = result_of(element, size, low, high)
    if result == element and (dtype is int or dtype is bool):
        result = SCALARS[dtype]

    def by_method() -> Any:
        return in_python(stream, name, result, (low, high, size, dtype), options)

    start, stop = (0, low) if high is None else (low, high)
    endpoint = options.get("endpoint", False)
    if element != _INT64 or not are_numbers("iu", start, stop) or type(endpoint) is not bool:
        return by_method()

    def native() -> Any:
        last = call(operator.sub, call(np.int64, stop), int(not endpoint))
        value = call(_bounded, stream, start, last, size)
        return call(int, value) if result == INT else value

    return usually(call(operator.le if endpoint else operator.lt, start, stop), native, by_method)


@method("integers", NEW)
def _new_integers(
    self: Stream,
    low: Any,
    high: Any = None,
    size: Any = None,
    dtype: Any = np.int64,
    endpoint: Any = False,
) -> Any:
    return _integers("integers", self, low, high, size, dtype, endpoint=endpoint)


@method("randint", LEGACY)
def _randint(self: Stream, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
    return _integers("randint", self, low, high, size, dtype)


@method("bytes", NEW, LEGACY)
def _bytes(self: Stream, length: Any) -> Any:
    return in_python(self, "bytes", STRINGS[bytes], (length,))


@routine
def _total(p: Any) -> Any:
    """The sum in order, or -1 if any is negative."""
    total = 0.0
    for position in range(len(p)):
        if p[position] < 0:
            return -1.0
        total += float(p[position])
    return total


@routine
def _weighted(stream: Any, p: Any, total: Any) -> Any:
    """The first position at which the cumulative distribution exceeds a uniform draw."""
    drawn, running = next_double(stream), np.float64(0)
    for position in range(len(p) - 1):
        running += p[position]
        if running / total > drawn:
            return position
    return len(p) - 1


def _are_probabilities(p: Any, count: Any, total: Any) -> Any:
    return len(p) == count and abs(total - 1.0) < _TOLERANCE


def _choice(stream: Stream, a: Any, size: Any, replace: Any, p: Any, **options: Any) -> Any:
    a, p, axis = as_data(a), as_data(p), known(options.get("axis", 0), "axis")
    shape = shape_of(a)
    if not (is_number(a) or isinstance(a, ArrayValue)):
        raise CompileError(f"`choice` cannot draw from {describe(a)}", help="give it an array")
    element = Scalar(a.dtype) if shape else _position(stream)
    place = axis % len(shape) if shape else 0
    before, after = shape[:place], shape[place + 1 :]
    result: Any = result_of(element, size, core=after)
    if before:
        result = ArrayType(element.dtype, (*before, *getattr(result, "shape", ())))
    if not shape and size is None:
        result = INT
    if size is None and shape and facts.canonical(shape[place]) == 0:
        result = None

    def by_method() -> Any:
        return in_python(stream, "choice", result, (a, size, replace, p), options)

    is_simple = len(shape) == 1 or (are_numbers("iu", a) and LONG == _INT64)
    if not is_simple or replace is not True or axis != 0 or result is None:
        return by_method()
    count = call(len if shape else int, a)

    def item(position: Any) -> Any:
        if shape:
            return call(operator.getitem, a, position)
        return call(int, position) if size is None else position

    if p is None:
        return usually(
            call(operator.gt, count, 0),
            lambda: item(call(_bounded, stream, 0, call(operator.sub, count, 1), size)),
            by_method,
        )
    if size is not None or len(shape_of(p)) != 1 or p.dtype != np.float64:
        return by_method()
    total = call(_total, p)
    is_usual = call(_are_probabilities, p, count, total)
    return usually(is_usual, lambda: item(call(_weighted, stream, p, total)), by_method)


@method("choice", NEW)
def _new_choice(
    self: Stream,
    a: Any,
    size: Any = None,
    replace: Any = True,
    p: Any = None,
    axis: Any = 0,
    shuffle: Any = True,
) -> Any:
    return _choice(self, a, size, replace, p, axis=axis, shuffle=shuffle)


@method("choice", LEGACY)
def _legacy_choice(
    self: Stream, a: Any, size: Any = None, replace: Any = True, p: Any = None
) -> Any:
    return _choice(self, a, size, replace, p)


@keeps_classes
def _fisher_yates(stream: Any, x: Any) -> Any:
    for last in range(len(x) - 1, 0, -1):
        other = in_c(stream, "interval", INT, last)
        x[last], x[other] = x[other], x[last]
    return x


def _shuffle(stream: Stream, x: Any, **options: Any) -> None:
    is_along_rows = known(options.get("axis", 0), "axis") == 0
    is_vector = isinstance(x, ArrayValue) and x.ndim == 1 and x.writable is True
    if is_along_rows and (is_vector or class_of(x) is list):
        call(_fisher_yates, stream, x)
    elif isinstance(x, ArrayValue):
        in_python(stream, "shuffle", Constant(None), (x,), options, written=[x])
    else:
        raise CompileError(f"`shuffle` cannot change {describe(x)}", help="give an array or a list")


def _permutation(stream: Stream, x: Any, **options: Any) -> Any:
    x = as_data(x)
    if are_numbers("iu", x):
        numbers = call(np.arange, call(int, x), dtype=_position(stream).dtype)
        return call(_fisher_yates, stream, numbers)
    if not isinstance(x, ArrayValue):
        raise CompileError(
            f"`permutation` cannot take {describe(x)}", help="give an int or an array"
        )
    if x.ndim == 1 and known(options.get("axis", 0), "axis") == 0:
        return call(_fisher_yates, stream, call(np.copy, x))
    return in_python(stream, "permutation", ArrayType(x.dtype, x.shape), (x,), options)


method("shuffle", NEW)(lambda self, x, axis=0: _shuffle(self, x, axis=axis))
method("shuffle", LEGACY)(lambda self, x: _shuffle(self, x))
method("permutation", NEW)(lambda self, x, axis=0: _permutation(self, x, axis=axis))
method("permutation", LEGACY)(lambda self, x: _permutation(self, x))


@method("permuted", NEW)
def _permuted(self: Stream, x: Any, *, axis: Any = None, out: Any = None) -> Any:
    x, options = call(np.asarray, x), {"axis": axis, "out": out}
    if not isinstance(out, ArrayValue):
        return in_python(self, "permuted", ArrayType(x.dtype, x.shape), (x,), options)
    in_python(self, "permuted", Constant(None), (x,), options, written=[out])
    return out
