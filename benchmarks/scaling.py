"""How compile time grows with the depth of a loop nest and with the length of a function, and how
the time to build a container grows with its size.

python benchmarks/scaling.py

It fails if ten times the items take over 50 times as long. Caches explain a ratio above ten: a
table of scattered keys outgrows them.
"""

import collections
import runpy
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np

import pydsl


def nest(depth: int) -> str:
    """Loops whose accumulator starts as an int and turns out to be a float32 in the innermost."""
    lines = ["def kernel(x, n):", " total = 0"]
    for level in range(1, depth + 1):
        lines.append(f"{' ' * level}for i{level} in range(n):")
        lines.append(f"{' ' * level} x[i{level}] += 1")
    return "\n".join([*lines, f"{' ' * depth} total += x[i{depth}]", " return total"])


def listing(length: int) -> str:
    """Arithmetic, branches and short loops, one after another."""
    lines = ["def kernel(x, n):", " total = 0.0"]
    for k in range(length // 8):
        lines += [
            f" a = x[n] * {k}.5 + total",
            f" if a > {k}:",
            "  total += a",
            " else:",
            "  total -= 1",
            " for i in range(n):",
            f"  total += x[i] * {k}",
            " x[0] = total",
        ]
    return "\n".join([*lines, " return total"])


def compile_seconds(source: str) -> float:
    """The best of three, in CPU time, from source text to a first result."""
    times = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "generated.py")
            path.write_text(source)
            kernel = pydsl.compile(cache=False)(runpy.run_path(str(path))["kernel"])
            start = time.process_time()
            kernel(np.ones(4, np.float32), 1)
            times.append(time.process_time() - start)
    return min(times)


def report(what: str, generate: Callable[[int], str], small: int, large: int) -> None:
    first, second = compile_seconds(generate(small)), compile_seconds(generate(large))
    print(
        f"{what} {small} -> {large} ({large / small:.0f}x): "
        f"{first:.3f} s -> {second:.3f} s ({second / first:.1f}x)"
    )


def appending(n: int, step: int) -> int:
    items = []
    for i in range(n):
        items.append(i * step)
    return len(items)


def queueing(n: int, step: int) -> int:
    queue = collections.deque([0])
    for i in range(n):
        queue.appendleft(i * step)
        queue.append(queue.popleft())
        queue.appendleft(queue.pop())
    return len(queue)


def mapping(n: int, step: int) -> int:
    table = {}
    for i in range(n):
        table[i * step] = i
    return len(table)


def evicting(n: int, step: int) -> int:
    table = {i * step: i for i in range(n)}
    for i in range(n, 2 * n):
        del table[next(iter(table))]
        table[i * step] = i
    return len(table)


def collecting(n: int, step: int) -> int:
    return len({i * step for i in range(n)})


def collecting_pairs(n: int, step: int) -> int:
    return len({(i % 300 * step, i // 300 * step) for i in range(n)})


def concatenating(n: int, step: int) -> int:
    text = ""
    for i in range(n):
        text += str(i * step)
    return len(text)


def joining(n: int, step: int) -> int:
    return len(" ".join([str(i * step) for i in range(n)]).split())


def is_linear(build: Callable[[int, int], int], step: int, n: int = 200_000) -> bool:
    kernel = pydsl.compile(build)
    assert kernel(1000, step) == build(1000, step)

    def seconds(count: int) -> float:
        return min(timeit.repeat(lambda: kernel(count, step), timer=time.process_time, number=1))

    ratio = seconds(10 * n) / seconds(n)
    print(f"{build.__name__}, keys {step} apart, {n} -> {10 * n} items: {ratio:.1f}x")
    return ratio <= 50


if __name__ == "__main__":
    report("depth", nest, 3, 12)
    report("lines", listing, 200, 2000)
    keyed = [mapping, evicting, collecting, collecting_pairs]
    linear = [
        is_linear(build, 1) for build in (appending, queueing, concatenating, joining, *keyed)
    ]
    linear += [is_linear(build, 2**20) for build in keyed]
    sys.exit(not all(linear))
