"""What a benchmark is, and the list of them all."""

import runpy
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

ARRAY = "array"
"""Whole-array code whose time is not that of its matrix products."""
STENCIL = "stencil"
"""Whole-array code that combines shifted slices."""
PRODUCT = "product"
"""Whole-array code that spends its time in matrix products."""
ROUTINE = "routine"
"""Little but a call of one of NumPy's routines, so that there is nothing to fuse."""
LOOP = "loop"
"""Loops over elements, which are too slow to time in CPython."""
NEST = "nest"
"""Loops too: nests in which the iterations of some outer loop are independent."""
UNTUNED = "untuned"
"""Nests too, written after the compiler was tuned, and so a fairer sample."""
LOOP_KINDS = (LOOP, NEST, UNTUNED)

SIZES = ("tiny", "small", "large")
"""For tests; with the arguments in the second-level cache; and with them well beyond it."""


class Data:
    """Seeded arguments."""

    def __init__(self, seed=0):
        self.random = np.random.default_rng(seed)

    def f64(self, *shape, low=0.0, high=1.0):
        return self.random.uniform(low, high, shape)

    def f32(self, *shape, low=-1.0, high=1.0):
        return self.f64(*shape, low=low, high=high).astype(np.float32)

    def integers(self, *shape, below, dtype=np.int64):
        return self.random.integers(0, below, shape, dtype)

    def positive_definite(self, n):
        noise = self.f64(n, n)
        return noise + noise.T + 2 * n * np.eye(n)


@dataclass(frozen=True)
class Benchmark:
    function: Callable
    kind: str
    inputs: Callable[[Data, int], tuple]
    extents: dict[str, int]
    is_branchy: bool = False
    """Whether it branches on its data, which the processor would learn if that never changed."""

    @property
    def name(self):
        return self.function.__name__

    def arguments(self, size, seed=0):
        return self.inputs(Data(seed), self.extents[size])


BENCHMARKS: dict[str, Benchmark] = {}


def benchmark(kind, inputs, *extents, is_branchy=False):
    """List a function. `inputs(data, n)` gives its arguments, and there is an `n` for each size."""

    def add(function):
        by_size = dict(zip(SIZES, extents, strict=True))
        BENCHMARKS[function.__name__] = Benchmark(function, kind, inputs, by_size, is_branchy)
        return function

    return add


def listed_in(path):
    """The benchmarks of a file whose `KERNELS` pairs each function with a maker of arguments."""
    return {
        function.__name__: Benchmark(function, ROUTINE, lambda *_, make=make: make(), {"given": 0})
        for function, make in runpy.run_path(str(path))["KERNELS"]
    }
