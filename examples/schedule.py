"""A schedule says how a textbook matmul runs, and leaves every bit of its result as it was."""

import time

import numpy as np

from pydsl import compile


def matmul(a, b, c):
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            for k in range(a.shape[1]):
                c[i, j] += a[i, k] * b[k, j]


def blocked(s, depth=64):
    s.interchange(s.tile("k", depth), s.tile("i", 4), s.tile("j", 16), "k", "i", "j")
    s.unroll("i", 4)
    s.vectorize("j", 16)


plain = compile(matmul)
fast = compile(matmul, schedule=blocked)


def calls():
    """Each kernel, with arguments for it."""
    random = np.random.default_rng(0).random
    return [(fast, (random((20, 37)), random((37, 19)), np.zeros((20, 19))))]


if __name__ == "__main__":
    a, b = np.random.default_rng(0).random((2, 256, 256))
    results = []
    for name, kernel in (("plain", plain), ("scheduled", fast)):
        results.append(np.zeros_like(a))
        kernel(a, b, np.zeros_like(a))
        start = time.perf_counter()
        kernel(a, b, results[-1])
        print(f"{name}: {(time.perf_counter() - start) * 1e3:.1f} ms")
    np.testing.assert_array_equal(*results)
