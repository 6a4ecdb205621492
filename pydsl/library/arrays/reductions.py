"""Reductions and scans by a ufunc, and the other methods of ufuncs."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dialects import linalg
from dialects.shaped.slices import without
from ir.core import BlockArgument, Value
from pydsl.errors import CompileError
from pydsl.frontend import facts
from pydsl.frontend.context import call, current
from pydsl.frontend.facts import Bounded
from pydsl.frontend.numbers import DType, cast, convert, every, limits, literal
from pydsl.frontend.raising import fail
from pydsl.frontend.registry import rule
from pydsl.frontend.values import ArrayValue, Extent, Number, is_number
from pydsl.library import ufuncs
from pydsl.library.arrays import extents, picking, storage, windows
from pydsl.library.arrays.arguments import as_array, as_dtype, converted, known, methods
from pydsl.library.arrays.assignment import assign, deliver, require_writable
from pydsl.library.arrays.axes import with_axes, with_axis
from pydsl.library.arrays.broadcasting import insist
from pydsl.library.arrays.control import State, loop_nest
from pydsl.library.arrays.keys import read_key
from pydsl.library.arrays.operators import apply_ufunc
from pydsl.library.arrays.reshaping import ravel
from pydsl.library.arrays.storage import INTP
from pydsl.library.ufuncs.loops import term
from pydsl.library.ufuncs.terms import isnan

Axes = tuple[int, ...]

_EXTREMA = {np.maximum: -math.inf, np.minimum: math.inf, np.fmax: -math.inf, np.fmin: math.inf}
"""Ufuncs that have no identity in NumPy, with the value that serves as one."""


def over_axes(array: ArrayValue, axis: Any, build: Callable[[Axes], Any]) -> Any:
    """What `build` gives for the sorted axes that a reduction's `axis` stands for."""
    if axis is None or (array.ndim == 0 and isinstance(axis, int) and axis in (0, -1)):
        axis = range(array.ndim)
    return with_axes(axis, array.ndim, lambda axes: build(tuple(sorted(axes))))


def _dtype_of(method: Callable[..., Any], source: DType, dtype: Any, out: Any = None) -> DType:
    """The dtype that a ufunc's `reduce` or `accumulate` works in."""
    try:
        result = _probe(method, source, None if dtype is None else as_dtype(dtype).str)
    except TypeError as error:
        fail(TypeError, str(error))
    if dtype is None and isinstance(out, ArrayValue):
        return np.promote_types(result, out.dtype)
    return result


@functools.cache
def _probe(method: Callable[..., Any], source: DType, dtype: str | None) -> DType:
    return as_dtype(method(np.ones(1, source if dtype is None else dtype), dtype=dtype).dtype)


def _neutral(ufunc: np.ufunc, dtype: DType) -> Any:
    """The identity element of a ufunc."""
    if ufunc not in _EXTREMA:
        return np.array(ufunc.identity).astype(dtype).item()
    limit = math.nan if ufunc in (np.fmax, np.fmin) and dtype.kind in "fc" else _EXTREMA[ufunc]
    if dtype.kind in "iu":
        return limits(dtype).high if limit > 0 else limits(dtype).low
    return {"b": limit > 0, "f": limit, "c": complex(limit, limit)}[dtype.kind]


def _combine(ufunc: np.ufunc, accumulator: Number, element: Number) -> Value:
    dtype = accumulator.type.dtype
    element = Number(cast(element.value, element.type.dtype, dtype), accumulator.type)
    return convert(ufuncs.apply(ufunc, [accumulator, element])[0], dtype)


def _reduce_into(ufunc: np.ufunc, result: ArrayValue, array: ArrayValue, axes: Axes) -> ArrayValue:
    def body(element: Number, accumulator: Number) -> Value:
        return _combine(ufunc, accumulator, element)

    payload = storage.payload([array.dtype, result.dtype], body)
    linalg.Reduce([array.value], [result.value], axes, payload)
    return result


def _require_elements(array: ArrayValue, axes: Axes, message: str) -> None:
    ok = every(extents.less(0, array.shape[axis]) for axis in axes)
    insist(ok, ValueError, message)


