"""Loop nests as a newcomer writes them. Each has a loop whose iterations are independent."""

import math

import numpy as np

from kernels.catalog import NEST, benchmark

# Signals


@benchmark(NEST, lambda d, n: (d.f32(n + 31), d.f32(32)), 37, 20_000, 1_000_000)
def fir_filter(signal, taps):
    out = np.zeros(len(signal) - len(taps) + 1, np.float32)
    for i in range(len(out)):
        for k in range(len(taps)):
            out[i] += taps[k] * signal[i + k]
    return out


@benchmark(NEST, lambda d, n: (d.f64(n), min(n // 2, 100)), 45, 5000, 300_000)
def autocorrelation(x, lags):
    out = np.empty(lags)
    for lag in range(lags):
        total = 0.0
        for t in range(len(x) - lag):
            total += x[t] * x[t + lag]
        out[lag] = total / len(x)
    return out


@benchmark(NEST, lambda d, n: (d.f64(n),), 21, 150, 1000)
def fourier_power(x):
    n = len(x)
    power = np.empty(n)
    for k in range(n):
        real, imaginary = 0.0, 0.0
        for t in range(n):
            angle = 2 * math.pi * k * t / n
            real += x[t] * math.cos(angle)
            imaginary -= x[t] * math.sin(angle)
        power[k] = real * real + imaginary * imaginary
    return power


@benchmark(NEST, lambda d, n: (d.f64(n, n), 0.1), 19, 200, 2000)
def smooth_channels(samples, alpha):
    """An exponential moving average down each column."""
    steps, channels = samples.shape
    out = np.empty((steps, channels))
    for c in range(channels):
        level = samples[0, c]
        for t in range(steps):
            level = level + alpha * (samples[t, c] - level)
            out[t, c] = level
    return out


# Images


@benchmark(NEST, lambda d, n: (d.f32(n, n), d.f32(5, 5)), 23, 150, 1500)
def filter_2d(image, weights):
    height = image.shape[0] - weights.shape[0] + 1
    width = image.shape[1] - weights.shape[1] + 1
    out = np.empty((height, width), np.float32)
    for y in range(height):
        for x in range(width):
            total = 0.0
            for i in range(weights.shape[0]):
                for j in range(weights.shape[1]):
                    total += weights[i, j] * image[y + i, x + j]
            out[y, x] = total
    return out


@benchmark(
    NEST,
    lambda d, n: (d.integers(n, n, below=256, dtype=np.uint8), 2),
    23,
    150,
    1200,
    is_branchy=True,
)
def dilate(image, radius):
    height, width = image.shape
    out = np.zeros_like(image)
    for y in range(height):
        for x in range(width):
            brightest = image[y, x]
            for dy in range(-radius, radius + 1):
                for dx in range(-radius, radius + 1):
                    if 0 <= y + dy < height and 0 <= x + dx < width:
                        brightest = max(brightest, image[y + dy, x + dx])
            out[y, x] = brightest
    return out


@benchmark(NEST, lambda d, n: (d.f64(n, n), 2, 0.3), 21, 60, 400)
def bilateral(image, radius, sigma):
    height, width = image.shape
    out = image.copy()
    for y in range(radius, height - radius):
        for x in range(radius, width - radius):
            total, weights = 0.0, 0.0
            for dy in range(-radius, radius + 1):
                for dx in range(-radius, radius + 1):
                    value = image[y + dy, x + dx]
                    gap = (value - image[y, x]) / sigma
                    weight = math.exp(-0.5 * gap * gap - (dx * dx + dy * dy) / 8)
                    total += weight * value
                    weights += weight
            out[y, x] = total / weights
    return out


# Statistics


@benchmark(NEST, lambda d, n: (d.f64(n), d.f64(n), 0.1), 21, 200, 1500)
def kernel_density(grid, samples, bandwidth):
    density = np.zeros(len(grid))
    for i in range(len(grid)):
        for sample in samples:
            density[i] += math.exp(-0.5 * ((grid[i] - sample) / bandwidth) ** 2)
    return density / (len(samples) * bandwidth * math.sqrt(2 * math.pi))


@benchmark(NEST, lambda d, n: (d.f64(n, 8), d.f64(16, 8)), 37, 2000, 100_000, is_branchy=True)
def assign_clusters(points, centres):
    labels = np.empty(len(points), np.int64)
    for i in range(len(points)):
        best, least = -1, math.inf
        for c in range(len(centres)):
            distance = 0.0
            for d in range(points.shape[1]):
                distance += (points[i, d] - centres[c, d]) ** 2
            if distance < least:
                best, least = c, distance
        labels[i] = best
    return labels


@benchmark(NEST, lambda d, n: (d.f64(n + 20), 20), 37, 5000, 300_000)
def rolling_deviation(x, window):
    out = np.full(len(x), 0.0)
    for i in range(window - 1, len(x)):
        mean = 0.0
        for j in range(i - window + 1, i + 1):
            mean += x[j]
        mean /= window
        squares = 0.0
        for j in range(i - window + 1, i + 1):
            squares += (x[j] - mean) ** 2
        out[i] = math.sqrt(squares / window)
    return out


@benchmark(NEST, lambda d, n: tuple(d.f64(2, n, n)), 19, 100, 500)
def matmul_ijk(a, b):
    c = np.empty((a.shape[0], b.shape[1]))
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            c[i, j] = 0
            for k in range(a.shape[1]):
                c[i, j] += a[i, k] * b[k, j]
    return c


# Simulation


@benchmark(NEST, lambda d, n: (d.f64(n, 3), d.f64(n)), 21, 200, 2000)
def gravity(position, mass):
    n = len(mass)
    force = np.zeros((n, 3))
    for i in range(n):
        for j in range(n):
            if i == j:
                continue
            dx = position[j, 0] - position[i, 0]
            dy = position[j, 1] - position[i, 1]
            dz = position[j, 2] - position[i, 2]
            squared = dx * dx + dy * dy + dz * dz + 1e-6
            pull = mass[i] * mass[j] / (squared * math.sqrt(squared))
            force[i, 0] += pull * dx
            force[i, 1] += pull * dy
            force[i, 2] += pull * dz
    return force


@benchmark(NEST, lambda d, n: (d.f64(n), d.f64(n), 200, 0.01), 21, 200, 10_000)
def van_der_pol(start, damping, steps, dt):
    """The midpoint method, for each of many oscillators."""

    def oscillator(x, v, mu):
        return mu * (1 - x * x) * v - x

    final = np.empty(len(start))
    for i in range(len(start)):
        x, v = start[i], 0.0
        for _ in range(steps):
            half_x = x + 0.5 * dt * v
            half_v = v + 0.5 * dt * oscillator(x, v, damping[i])
            x += dt * half_v
            v += dt * oscillator(half_x, half_v, damping[i])
        final[i] = x
    return final


@benchmark(
    NEST, lambda d, n: (d.f64(n, high=6.0), d.f64(n, high=0.7)), 21, 2000, 100_000, is_branchy=True
)
def kepler(anomaly, eccentricity):
    out = np.empty_like(anomaly)
    for i in range(len(anomaly)):
        angle, e = anomaly[i], eccentricity[i]
        for _ in range(50):
            step = (angle - e * math.sin(angle) - anomaly[i]) / (1 - e * math.cos(angle))
            angle -= step
            if abs(step) < 1e-12:
                break
        out[i] = angle
    return out


@benchmark(NEST, lambda d, n: (n,), 37, 2000, 60_000)
def collatz_lengths(n):
    lengths = np.zeros(n, np.int64)
    for i in range(1, n):
        v, steps = i, 0
        while v != 1:
            v = v // 2 if v % 2 == 0 else 3 * v + 1
            steps += 1
        lengths[i] = steps
    return lengths


# Geometry


@benchmark(
    NEST, lambda d, n: (d.f64(n), d.f64(n), d.f64(24, 2)), 37, 2000, 100_000, is_branchy=True
)
def inside_polygon(xs, ys, polygon):
    inside = np.zeros(len(xs), np.bool_)
    for p in range(len(xs)):
        x, y = xs[p], ys[p]
        crossed = False
        for i in range(len(polygon)):
            x1, y1 = polygon[i - 1, 0], polygon[i - 1, 1]
            x2, y2 = polygon[i, 0], polygon[i, 1]
            if (y1 > y) != (y2 > y) and x < (x2 - x1) * (y - y1) / (y2 - y1) + x1:
                crossed = not crossed
        inside[p] = crossed
    return inside


@benchmark(NEST, lambda d, n: (d.f64(n), d.f64(n), 0.1), 21, 300, 3000, is_branchy=True)
def count_close_pairs(x, y, radius):
    count = 0
    for i in range(len(x)):
        for j in range(i + 1, len(x)):
            if math.sqrt((x[i] - x[j]) ** 2 + (y[i] - y[j]) ** 2) < radius:
                count += 1
    return count


# Dynamic programming


@benchmark(NEST, lambda d, n: (d.f64(50, n), d.f64(n, n)), 19, 50, 500, is_branchy=True)
def viterbi_scores(emission, transition):
    steps, states = emission.shape
    score = np.zeros((steps, states))
    came_from = np.zeros((steps, states), np.int64)
    for t in range(1, steps):
        for s in range(states):
            best, source = -math.inf, 0
            for p in range(states):
                candidate = score[t - 1, p] + transition[p, s]
                if candidate > best:
                    best, source = candidate, p
            score[t, s] = best + emission[t, s]
            came_from[t, s] = source
    return score, came_from


@benchmark(
    NEST, lambda d, n: (d.f64(n, low=80, high=120), 100.0, 50), 19, 100, 5000, is_branchy=True
)
def binomial_options(spots, strike, steps):
    up = math.exp(0.2 / math.sqrt(steps))
    chance = (1 - 1 / up) / (up - 1 / up)
    prices = np.empty(len(spots))
    for i in range(len(spots)):
        values = np.empty(steps + 1)
        spot = spots[i] * up ** float(-steps)
        for j in range(steps + 1):
            values[j] = max(strike - spot, 0.0)
            spot *= up * up
        for level in range(steps, 0, -1):
            for j in range(level):
                values[j] = chance * values[j + 1] + (1 - chance) * values[j]
        prices[i] = values[0]
    return prices
