"""How much the process grows over a million temporaries, calls, and calls that raise.

Run it as `python benchmarks/memory.py`, on Linux or macOS. It fails if any of them holds on to
as much as one byte a time.
"""

import contextlib
import resource
import sys

import numpy as np

import pydsl

COUNT = 1_000_000
VECTOR = np.arange(64.0)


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


def resident_bytes():
    """Linux tells the present size. Elsewhere there is only the peak, which hides a small leak."""
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    with open("/proc/self/statm", encoding="ascii") as statistics:
        return int(statistics.read().split()[1]) * resource.getpagesize()


def growth(work):
    work(COUNT // 100)
    before = resident_bytes()
    work(COUNT)
    return resident_bytes() - before


def main():
    growths = {work.__name__: growth(work) for work in (loop, returning_calls, raising_calls)}
    for name, size in growths.items():
        print(f"{name:16}{size / 1024:8.0f} KiB over {COUNT:,}")
    return int(max(growths.values()) >= COUNT)


if __name__ == "__main__":
    sys.exit(main())
