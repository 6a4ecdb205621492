"""Operators that a user's class defines."""

import dataclasses
import enum
from typing import NamedTuple

import numpy as np

from support.python_oracle import on, refusal

VECTOR = np.array([3.0, -1.0, 4.0, -1.5])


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
