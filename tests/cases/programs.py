"""Small complete kernels, written the way their users write them."""

import math

import numpy as np
from cases import case


def noise(seed, *shape, dtype="f8"):
    return np.random.default_rng(seed).normal(size=shape).astype(dtype)


def uniform(seed, low, high, *shape):
    return np.random.default_rng(seed).uniform(low, high, size=shape)


def ints(seed, high, *shape, dtype="i8"):
    return np.random.default_rng(seed).integers(high, size=shape).astype(dtype)


def positive_definite(seed, n):
    m = noise(seed, n, n)
    return m @ m.T / n + 2 * np.eye(n)


def compressed_rows(seed, rows, columns):
    dense = noise(seed, rows, columns)
    dense[dense < 0.4] = 0
    dense[1] = 0
    row, column = np.nonzero(dense)
    starts = np.searchsorted(row, np.arange(rows + 1))
    return starts.astype("i4"), column.astype("i4"), dense[row, column]


@case(
    lambda: (noise(0, 30, 2), noise(1, 4, 2)),
    lambda: (noise(2, 12, 3, dtype="f4"), np.array([[0, 0, 0], [50, 50, 50]], dtype="f4")),
)
def kmeans_step(points, centres):
    offsets = points[:, None, :] - centres[None, :, :]
    distances = (offsets**2).sum(axis=2)
    labels = distances.argmin(axis=1)
    updated = centres.copy()
    for k in range(len(centres)):
        members = points[labels == k]
        if len(members) > 0:
            updated[k] = members.mean(axis=0)
    inertia = distances[np.arange(len(points)), labels].sum()
    return updated, labels, inertia


@case(
    lambda: (noise(0, 5, 4), noise(1, 5, 4), noise(2, 5, 3), False),
    lambda: (*noise(3, 3, 6, 4, dtype="f4"), True),
)
def attention(q, k, v, causal):
    n, d = q.shape
    scores = q @ k.T / math.sqrt(d)
    if causal:
        position = np.arange(n)
        scores = np.where(position[:, None] >= position[None, :], scores, -np.inf)
    scores -= scores.max(axis=-1, keepdims=True)
    weights = np.exp(scores)
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights @ v


@case(
    lambda: (noise(0, 4, 8), noise(1, 8), noise(2, 4, 8)),
    lambda: (noise(3, 3, 8, dtype="f4"), noise(4, 8, dtype="f4"), noise(5, 3, 8, dtype="f4")),
)
def layer_norm_with_gradient(x, gain, upstream, eps=1e-5):
    centred = x - x.mean(axis=-1, keepdims=True)
    inverse_std = 1 / np.sqrt((centred**2).mean(axis=-1, keepdims=True) + eps)
    normal = centred * inverse_std
    d_normal = upstream * gain
    d_x = inverse_std * (
        d_normal
        - d_normal.mean(axis=-1, keepdims=True)
        - normal * (d_normal * normal).mean(axis=-1, keepdims=True)
    )
    return normal * gain, d_x, (upstream * normal).sum(axis=0)


def normal_cdf(x):
    return 0.5 * (1.0 + math.erf(x / math.sqrt(2.0)))


@case(lambda: (uniform(0, 0.8, 1.2, 9), uniform(1, 0.9, 1.1, 9), uniform(2, 0.2, 2, 9), 0.03, 0.25))
def black_scholes(spot, strike, years, rate, vol):
    calls = np.empty_like(spot)
    puts = np.empty_like(spot)
    for i in range(spot.size):
        spread = vol * math.sqrt(years[i])
        d1 = (math.log(spot[i] / strike[i]) + (rate + vol**2 / 2) * years[i]) / spread
        d2 = d1 - spread
        discounted = strike[i] * math.exp(-rate * years[i])
        calls[i] = spot[i] * normal_cdf(d1) - discounted * normal_cdf(d2)
        puts[i] = calls[i] - spot[i] + discounted
    return calls, puts


@case(
    lambda: (ints(0, 4, 11, dtype="u1"), ints(1, 4, 14, dtype="u1")),
    lambda: (ints(0, 4, 0, dtype="u1"), ints(1, 4, 3, dtype="u1")),
)
def edit_distance(a, b):
    previous = np.arange(len(b) + 1)
    current = np.empty_like(previous)
    for i, left in enumerate(a, 1):
        current[0] = i
        for j, right in enumerate(b, 1):
            current[j] = min(previous[j] + 1, current[j - 1] + 1, previous[j - 1] + (left != right))
        previous, current = current, previous
    return previous[-1]


def pendulum(state, damping):
    angle, speed = state
    return np.array([speed, -damping * speed - np.sin(angle)])


