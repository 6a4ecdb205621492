"""Fits a model through SciPy, which calls compiled code both from Python and from C.

The data are waiting times, seen only up to a limit. Their density is a gamma distribution times a
detector's efficiency, so each step of the fit must integrate it to normalise it.
"""

import numpy as np
from scipy import LowLevelCallable, integrate, optimize, special

import pydsl
from pydsl import Array, f64, i32

LIMIT = 12.0
N = "n"


def log_density(t, shape, scale):
    gamma = special.xlogy(shape - 1, t / scale) - t / scale - special.gammaln(shape)
    return gamma + special.log_ndtr(t - 1)


@pydsl.compile
def density(n: i32, x: Array[f64, N]):
    """`quad` passes the point, and then its `args`."""
    return np.exp(log_density(x[0], x[1], x[2]))


@pydsl.compile
def surprise(times, shape, scale):
    return -log_density(times, shape, scale).mean()


def fit(times):
    integrand = LowLevelCallable(density.specialize().ctypes)

    def cost(parameters):
        area, _ = integrate.quad(integrand, 0, LIMIT, args=tuple(parameters))
        return surprise(times, *parameters) + np.log(area)

    return optimize.minimize(cost, [2.0, 1.0], bounds=[(1, 10), (0.1, 10)]).x


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    times = rng.gamma(3.0, 1.5, 50_000)
    times = times[(times < LIMIT) & (rng.random(len(times)) < special.ndtr(times - 1))]
    shape, scale = fit(times)
    assert np.allclose([shape, scale], [3.0, 1.5], rtol=0.05)
    print(f"shape {shape:.2f} and scale {scale:.2f}, for data made with 3 and 1.5")
