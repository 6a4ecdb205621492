"""Early exits, helper functions and tuples, with Python's meaning."""

import numpy as np

from pydsl import compile


def escape_time(c, limit):
    z = 0j
    for step in range(limit):
        z = z * z + c
        if z.real**2 + z.imag**2 > 4:
            return step
    return limit


@compile
def mandelbrot(width, height, limit):
    steps = np.empty((height, width), np.uint8)
    for row in range(height):
        for column in range(width):
            c = complex(3 * column / width - 2.1, 2.4 * row / height - 1.2)
            steps[row, column] = escape_time(c, limit)
    return steps


@compile
def longest_collatz(below):
    best = (1, 1)
    for start in range(1, below):
        n, length = start, 1
        while n != 1:
            n = 3 * n + 1 if n % 2 else n // 2
            length += 1
        best = max(best, (length, start))
    return best


def calls():
    """Each kernel, with arguments for it."""
    return [(mandelbrot, (72, 24, 40)), (longest_collatz, (1000,))]


if __name__ == "__main__":
    for line in mandelbrot(72, 24, 40):
        print("".join(" .:-=+*#%"[steps // 5] for steps in line))
    print("The longest Collatz chain, and its start:", longest_collatz(1_000_000))
