"""The array kernels for JAX. Its arrays are immutable, so those that write are spelled anew.

Each of these gives what the NumPy kernel returns, and then the arguments that it writes.
"""

import os
import types

import jax
import jax.numpy as jnp
from jax import lax

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)

DYNAMIC = {"cholesky", "durbin", "forward_substitution", "lu", "masked_mean"}
"""Kernels whose shapes change as they run, which JAX cannot compile."""


def start_on_one_thread():
    """XLA sizes its pools by the processors that it may use when it starts."""
    if not hasattr(os, "sched_setaffinity"):
        return
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    jax.jit(jnp.matmul)(jnp.ones((64, 64)), jnp.ones((64, 64))).block_until_ready()
    os.sched_setaffinity(0, allowed)


def spelling_of(function):
    """The function's twin in this file, or else the function itself with `jax.numpy` as `np`."""
    return globals().get(function.__name__) or types.FunctionType(function.__code__, {"np": jnp})


def jacobi_1d(steps, a, b):
    def sweep(u, out):
        return out.at[1:-1].set(0.33333 * (u[:-2] + u[1:-1] + u[2:]))

    return _alternate(sweep, steps, a, b)


def jacobi_2d(steps, a, b):
    def sweep(u, out):
        total = u[1:-1, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] + u[2:, 1:-1] + u[:-2, 1:-1]
        return out.at[1:-1, 1:-1].set(0.2 * total)

    return _alternate(sweep, steps, a, b)


def _alternate(sweep, steps, a, b):
    def step(_, pair):
        second = sweep(*pair)
        return sweep(second, pair[0]), second

    return lax.fori_loop(0, steps, step, (a, b))


def heat_3d(steps, u):
    def step(_, u):
        centre = u[1:-1, 1:-1, 1:-1]
        return u.at[1:-1, 1:-1, 1:-1].set(
            centre
            + 0.125 * (u[2:, 1:-1, 1:-1] - 2.0 * centre + u[:-2, 1:-1, 1:-1])
            + 0.125 * (u[1:-1, 2:, 1:-1] - 2.0 * centre + u[1:-1, :-2, 1:-1])
            + 0.125 * (u[1:-1, 1:-1, 2:] - 2.0 * centre + u[1:-1, 1:-1, :-2])
        )

    return lax.fori_loop(0, steps, step, u)


def fdtd_2d(source, ex, ey, hz):
    def step(t, fields):
        ex, ey, hz = fields
        ey = ey.at[0].set(source[t])
        ey = ey.at[1:].set(ey[1:] - 0.5 * (hz[1:] - hz[:-1]))
        ex = ex.at[:, 1:].set(ex[:, 1:] - 0.5 * (hz[:, 1:] - hz[:, :-1]))
        curl = ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1]
        return ex, ey, hz.at[:-1, :-1].set(hz[:-1, :-1] - 0.7 * curl)

    return lax.fori_loop(0, len(source), step, (ex, ey, hz))


def gemm(alpha, beta, a, b, c):
    return alpha * a @ b + beta * c


def gemver(alpha, beta, a, u1, v1, u2, v2, y, z):
    a += jnp.outer(u1, v1) + jnp.outer(u2, v2)
    return alpha * (a @ (beta * (y @ a) + z)), a


def adam(weights, gradient, mean, square):
    mean = 0.9 * mean + 0.1 * gradient
    square = 0.999 * square + 0.001 * gradient**2
    return weights - 0.01 * mean / (jnp.sqrt(square) + 1e-8), mean, square


def floyd_warshall(distance):
    def step(k, distance):
        return jnp.minimum(distance, distance[:, k][:, None] + distance[k])

    return lax.fori_loop(0, len(distance), step, distance)
