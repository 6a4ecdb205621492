"""More nests, written after the loop passes were tuned. Do not tune on them: replace them."""

import math

import numpy as np

from kernels.catalog import UNTUNED, benchmark


@benchmark(UNTUNED, lambda d, n: (d.f64(n), d.f64(n // 4, high=3.0)), 41, 800, 6000)
def goertzel(signal, frequencies):
    power = np.empty(len(frequencies))
    for f in range(len(frequencies)):
        coefficient = 2 * math.cos(frequencies[f])
        previous, before = 0.0, 0.0
        for sample in signal:
            previous, before = sample + coefficient * previous - before, previous
        power[f] = previous**2 + before**2 - coefficient * previous * before
    return power


@benchmark(UNTUNED, lambda d, n: (d.f32(n, n), 3), 23, 120, 1000, is_branchy=True)
def local_maxima(image, radius):
    height, width = image.shape
    peaks = np.zeros((height, width), np.bool_)
    for y in range(radius, height - radius):
        for x in range(radius, width - radius):
            higher = 0
            for dy in range(-radius, radius + 1):
                for dx in range(-radius, radius + 1):
                    if image[y + dy, x + dx] > image[y, x]:
                        higher += 1
            peaks[y, x] = higher == 0
    return peaks


@benchmark(UNTUNED, lambda d, n: (d.f64(n, 2), d.f64(50, 2), d.f64(50)), 21, 1000, 50_000)
def inverse_distance(targets, stations, readings):
    estimate = np.empty(len(targets))
    for t, (x, y) in enumerate(targets):
        weighted, total = 0.0, 0.0
        for s in range(len(stations)):
            weight = 1 / ((x - stations[s, 0]) ** 2 + (y - stations[s, 1]) ** 2 + 1e-9)
            weighted += weight * readings[s]
            total += weight
        estimate[t] = weighted / total
    return estimate


@benchmark(
    UNTUNED, lambda d, n: (d.f64(n, low=10, high=60), 0.02), 21, 300, 10_000, is_branchy=True
)
def projectile_ranges(speeds, drag):
    ranges = np.empty(len(speeds))
    for i in range(len(speeds)):
        x, y, vx, vy = 0.0, 0.0, 0.8 * speeds[i], 0.6 * speeds[i]
        while y >= 0:
            slowing = drag * math.sqrt(vx * vx + vy * vy)
            vx -= 0.02 * slowing * vx
            vy -= 0.02 * (9.81 + slowing * vy)
            x += 0.02 * vx
            y += 0.02 * vy
        ranges[i] = x
    return ranges


@benchmark(UNTUNED, lambda d, n: (d.f64(n, n),), 21, 150, 1500, is_branchy=True)
def cheapest_seam(energy):
    rows, columns = energy.shape
    cost = energy.copy()
    for r in range(1, rows):
        for c in range(columns):
            best = math.inf
            for above in range(max(c - 1, 0), min(c + 2, columns)):
                if cost[r - 1, above] < best:
                    best = cost[r - 1, above]
            cost[r, c] += best
    return cost
