"""A simulation that is half way from Numba to pydsl, with calls in both directions.

`energy` is a kernel that calls a helper which is still Numba's. `relax` is still Numba's, and calls
a helper which is already a kernel.
"""

import numba
import numpy as np

import pydsl


@numba.njit
def distance(points, i, j):
    total = 0.0
    for axis in range(points.shape[1]):
        total += (points[i, axis] - points[j, axis]) ** 2
    return np.sqrt(total)


def potential(r):
    """Already plain, since only kernels call it."""
    return 4 * (r**-12 - r**-6)


@pydsl.compile
def energy(points):
    total = 0.0
    for i in numba.prange(len(points)):
        for j in range(i):
            total += potential(distance(points, i, j))
    return total


@pydsl.compile
def force(r: float):
    return 24 * (2 * r**-13 - r**-7)


force_in_c = force.specialize().ctypes


@numba.njit
def relax(points, steps):
    for _ in range(steps):
        for i in range(len(points)):
            for j in range(len(points)):
                if i != j:
                    r = distance(points, i, j)
                    push = 0.001 * force_in_c(r) / r
                    for axis in range(points.shape[1]):
                        points[i, axis] += push * (points[i, axis] - points[j, axis])


if __name__ == "__main__":
    points = 1.3 * np.array([(x, y) for x in range(5) for y in range(5)], float)
    before = energy(points)
    relax(points, 200)
    after = energy(points)
    assert after < before
    assert np.isclose(after, energy.py_func(points))
    print(f"the energy fell from {before:.3f} to {after:.3f}")
