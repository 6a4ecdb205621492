"""How much the process grows over a million temporaries, calls and calls that raise, and over
2,000 kernels that are compiled and dropped.

Run it as `python benchmarks/memory.py`, on Linux or macOS. It fails if a kernel leaves 20 KB
behind, or any of the others one byte.
"""

import contextlib
import gc
import itertools
import resource
import sys

import numpy as np

import pydsl

COUNT = 1_000_000
KERNELS = 2_000
VECTOR = np.arange(64.0)
FACTORS = itertools.count()


@pydsl.compile
def temporaries(a, count):
    """Its arrays change in length, so that no buffer can be kept for the next turn."""
    kept = a
    for turn in range(count):
        kept = np.concatenate((kept[-3:], a[: turn % 61] * 2))
    return kept


@pydsl.compile
def view_of_new(a):
    return (a * 2)[1:]


@pydsl.compile
def raises_among_temporaries(a, index):
    ordered = np.sort(a * 2)
    return np.cumsum(ordered)[index] + ordered


def loop(count):
    temporaries(VECTOR, count)


def returning_calls(count):
    for _ in range(count):
        view_of_new(VECTOR)


def raising_calls(count):
    for _ in range(count):
        with contextlib.suppress(IndexError):
            raises_among_temporaries(VECTOR, len(VECTOR))
            raise AssertionError("the kernel did not raise")


def dropped_kernels(count):
    for factor in itertools.islice(FACTORS, count):
        kernel = pydsl.from_source(f"def scaled(a):\n    return a[1] * {factor}", cache=False)
        assert kernel(VECTOR) == factor
    gc.collect()


def resident_bytes():
    """Linux tells the present size. Elsewhere there is only the peak, which hides a small leak."""
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    with open("/proc/self/statm", encoding="ascii") as statistics:
        return int(statistics.read().split()[1]) * resource.getpagesize()


def growth(work, count):
    work(count // 100)
    before = resident_bytes()
    work(count)
    return resident_bytes() - before


def main():
    limits = [(work, COUNT, 1) for work in (loop, returning_calls, raising_calls)]
    has_failed = False
    for work, count, limit in [*limits, (dropped_kernels, KERNELS, 20_000)]:
        size = growth(work, count)
        print(
            f"{work.__name__:16}{size / 1024:8.0f} KiB over {count:,}: {size / count:,.1f} B each"
        )
        has_failed |= size >= count * limit
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
