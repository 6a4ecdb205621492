"""Forms that ordinary programs use beyond loops and arithmetic."""

import dataclasses
import enum
import functools
import itertools
import operator
from typing import NamedTuple

import numpy as np
import pytest

import pydsl
from python_oracle import on, refusal

VECTOR = np.array([3.0, -1.0, 4.0, -1.5])
MATRIX = np.arange(12, dtype=np.int16).reshape(3, 4)


class Point(NamedTuple):
    x: float
    y: float

    def __add__(self, other):
        return Point(self.x + other.x, self.y + other.y)

    def __mul__(self, factor):
        return Point(self.x * factor, self.y * factor)

    def __rmul__(self, factor):
        return self * factor

    def __lt__(self, other):
        if not isinstance(other, Point):
            return NotImplemented
        return self.y < other.y

    def __bool__(self):
        return self.x != 0


@dataclasses.dataclass(frozen=True, eq=False)
class Ring:
    items: np.ndarray

    def __len__(self):
        return len(self.items)

    def __getitem__(self, position):
        return self.items[position % len(self)]

    def __eq__(self, other):
        return len(self) == len(other)


class Turn(enum.IntEnum):
    LEFT = 1
    RIGHT = 3

    def __neg__(self):
        return Turn(4 - self.value)


@on((Point(0.0, 2.0), Point(3.0, 1.0)), (Point(1.0, 0.5), Point(0.5, 1.0)))
def test_a_named_tuple_defines_its_operators(p, q):
    total = p
    total += q
    return total, p * 2, 2 * p, p < q, p < (1.0, 1.0), bool(p), 1 if p else 0, max(p, q)


@on((Ring(VECTOR), 6), (Ring(VECTOR[:0]), 1))
def test_a_dataclass_defines_its_operators(ring, position):
    return not ring, ring != Ring(VECTOR), ring[position]


@on((Turn.LEFT,), (Turn.RIGHT,))
def test_an_enum_defines_its_operators(turn):
    return -turn, -Turn.LEFT, turn + 1


def test_a_reflected_operator_beside_an_array_is_refused():
    assert "make an array of this Point" in str(refusal(lambda a: a * Point(1, 2), VECTOR[:2]))


def test_a_stored_flat_iterator_is_refused():
    def twice(a):
        elements = a.flat
        return sum(elements), sum(elements)

    assert "would hold an iterator" in str(refusal(twice, MATRIX))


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


@dataclasses.dataclass
class Layer:
    weights: np.ndarray


@on((Layer(VECTOR), VECTOR, 1))
def test_updating_an_array_that_a_container_holds(layer, a, position):
    layer.weights -= 0.5
    held = [a, a * 2]
    held[position] += layer.weights
    held[0] *= 3
    return layer.weights, held[1]


@on((MATRIX,))
def test_options_beside_a_filtered_comprehension(a):
    return np.array([row[0] for row in a if row[1] > 1], np.float32, ndmin=2)
