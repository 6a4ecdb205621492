"""What routines written in the DSL need beyond NumPy itself."""

# mypy: allow-untyped-defs, allow-untyped-calls

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pydsl.errors import CompileError
from pydsl.frontend import facts
from pydsl.frontend.context import call
from pydsl.frontend.numbers import as_index, truth
from pydsl.frontend.registry import primitive
from pydsl.frontend.values import ArrayValue
from pydsl.library.arrays import arguments, windows
from pydsl.library.arrays.axes import with_axes, with_axis
from pydsl.library.arrays.broadcasting import insist, require_equal
from pydsl.library.arrays.creation import tabulate

__all__ = [
    "along",
    "as_dtype",
    "axis_shaped",
    "check",
    "check_equal",
    "inexact",
    "integers_of",
    "known",
    "on_axes",
    "on_axis",
    "one_of",
    "part",
    "refuse",
    "replaced",
    "tabulate",
]

as_dtype = primitive(arguments.as_dtype)
integers_of = primitive(arguments.integers_of)
known = primitive(arguments.known)
one_of = primitive(arguments.one_of)


@primitive
def refuse(message: str, help: str) -> None:
    raise CompileError(message, help=help)


@primitive
def check(ok: Any, exception: type[Exception], message: str, *values: Any) -> None:
    """Raise unless `ok`. Unlike a `raise`, this goes with `checks=False`."""
    insist(truth(ok), exception, message, *values)


@primitive
def check_equal(
    first: Sequence[Any], second: Sequence[Any], message: str, exception: Any = ValueError
) -> None:
    """Check that two shapes are equal, so that later code need not allow for broadcasting."""
    require_equal([*map(as_index, first)], [*map(as_index, second)], exception, message)


@primitive
def on_axis(axis: Any, ndim: int, function: Any) -> Any:
    """`function(axis)`, with the axis checked, counted from the front and known."""
    return with_axis(axis, ndim, lambda known: call(function, known))


@primitive
def on_axes(axes: Any, ndim: int, function: Any) -> Any:
    """Likewise for a tuple of axes, which must differ."""
    return with_axes(axes, ndim, lambda known: call(function, known))


@primitive
def part(a: ArrayValue, start: Any, length: Any, axis: int = 0) -> ArrayValue:
    """A slice that is known to be in bounds. It has that very length, and costs no clamping."""
    spans = windows.whole(a)
    spans[axis] = windows.Span(
        as_index(start), facts.new_extent(facts.index_value(as_index(length)))
    )
    return windows.window(a, spans)


def along(axis, key):
    """The index that applies a key to one axis."""
    return (slice(None),) * axis + (key,)


def replaced(items, place, item):
    return (*items[:place], item, *items[place + 1 :])


def axis_shaped(vector, axis, ndim):
    """A vector as a view that runs along one of several axes."""
    return vector[replaced((None,) * ndim, axis, slice(None))]


def inexact(a):
    """An array of floats or complex numbers as it is, and any other as float64."""
    a = np.asarray(a)
    return a if a.dtype.kind in "fc" else a.astype(np.float64)
