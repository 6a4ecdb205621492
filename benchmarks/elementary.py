"""The time of each elementary function, on an array in cache, as a ratio to NumPy's.

Run it as `python benchmarks/elementary.py [NAME...]`.
"""

import sys
import time

import numpy as np

import pydsl

SIZE = 8192
UNARY = "exp exp2 expm1 sinh cosh tanh log log2 log10 log1p sin cos tan arcsin arccos arctan"
NAMES = [*UNARY.split(), "arcsinh", "arctanh", "cbrt", "arctan2", "power", "fmod"]


def kernel_for(ufunc):
    def unary(x, out):
        ufunc(x, out=out)

    def binary(x, y, out):
        ufunc(x, y, out=out)

    return pydsl.compile(unary if ufunc.nin == 1 else binary, threads=1)


def best_time(function, arguments, calls=20, trials=15):
    times = []
    for _ in range(trials):
        start = time.thread_time()
        for _ in range(calls):
            function(*arguments)
        times.append(time.thread_time() - start)
    return min(times)


def speedup(ufunc, dtype):
    inputs = np.random.default_rng(0).uniform(0.01, 1, (ufunc.nin, SIZE)).astype(dtype)
    kernel, arguments = kernel_for(ufunc), (*inputs, np.empty(SIZE, dtype))
    kernel(*arguments)
    np.testing.assert_array_max_ulp(arguments[-1], ufunc(*inputs), 4)
    return best_time(ufunc, arguments) / best_time(kernel, arguments)


def main():
    print(f"{'times NumPy':12}{'float32':>9}{'float64':>9}")
    for name in sys.argv[1:] or NAMES:
        ratios = [speedup(getattr(np, name), dtype) for dtype in (np.float32, np.float64)]
        print(f"{name:12}" + "".join(f"{ratio:9.2f}" for ratio in ratios))


if __name__ == "__main__":
    main()
