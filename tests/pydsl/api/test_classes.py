"""`compile` on a class."""

import numpy as np

import pydsl
from pydsl import Array, f64
from support.upstream import mlir_opt


@pydsl.compile
class Geometry:
    def square(x: f64):
        return x * x

    @staticmethod
    def norm(v: Array[f64, None]):
        return Geometry._root(sum(Geometry.square(x) for x in v))

    def _root(x):
        return x**0.5

    def scaled(v, factor):
        return Geometry.norm(v) * factor


def test_a_class_is_one_module():
    assert Geometry.scaled(np.array([3.0, 4.0]), 2) == 10
    text = mlir_opt(Geometry.mlir(scaled=(np.ones(2), 2)))
    headings = [line.split("(")[0].strip() for line in text.splitlines() if "func.func" in line]
    assert headings == [
        f"func.func {name}" for name in ("@square", "@norm", "@scaled", "private @_root")
    ]
    assert "@scaled" not in Geometry.mlir()


def test_methods_call_each_other_without_recompiling():
    @pydsl.compile
    class Counter:
        def __init__(self, step):
            self.step = step

        def next(self, n):
            return n + self.step

        def twice(self, n):
            return self.next(self.next(n))

    counter = Counter(3)
    assert counter.twice(1) == 7
    counter.step = 5
    assert counter.twice(1) == 11
