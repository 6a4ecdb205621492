"""From the DSL down: intrinsics, vectors, the special ranges, classes and generated source."""

import numpy as np
import pytest

import pydsl
from dialects import arith, math, memref
from ir.types import IntegerType, i64
from pydsl import Array, Const, Vector, affine_range, f32, f64, intrinsic, static_range
from python_oracle import assert_same_as_python, on, refusal
from support import mlir_opt
from upstream_runner import call_upstream


@intrinsic(plain=lambda x: type(x)(bin(x).count("1")))
def popcount(x):
    return math.CtPop(x)


@on((255,), (np.uint8(200),), (np.int32(7),))
def test_an_intrinsic_keeps_the_type_of_its_argument(x):
    return popcount(x), popcount(6)


@intrinsic
def widen(x, bits: Const[int]):
    return arith.ExtSI(x, IntegerType(bits))


@intrinsic
def multiply(a, b):
    return arith.MulI(a, b)


@intrinsic
def halves(wide) -> tuple:
    high = arith.ShRUI(wide, arith.constant(64, wide.type)).result
    return arith.TruncI(high, i64), arith.TruncI(wide, i64)


def test_values_of_other_types_pass_through_loops():
    @pydsl.compile
    def power(base, n):
        total = widen(1, 128)
        for _ in range(n):
            total = multiply(total, widen(base, 128))
        return halves(total)

    assert power(3, 41) == (1, 3**41 - 2**64 - 2**64 * (3**41 >> 63 & 1))
    assert "cannot return" in refusal(lambda n: widen(n, 128), 1).message
    with pytest.raises(TypeError, match="only in a kernel"):
        widen(1, 128)


def test_an_intrinsic_can_give_a_view():
    transposed = intrinsic(lambda a: memref.transpose(a, (1, 0)))
    a = np.arange(6, dtype="u2").reshape(2, 3)
    view = pydsl.compile(lambda a: transposed(a))(a)
    np.testing.assert_array_equal(view, a.T, strict=True)
    assert np.shares_memory(view, a)


def test_a_wrong_op_is_reported_at_the_call():
    error = refusal(lambda x: popcount(x), 1.5)
    assert "popcount" in error.message
    assert "math.ctpop" in error.message


F32x8 = Vector[f32, 8]
RANDOM = np.random.default_rng(0).normal(size=(3, 64)).astype(f32)


@on((RANDOM[0], RANDOM[1]), (RANDOM[0, ::2], RANDOM[1, ::-2]), (RANDOM[0], RANDOM[1, :60]))
def test_vector_dot_product(a, b):
    total = F32x8.splat(0)
    for i in range(0, len(a), F32x8.lanes):
        total = F32x8.load(a, i).fma(F32x8.load(b, i), total)
    return total.sum(), total.min(), total.max(), total[-1]


@on((RANDOM, 1, 3), (RANDOM.T, 5, 0), (RANDOM, 3, 0), (RANDOM, 0, -1), (RANDOM, -1, 62))
def test_vector_stores(a, row, column):
    lanes = Vector[f32, 3].load(a, row, column)
    (-(2 * lanes - 1) / lanes).store(a, row, column)


@on((np.arange(250, 254, dtype="u1"), 2), (np.arange(4, dtype="u1"), 4), (np.arange(4), 0))
def test_integer_vectors(a, lane):
    lanes = Vector[np.uint8, 4].load(a, 0)
    return (lanes.fma(3, lanes) ^ 5).max(), (-lanes & 7)[lane], lanes.sum()


@on((2.0,))
def test_a_static_range_gives_constants(x):
    items = (x, 3, True)
    for k in static_range(len(items) - 1, -1, -1):
        x = x * 2 + items[k]
    return x


def test_a_static_range_needs_constants():
    assert "compile time" in refusal(lambda n: sum(static_range(n)), 3).message


def blur(a, out, picks):
    total = 0.0
    for i in affine_range(1, a.shape[0]):
        for j in affine_range(i, a.shape[1] - 1):
            out[i, j] = a[i - 1, j] + a[i, j + 1] + a[0, picks[0]]
            total += out[i, j]
    return float(total)


def test_affine_loops():
    a, picks = np.arange(30.0).reshape(5, 6), np.array([-2])
    assert_same_as_python(blur, (a, np.zeros((5, 6)), picks), (a, np.zeros((3, 6)), picks))
    text = pydsl.compile(blur).mlir(a, a.copy(), picks)
    assert text.count("affine.for") == 2
    assert "affine.load %a[%i - 1, %j]" in text
    assert "affine.store" in text
    assert call_upstream(text, "blur", a, a.copy(), picks) == [blur(a, a.copy(), picks)]


def test_affine_bounds_must_be_affine():
    def ragged(lengths):
        for i in affine_range(len(lengths)):
            for _ in affine_range(lengths[i]):
                lengths[i] = 0

    assert "not affine" in refusal(ragged, np.arange(3)).message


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


def test_generated_source():
    terms = " + ".join(f"C[{k}] * x**{k}" for k in range(3))
    kernel = pydsl.from_source(f"def f(x):\n    return {terms}", {"C": (1, 2, 3)}, checks=False)
    assert kernel(2) == 17
    with pytest.raises(pydsl.CompileError, match=r"2 \|     return \{x\}"):
        pydsl.from_source("def f(x):\n    return {x}")(1)
