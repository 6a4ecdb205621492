"""Fusion of a producer into a matrix-vector product."""

import numpy as np
import pytest

import pydsl
from support.python_oracle import assert_same_as_python

A, X = np.arange(35.0).reshape(5, 7), np.arange(7.0)


@pytest.mark.parametrize(
    ("function", "allocations"),
    [
        (lambda a, x: 2 * a @ x, 1),
        (lambda a, x: a[:, 0] @ (a - x), 1),
        (lambda a, x: np.dot(a[0] - x, a[0] - x), 1),
        (lambda a, x: a @ np.sqrt(x * x), 2),
    ],
)
def test_a_product_with_a_vector_takes_in_its_largest_operand(function, allocations):
    assert pydsl.compile(function).mlir(A, X).count("memref.alloc") == allocations
    assert_same_as_python(function, (A, X), (A[:, ::-1], X[::-1]), (A[:, :0], X[:0]))
