"""Kernels whose texts, between them, hold every attribute and tagged call that a release emits."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pydsl import Tensor, affine_range, f32, prange


class Case(NamedTuple):
    function: Callable
    calls: list[tuple]
    """Arguments on which the kernel agrees with plain Python. The first give the types."""
    unchecked: list[tuple]
    """More of them, which need the checks that `kernel.mlir()` leaves out."""
    overflows: list[tuple]
    """Those that need the checks too, and overflow 64 bits, which Python's integers do not."""


CASES = {}
V = np.arange(1.0, 7.0)
M = np.arange(12.0).reshape(3, 4)


def case(*calls, unchecked=(), overflows=()):
    def add(function):
        CASES[function.__name__] = Case(function, [*calls], [*unchecked], [*overflows])
        return function

    return add


@case(
    (7, 2, 3), (-7, 2, 1), (1, 0, 1), overflows=[(2**63 - 1, 1, 0), (-(2**63), 1, 0), (1, 2, 2**62)]
)
def arithmetic(a, b, c):
    return a + b, a - b, b * c, a // b


@case((M, 1, 2), (M, -1, -4), unchecked=[(M, 3, 0), (M, -4, 0), (M, 0, 4), (M, 0, -5)])
def indices(m, i, j):
    m[i, j] += 0.5
    return m[j // 4, j]


@case((M, 1), (M, -3), unchecked=[(M, 3), (M, -4)])
def row_view(m, i):
    return m[i]


@case((3, 2), (0, 2), (-1, 2), unchecked=[(2**40, 2**40)])
def sizes(n, m):
    return np.zeros((n, m))


@case((1, 0.5), (-3, 2.5), (11, 0.5), (5, -0.0), (7, 1.0))
def raises(n, x):
    if n < 0:
        raise ValueError(f"{n} is negative: {{{x:.2f}}}")
    if n > 10:
        raise KeyError(n)
    if n == 7:
        raise NotImplementedError
    assert x > 0, "not positive: 100%"
    return n * x


@case((3, 0.25, V))
def prints(n, x, v):
    print("n =", n, n > 2, f"{x:6.3f}", np.uint8(200), sep="|")
    print(v, end="!\n")


@case((0.5, 2.0), (0.5, -1.0))
def libm(x, y):
    return math.gamma(x) + math.nextafter(x, y), math.log(y)


@case((V, 6), (V, 1), (V, 4))
def broadcasts(v, n):
    return v * v[:n]


@case((V, 2.5), (V, 9.0))
def masks(v, limit):
    chosen = v[v > limit]
    v[v > limit] = chosen * 2
    return chosen


@case((V, 6), (np.arange(50_000.0), 50_000), unchecked=[(V, 7)])
def parallel_sum(v, n):
    total = 0.0
    for i in prange(n):
        total += v[i] * 2
    return total


@case((V,))
def in_order(v):
    for i in prange(1, len(v)):
        v[i] += v[i - 1]


@case((np.array([1, 200, 255], np.uint8), np.uint64(2**63 + 5)))
def unsigned(v, n):
    return v // np.uint8(3) + v, n >> np.uint64(1), n


@case((M, M.T.copy()), (np.arange(1600.0).reshape(40, 40),) * 2, (M, M))
def matmul(a, b):
    return a @ b


@case((M,))
def by_rows(m):
    shifted = m - m.max(axis=1, keepdims=True)
    return shifted / shifted.sum(axis=1, keepdims=True)


@case((V, 0, 6), (V, -3, 2), unchecked=[(V, 2, 9), (V, -7, 0)])
def loop(v, first, last):
    for i in range(first, last):
        v[i] += i


@case((27,), (1,))
def collatz(n):
    steps = 0
    while n != 1:
        n = 3 * n + 1 if n % 2 else n // 2
        steps += 1
    return steps


@case((V, 0), (V, 3))
def rebinding(v, n):
    for _ in range(n):
        v = v + 1
    return v


@case((10,), unchecked=[(-1,)])
def recursive(n):
    return 1 if n == 0 else (recursive(n - 1) * 3 + n) % 1000


@case((V,))
def affine(v):
    for i in affine_range(len(v)):
        v[i] *= 2


@case((V.astype(np.float32), 1), (V.astype(np.float32), -1), unchecked=[(V.astype(np.float32), 6)])
def tensors(t: Tensor[f32, None], i):
    return t * t[i]
