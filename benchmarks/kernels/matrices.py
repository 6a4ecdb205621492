"""Linear algebra and traversals written as loops, in an order that is not the fastest."""

import math

import numpy as np

from kernels.catalog import LOOP, NEST, benchmark


@benchmark(NEST, lambda d, n: (d.f64(n, n),), 19, 100, 500)
def covariance_loops(centred):
    samples, features = centred.shape
    out = np.empty((features, features))
    for i in range(features):
        for j in range(i, features):
            total = 0.0
            for k in range(samples):
                total += centred[k, i] * centred[k, j]
            out[i, j] = total * 0.01
            out[j, i] = out[i, j]
    return out


@benchmark(NEST, lambda d, n: (d.f64(n, n), d.f64(n, n)), 19, 150, 1500)
def blend_by_columns(a, b):
    for j in range(a.shape[1]):
        for i in range(a.shape[0]):
            b[i, j] = 0.25 * a[i, j] + 0.75 * b[i, j]


@benchmark(NEST, lambda d, n: (d.f64(n, n),), 19, 150, 1500)
def smooth_rows(a):
    for i in range(a.shape[0]):
        for j in range(1, a.shape[1]):
            a[i, j] = 0.5 * (a[i, j] + a[i, j - 1])


@benchmark(NEST, lambda d, n: (d.f64(n, n), d.f64(n)), 19, 150, 1500)
def weigh_rows(a, weights):
    out = np.zeros(a.shape[1])
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            out[j] += weights[i] * a[i, j]
    return out


@benchmark(NEST, lambda d, n: (d.f64(n, n), d.f64(n, n)), 19, 150, 1500)
def transpose_loops(a, out):
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            out[j, i] = a[i, j]


@benchmark(LOOP, lambda d, n: (d.positive_definite(n),), 19, 100, 500)
def cholesky_loops(a):
    lower = a.copy()
    for i in range(len(a)):
        for j in range(i):
            for k in range(j):
                lower[i, j] -= lower[i, k] * lower[j, k]
            lower[i, j] /= lower[j, j]
        for k in range(i):
            lower[i, i] -= lower[i, k] * lower[i, k]
        lower[i, i] = math.sqrt(lower[i, i])
    return lower