@case(lambda: (np.array([1.0, 0.0]), 0.2, 0.05, 25), lambda: (np.array([0.1, 2.0]), 0.0, 0.1, 0))
def runge_kutta(y, damping, dt, steps):
    path = np.empty((steps + 1, y.size))
    path[0] = y
    for n in range(steps):
        k1 = pendulum(y, damping)
        k2 = pendulum(y + dt / 2 * k1, damping)
        k3 = pendulum(y + dt / 2 * k2, damping)
        k4 = pendulum(y + dt * k3, damping)
        y = y + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        path[n + 1] = y
    return path, y


@case(
    lambda: (*compressed_rows(0, 7, 6), noise(1, 6)),
    lambda: (*compressed_rows(2, 4, 9), noise(3, 18)[::2]),
)
def csr_matvec(starts, columns, values, x):
    rows = len(starts) - 1
    y = np.zeros(rows, dtype=values.dtype)
    longest = 0
    for row in range(rows):
        total = 0.0
        for k in range(starts[row], starts[row + 1]):
            total += values[k] * x[columns[k]]
        y[row] = total
        longest = max(longest, int(starts[row + 1] - starts[row]))
    return y, longest


@case(
    lambda: (positive_definite(0, 8), noise(1, 8), 1e-3),
    lambda: (positive_definite(2, 3), np.zeros(3), 1e-3),
)
def conjugate_gradient(a, b, tolerance):
    x = np.zeros_like(b)
    r = b - a @ x
    p = r.copy()
    rho = r @ r
    iterations = 0
    while np.sqrt(rho) > tolerance and iterations < len(b):
        ap = a @ p
        alpha = rho / (p @ ap)
        x += alpha * p
        r -= alpha * ap
        rho, old = r @ r, rho
        p = r + rho / old * p
        iterations += 1
    return x, iterations


def find_root(parent, node):
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@case(lambda: (12, ints(0, 12, 9, 2)), lambda: (3, ints(0, 3, 0, 2)))
def union_find(n, edges):
    parent = np.arange(n)
    size = np.ones(n, dtype=np.int32)
    groups = n
    for u, v in edges:
        a, b = find_root(parent, u), find_root(parent, v)
        if a == b:
            continue
        if size[a] < size[b]:
            a, b = b, a
        parent[b] = a
        size[a] += size[b]
        groups -= 1
    return groups, parent, size.max()


def sift_down(heap, root, end):
    while (child := 2 * root + 1) < end:
        if child + 1 < end and heap[child] < heap[child + 1]:
            child += 1
        if heap[root] >= heap[child]:
            return
        heap[root], heap[child] = heap[child], heap[root]
        root = child


