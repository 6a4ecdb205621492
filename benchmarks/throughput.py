"""How fast compiled code runs: the kernels, matrix products, and two threads beside one.

Each measurement gives rows: what was measured, and `times` in seconds for each entrant.
"""

import contextlib
import dataclasses
import functools
import importlib.util
import time
import warnings

import numba

import pydsl
from contest import Entrant, JaxEntrant, RotatingEntrant, race
from kernels import BENCHMARKS
from kernels.catalog import LOOP_KINDS, ROUTINE, Data

MATMUL_EXTENTS = (64, 100, 128, 200, 256, 500, 512, 1000, 1024, 2048)
ROTATION = 16
"""The inputs that a branchy kernel takes in turn. A large one is too long to learn."""

warnings.simplefilter("ignore", numba.NumbaWarning)


@functools.cache
def jax_kernels():
    import jax_kernels

    jax_kernels.start_on_one_thread()
    return jax_kernels


def jax_entrant(function, arguments):
    if function.__name__ in jax_kernels().DYNAMIC:
        return None
    return JaxEntrant(jax_kernels().spelling_of(function), arguments)


def kernel_times(benchmarks, sizes, peers, method):
    for benchmark in benchmarks:
        function = benchmark.function
        is_loop, is_routine = benchmark.kind in LOOP_KINDS, benchmark.kind == ROUTINE
        ours = pydsl.compile(function, threads=1)
        theirs = numba.njit(function, cache=not is_routine)
        with_numba = "numba" in peers or is_loop
        with_jax = (
            "jax" in peers and not (is_loop or is_routine) and importlib.util.find_spec("jax")
        )
        for size in sizes:
            count = ROTATION if benchmark.is_branchy and size == "small" else 1
            inputs = [benchmark.arguments(size, seed) for seed in range(count)]
            arguments = inputs[0]
            entrants = {} if is_loop else {"numpy": RotatingEntrant(function, inputs)}
            if with_numba:
                try:
                    entrants["numba"] = RotatingEntrant(theirs, inputs)
                except numba.TypingError:
                    with_numba = False
            if with_jax and (entrant := jax_entrant(function, arguments)):
                entrants["jax"] = entrant
            entrants["pydsl"] = RotatingEntrant(ours, inputs)
            times = race(benchmark.name, entrants, method)
            yield {"name": benchmark.name, "case": size, "kind": benchmark.kind, "times": times}


def ordinary_times(benchmarks, sizes, method):
    for benchmark in benchmarks:
        function = benchmark.function
        rivals = {"python": function, "numba": numba.njit(function)}
        rivals["pydsl"] = pydsl.compile(function, threads=1)
        for size in sizes:
            entrants = {}
            for name, rival in rivals.items():
                with contextlib.suppress(numba.NumbaError):
                    entrants[name] = Entrant(rival, benchmark.arguments(size))
            times = race(benchmark.name, entrants, method)
            yield {"name": benchmark.name, "case": size, "times": times}


def matmul(a, b):
    return a @ b


def matmul_times(method):
    ours = pydsl.compile(matmul, threads=1)
    for dtype in ("f32", "f64"):
        for n in MATMUL_EXTENTS:
            arguments = [getattr(Data(), dtype)(n, n, low=low) for low in (0, -1)]
            entrants = {"numpy": Entrant(matmul, arguments), "pydsl": Entrant(ours, arguments)}
            yield {"name": f"matmul {dtype}", "case": n, "times": race("matmul", entrants, method)}


def collatz_steps(n):
    total = 0
    for start in pydsl.prange(1, n):
        x = start
        while x != 1:
            x = 3 * x + 1 if x % 2 else x // 2
            total += 1
    return total


def thread_times(method):
    method = dataclasses.replace(method, clock=time.perf_counter, turn=5 * method.turn)
    work = {matmul: Data().f64(2, 1024, 1024), collatz_steps: (100_000,)}
    for name in ("black_scholes", "haversine", "n_body", "filter_2d", "gravity", "escape_time"):
        work[BENCHMARKS[name].function] = BENCHMARKS[name].arguments("large")
    for function, arguments in work.items():
        entrants = {
            name: Entrant(pydsl.compile(function, threads=count), arguments)
            for name, count in (("one thread", 1), ("pydsl", 2))
        }
        times = race(function.__name__, entrants, method)
        yield {"name": function.__name__, "case": "2 threads", "times": times}
