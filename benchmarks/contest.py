"""Check several implementations of a function against the first, and time them in turn."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

TOLERANCES = {np.dtype(np.float32): 1e-4, np.dtype(np.float64): 1e-9}
"""The largest error allowed, as a share of the largest magnitude in the array."""


@dataclass(frozen=True)
class Method:
    clock: Callable[[], float]
    rounds: int
    turn: float
    """How many seconds each entrant runs for in a round, unless one call takes longer."""


FULL = Method(time.perf_counter, rounds=8, turn=0.02)
QUICK = Method(time.process_time, rounds=2, turn=0.01)


def copied(arguments):
    return [a.copy(order="K") if isinstance(a, np.ndarray) else a for a in arguments]


def flattened(result):
    if result is None:
        return []
    return [np.asarray(part) for part in (result if isinstance(result, tuple) else [result])]


class Entrant:
    """A function with its arguments. Whatever it writes is put back after each call.

    Entrants can therefore share arrays, and none gains by how its own happen to be aligned.
    """

    def __init__(self, function, arguments):
        self.function = function
        self.arguments = arguments
        before = copied(arguments)
        result = function(*arguments)
        pairs = zip(arguments, before, strict=True)
        self.written = [(array, old) for array, old in pairs if not np.array_equal(array, old)]
        self.outcome = flattened(result) + copied(array for array, _ in self.written)
        self.restore()

    def restore(self):
        for array, old in self.written:
            array[...] = old

    def time(self, clock):
        function, arguments = self.function, self.arguments
        start = clock()
        function(*arguments)
        end = clock()
        self.restore()
        return end - start


class RotatingEntrant:
    """A function with several sets of arguments, of which it takes the mean time."""

    def __init__(self, function, argument_sets):
        self.turns = [Entrant(function, arguments) for arguments in argument_sets]
        self.outcome = [part for turn in self.turns for part in turn.outcome]

    def time(self, clock):
        return statistics.fmean(turn.time(clock) for turn in self.turns)


class JaxEntrant:
    """The same for JAX, whose arguments are already its own arrays, and whose ints are static."""

    def __init__(self, function, arguments):
        import jax

        static = [index for index, a in enumerate(arguments) if isinstance(a, int)]
        self.function = jax.jit(function, static_argnums=static)
        self.arguments = [jax.numpy.array(a) if isinstance(a, np.ndarray) else a for a in arguments]
        self.outcome = flattened(self.function(*self.arguments))

    def time(self, clock):
        start = clock()
        result = self.function(*self.arguments)
        (result[0] if isinstance(result, tuple) else result).block_until_ready()
        return clock() - start


def check(name, found, wanted):
    """Raise unless two outcomes agree. Peers may widen a dtype, so `wanted` sets the tolerance."""
    for ours, theirs in zip(found, wanted, strict=True):
        tolerance = TOLERANCES.get(theirs.dtype)
        if ours.shape != theirs.shape:
            agree = False
        elif np.array_equal(ours, theirs):
            agree = True
        else:
            agree = tolerance and np.abs(ours - theirs).max() <= tolerance * np.abs(theirs).max()
        if not agree:
            raise AssertionError(f"{name} gives a wrong result")


def race(title, entrants, method):
    """The least time of a call, for each entrant."""
    reference, *others = entrants
    for name in others:
        check(f"{title} under {name}", entrants[name].outcome, entrants[reference].outcome)
    times = {name: [] for name in entrants}
    for _ in range(method.rounds):
        for name, entrant in entrants.items():
            deadline = method.clock() + method.turn
            times[name].append(entrant.time(method.clock))
            while method.clock() < deadline:
                times[name].append(entrant.time(method.clock))
    return {name: min(each) for name, each in times.items()}
