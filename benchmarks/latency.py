"""What it costs to get into a kernel, as ratios to Numba: a call, a first call, and a restart.

Run it with `python benchmarks/latency.py`.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numba
import numpy as np

import pydsl

RUNS = 7

DECORATORS = {"pydsl": "pydsl.compile", "numba": "numba.njit(cache=True)"}

SCRIPT = """
import time
import numpy as np
import {package}

@{decorator}
def smooth(a):
    return 0.25 * (a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:])

start = time.perf_counter()
assert smooth(np.ones((9, 9))).sum() == 49
print(time.perf_counter() - start)
"""


def add(a, b, out):
    for i in range(len(out)):
        out[i] = a[i] + b[i]


def call_times():
    """The least time of a call with three small arrays."""
    arrays = {name: np.ones(4) for name in ("a", "b", "out")}
    kernels = {"pydsl": pydsl.compile(add), "numba": numba.njit(add)}
    times = {name: [] for name in kernels}
    for _ in range(200):
        for name, kernel in kernels.items():
            timer = timeit.Timer("kernel(a, b, out)", globals={"kernel": kernel, **arrays})
            times[name].append(timer.timeit(2000) / 2000)
    return {name: min(each) for name, each in times.items()}


def run_script(folder, package, cache):
    """The times of a new process's first call, and of the whole process."""
    script = folder / f"with_{package}.py"
    if not script.exists():
        script.write_text(SCRIPT.format(package=package, decorator=DECORATORS[package]))
    variables = {**os.environ, "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    variables |= dict.fromkeys(("PYDSL_CACHE_DIR", "NUMBA_CACHE_DIR"), str(folder / cache))
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    start = time.perf_counter()
    printed = subprocess.check_output([sys.executable, script], env=variables)
    return float(printed), time.perf_counter() - start


def process_times(folder):
    cold, warm = ({package: [] for package in DECORATORS} for _ in range(2))
    for run in range(RUNS + 1):
        for package in DECORATORS:
            cold[package].append(run_script(folder, package, f"cache{run}")[0])
            warm[package].append(run_script(folder, package, f"cache{run}")[1])
    # The first run of all also wrote Python's bytecode.
    return [{p: statistics.median(each[1:]) for p, each in times.items()} for times in (cold, warm)]


def show(title, times, unit, scale):
    ours, theirs = times["pydsl"] * scale, times["numba"] * scale
    print(f"{title:44}{ours:7.0f} {unit}{theirs:7.0f} {unit}{ours / theirs:7.2f}")


def main():
    print(f"{'':44}{'pydsl':>10}{'Numba':>10}{'ratio':>7}")
    show("call with three arrays", call_times(), "ns", 1e9)
    with tempfile.TemporaryDirectory() as folder:
        cold, warm = process_times(Path(folder))
    show("first call of a process, empty cache", cold, "ms", 1e3)
    show("whole process, warm cache", warm, "ms", 1e3)


if __name__ == "__main__":
    main()
