"""Ordinary Python: containers, strings, objects and random numbers. None changes an argument."""

import heapq
import math
from collections import deque

import numpy as np

from kernels.catalog import Benchmark, Data

ORDINARY: dict[str, Benchmark] = {}


def ordinary(inputs, *extents):
    def add(function):
        by_size = dict(zip(("tiny", "small", "large"), extents, strict=True))
        ORDINARY[function.__name__] = Benchmark(function, "python", inputs, by_size)
        return function

    return add


def roads(data: Data, n):
    return n, data.integers(6 * n, 2, below=n), data.f64(6 * n)


def prose(data: Data, n):
    letters = np.array([*"etaoinshrdlu"])
    lengths = 2 + data.integers(2000, below=8)
    words = ["".join(letters[data.integers(length, below=12)]) for length in lengths]
    return (" ".join(words[k] for k in (data.f64(n) ** 3 * 2000).astype(int)),)


@ordinary(roads, 30, 2000, 100_000)
def shortest_paths(n, ends, lengths):
    graph = [[(0, 0.0) for _ in range(0)] for _ in range(n)]
    for k in range(len(lengths)):
        graph[ends[k, 0]].append((int(ends[k, 1]), float(lengths[k])))
    distance = [math.inf] * n
    distance[0] = 0.0
    heap = [(0.0, 0)]
    while heap:
        d, node = heapq.heappop(heap)
        if d > distance[node]:
            continue
        for other, length in graph[node]:
            if d + length < distance[other]:
                distance[other] = d + length
                heapq.heappush(heap, (d + length, other))
    return np.array(distance)


@ordinary(lambda d, n: (d.integers(n, below=n // 8) * 7919,), 80, 20_000, 2_000_000)
def count_in_dict(keys):
    counts = {keys[0]: 0}
    for key in keys:
        counts[key] = counts.get(key, 0) + 1
    return len(counts), max(counts.values())


@ordinary(lambda d, n: (d.f64(n),), 50, 30_000, 3_000_000)
def append_rises(x):
    rises = []
    for i in range(1, len(x)):
        if x[i] > x[i - 1] - 0.7:
            rises.append(x[i] - x[i - 1])
    return np.array(rises)


@ordinary(lambda d, n: (d.f64(n, n) > 0.25,), 9, 100, 700)
def search_with_set(free):
    start = (len(free) // 2, len(free) // 2)
    seen, frontier, steps = {start}, [start], 0
    while frontier:
        following = []
        for row, col in frontier:
            for r, c in ((row + 1, col), (row - 1, col), (row, col + 1), (row, col - 1)):
                if 0 <= r < len(free) and 0 <= c < len(free) and free[r, c] and (r, c) not in seen:
                    seen.add((r, c))
                    following.append((r, c))
        frontier, steps = following, steps + 1
    return len(seen), steps


@ordinary(lambda d, n: (d.integers(n, below=4), d.integers(n, below=4)), 12, 200, 1500)
def table_of_lists(a, b):
    table = [[0] * (len(b) + 1) for _ in range(len(a) + 1)]
    for i in range(len(a)):
        for j in range(len(b)):
            if a[i] == b[j]:
                table[i + 1][j + 1] = table[i][j] + 1
            else:
                table[i + 1][j + 1] = max(table[i][j + 1], table[i + 1][j])
    return table[-1][-1]


@ordinary(lambda d, n: (d.f64(n).tolist(),), 40, 5000, 300_000)
def sort_by_key(values):
    order = sorted(range(len(values)), key=lambda i: values[i])
    return order[0], order[len(order) // 2]


@ordinary(lambda d, n: (d.f64(n), 50), 80, 20_000, 2_000_000)
def sliding_maximum(x, width):
    window, largest = deque(), np.empty(len(x))
    for i in range(len(x)):
        while window and x[window[-1]] <= x[i]:
            window.pop()
        window.append(i)
        if window[0] <= i - width:
            window.popleft()
        largest[i] = x[window[0]]
    return largest


class Node:
    def __init__(self, key):
        self.key, self.left, self.right = key, None, None


def inserted(node, key):
    if node is None:
        return Node(key)
    if key < node.key:
        node.left = inserted(node.left, key)
    else:
        node.right = inserted(node.right, key)
    return node


def height(node):
    return 0 if node is None else 1 + max(height(node.left), height(node.right))


@ordinary(lambda d, n: (d.integers(n, below=1 << 40).tolist(),), 30, 2000, 100_000)
def search_tree(keys):
    root = None
    for key in keys:
        root = inserted(root, key)
    return height(root)


@ordinary(prose, 30, 5000, 500_000)
def split_text(text):
    return text.split()


@ordinary(prose, 30, 5000, 500_000)
def count_words(text):
    counts = {"": 0}
    for word in text.split():
        counts[word] = counts.get(word, 0) + 1
    return len(counts), max(counts.values())


@ordinary(lambda d, n: (d.random, n), 50, 10_000, 1_000_000)
def metropolis(generator, steps):
    x, total = 0.0, 0.0
    for _ in range(steps):
        proposal = x + generator.normal(0.0, 0.7)
        if generator.random() < math.exp(0.5 * (x * x - proposal * proposal)):
            x = proposal
        total += x * x
    return total / steps
