"""`linalg-tile` and `linalg-fuse-elementwise-ops` keep NumPy's results."""

import numpy as np
import pytest

import ir
import pydsl
from dialects import linalg
from support.upstream import mlir_opt

TEXT = """
!m = tensor<?x?xi64>
!v = tensor<?xi64>
#same = affine_map<(i, j) -> (i, j)>
#window = affine_map<(i, j) -> (2 * i + j + 1)>
func.func @f(%a: !m, %b: !m, %c: !m, %v: !v, %k: !v, %o: !v) -> (!m, !v, !v) {
  %seven = arith.constant 7 : i64
  %sevens = linalg.fill ins(%seven : i64) outs(%a : !m) -> !m
  %scaled = linalg.mul ins(%a, %sevens : !m, !m) outs(%a : !m) -> !m
  %turned = linalg.generic {
    indexing_maps = [#same, affine_map<(i, j) -> (j, i)>], iterator_types = ["parallel", "parallel"]
  } ins(%scaled : !m) outs(%b : !m) {
  ^bb0(%x: i64, %old: i64):
    %i = linalg.index 0 : index
    %row = arith.index_cast %i : index to i64
    %sum = arith.addi %x, %row : i64
    %new = arith.subi %sum, %old : i64
    linalg.yield %new : i64
  } -> !m
  %squared = linalg.mul ins(%turned, %turned : !m, !m) outs(%b : !m) -> !m
  %product = linalg.matmul ins(%a, %squared : !m, !m) outs(%c : !m) -> !m
  %twice = linalg.add ins(%v, %v : !v, !v) outs(%v : !v) -> !v
  %windows = linalg.generic {
    indexing_maps = [#window, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i)>],
    iterator_types = ["parallel", "reduction"]
  } ins(%twice, %k : !v, !v) outs(%o : !v) {
  ^bb0(%x: i64, %y: i64, %total: i64):
    %term = arith.muli %x, %y : i64
    %new = arith.addi %total, %term : i64
    linalg.yield %new : i64
  } -> !v
  %reversed = linalg.generic {
    indexing_maps = [affine_map<(i) -> (9 - i)>, affine_map<(i) -> (i)>],
    iterator_types = ["parallel"]
  } ins(%v : !v) outs(%o : !v) {
  ^bb0(%x: i64, %old: i64):
    linalg.yield %x : i64
  } -> !v
  return %product, %windows, %reversed : !m, !v, !v
}
"""


@pytest.mark.parametrize(
    ("pipeline", "op_count"),
    [
        ("linalg-fuse-elementwise-ops", 4),
        ("linalg-fuse-elementwise-ops,linalg-tile{tile-sizes=2,3,2}", 4),
        ("linalg-tile{tile-sizes=3}", 8),
        ("one-shot-bufferize,linalg-tile{tile-sizes=0,2}", 8),
    ],
)
def test_the_results_stay(pipeline, op_count):
    module = ir.parse(TEXT)
    ir.run_passes(module, pipeline)
    assert len(module.find(linalg.Structured)) == op_count
    function = pydsl.jit(mlir_opt(str(module)), threads=1).f
    random = np.random.default_rng(0)
    for m, n, taps in [(5, 7, 4), (1, 0, 0)]:
        shapes = (m, n), (n, m), (m, m), 13, taps, 5
        a, b, c, v, k, o = (random.integers(-9, 9, shape) for shape in shapes)
        windows = [2 * v[2 * i + 1 :][:taps] @ k for i in range(5)]
        want = c + a @ (7 * a.T + np.arange(m) - b) ** 2, o + windows, v[9:4:-1]
        assert [x.tolist() for x in function(a, b, c, v, k, o)] == [x.tolist() for x in want]


def test_tile_sizes_are_checked():
    with pytest.raises(ir.IRError, match="tile-sizes=32"):
        ir.run_passes(ir.parse(TEXT), "linalg-tile{tile-sizes=4,-1}")
