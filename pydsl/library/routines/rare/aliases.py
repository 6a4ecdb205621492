"""Functions that are another under a new name, as the array API standard has many."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from pydsl.frontend.registry import F, implements
from pydsl.library.errstate import tested_by_steps
from pydsl.library.routines.products import conjugated
from pydsl.library.routines.tools import check, check_equal, into, known, on_axis, replaced


def implements_since(name: str) -> Callable[[F], F]:
    """`implements`, for a function that not every NumPy 2 has."""
    return implements(*filter(None, [vars(np).get(name)]))


@implements(np.fix)
def fix(x: Any, out: Any = None) -> Any:
    return np.trunc(x, out=out)


@implements(np.linalg.diagonal)
def diagonal(x: Any, /, *, offset: Any = 0) -> Any:
    return np.diagonal(x, offset, -2, -1)


@implements(np.linalg.trace)
def trace(x: Any, /, *, offset: Any = 0, dtype: Any = None) -> Any:
    return np.trace(x, offset, -2, -1, dtype)


@implements(np.linalg.matrix_transpose)
def matrix_transpose(x: Any, /) -> Any:
    return np.matrix_transpose(x)


@implements(np.linalg.outer)
def outer(x1: Any, x2: Any, /) -> Any:
    check(np.ndim(x1) == np.ndim(x2) == 1, ValueError, "Input arrays must be one-dimensional")
    return np.outer(x1, x2)


@implements(np.linalg.cross)
def cross(x1: Any, x2: Any, /, *, axis: Any = -1) -> Any:
    lengths = np.shape(x1)[axis], np.shape(x2)[axis]
    check(lengths == (3, 3), ValueError, "Both input arrays must be of 3-dimensional vectors")
    return np.cross(x1, x2, axis=axis)


@implements(np.linalg.tensordot)
def tensordot(x1: Any, x2: Any, /, *, axes: Any = 2) -> Any:
    return np.tensordot(x1, x2, axes)


@implements(np.linalg.vecdot)
def vecdot(x1: Any, x2: Any, /, *, axis: Any = -1) -> Any:
    return np.vecdot(x1, x2, axis=axis)  # type: ignore[call-overload]


@implements(np.linalg.matrix_norm)
def matrix_norm(x: Any, /, *, keepdims: Any = False, ord: Any = "fro") -> Any:
    return np.linalg.norm(x, ord, (-2, -1), keepdims)


@implements_since("matvec")
def matvec(x1: Any, x2: Any, /, out: Any = None) -> Any:
    check(np.ndim(x1) > 1 and np.ndim(x2) > 0, ValueError, "matvec: too few dimensions")
    return into(np.matmul(x1, np.expand_dims(x2, -1))[..., 0], out)


@implements_since("vecmat")
def vecmat(x1: Any, x2: Any, /, out: Any = None) -> Any:
    check(np.ndim(x1) > 0 and np.ndim(x2) > 1, ValueError, "vecmat: too few dimensions")
    return into(np.matmul(conjugated(np.expand_dims(x1, -2)), x2)[..., 0, :], out)


def _cumulative(ufunc: Any, x: Any, axis: Any, dtype: Any, out: Any, include_initial: Any) -> Any:
    x = np.atleast_1d(x)
    message = "For arrays which have more than one dimension ``axis`` argument is required."
    check(axis is not None or x.ndim == 1, ValueError, message)

    def accumulate(axis: Any) -> Any:
        if not known(include_initial, "include_initial"):
            return ufunc.accumulate(x, axis, dtype, out)
        totals = ufunc.accumulate(x, axis, dtype if dtype is not None or out is None else out.dtype)
        first = np.full(replaced(x.shape, axis, 1), ufunc.identity, totals.dtype)
        return into(np.concatenate((first, totals), axis), out, "unsafe")

    return on_axis(0 if axis is None else axis, x.ndim, accumulate)


@implements_since("cumulative_sum")
def cumulative_sum(
    x: Any, /, *, axis: Any = None, dtype: Any = None, out: Any = None, include_initial: Any = False
) -> Any:
    return _cumulative(np.add, x, axis, dtype, out, include_initial)


@implements_since("cumulative_prod")
def cumulative_prod(
    x: Any, /, *, axis: Any = None, dtype: Any = None, out: Any = None, include_initial: Any = False
) -> Any:
    return _cumulative(np.multiply, x, axis, dtype, out, include_initial)


@implements_since("unstack")
def unstack(x: Any, /, *, axis: Any = 0) -> Any:
    check(x.ndim > 0, ValueError, "Input array must be at least 1-d.")
    rows = np.moveaxis(x, axis, 0)
    return tuple([rows[k] for k in range(known(len(rows), "the length of the axis"))])


@implements(np.diagflat)
def diagflat(v: Any, k: Any = 0) -> Any:
    return np.diag(np.ravel(v), k)


@implements(np.diag_indices_from)
def diag_indices_from(arr: Any) -> Any:
    check(arr.ndim >= 2, ValueError, "input array must be at least 2-d")
    check_equal(arr.shape[1:], arr.shape[:-1], "All dimensions of input must be of equal length")
    return np.diag_indices(len(arr), arr.ndim)


@implements(np.tril_indices_from)
def tril_indices_from(arr: Any, k: Any = 0) -> Any:
    check(arr.ndim == 2, ValueError, "input array must be 2-d")
    return np.tril_indices(len(arr), k, arr.shape[1])


@implements(np.triu_indices_from)
def triu_indices_from(arr: Any, k: Any = 0) -> Any:
    check(arr.ndim == 2, ValueError, "input array must be 2-d")
    return np.triu_indices(len(arr), k, arr.shape[1])


_NEWER = map(vars(np).get, ("matvec", "vecmat", "cumulative_sum", "cumulative_prod"))
tested_by_steps(np.linalg.trace, np.linalg.outer, np.linalg.cross, np.linalg.tensordot)
tested_by_steps(np.linalg.vecdot, np.linalg.matrix_norm, *filter(None, _NEWER))
