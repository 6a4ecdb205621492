"""Kernels written element by element, as for Numba."""

import math

import numpy as np

from kernels.catalog import LOOP, benchmark


@benchmark(LOOP, lambda d, n: (np.float32(2), d.f32(n), d.f32(n)), 37, 60_000, 8_000_000)
def saxpy(a, x, y):
    for i in range(len(x)):
        y[i] = a * x[i] + y[i]


@benchmark(LOOP, lambda d, n: tuple(d.f64(2, n, n)), 11, 200, 2000)
def five_point(a, out):
    for i in range(1, a.shape[0] - 1):
        for j in range(1, a.shape[1] - 1):
            out[i, j] = 0.2 * (a[i, j] + a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1])


@benchmark(LOOP, lambda d, n: tuple(d.f64(3, n, n)), 9, 100, 600)
def matmul_ikj(a, b, c):
    for i in range(a.shape[0]):
        for k in range(a.shape[1]):
            for j in range(b.shape[1]):
                c[i, j] += a[i, k] * b[k, j]


@benchmark(LOOP, lambda d, n: (d.f64(n, n),), 11, 150, 1500)
def gauss_seidel(a):
    for i in range(1, a.shape[0] - 1):
        for j in range(1, a.shape[1] - 1):
            a[i, j] = 0.25 * (a[i - 1, j] + a[i + 1, j] + a[i, j + 1] + a[i, j - 1])


@benchmark(LOOP, lambda d, n: (n, 100), 7, 60, 500)
def escape_time(n, limit):
    counts = np.zeros((n, n), np.int64)
    for i in range(n):
        for j in range(n):
            c = complex(2.5 * j / n - 2, 2.5 * i / n - 1.25)
            z = 0j
            count = 0
            while count < limit and z.real * z.real + z.imag * z.imag <= 4:
                z = z * z + c
                count += 1
            counts[i, j] = count
    return counts


def sparse_rows(data, n):
    starts = np.concatenate([[0], np.cumsum(data.integers(n, below=20))])
    return starts, data.integers(starts[-1], below=n), data.f64(starts[-1]), data.f64(n)


@benchmark(LOOP, sparse_rows, 19, 3000, 300_000, is_branchy=True)
def sparse_matvec(starts, columns, values, x):
    y = np.empty(len(starts) - 1)
    for row in range(len(y)):
        total = 0.0
        for entry in range(starts[row], starts[row + 1]):
            total += values[entry] * x[columns[entry]]
        y[row] = total
    return y


@benchmark(LOOP, lambda d, n: (d.f64(n), 0.1, 0.9, 256), 37, 50_000, 5_000_000, is_branchy=True)
def histogram(samples, low, high, bins):
    counts = np.zeros(bins, np.int64)
    scale = bins / (high - low)
    for sample in samples:
        if low <= sample < high:
            counts[min(int((sample - low) * scale), bins - 1)] += 1
    return counts


@benchmark(
    LOOP,
    lambda d, n: tuple(d.integers(2, n, below=4, dtype=np.uint8)),
    11,
    200,
    2000,
    is_branchy=True,
)
def edit_distance(s, t):
    cost = np.empty((len(s) + 1, len(t) + 1), np.int64)
    cost[:, 0] = np.arange(len(s) + 1)
    cost[0, :] = np.arange(len(t) + 1)
    for i in range(1, len(s) + 1):
        for j in range(1, len(t) + 1):
            change = cost[i - 1, j - 1] + (s[i - 1] != t[j - 1])
            cost[i, j] = min(cost[i - 1, j] + 1, cost[i, j - 1] + 1, change)
    return cost[-1, -1]


@benchmark(LOOP, lambda d, n: (d.integers(n, below=4),), 11, 100, 550, is_branchy=True)
def nussinov(bases):
    """The most base pairs in a folding of an RNA strand."""
    n = len(bases)
    pairs = np.zeros((n, n), np.int64)
    for i in range(n - 2, -1, -1):
        for j in range(i + 1, n):
            best = pairs[i + 1, j - 1] + (j > i + 1 and bases[i] + bases[j] == 3)
            for k in range(i, j):
                best = max(best, pairs[i, k] + pairs[k + 1, j])
            pairs[i, j] = best
    return pairs[0, -1]


@benchmark(LOOP, lambda d, n: (d.f64(n, 3),), 11, 200, 2000)
def pairwise_distances(points):
    n, dimensions = points.shape
    out = np.empty((n, n))
    for i in range(n):
        for j in range(n):
            total = 0.0
            for k in range(dimensions):
                total += (points[i, k] - points[j, k]) ** 2
            out[i, j] = math.sqrt(total)
    return out


@benchmark(LOOP, lambda d, n: (n,), 50, 100_000, 10_000_000)
def sieve(n):
    composite = np.zeros(n, np.bool_)
    count = 0
    for i in range(2, n):
        if not composite[i]:
            count += 1
            for multiple in range(i * i, n, i):
                composite[multiple] = True
    return count
