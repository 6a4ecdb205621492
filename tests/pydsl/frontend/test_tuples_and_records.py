"""Tuples, named tuples and dataclasses."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import pydsl
from support.python_oracle import on


class Point(NamedTuple):
    x: float
    y: float = 0.0

    def moved(self, by):
        return Point(self.x + by, y=self.y)


@dataclass
class Spring:
    stiffness: float
    rest: np.ndarray
    damping: float = 0.5
    UNIT = 10

    @property
    def softness(self):
        return self.UNIT / self.stiffness

    def force(self, i):
        return -self.stiffness * self.rest[i]


@on((Point(1.0, 2.0), 3))
def test_named_tuples(point, steps):
    for _ in range(steps):
        point = point.moved(0.5)
    x, _ = point
    return point, point._replace(y=x), Point(x)[1], len(point)


@on((Spring(4.0, np.arange(3.0)),))
def test_dataclass_arguments(spring):
    spring.rest[0] = spring.damping
    return spring.force(2), spring.softness, Spring(1.0, spring.rest).damping


SPRING = Spring(2.0, np.arange(3.0))
SETTINGS = {"gain": 3}


def test_objects_from_outside_are_read_afresh(monkeypatch):
    kernel = pydsl.compile(lambda i: SPRING.force(i) * SETTINGS["gain"])
    assert kernel(1) == -6
    monkeypatch.setattr(SPRING, "stiffness", 5.0)
    assert kernel(1) == -15
    monkeypatch.setitem(SETTINGS, "gain", 1)
    assert kernel(1) == -5
    monkeypatch.setattr(SPRING, "rest", np.ones(3, "f4"))
    SPRING.rest[1] = 2
    assert repr(kernel(1)) == "np.float32(-10.0)"


@on((1, 2), (2, 1), (2, 2), (2, 3))
def test_tuples_compare_in_order(a, b):
    return (a, b) < (2, 2), (a, b) >= (2,), (a, b) == (2, 2), a in (0, b), b not in [1, 3]


@on((0,), (-1,), (2,), (3,), (-4,))
def test_a_tuple_at_a_run_time_index(i):
    return ((1, 2.0), (3, 4.0), (5, 6.0))[i], (4, 7, 4).count(i + 4), (0, 2, -1).index(i)


@on(((1, 2, 3),), ((1, 2),), (np.arange(2),), (np.arange(3),), (5,))
def test_unpacking_the_wrong_length(items):
    a, b = items
    return a + b


VECTOR = np.array([3.0, -1.0, 4.0, -1.5])


@dataclass
class Layer:
    weights: np.ndarray


@on((Layer(VECTOR), VECTOR, 1))
def test_updating_an_array_that_a_container_holds(layer, a, position):
    layer.weights -= 0.5
    held = [a, a * 2]
    held[position] += layer.weights
    held[0] *= 3
    return layer.weights, held[1]
