"""The scheduled i-j-k matmul of examples/schedule.py beside Numba's, at n = 512 on one thread.

python benchmarks/schedule.py
"""

import runpy
import timeit
from pathlib import Path

import numba
import numpy as np

example = runpy.run_path(str(Path(__file__).parent.parent / "examples" / "schedule.py"))
a, b = np.random.default_rng(0).random((2, 512, 512))
kernels = {"pydsl": example["fast"], "Numba": numba.njit(example["matmul"])}
results = {name: np.zeros_like(a) for name in kernels}
seconds = {
    name: min(timeit.repeat(lambda: kernel(a, b, results[name]), number=1, repeat=6))  # noqa: B023
    for name, kernel in kernels.items()
}
np.testing.assert_array_equal(*results.values())
print(", ".join(f"{name} {time * 1e3:.1f} ms" for name, time in seconds.items()))
print(f"{seconds['Numba'] / seconds['pydsl']:.1f}x as fast as Numba, with identical bits")
