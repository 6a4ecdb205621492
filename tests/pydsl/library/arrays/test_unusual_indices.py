"""Ranges, bools and masks of no axes as indices."""

import numpy as np

from support.python_oracle import on

MATRIX = np.arange(12, dtype=np.int16).reshape(3, 4)


@on((MATRIX, 3), (MATRIX, 0), (MATRIX, 4))
def test_a_range_as_an_index(a, n):
    a[range(n), range(1, n + 1)] -= 1
    return a[range(n)], a[range(0)], a[:, range(n, -1, -2)]


@on((MATRIX, True), (MATRIX, False), (MATRIX, np.False_))
def test_a_bool_as_an_index(a, flag):
    a[1, flag] += 5
    return a[flag], a[:, flag], a[[0], ..., flag], a[True, flag], a[0, 1, flag]


@on((np.array(-2.0),), (np.array(2.0),))
def test_a_mask_of_no_axes(a):
    a[a < 0] = 0
    return a[a > 0], (a + 1)[None], (a + 1)[()]


@on(*((MATRIX, np.ones(n, bool), np.ones(m, bool)) for n, m in [(0, 4), (3, 0), (0, 0), (2, 4)]))
def test_an_empty_mask_fits_an_axis_of_any_length(a, rows, columns):
    a[rows] += 1
    a[0][columns] = 7
    return a[rows], a[rows, 1:], a[:, columns], a[1][columns]