@case(
    lambda: (noise(0, 17),), lambda: (ints(1, 256, 20, dtype="u1")[::-2],), lambda: (noise(0, 0),)
)
def heap_sort(x):
    n = len(x)
    for start in range(n // 2 - 1, -1, -1):
        sift_down(x, start, n)
    for end in range(n - 1, 0, -1):
        x[0], x[end] = x[end], x[0]
        sift_down(x, 0, end)


@case(lambda: (ints(0, 2, 7, 9, dtype="u1"), 3))
def game_of_life(board, generations):
    rows, columns = board.shape
    for _ in range(generations):
        padded = np.zeros((rows + 2, columns + 2), dtype=board.dtype)
        padded[1:-1, 1:-1] = board
        neighbours = np.zeros_like(board)
        for i in range(3):
            for j in range(3):
                if (i, j) != (1, 1):
                    neighbours += padded[i : i + rows, j : j + columns]
        board[:] = (neighbours == 3) | ((board == 1) & (neighbours == 2))
    return board.sum()


@case(
    lambda: (ints(0, 256, 6, 7, 3, dtype="u1"), 1), lambda: (ints(1, 256, 2, 3, 1, dtype="u1"), 4)
)
def box_blur(image, radius):
    height, width, channels = image.shape
    out = np.empty_like(image)
    area = (2 * radius + 1) ** 2
    for y in range(height):
        for x in range(width):
            for c in range(channels):
                total = 0
                for dy in range(-radius, radius + 1):
                    for dx in range(-radius, radius + 1):
                        row = min(max(y + dy, 0), height - 1)
                        column = min(max(x + dx, 0), width - 1)
                        total += int(image[row, column, c])
                out[y, x, c] = round(total / area)
    return out


@case(
    lambda: (
        uniform(0, 0, 1, 3),
        np.triu(uniform(1, 0, 1, 3, 3)),
        uniform(2, 0, 1, 3, 4),
        ints(3, 4, 10),
    )
)
def viterbi(start, transition, emission, observed):
    log_transition, log_emission = np.log(transition), np.log(emission)
    steps = len(observed)
    back = np.zeros((steps, len(start)), dtype=np.int64)
    score = np.log(start) + log_emission[:, observed[0]]
    for t in range(1, steps):
        candidates = score[:, None] + log_transition
        back[t] = candidates.argmax(axis=0)
        score = candidates.max(axis=0) + log_emission[:, observed[t]]
    path = np.empty(steps, dtype=np.int64)
    path[-1] = score.argmax()
    for t in range(steps - 1, 0, -1):
        path[t - 1] = back[t, path[t]]
    return path, score.max()


@case(lambda: (9, 7, 30))
def mandelbrot(width, height, limit):
    counts = np.zeros((height, width), dtype=np.uint8)
    for row in range(height):
        for column in range(width):
            c = complex(-2.05 + 3 * column / width, -1.1 + 2.3 * row / height)
            z = 0j
            for n in range(limit):
                z = z * z + c
                if abs(z) > 2:
                    counts[row, column] = n
                    break
            else:
                counts[row, column] = 255
    return counts


@case(lambda: (noise(0, 5, 3) * 2, noise(1, 5, 3), uniform(2, 0.5, 2, 5), 0.01, 4))
def n_body(position, velocity, mass, dt, steps):
    n = len(mass)
    for _ in range(steps):
        for i in range(n):
            for j in range(i + 1, n):
                gap = position[j] - position[i]
                pull = dt * (np.dot(gap, gap) + 1e-2) ** -1.5
                velocity[i] += mass[j] * pull * gap
                velocity[j] -= mass[i] * pull * gap
        position += dt * velocity
    return 0.5 * np.sum(mass * np.sum(velocity**2, axis=1))


@case(
    lambda: (positive_definite(0, 5)[::-1].copy(), noise(1, 5)),
    lambda: (np.ones((3, 3)), noise(1, 3)),
)
def gaussian_elimination(a, b):
    n = len(b)
    for k in range(n):
        pivot = k + np.argmax(np.abs(a[k:, k]))
        if a[pivot, k] == 0:
            raise ValueError("singular matrix")
        if pivot != k:
            row = a[k].copy()
            a[k] = a[pivot]
            a[pivot] = row
            b[k], b[pivot] = b[pivot], b[k]
        factors = a[k + 1 :, k] / a[k, k]
        a[k + 1 :, k:] -= np.outer(factors, a[k, k:])
        b[k + 1 :] -= factors * b[k]
    x = np.zeros(n)
    for k in range(n - 1, -1, -1):
        x[k] = (b[k] - a[k, k + 1 :] @ x[k + 1 :]) / a[k, k]
    return x


@case(lambda: (noise(0, 20, 3), ints(1, 2, 20), 0.5, 8))
def logistic_regression(features, labels, rate, epochs):
    n, d = features.shape
    weights = np.zeros(d)
    bias = 0.0
    losses = np.empty(epochs)
    for epoch in range(epochs):
        p = 1 / (1 + np.exp(-(features @ weights + bias)))
        losses[epoch] = -np.mean(labels * np.log(p) + (1 - labels) * np.log1p(-p))
        error = p - labels
        weights -= rate * features.T @ error / n
        bias -= rate * error.mean()
    return weights, bias, losses


@case(lambda: (ints(0, 256, 40, dtype="u1"),), lambda: (ints(0, 256, 0, dtype="u1"),))
def rolling_hash(data):
    state = np.uint32(0x9E3779B1)
    buckets = np.zeros(8, dtype=np.int16)
    for byte in data:
        state ^= byte
        state *= 0x01000193
        state = (state << 5) | (state >> 27)
        buckets[state % 8] += 1
    state ^= state >> 15
    return state, buckets


@case(lambda: (noise(0, 16) + 1j * noise(1, 16),), lambda: (noise(2, 8),), lambda: (noise(2, 6),))
def radix_two_fft(signal):
    n = len(signal)
    assert n & (n - 1) == 0
    x = signal.astype(np.complex128)
    j = 0
    for i in range(1, n):
        bit = n >> 1
        while j & bit:
            j ^= bit
            bit >>= 1
        j |= bit
        if i < j:
            x[i], x[j] = x[j], x[i]
    half = 1
    while half < n:
        twiddle = np.exp(-1j * np.pi * np.arange(half) / half)
        for start in range(0, n, 2 * half):
            even = x[start : start + half]
            odd = x[start + half : start + 2 * half]
            rotated = odd * twiddle
            odd[:] = even - rotated
            even += rotated
        half *= 2
    return x
