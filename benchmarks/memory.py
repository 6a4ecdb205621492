"""How much the process grows over a million temporaries, calls and calls that raise, with arrays
and with containers, and over 2,000 kernels that are compiled and dropped.

Run it as `python benchmarks/memory.py`, on Linux or macOS. It fails if a kernel leaves 20 KB
behind, any of the others one byte, or a call one reference to an object.
"""

import collections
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


class Link:
    def __init__(self, value, next=None):
        self.value, self.next = value, next


def assorted(words, turn):
    places = {word + str(turn): [turn] * (turn % 200) for word in words}
    queue = collections.deque(Link(np.zeros(turn % 5)) for _ in places)
    return places, queue, {len(word) for word in words}


@pydsl.compile
def builds(words, link, turn):
    link.value = words[turn % 2] = words[turn % 2]
    return assorted(words, turn), words, link


@pydsl.compile
def ties(words, link, turn):
    ring = Link(words[0], Link(words[1] * 2))
    ring.next.next = ring
    dropped = Link([turn])
    dropped.next = dropped
    return ring, dropped.next.value, link.next


@pydsl.compile
def fails(words, link, turn):
    places = assorted(words, turn)[0]
    link.value = words[0]
    return places[words[0]]


def resident_bytes():
    """Linux tells the present size. Elsewhere there is only the peak, which hides a small leak."""
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    with open("/proc/self/statm", encoding="ascii") as statistics:
        return int(statistics.read().split()[1]) * resource.getpagesize()


measure = pydsl.interpreted(resident_bytes, returns=int)


@pydsl.compile
def growth_in_a_call(text, count):
    """The end of a call frees everything, so this looks before it."""
    before = total = 0
    recent = collections.deque(maxlen=3)
    for turn in range(-count // 100, count):
        if turn == 0:
            before = measure()
        try:
            places, queue, _ = assorted(text.split(), abs(turn))
            recent.append(queue)
            total += next(iter(places.values()))[100]
        except IndexError as error:
            total += 1 if turn % 16 else len(str(error))
    return measure() - before, total, len(recent)


def calls_of(kernel):
    def calls(count):
        words, link = [str(n) * 3 for n in range(2)], Link("")
        link.next, link.value = link, words[0]
        watched = [words, link, *words, Link, KeyError]
        before = [*map(sys.getrefcount, watched)]
        for turn in range(count):
            with contextlib.suppress(KeyError):
                kernel(words, link, turn * 2)
        gc.collect()
        gained = max(sys.getrefcount(watched[k]) - before[k] for k in range(len(watched)))
        assert gained < 100, f"{kernel.__name__} leaves {gained} references to one object"

    calls.__name__ = kernel.__name__
    return calls


@pydsl.compile
def lengthened(head, count):
    for value in range(count):
        head = Link(value, head)
    return head


@pydsl.compile
def drops_a_chain(count):
    return lengthened(None, count).value


def chains():
    """Neither freeing nor copying a million linked objects may overflow the stack."""
    assert drops_a_chain(COUNT) == COUNT - 1
    assert lengthened(lengthened(Link(0), COUNT), 1).next.value == COUNT - 1
    print(f"a chain of {COUNT:,} objects is freed, returned and passed")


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


def growth(work, count):
    work(count // 100)
    before = resident_bytes()
    work(count)
    return resident_bytes() - before


def is_flat(name, size, count, limit=1):
    print(f"{name:16}{size / 1024:8.0f} KiB over {count:,}: {size / count:,.1f} B each", flush=True)
    return size < count * limit


def main():
    works = [loop, returning_calls, raising_calls, *map(calls_of, (builds, ties, fails))]
    passed = [is_flat(work.__name__, growth(work, COUNT), COUNT) for work in works]
    passed.append(is_flat("inside_a_call", growth_in_a_call("ab c", COUNT)[0], COUNT))
    passed.append(is_flat("dropped_kernels", growth(dropped_kernels, KERNELS), KERNELS, 20_000))
    chains()
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
