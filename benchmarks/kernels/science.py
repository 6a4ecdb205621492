"""Physics, finance and geometry, on whole arrays."""

import numpy as np

from kernels.catalog import ARRAY, benchmark


@benchmark(ARRAY, lambda d, n: tuple(d.f64(4, n)), 19, 128, 1500)
def n_body(x, y, z, mass):
    dx, dy, dz = x - x[:, None], y - y[:, None], z - z[:, None]
    squared = dx * dx + dy * dy + dz * dz + 0.01
    pull = mass / (squared * np.sqrt(squared))
    return (dx * pull).sum(axis=1), (dy * pull).sum(axis=1), (dz * pull).sum(axis=1)


@benchmark(ARRAY, lambda d, n: (*d.f64(3, n, low=1, high=3), 0.02, 0.3), 37, 10_000, 1_000_000)
def black_scholes(price, strike, years, rate, volatility):
    def normal_cdf(x):
        k = 1 / (1 + 0.2316419 * np.abs(x))
        high = 1.781477937 + k * (-1.821255978 + k * 1.330274429)
        series = k * (0.31938153 + k * (-0.356563782 + k * high))
        tail = 0.3989422804014327 * np.exp(-0.5 * x * x) * series
        return np.where(x > 0, 1 - tail, tail)

    spread = volatility * np.sqrt(years)
    d1 = (np.log(price / strike) + (rate + 0.5 * volatility**2) * years) / spread
    discounted = strike * np.exp(-rate * years)
    call = price * normal_cdf(d1) - discounted * normal_cdf(d1 - spread)
    return call, call - price + discounted


@benchmark(ARRAY, lambda d, n: tuple(d.f64(4, n)), 37, 10_000, 1_000_000)
def haversine(lat1, lon1, lat2, lon2):
    along = np.sin((lat2 - lat1) / 2) ** 2
    h = along + np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    return 2 * np.arctan2(np.sqrt(h), np.sqrt(1 - h))


@benchmark(ARRAY, lambda d, n: (*d.f64(2, n, low=-1.5, high=1), 20), 37, 10_000, 500_000)
def mandelbrot(cx, cy, steps):
    x, y = np.zeros_like(cx), np.zeros_like(cy)
    counts = np.zeros(cx.shape, np.int64)
    for _ in range(steps):
        inside = x * x + y * y <= 4
        counts += inside
        x, y = np.where(inside, x * x - y * y + cx, x), np.where(inside, 2 * x * y + cy, y)
    return counts


@benchmark(ARRAY, lambda d, n: (d.integers(n, n, below=2, dtype=np.uint8),), 19, 400, 4000)
def game_of_life(cells):
    columns = cells[:-2] + cells[1:-1] + cells[2:]
    block = columns[:, :-2] + columns[:, 1:-1] + columns[:, 2:]
    return (block == 3) | ((block == 4) & (cells[1:-1, 1:-1] == 1))
