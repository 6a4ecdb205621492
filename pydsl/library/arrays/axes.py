"""Axis arguments. One known only at run time compiles a branch for each value it can take."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from numpy.exceptions import AxisError

from pydsl.errors import CompileError
from pydsl.frontend.numbers import as_index, every
from pydsl.frontend.raising import fail, require
from pydsl.frontend.values import ArrayValue, Extent
from pydsl.library.arrays.control import choose
from pydsl.library.arrays.extents import equal, less, wrapped


def as_sequence(value: Any) -> Sequence[Any]:
    if isinstance(value, ArrayValue) and value.ndim:
        raise CompileError(
            "the number of these axes must be known at compile time",
            help="unpack them, and pass a tuple of fixed length",
        )
    return value if isinstance(value, tuple | list | range) else (value,)


def checked_axis(axis: Any, ndim: int) -> Extent:
    """An axis counted from the front."""
    index = as_index(axis)
    ok = every([less(-ndim - 1, index), less(index, ndim)])
    message = f"axis {{}} is out of bounds for array of dimension {ndim}"
    if ok is False or ndim == 0:
        fail(AxisError, message.format(index if isinstance(index, int) else "given"))
    require(ok, AxisError, message, index)
    return wrapped(index, ndim)


def with_axes(axes: Any, ndim: int, build: Callable[[tuple[int, ...]], Any]) -> Any:
    """What `build` gives for one axis or several, which must differ."""
    indices = [checked_axis(axis, ndim) for axis in as_sequence(axes)]

    def resolve(known: tuple[int, ...], candidate: int = 0) -> Any:
        if len(set(known)) < len(known):
            fail(ValueError, "repeated axis")
        if len(known) == len(indices):
            return build(known)
        index = indices[len(known)]
        if isinstance(index, int):
            return resolve((*known, index))
        return choose(
            candidate == ndim - 1 or equal(index, candidate),
            lambda: resolve((*known, candidate)),
            lambda: resolve(known, candidate + 1),
        )

    return resolve(())


def with_axis(axis: Any, ndim: int, build: Callable[[int], Any]) -> Any:
    return with_axes((axis,), ndim, lambda axes: build(axes[0]))
