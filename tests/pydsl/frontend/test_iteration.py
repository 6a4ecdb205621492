"""Comprehensions, generators, and the functions that consume iterables."""

import functools
import itertools
import operator

import numpy as np
import pytest

import pydsl
from support.python_oracle import on, refusal

VECTOR = np.array([3.0, -1.0, 4.0, -1.5])
MATRIX = np.arange(12, dtype=np.int16).reshape(3, 4)


def test_a_stored_flat_iterator_is_refused():
    def twice(a):
        elements = a.flat
        return sum(elements), sum(elements)

    assert "would hold an iterator" in str(refusal(twice, MATRIX))


@on((MATRIX,), (MATRIX > 4,))
def test_the_builtin_sum_of_arrays(a):
    return sum(a), sum(a[i] * 0.5 for i in range(len(a)) if a[i].any()), sum(a[:0], a[0] * 1)


def test_a_sum_of_no_arrays_raises():
    with pytest.raises(ValueError, match="sum of no arrays"):
        pydsl.compile(lambda a: sum(a))(MATRIX[:0])


@on((VECTOR, 0.0), (VECTOR, 9.0), (np.arange(40.0), 1.0))
def test_a_filtered_comprehension_as_an_array(a, least):
    return np.array([x for x in a if x > least]), np.sum([x * y for x in a for y in a[:2]])


@on((MATRIX,))
def test_rows_from_a_comprehension(a):
    return np.array([row for row in a if row[0]]), np.stack([row * 2 for row in a], 1)


def test_an_empty_comprehension_of_another_dtype_raises():
    with pytest.raises(ValueError, match="another dtype or rank"):
        pydsl.compile(lambda n: np.array([i for i in range(n) if i > 9]))(3)


@on((32, 1), (65, -1), (300, 0), (np.uint8(10), 3))
def test_constant_bytes(code, position):
    return code in b" \n", b"abc"[position], sum(byte * position for byte in b"\xff\x01")


@on((3,), (0,))
def test_products_and_reduce(n):
    weighted = sum(i * j - k + m for i, j, k, m in itertools.product(range(n), (1, 2), repeat=2))
    return weighted, functools.reduce(operator.sub, range(n))


@on((VECTOR,), (VECTOR[:0],))
def test_enumerate_of_a_generator(a):
    total = np.float64(0)
    for i, (j, x) in enumerate(enumerate((x for x in a if x < 4), 5)):
        if x == -1:
            continue
        total += (10 * i + j) * x
    for k, (row, column) in enumerate(np.ndindex(len(a), 2)):
        total += k * row + column
        if k == 4:
            break
    return total, tuple(enumerate(x for x in (1, 2.5)))


@on((MATRIX,))
def test_options_beside_a_filtered_comprehension(a):
    return np.array([row[0] for row in a if row[1] > 1], np.float32, ndmin=2)


def _noted(log, digit):
    log[0] = log[0] * 10 + digit
    return digit


@on(*[(np.zeros(1), np.ones(length)) for length in (0, 2, 3, 4)])
def test_zip_computes_each_item_in_its_turn(log, a):
    for _, y in zip((_noted(log, k) for k in (1, 2, 3)), (5, 6), strict=False):
        _noted(log, y)
    for x, (n, y) in zip(a, enumerate(map(lambda k: _noted(log, k), (1, 2, 3))), strict=False):  # noqa: C417
        if x + y + n > 5:
            break
        _noted(log, 7)
    first, log[0] = log[0], 0
    nested = tuple(_noted(log, k + 1) for k in (_noted(log, j) for j in (1, 3)))
    for _ in zip((_noted(log, k) for k in (1, 2, 3)), a, strict=True):
        _noted(log, 8)
    return first, nested


@on((0,), (1,))
def test_zip_takes_no_item_past_its_end(n):
    return tuple(x for _, x in zip(range(1), (6 // k for k in (1, n)), strict=False))


@on((1,))
def test_a_strict_zip_of_a_generator_raises_after_its_last_item(n):
    cells = tuple(zip(np.ndindex(1, 2), (n * k for k in (1, 2)), strict=True))
    return cells, tuple(zip((n * k for k in (1, 2)), (1, 2, 3), strict=True))


@on((1,))
def test_zip_with_a_tuple_reads_each_element_in_its_turn(n):
    a = np.ones(3)
    for x, k in zip(a, (1, 2, 0), strict=True):
        a[k] += x + n
    for k, x in zip([1, 2], reversed(a), strict=False):
        a[1] += x * k
    return a


@on((np.zeros(1),))
def test_unpacking_takes_one_item_too_many(log):
    _, _ = (_noted(log, k) for k in (1, 2, 3, 4))
