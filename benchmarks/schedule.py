"""The textbook matmul under several schedules, beside `Vector` code and Numba, on one thread.

python benchmarks/schedule.py [N]
"""

import runpy
import sys
import time
import timeit
from pathlib import Path

import numba
import numpy as np

import pydsl

example = runpy.run_path(str(Path(__file__).parent.parent / "examples" / "schedule.py"))
matmul = example["matmul"]
Lanes = pydsl.Vector[pydsl.f32, 16]


def by_hand(a, b, c):
    """The same 4 by 16 tile, without fused multiply-add."""
    for i in range(0, a.shape[0], 4):
        for j in range(0, b.shape[1], 16):
            c0, c1 = Lanes.load(c, i, j), Lanes.load(c, i + 1, j)
            c2, c3 = Lanes.load(c, i + 2, j), Lanes.load(c, i + 3, j)
            for k in range(a.shape[1]):
                row = Lanes.load(b, k, j)
                c0 += Lanes.splat(a[i, k]) * row
                c1 += Lanes.splat(a[i + 1, k]) * row
                c2 += Lanes.splat(a[i + 2, k]) * row
                c3 += Lanes.splat(a[i + 3, k]) * row
            c0.store(c, i, j)
            c1.store(c, i + 1, j)
            c2.store(c, i + 2, j)
            c3.store(c, i + 3, j)


def register_tile(*points):
    def schedule(s):
        s.interchange(s.tile("i", 4), s.tile("j", 16), *points)
        s.unroll("i", 4)
        s.vectorize("j", 16)

    return schedule


SCHEDULES = {
    "no schedule": None,
    "examples/schedule.py": example["blocked"],
    "4x16 tile, k inside": register_tile("i", "j", "k"),
    "4x16 tile, k outside": register_tile("k", "i", "j"),
}
kernels = {name: pydsl.compile(matmul, schedule=s, threads=1) for name, s in SCHEDULES.items()}
kernels |= {"4x16 tile, Vector": pydsl.compile(by_hand, threads=1), "Numba": numba.njit(matmul)}

n = int(sys.argv[1]) // 16 * 16 if sys.argv[1:] else 480
a, b = np.random.default_rng(0).random((2, n, n), np.float32)
results = []
for name, kernel in kernels.items():
    results.append(c := np.zeros_like(a))
    runs = timeit.repeat(lambda: kernel(a, b, c), timer=time.thread_time, number=1, repeat=6)  # noqa: B023
    print(f"{name:22} {2 * n**3 / min(runs) / 1e9:6.1f} GFLOP/s")
    np.testing.assert_array_equal(c, results[0])
print(f"float32, n = {n}; all results have identical bits")
