"""Diagonals and triangles."""

# mypy: allow-untyped-defs, allow-untyped-calls, no-check-untyped-defs

from __future__ import annotations

import operator

import numpy as np

from pydsl.frontend.registry import implements
from pydsl.library.arrays.arguments import methods
from pydsl.library.routines.tools import check, check_equal, known, one_of, tabulate


@implements(np.eye)
def eye(N, M=None, k=0, dtype=float, order="C"):
    one_of(order, "order", "C", "F")
    offset = operator.index(k)
    return tabulate((N, N if M is None else M), dtype, lambda i, j: j - i == offset)


@implements(np.identity)
def identity(n, dtype=None):
    return np.eye(n, dtype=dtype)


@implements(np.tri)
def tri(N, M=None, k=0, dtype=float):
    shape = max(N, 0), max(N if M is None else M, 0)
    return tabulate(shape, dtype, lambda i, j: j - i <= k)


@implements(np.tril)
def tril(m, k=0):
    m = np.asarray(m)
    return np.where(np.tri(*m.shape[-2:], k=k, dtype=bool), m, m.dtype.type(0))


@implements(np.triu)
def triu(m, k=0):
    m = np.asarray(m)
    return np.where(np.tri(*m.shape[-2:], k=k - 1, dtype=bool), m.dtype.type(0), m)


@implements(np.tril_indices)
def tril_indices(n, k=0, m=None):
    return np.nonzero(np.tri(n, m, k, bool))


@implements(np.triu_indices)
def triu_indices(n, k=0, m=None):
    return np.nonzero(~np.tri(n, m, k - 1, bool))


@implements(np.diag_indices)
def diag_indices(n, ndim=2):
    return (np.arange(n),) * known(ndim, "ndim")


@implements(np.diag)
def diag(v, k=0):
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
def fill_diagonal(a, val, wrap=False):
    one_of(wrap, "wrap", False)
    check(a.ndim >= 2, ValueError, "array must be at least 2-d")
    if a.ndim > 2:
        check_equal(a.shape[1:], a.shape[:-1], "All dimensions of input must be of equal length")
    values = np.array(val, a.dtype).ravel()
    for i in range(min(a.shape) if len(values) else 0):
        a[(i,) * a.ndim] = values[i % len(values)]


@implements(np.trace)
def trace(a, offset=0, axis1=0, axis2=1, dtype=None, out=None):
    return np.diagonal(a, offset, axis1, axis2).sum(-1, dtype, out)


methods(np.trace)
