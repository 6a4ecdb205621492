"""Simplifying and lowering affine ops, against Python's arithmetic."""

import itertools
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ir
import pydsl
from dialects import affine, arith, func
from dialects.affine.simplify import simplify
from ir.affine import AffineConstant, AffineDim, AffineSymbol
from ir.builtin import Module
from ir.types import FunctionType, MemRefType, f64, index
from support.comparison import assert_same
from support.upstream import mlir_opt

small, positive = st.integers(-6, 6), st.integers(1, 6)


def grow(parts):
    return st.one_of(
        st.builds(lambda a, b: a + b, parts, parts),
        st.builds(lambda a, n: a * n, parts, small),
        st.builds(lambda a, n: a // n, parts, positive),
        st.builds(lambda a, n: a % n, parts, positive),
        st.builds(lambda a, n: a.ceildiv(n), parts, positive),
    )


leaves = st.sampled_from([AffineDim(0), AffineDim(1), AffineSymbol(0)]) | small.map(AffineConstant)


@given(st.recursive(leaves, grow, max_leaves=12))
def test_simplifying_keeps_the_value(expr):
    for i, j, n in itertools.product([-7, 0, 5], repeat=3):
        assert simplify(expr).evaluate([i, j], [n]) == expr.evaluate([i, j], [n])


PROGRAM = """
func.func @f(%n: index, %out: memref<?x6xi64>) -> (i64, f64) {
  %one = arith.constant 1 : i64
  affine.for %i = -5 to min affine_map<()[s0] -> (s0 - 5, 6)>()[%n] {
    %a = affine.apply affine_map<(d0) -> (d0 floordiv 3 + (d0 ceildiv 4) * 10)>(%i)
    %b = affine.max affine_map<(d0) -> (d0 mod 4, d0)>(%i)
    %c:3 = affine.delinearize_index %i into (2, 3) : index, index, index
    %d = affine.linearize_index [%c#2, %c#0] by (%n) : index
    %e = affine.if affine_set<(d0) : (d0 mod 2 == 0, d0 >= 0)>(%i) -> index {
      affine.yield %i : index
    } else {
      affine.yield %n : index
    }
    %row = vector.from_elements %a, %b, %c#0, %c#1, %d, %e : vector<6xindex>
    %numbers = arith.index_cast %row : vector<6xindex> to vector<6xi64>
    affine.vector_store %numbers, %out[%i + 5, 0] : memref<?x6xi64>, vector<6xi64>
  }
  %r:2 = affine.parallel (%i, %j) = (0, 1) to (symbol(%n), 6) step (1, 2)
      reduce ("addi", "maximumf") -> (i64, f64) {
    %x = affine.load %out[%i, %j] : memref<?x6xi64>
    %y = arith.sitofp %x : i64 to f64
    affine.yield %x, %y : i64, f64
  }
  return %r#0, %r#1 : i64, f64
}
"""


@pytest.mark.parametrize("passes", ["lower-affine", "canonicalize,lower-affine"])
def test_lowered_program_agrees_with_python(passes):
    module = ir.parse(PROGRAM)
    ir.run_passes(module, passes)
    assert "affine" not in str(module)
    expected = np.zeros((13, 6), np.int64)
    for i in range(-5, 6):
        rounded = i // 3 + math.ceil(i / 4) * 10
        chosen = i if i % 2 == 0 and i >= 0 else 13
        expected[i + 5] = rounded, max(i % 4, i), i // 6, i // 3 % 2, i % 3 * 13 + i // 6, chosen
    out = np.zeros_like(expected)
    assert pydsl.jit(module).f(13, out) == (expected[:, 1::2].sum(), expected[:, 1::2].max())
    assert_same(out, expected)


def test_every_op_lowers_to_what_upstream_accepts():
    module = ir.parse(Path(__file__).with_name("syntax.mlir").read_text(encoding="utf-8"))
    ir.run_passes(module, "lower-affine")
    assert "affine." not in mlir_opt(str(module))


def test_linearizing_builders():
    module = Module()
    with module.body:
        function = func.Func("transposed", FunctionType([index, index], [index]))
    position, columns = function.arguments
    with function.body:
        row, column = affine.delinearize(position, [3, columns])
        func.Return([affine.linearize([column, row], [columns, 3], disjoint=True)])
    assert pydsl.jit(module).transposed(7, 5) == np.arange(15).reshape(5, 3).T.flat[7]


def test_loop_builders():
    module = Module()
    with module.body:
        function = func.Func("evens", FunctionType([MemRefType((None,), f64), index], [f64]))
    buffer, count = function.arguments

    def add(i, total):
        return arith.AddF(total, affine.load(buffer, [affine.apply(lambda d: 2 * d, i)])).result

    with function.body:
        func.Return(affine.for_loop(0, count, 1, [arith.constant(0.0, f64)], add))
    assert pydsl.jit(module).evens(np.arange(8.0), 4) == 12
