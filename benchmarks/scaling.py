"""How compile time grows with the depth of a loop nest and with the length of a function.

python benchmarks/scaling.py
"""

import runpy
import tempfile
import time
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


if __name__ == "__main__":
    report("depth", nest, 3, 12)
    report("lines", listing, 200, 2000)
