"""Single routines of NumPy, on data of the kinds for which it has fast paths."""

import numpy as np

from kernels.catalog import ROUTINE, benchmark


@benchmark(ROUTINE, lambda d, n: (d.f64(n),), 37, 20_000, 1_000_000)
def sort_samples(samples):
    return np.sort(samples)


@benchmark(ROUTINE, lambda d, n: (d.f32(n, 9),), 7, 5_000, 200_000)
def sort_neighbours(windows):
    return np.sort(windows, axis=1)


@benchmark(ROUTINE, lambda d, n: (d.integers(n, 2000, below=10**6, dtype=np.int32),), 2, 20, 800)
def sort_long_rows(identifiers):
    return np.sort(identifiers)


@benchmark(ROUTINE, lambda d, n: (d.f32(n, 500), 10), 3, 100, 4000)
def smallest_distances(distances, k):
    return np.partition(distances, k)[:, k]


@benchmark(ROUTINE, lambda d, n: (d.f64(n),), 37, 20_000, 1_000_000)
def median_of_samples(samples):
    return np.median(samples)


@benchmark(ROUTINE, lambda d, n: (d.f64(n),), 37, 20_000, 500_000)
def ranking(scores):
    return np.argsort(scores)


@benchmark(ROUTINE, lambda d, n: (d.f64(n, 4000) < 0.002,), 3, 100, 3000)
def first_alarm(alarms):
    return np.argmax(alarms, axis=1)


@benchmark(ROUTINE, lambda d, n: (d.f64(n, n) < 0.002,), 37, 500, 2500)
def rare_places(flags):
    return np.flatnonzero(flags)


@benchmark(ROUTINE, lambda d, n: (d.f64(n), d.f64(n) < 0.005), 370, 50_000, 4_000_000)
def rare_values(values, is_outlier):
    return values[is_outlier]


@benchmark(ROUTINE, lambda d, n: (d.f32(n, 10),), 7, 10_000, 500_000)
def likeliest_class(scores):
    return np.argmax(scores, axis=1)


@benchmark(ROUTINE, lambda d, n: (d.f32(n),), 37, 20_000, 5_000_000)
def lowest_place(signal):
    return np.argmin(signal)


@benchmark(ROUTINE, lambda d, n: (d.f64(n),), 37, 20_000, 1_000_000)
def cube_roots(volumes):
    return np.cbrt(volumes)


@benchmark(ROUTINE, lambda d, n: tuple(d.f64(2, n, 6, 6)), 3, 500, 30_000)
def stacked_products(left, right):
    return left @ right


@benchmark(ROUTINE, lambda d, n: tuple(d.f64(2, n, 3)), 7, 10_000, 500_000)
def short_dots(normals, rays):
    return np.einsum("ij,ij->i", normals, rays)


@benchmark(ROUTINE, lambda d, n: (d.f32(n, 48), d.integers(n, below=n)), 7, 2000, 100_000)
def look_up_rows(table, tokens):
    return table[tokens]


@benchmark(ROUTINE, lambda d, n: (n,), 7, 300, 3000)
def blank_grid(n):
    return np.zeros((n, n))
