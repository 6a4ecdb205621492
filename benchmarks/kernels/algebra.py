"""Dense linear algebra and statistics."""

import numpy as np

from kernels.catalog import ARRAY, PRODUCT, benchmark


@benchmark(PRODUCT, lambda d, n: (1.5, 1.2, *d.f64(3, n, n)), 9, 150, 1100)
def gemm(alpha, beta, a, b, c):
    c[:] = alpha * a @ b + beta * c


@benchmark(PRODUCT, lambda d, n: tuple(d.f64(4, n, n)), 9, 120, 900)
def three_products(a, b, c, d):
    return (a @ b) @ (c @ d)


@benchmark(PRODUCT, lambda d, n: (d.f64(n + n // 4, n),), 9, 150, 1100)
def covariance(samples):
    centred = samples - samples.sum(axis=0) / len(samples)
    return centred.T @ centred / (len(samples) - 1)


@benchmark(PRODUCT, lambda d, n: (d.f64(n, n), d.f64(n)), 19, 300, 2500)
def atax(a, x):
    return (a @ x) @ a


@benchmark(PRODUCT, lambda d, n: (1.5, 1.2, *d.f64(2, n, n), d.f64(n)), 19, 200, 1800)
def gesummv(alpha, beta, a, b, x):
    return alpha * (a @ x) + beta * (b @ x)


@benchmark(ARRAY, lambda d, n: (1.5, 1.2, d.f64(n, n), *d.f64(6, n)), 19, 250, 2200)
def gemver(alpha, beta, a, u1, v1, u2, v2, y, z):
    a += np.outer(u1, v1) + np.outer(u2, v2)
    x = beta * (y @ a) + z
    return alpha * (a @ x)


@benchmark(ARRAY, lambda d, n: (d.f64(n, n),), 19, 200, 2000)
def standardize(samples):
    return (samples - samples.mean(axis=0)) / samples.std(axis=0)


@benchmark(ARRAY, lambda d, n: (d.f64(n, n),), 19, 200, 2000)
def symmetrize(a):
    return 0.5 * (a + a.T)


@benchmark(ARRAY, lambda d, n: (d.f64(n), d.f64(n)), 37, 30_000, 4_000_000)
def rms_error(x, y):
    return np.sqrt(np.mean((x - y) ** 2))


@benchmark(ARRAY, lambda d, n: (d.f64(n), d.f64(n), 0.5), 37, 30_000, 3_000_000)
def masked_mean(values, weights, threshold):
    return values[weights > threshold].mean()


@benchmark(ARRAY, lambda d, n: tuple(d.integers(2, n, below=1000)), 37, 30_000, 3_000_000)
def clipped_sum(x, y):
    return np.clip(x, 2, 10) * 4 + y * 3 + 9
