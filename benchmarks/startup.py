"""What it costs to get into a kernel: a first call, a restart with a warm cache, and any call."""

import compileall
import importlib
import os
import subprocess
import sys
import time
import timeit

import numpy as np

import first_call
from kernels.catalog import ROUTINE

PACKAGES = ("numba", "pydsl")


def new_process(package, name, clock):
    """The time of a new process's first call, and the time from its launch to that result."""
    command = [sys.executable, "-Wignore", first_call.__file__, package, name, clock.__name__]
    launch = clock() if clock is time.perf_counter else 0
    call, end = subprocess.check_output(command, text=True).split()
    return None if call == "None" else (float(call), float(end) - launch)


def process_times(benchmarks, method):
    """The caches must be empty at first. They are left warm."""
    for package in ("ir", "dialects", "pydsl", "kernels"):  # Write their bytecode, as pip does.
        compileall.compile_dir(os.path.dirname(importlib.import_module(package).__file__), quiet=2)
    empty = os.path.join(os.environ["PYDSL_CACHE_DIR"], "empty")
    for number, benchmark in enumerate(b for b in benchmarks if b.kind != ROUTINE):
        name = benchmark.name
        if not (theirs := new_process("numba", name, method.clock)):
            continue
        # A folder for each kernel, or the first would compile the shared routines for all.
        os.environ["PYDSL_CACHE_DIR"] = f"{empty}-{name}"
        ours = new_process("pydsl", name, method.clock)
        yield {"name": name, "case": "first call", "times": {"numba": theirs[0], "pydsl": ours[0]}}
        if number % 3 == 0:  # A warm start hardly depends on the kernel.
            rounds = [
                {package: new_process(package, name, method.clock)[1] for package in PACKAGES}
                for _ in range(method.rounds)
            ]
            warm = {package: min(each[package] for each in rounds) for package in PACKAGES}
            yield {"name": name, "case": "warm start", "times": warm}


def add(a, b, out):
    for i in range(len(out)):
        out[i] = a[i] + b[i]


def call_times(method, calls=2000):
    arrays = {name: np.ones(4) for name in ("a", "b", "out")}
    timers = {
        package: timeit.Timer(
            "kernel(a, b, out)", timer=method.clock, globals={"kernel": kernel, **arrays}
        )
        for package in PACKAGES
        for kernel in [first_call.decorate(package, add)]
    }
    rounds = [{name: timer.timeit(calls) for name, timer in timers.items()} for _ in range(200)]
    times = {name: min(each[name] for each in rounds) / calls for name in timers}
    yield {"name": "three arrays", "case": "call", "times": times}
