"""Gaussian elimination and Cholesky's method, on one matrix, in blocks that go through `@`."""

from __future__ import annotations

from typing import Any

import numpy as np

from pydsl.frontend.registry import routine
from pydsl.library.routines.products import conjugated
from pydsl.library.routines.tools import part

_BLOCK = 32


def _block(a: Any, top: Any, height: Any, left: Any, width: Any) -> Any:
    return part(part(a, top, height), left, width, axis=1)


def _subtract_row(a: Any, target: Any, factor: Any, source: Any, start: Any) -> None:
    """Take a multiple of one row from another, from a column on."""
    for column in range(start, a.shape[1]):
        a[target, column] -= factor * a[source, column]


def _divide_row(a: Any, row: Any, divisor: Any, start: Any) -> None:
    for column in range(start, a.shape[1]):
        a[row, column] /= divisor


def _exchange_rows(a: Any, first: Any, second: Any) -> None:
    for column in range(a.shape[1]):
        a[first, column], a[second, column] = a[second, column], a[first, column]


def _largest(a: Any, row: Any, start: Any) -> Any:
    """The column of a row's largest item, by the measure that LAPACK uses."""
    best, size = start, -1.0
    for column in range(start, a.shape[1]):
        item = a[row, column]
        if (magnitude := abs(item.real) + abs(item.imag)) > size:
            best, size = column, magnitude
    return best


def _eliminate_panel(a: Any, panel: Any, start: Any) -> Any:
    """Factor a few columns, held as the rows of `panel`. Gives the number of rows exchanged."""
    exchanges = 0
    for k in range(len(panel)):
        if (pivot := _largest(panel, k, k)) != k:
            exchanges += 1
            _exchange_rows(panel.T, k, pivot)
            _exchange_rows(a, start + k, start + pivot)
        if panel[k, k] != 0:
            _divide_row(panel, k, panel[k, k], k + 1)
            for row in range(k + 1, len(panel)):
                _subtract_row(panel, row, panel[row, k], k, k + 1)
    return exchanges


@routine
def _catch_up(a: Any, done: Any, top: Any, height: Any, left: Any, width: Any) -> None:
    """Apply to one block the row operations of the first `done` columns."""
    block = _block(a, top, height, left, width)
    block -= _block(a, top, height, 0, done) @ _block(a, 0, done, left, width)


@routine
def triangulate(a: Any) -> Any:
    """Make the leading square upper triangular, by row operations with partial pivoting.

    Their factors are left below the diagonal. Gives the number of rows exchanged.
    """
    (height, width), exchanges = a.shape, 0
    for start in range(0, height, _BLOCK):
        size = min(_BLOCK, height - start)
        stop = start + size
        if start > 0:
            _catch_up(a, start, start, height - start, start, size)
        columns = _block(a, start, height - start, start, size).T
        panel = columns.copy()
        exchanges += _eliminate_panel(a, panel, start)
        columns[...] = panel
        if start > 0:
            _catch_up(a, start, start, size, stop, width - stop)
        for row in range(start, stop):
            for k in range(start, row):
                _subtract_row(a, row, a[row, k], k, stop)
    return exchanges


@routine
def substitute(a: Any) -> Any:
    """The solutions for an upper triangle, whose right-hand sides are the columns after it."""
    height, count = len(a), a.shape[1] - len(a)
    x = part(a, height, count, axis=1).copy()
    for stop in range(height, 0, -_BLOCK):
        size = min(_BLOCK, stop)
        start = stop - size
        if stop < height:
            rows = part(x, start, size)
            rows -= _block(a, start, size, stop, height - stop) @ part(x, stop, height - stop)
        for row in range(stop - 1, start - 1, -1):
            for k in range(row + 1, stop):
                _subtract_row(x, row, a[row, k], k, 0)
            _divide_row(x, row, a[row, row], 0)
    return x


@routine
def factor_positive(a: Any) -> Any:
    """Replace the upper triangle by its Cholesky factor. Gives whether there is one."""
    for start in range(0, len(a), _BLOCK):
        size, width = min(_BLOCK, len(a) - start), len(a) - start
        if start > 0:
            rows, above = _block(a, start, size, start, width), _block(a, 0, start, start, width)
            rows -= conjugated(part(above, 0, size, axis=1)).T @ above
        for row in range(start, start + size):
            for k in range(start, row):
                _subtract_row(a, row, np.conj(a[k, row]), k, row)
            if a[row, row].real <= 0:
                return False
            a[row, row] = root = np.sqrt(a[row, row].real)
            _divide_row(a, row, root, row + 1)
    return True
