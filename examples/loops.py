"""Plain loops. Bounds checks stay on, yet each inner loop becomes packed vector instructions."""

import numpy as np

from pydsl import compile


@compile
def saxpy(a, x, y):
    for i in range(len(x)):
        y[i] += a * x[i]


@compile
def stencil(a, out):
    rows, columns = a.shape
    for i in range(1, rows - 1):
        for j in range(1, columns - 1):
            out[i, j] = 0.2 * (a[i, j] + a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1])


@compile
def matmul(a, b):
    c = np.zeros((a.shape[0], b.shape[1]), a.dtype)
    for i in range(a.shape[0]):
        for k in range(a.shape[1]):
            for j in range(b.shape[1]):
                c[i, j] += a[i, k] * b[k, j]
    return c


def calls():
    """Each kernel, with arguments for it."""
    random = np.random.default_rng(0).random
    return [
        (saxpy, (2.0, random(100, np.float32), random(100, np.float32))),
        (stencil, (random((20, 30)), np.zeros((20, 30)))),
        (matmul, (random((9, 17)), random((17, 33)))),
    ]


if __name__ == "__main__":
    for kernel, args in calls():
        kernel(*args)
        assembly = kernel.specialize(*args).assembly()
        print(f"{kernel.__name__}: {len(assembly.splitlines())} lines of assembly")
    try:
        saxpy(2.0, np.ones(5), np.ones(3))
    except IndexError as error:
        print(f"IndexError: {error}")
