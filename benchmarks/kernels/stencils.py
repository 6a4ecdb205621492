"""Finite differences, written with slices."""

import numpy as np

from kernels.catalog import STENCIL, benchmark


@benchmark(STENCIL, lambda d, n: (4, d.f64(n), d.f64(n)), 21, 8_000, 2_000_000)
def jacobi_1d(steps, a, b):
    for _ in range(steps):
        b[1:-1] = 0.33333 * (a[:-2] + a[1:-1] + a[2:])
        a[1:-1] = 0.33333 * (b[:-2] + b[1:-1] + b[2:])


@benchmark(STENCIL, lambda d, n: (3, d.f64(n, n), d.f64(n, n)), 11, 150, 1500)
def jacobi_2d(steps, a, b):
    for _ in range(steps):
        b[1:-1, 1:-1] = 0.2 * (
            a[1:-1, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:] + a[2:, 1:-1] + a[:-2, 1:-1]
        )
        a[1:-1, 1:-1] = 0.2 * (
            b[1:-1, 1:-1] + b[1:-1, :-2] + b[1:-1, 2:] + b[2:, 1:-1] + b[:-2, 1:-1]
        )


@benchmark(STENCIL, lambda d, n: (3, d.f64(n, n, n)), 7, 34, 130)
def heat_3d(steps, u):
    for _ in range(steps):
        centre = u[1:-1, 1:-1, 1:-1]
        u[1:-1, 1:-1, 1:-1] = (
            centre
            + 0.125 * (u[2:, 1:-1, 1:-1] - 2.0 * centre + u[:-2, 1:-1, 1:-1])
            + 0.125 * (u[1:-1, 2:, 1:-1] - 2.0 * centre + u[1:-1, :-2, 1:-1])
            + 0.125 * (u[1:-1, 1:-1, 2:] - 2.0 * centre + u[1:-1, 1:-1, :-2])
        )


@benchmark(STENCIL, lambda d, n: (d.f64(4), *d.f64(3, n, n)), 11, 150, 1300)
def fdtd_2d(source, ex, ey, hz):
    for t in range(len(source)):
        ey[0, :] = source[t]
        ey[1:, :] -= 0.5 * (hz[1:, :] - hz[:-1, :])
        ex[:, 1:] -= 0.5 * (hz[:, 1:] - hz[:, :-1])
        hz[:-1, :-1] -= 0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1])


@benchmark(STENCIL, lambda d, n: (d.f32(n, n),), 11, 250, 2200)
def sobel(image):
    across = image[:, 2:] - image[:, :-2]
    down = image[2:, :] - image[:-2, :]
    gx = across[:-2] + across[1:-1] + across[1:-1] + across[2:]
    gy = down[:, :-2] + down[:, 1:-1] + down[:, 1:-1] + down[:, 2:]
    return np.sqrt(gx * gx + gy * gy)


@benchmark(STENCIL, lambda d, n: (d.f64(n, n), d.f64(n - 4, n - 4)), 13, 150, 1500)
def limited_diffusion(u, coefficient):
    """Fourth-order diffusion, with each flux set to zero where it runs up the gradient."""
    laplacian = 4.0 * u[1:-1, 1:-1] - (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])
    fx = laplacian[1:, 1:-1] - laplacian[:-1, 1:-1]
    fx = np.where(fx * (u[2:-1, 2:-2] - u[1:-2, 2:-2]) > 0, 0.0, fx)
    fy = laplacian[1:-1, 1:] - laplacian[1:-1, :-1]
    fy = np.where(fy * (u[2:-2, 2:-1] - u[2:-2, 1:-2]) > 0, 0.0, fy)
    return u[2:-2, 2:-2] - coefficient * (fx[1:] - fx[:-1] + fy[:, 1:] - fy[:, :-1])
