"""The new process that `startup` times: `first_call.py PACKAGE KERNEL CLOCK`.

It prints how long its first call took, and the clock. It imports no more than a user's would.
"""

import importlib
import sys
import time

from kernels import BENCHMARKS


def decorate(package, function):
    module = importlib.import_module(package)
    return module.njit(function, cache=True) if package == "numba" else module.compile(function)


def first_call(package, name, clock):
    """The time of the first call, or None if Numba refuses the kernel."""
    benchmark = BENCHMARKS[name]
    arguments = benchmark.arguments("tiny")
    refusal = getattr(importlib.import_module(package), "TypingError", ())
    kernel = decorate(package, benchmark.function)
    start = clock()
    try:
        kernel(*arguments)
    except refusal:
        return None
    return clock() - start


if __name__ == "__main__":
    package, name, clock_name = sys.argv[1:]
    clock = getattr(time, clock_name)
    print(first_call(package, name, clock), clock())