def reduced(
    ufunc: np.ufunc, array: ArrayValue, axes: Axes, dtype: DType, initial: Any = None
) -> ArrayValue:
    """Fold an array along some axes, which the result lacks."""
    is_reorderable = ufunc.identity is not None or ufunc in _EXTREMA
    if len(axes) > 1 and not is_reorderable:
        fail(ValueError, f"reduction operation '{ufunc.__name__}' takes at most one axis")
    if ufunc.identity is None and initial is None:
        name = ufunc.__name__
        message = f"zero-size array to reduction operation {name} which has no identity"
        _require_elements(array, axes, message)
    is_wide = dtype == np.float16 and ufunc in (np.add, np.multiply)
    carrier = np.dtype(np.float32) if is_wide else dtype
    result = storage.allocate_exactly(without(array.shape, axes), carrier)
    if initial is not None or is_reorderable:
        start = convert(_neutral(ufunc, dtype) if initial is None else initial, dtype)
        result = storage.fill(result, cast(start, dtype, carrier))
    elif axes:
        result = assign(result, windows.item_at(array, 0, axes[0]))
        rest = windows.slice_span(slice(1, None), array.shape[axes[0]])
        array = windows.window(array, windows.along(array, axes[0], rest))
    else:
        return assign(result, array)
    source = converted(array, dtype) if is_wide else array
    return converted(_reduce_into(ufunc, result, source, axes), dtype)


def _finished(result: ArrayValue, axes: Axes, keepdims: Any, out: Any) -> Any:
    return deliver(windows.insert_axes(result, axes if known(keepdims, "keepdims") else ()), out)


