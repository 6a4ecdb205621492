"""`Vector`: explicit SIMD values."""

import numpy as np

from pydsl import Vector, f32
from support.python_oracle import on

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
