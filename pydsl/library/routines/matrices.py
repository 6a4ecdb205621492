"""Diagonals and triangles."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from pydsl.frontend.registry import implements
from pydsl.library.arrays.arguments import methods
from pydsl.library.routines.tools import check, check_equal, known, one_of, tabulate


@implements(np.eye)
def eye(N: Any, M: Any = None, k: Any = 0, dtype: Any = float, order: Any = "C") -> Any:
    one_of(order, "order", "C", "F")
    offset = operator.index(k)
    return tabulate((N, N if M is None else M), dtype, lambda i, j: j - i == offset)


@implements(np.identity)
def identity(n: Any, dtype: Any = None) -> Any:
    return np.eye(n, dtype=dtype)


@implements(np.tri)
def tri(N: Any, M: Any = None, k: Any = 0, dtype: Any = float) -> Any:
    shape = max(N, 0), max(N if M is None else M, 0)
    return tabulate(shape, dtype, lambda i, j: j - i <= k)


@implements(np.tril)
def tril(m: Any, k: Any = 0) -> Any:
    m = np.asarray(m)
    return np.where(np.tri(m.shape[-2:][0], m.shape[-1], k, bool), m, m.dtype.type(0))


@implements(np.triu)
def triu(m: Any, k: Any = 0) -> Any:
    m = np.asarray(m)
    return np.where(np.tri(m.shape[-2:][0], m.shape[-1], k - 1, bool), m.dtype.type(0), m)


@implements(np.tril_indices)
def tril_indices(n: Any, k: Any = 0, m: Any = None) -> Any:
    return np.nonzero(np.tri(n, m, k, bool))


@implements(np.triu_indices)
def triu_indices(n: Any, k: Any = 0, m: Any = None) -> Any:
    return np.nonzero(~np.tri(n, m, k - 1, bool))


@implements(np.diag_indices)
def diag_indices(n: Any, ndim: Any = 2) -> Any:
    return (np.arange(n),) * known(ndim, "ndim")


@implements(np.diag)
def diag(v: Any, k: Any = 0) -> Any:
    v = np.asarray(v)
    check(v.ndim in (1, 2), ValueError, "Input must be 1- or 2-d.")
    if v.ndim == 2:
        return np.diagonal(v, k)
    size, top, left = len(v) + abs(k), max(-k, 0), max(k, 0)
    matrix = np.zeros((size, size), v.dtype)
    for i in range(len(v)):
        matrix[top + i, left + i] = v[i]
    return matrix


@implements(np.fill_diagonal)
def fill_diagonal(a: Any, val: Any, wrap: Any = False) -> None:
    one_of(wrap, "wrap", False)
    check(a.ndim >= 2, ValueError, "array must be at least 2-d")
    if a.ndim > 2:
        check_equal(a.shape[1:], a.shape[:-1], "All dimensions of input must be of equal length")
    values = np.array(val, a.dtype).ravel()
    for i in range(min(a.shape) if len(values) else 0):
        a[(i,) * a.ndim] = values[i % len(values)]


@implements(np.trace)
def trace(
    a: Any, offset: Any = 0, axis1: Any = 0, axis2: Any = 1, dtype: Any = None, out: Any = None
) -> Any:
    return np.diagonal(a, offset, axis1, axis2).sum(-1, dtype, out)


methods(np.trace)