def reduce(
    ufunc: np.ufunc,
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    array = as_array(a)
    dtype = _dtype_of(ufunc.reduce, array.dtype, dtype, out)
    if initial is not None and not is_number(initial):
        initial = storage.load(as_array(initial))
    if where is not True:
        array = _only_where(ufunc, converted(array, dtype), where, initial)

    def build(axes: Axes) -> Any:
        return _finished(reduced(ufunc, array, axes, dtype, initial), axes, keepdims, out)

    return over_axes(array, axis, build)


def _only_where(ufunc: np.ufunc, array: ArrayValue, where: Any, initial: Any) -> Any:
    if ufunc.identity is None and initial is None:
        fail(ValueError, f"reduction operation '{ufunc.__name__}' needs `initial` to use `where`")
    if ufunc.identity is None and ufunc not in _EXTREMA:
        raise CompileError(f"np.{ufunc.__name__}.reduce does not take `where` here")
    mask = call(np.broadcast_to, where, call(np.shape, array))
    return call(np.where, mask, array, array.dtype.type(_neutral(ufunc, array.dtype)))


def accumulate(
    ufunc: np.ufunc, a: Any, axis: Any = None, dtype: Any = None, out: Any = None
) -> Any:
    array = as_array(a)
    if axis is None or array.ndim == 0:
        array, axis = ravel(array), 0 if axis is None else axis
    dtype = _dtype_of(ufunc.accumulate, array.dtype, dtype, out)
    return deliver(with_axis(axis, array.ndim, lambda n: _running(ufunc, array, n, dtype)), out)


def _running(ufunc: np.ufunc, array: ArrayValue, axis: int, dtype: DType) -> Any:
    """Copy the first item along the axis, and make each later one from the one before."""
    spans = windows.along(array, axis, windows.slice_span(slice(1), array.shape[axis]))
    first = converted(windows.window(array, spans), dtype)
    result = windows.insert_window(storage.allocate_exactly(array.shape, dtype), spans, first)

    def step(before: Sequence[Value], result: ArrayValue) -> State:
        place = [*before[:axis], extents.add(before[axis], 1), *before[axis + 1 :]]
        combined = _combine(ufunc, storage.load(result, before), storage.load(array, place))
        return [storage.store(result, place, combined)]

    shape = list(array.shape)
    shape[axis] = extents.shortened(shape[axis], 1)
    return loop_nest(shape, [result], step)[0]


def outer(ufunc: np.ufunc, a: Any, b: Any, /, *, out: Any = None, dtype: Any = None) -> Any:
    a, b = as_array(a), as_array(b)
    columns = windows.insert_axes(a, range(a.ndim, a.ndim + b.ndim))
    return call(ufunc, columns, b, out=out, dtype=dtype)


def at(ufunc: np.ufunc, a: Any, indices: Any, b: Any, /) -> None:
    """`ufunc.at`, in which a repeated index counts each time."""
    if not isinstance(a, ArrayValue):
        fail(TypeError, "first operand must be array")
    require_writable(a, "output array")
    key, values = read_key(a, indices), as_array(b)
    view = key.view(a)
    if not key.pickers:
        apply_ufunc(ufunc, [view, values], [view], casting="unsafe")
        return

    def new(target: ArrayValue, place: Sequence[Extent], value: Number) -> Value:
        return convert(ufuncs.apply(ufunc, [storage.load(target, place), value])[0], a.dtype)

    picking.update_each(view, key, values, new)


def _arg_reduce(ufunc: np.ufunc, array: ArrayValue, axes: Axes) -> ArrayValue:
    """An arg-reduction: the flat index along the axes of the first extremum or first NaN."""
    is_given = not current().on_tensors and isinstance(array.value, BlockArgument)
    if is_given and 1 < len(axes) == array.ndim and windows.is_known_contiguous(array):
        # One long row is searched sooner, and there is no producer to fuse with.
        array, axes = ravel(array), (0,)
    beats = np.greater if ufunc is np.maximum else np.less
    name = "argmax" if ufunc is np.maximum else "argmin"
    _require_elements(array, axes, f"attempt to get {name} of an empty sequence")

    def body(element: Number, best: Number, place: Number) -> list[Value]:
        is_better = Bounded(ufuncs.apply(beats, [element, best])[0].value)
        if array.dtype.kind in "fc":
            is_better |= isnan(term(element)) & ~isnan(term(best))
        here = extents.ravel([storage.counter(n) for n in axes], [array.shape[n] for n in axes])
        pairs = (element.value, best.value), (facts.recast(facts.index_value(here)), place.value)
        return [is_better.select(*pair).value for pair in pairs]

    shape = without(array.shape, axes)
    starts = (_neutral(ufunc, array.dtype), array.dtype), (0, INTP)
    outputs = [storage.fill(storage.allocate(shape, type), literal(x, type)) for x, type in starts]
    return storage.generic([storage.along(array)], outputs, body, axes, array.ndim)[1]


def _arg_reduction(ufunc: np.ufunc) -> Callable[..., Any]:
    def find(a: Any, axis: Any = None, out: Any = None, *, keepdims: Any = False) -> Any:
        array = as_array(a)
        if isinstance(axis, tuple):
            fail(TypeError, "'tuple' object cannot be interpreted as an integer")

        def build(axes: Axes) -> Any:
            return _finished(_arg_reduce(ufunc, array, axes), axes, keepdims, out)

        return over_axes(array, axis, build)

    return find


def _extremum(ufunc: np.ufunc) -> Callable[..., Any]:
    def find(
        a: Any,
        axis: Any = None,
        out: Any = None,
        keepdims: Any = False,
        initial: Any = None,
        where: Any = True,
    ) -> Any:
        return reduce(ufunc, a, axis, None, out, keepdims, initial, where)

    return find


def _quantifier(ufunc: np.ufunc) -> Callable[..., Any]:
    def test(
        a: Any, axis: Any = None, out: Any = None, keepdims: Any = False, *, where: Any = True
    ) -> Any:
        return reduce(ufunc, a, axis, bool, out, keepdims, None, where)

    return test


def _along_first_axis(function: Callable[..., Any], ufunc: np.ufunc) -> Callable[..., Any]:
    """A ufunc's own `reduce` and `accumulate` default to axis 0."""

    @functools.wraps(functools.partial(function, ufunc), assigned=(), updated=())
    def along(a: Any, axis: Any = 0, *others: Any, **options: Any) -> Any:
        return function(ufunc, a, axis, *others, **options)

    return along


REDUCTIONS: dict[Any, Callable[..., Any]] = {
    np.sum: functools.partial(reduce, np.add),
    np.prod: functools.partial(reduce, np.multiply),
    np.max: _extremum(np.maximum),
    np.min: _extremum(np.minimum),
    np.any: _quantifier(np.logical_or),
    np.all: _quantifier(np.logical_and),
    np.argmax: _arg_reduction(np.maximum),
    np.argmin: _arg_reduction(np.minimum),
    np.cumsum: functools.partial(accumulate, np.add),
    np.cumprod: functools.partial(accumulate, np.multiply),
}
"""The reductions that are methods too."""

_SYNONYMS = {
    np.amax: REDUCTIONS[np.max],
    np.amin: REDUCTIONS[np.min],
    np.nanmax: _extremum(np.fmax),
    np.nanmin: _extremum(np.fmin),
}

for _function, _rule in (REDUCTIONS | _SYNONYMS).items():
    rule(_function)(_rule)
methods(*REDUCTIONS)

for _ufunc in ufuncs.UFUNCS:
    if (_ufunc.nin, _ufunc.nout) == (2, 1):
        rule(_ufunc.reduce)(_along_first_axis(reduce, _ufunc))
        rule(_ufunc.accumulate)(_along_first_axis(accumulate, _ufunc))
        rule(_ufunc.outer)(functools.partial(outer, _ufunc))
        rule(_ufunc.at)(functools.partial(at, _ufunc))
