"""`np.vectorize` of functions that compile."""

import math

import numpy as np

import pydsl
from support.python_oracle import on

GRID = np.linspace(-1, 2, 12).reshape(3, 4)
TABLE = np.array([0.5, 1.5, 2.5])

ramp = np.vectorize(lambda x: x if x > 0 else 0)
wave = np.vectorize(lambda x, shift=0.0: math.sqrt(x + shift) + 1)
split = np.vectorize(lambda n: (n * 200, n / 2), otypes=[np.int32, np.float32])


@np.vectorize
def polynomial(x):
    total = 0.0
    for weight in TABLE:
        total = total * x + weight
    return total


@on((GRID,), (GRID[::-1],), (GRID[:0],), (1.5,))
def test_the_first_result_gives_the_dtype(x):
    return ramp(x)


@on((GRID, 1), (GRID.astype("f4"), np.ones((3, 1))), (GRID, 0))
def test_keywords_broadcasting_and_exceptions(x, shift):
    return wave(x, shift=shift), polynomial(x)


@on((np.array([1, 250], np.uint8),), (np.zeros(0, np.uint8),))
def test_elements_are_python_numbers(n):
    return split(n), np.vectorize(lambda k, by: k * by[0], [float], excluded=[1])(n, (2, 3))


def test_it_is_fused():
    square = np.vectorize(lambda x: x * x if x > 0 else -x)
    kernel = pydsl.compile(lambda x: square(x) * 2 + x)
    assert kernel.mlir(GRID).count("linalg.generic") == 1
    np.testing.assert_array_equal(kernel(GRID), kernel.py_func(GRID))
