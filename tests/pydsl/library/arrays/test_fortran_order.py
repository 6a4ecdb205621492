"""Elementwise results keep Fortran order, so that nothing is transposed on the way."""

import numpy as np
import pytest

import pydsl
from support.python_oracle import assert_same_as_python

COLUMNS = np.asfortranarray(np.arange(60.0).reshape(3, 4, 5))


@pytest.mark.parametrize(
    "function",
    [
        lambda a: a * 2 + a,
        lambda a: np.where(a > 9, a, 0).clip(1, 20),
        lambda a: a - a[0, 0] * a[:, :1, :1],
        lambda a: np.divmod(a, 7)[1],
        lambda a: a[1:, ::2] + 1,
    ],
)
def test_fortran_order_is_kept(function):
    assert pydsl.compile(function)(COLUMNS).flags.f_contiguous
    assert_same_as_python(function, (COLUMNS,))


def test_a_conversion_is_row_major():
    assert pydsl.compile(lambda a: a.astype(np.float32, order="C"))(COLUMNS).flags.c_contiguous


def test_such_results_mix_with_all_else():
    def mixture(a, n):
        b = a + 1
        for _ in range(n):
            b = b * 2 + np.ones(a.shape)
        b[b > 50] = 0
        a[1:] = (a * 3)[:-1]
        return b.reshape(4, -1), (a * 2).ravel(), (a * a).sum(axis=1), (a[0] * 2) @ (a[1] + 1).T

    assert_same_as_python(mixture, (COLUMNS, 0), (COLUMNS, 2))
