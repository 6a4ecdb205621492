"""Factorisations, solvers and dynamic programmes: loops around operations on rows."""

import numpy as np

from kernels.catalog import ARRAY, PRODUCT, benchmark


@benchmark(ARRAY, lambda d, n: (d.positive_definite(n),), 9, 100, 500)
def cholesky(a):
    for i in range(len(a)):
        for j in range(i):
            a[i, j] = (a[i, j] - np.dot(a[i, :j], a[j, :j])) / a[j, j]
        a[i, i] = np.sqrt(a[i, i] - np.dot(a[i, :i], a[i, :i]))


@benchmark(ARRAY, lambda d, n: (d.positive_definite(n),), 9, 100, 600)
def lu(a):
    for k in range(len(a) - 1):
        a[k + 1 :, k] /= a[k, k]
        a[k + 1 :, k + 1 :] -= np.outer(a[k + 1 :, k], a[k, k + 1 :])


@benchmark(PRODUCT, lambda d, n: (d.positive_definite(n), d.f64(n)), 19, 300, 2500)
def forward_substitution(lower, b):
    x = np.zeros_like(b)
    for i in range(len(b)):
        x[i] = (b[i] - lower[i, :i] @ x[:i]) / lower[i, i]
    return x


@benchmark(ARRAY, lambda d, n: (1 / np.arange(2.0, n + 2),), 19, 500, 5000)
def durbin(r):
    """Solve the Yule-Walker equations."""
    y = np.empty_like(r)
    alpha = y[0] = -r[0]
    beta = 1.0
    for k in range(1, len(r)):
        beta *= 1 - alpha * alpha
        alpha = -(r[k] + np.sum(r[:k][::-1] * y[:k])) / beta
        y[:k] += alpha * y[:k][::-1]
        y[k] = alpha
    return y


@benchmark(PRODUCT, lambda d, n: (d.positive_definite(n), d.f64(n), 4), 19, 300, 2200)
def conjugate_gradient(a, b, steps):
    x = np.zeros_like(b)
    residual = b.copy()
    direction = b.copy()
    norm = residual @ residual
    for _ in range(steps):
        image = a @ direction
        alpha = norm / (direction @ image)
        x += alpha * direction
        residual -= alpha * image
        previous, norm = norm, residual @ residual
        direction = residual + norm / previous * direction
    return x


@benchmark(ARRAY, lambda d, n: (d.integers(n, n, below=999, dtype=np.int32),), 11, 100, 600)
def floyd_warshall(distance):
    for k in range(len(distance)):
        distance[:] = np.minimum(distance, distance[:, k : k + 1] + distance[k])
