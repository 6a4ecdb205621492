"""The methods of `random.Random`. Most are compiled from the standard library's own source.

That makes them those of this release of Python. Only what it has in C, or could not be compiled
as it stands, is here.
"""

from __future__ import annotations

import functools
import math
import random
from collections.abc import Sequence
from types import FunctionType
from typing import Any

import numpy as np

from pydsl.datatypes.random.states import TWISTER_WORDS
from pydsl.frontend.context import call
from pydsl.frontend.frames import innermost
from pydsl.frontend.optionals import present
from pydsl.frontend.registry import keeps_classes, primitive, routine, rule
from pydsl.frontend.values import class_of
from pydsl.language.strings import STRINGS
from pydsl.language.types import INT, Constant
from pydsl.library.random.arguments import METHODS, STANDARD, are_numbers, method
from pydsl.library.random.streams import Stream, arrays_of, in_python, libm, touch, usually
from pydsl.library.routines.tools import check

_FROM_SOURCE = """betavariate binomialvariate choice choices expovariate gammavariate lognormvariate
    normalvariate paretovariate shuffle triangular uniform vonmisesvariate weibullvariate"""
_LAG = 397
_HALF_OF_WIDEST = 1 << 61
"""A range that is narrower than twice this can be computed with in 64 bits."""

for _name in _FROM_SOURCE.split():
    _function = vars(random.Random).get(_name)
    if isinstance(_function, FunctionType) and _function.__globals__ is vars(random):
        METHODS[STANDARD, _name] = functools.partial(call, _function)


def _is_in_random(*args: Any) -> bool:
    return len(args) == 1 and innermost.get().function.outermost.__globals__ is vars(random)


def _log(x: Any) -> Any:
    check(x > 0, ValueError, "math domain error")
    return libm("log", x)


def _exp(x: Any) -> Any:
    power = libm("exp", x)
    check(not power == math.inf > x, OverflowError, "math range error")
    return power


for _target, _exact in ((math.log, _log), (math.exp, _exp)):
    rule(_target, when=_is_in_random)(functools.partial(call, _exact))
for _target in (math.cos, math.acos):
    rule(_target, when=_is_in_random)(functools.partial(libm, _target.__name__))


# The generator is MT19937, of Matsumoto and Nishimura. NumPy's lays out its state otherwise.


def _mixed(word: Any, following: Any, far: Any) -> Any:
    joined = (word & 0x80000000) | (following & 0x7FFFFFFF)
    return far ^ (joined >> 1) ^ ((joined & 1) * 0x9908B0DF)


@routine
def _twist(state: Any) -> None:
    touch(state)
    turn = TWISTER_WORDS - _LAG
    for k in range(1, turn + 1):
        state[k] = _mixed(state[k], state[k + 1], state[k + _LAG])
    for k in range(turn + 1, TWISTER_WORDS):
        state[k] = _mixed(state[k], state[k + 1], state[k - turn])
    state[TWISTER_WORDS] = _mixed(state[TWISTER_WORDS], state[1], state[_LAG])


@routine
def _word(state: Any) -> Any:
    """The position is read once, so no other thread's draw can lead this one out of bounds."""
    position = int(state[0])
    if position >= TWISTER_WORDS:
        _twist(state)
        position = 0
    state[0] = np.uint32(position) + 1
    word = state[position + 1]
    word ^= word >> 11
    word ^= (word << 7) & 0x9D2C5680
    word ^= (word << 15) & 0xEFC60000
    return np.int64(word ^ (word >> 18))


@routine
def _fraction(state: Any) -> Any:
    high = _word(state) >> 5
    return float((high << 26) | (_word(state) >> 6)) * 2.0**-53


@routine
def _bits(state: Any, count: Any) -> Any:
    """From 1 to 63 bits."""
    low = _word(state)
    return int(low >> (32 - count) if count <= 32 else low | (_word(state) >> (64 - count) << 32))


@routine
def _below(state: Any, bound: Any) -> Any:
    count, drawn = bound.bit_length(), bound
    while drawn >= bound:
        drawn = _bits(state, count)
    return drawn


def _gauss(self: Any, mu: Any = 0.0, sigma: Any = 1.0) -> Any:
    return mu + _box_muller(self) * sigma


@routine
def _box_muller(stream: Any) -> Any:
    state, spare = arrays_of(stream)
    if spare[0]:
        spare[0] = 0.0
        return float(spare[1])
    angle = _fraction(state) * math.tau
    radius = float(np.sqrt(-2.0 * libm("log", 1.0 - _fraction(state))))
    spare[0], spare[1] = 1.0, libm("sin", angle) * radius
    return libm("cos", angle) * radius


method("random", STANDARD)(lambda self: call(_fraction, self.state))
method("_randbelow", STANDARD)(lambda self, n: call(_below, self.state, n))
method("gauss", STANDARD)(lambda self, mu=0.0, sigma=1.0: call(_gauss, self, mu, sigma))
method("randbytes", STANDARD)(lambda self, n: in_python(self, "randbytes", STRINGS[bytes], [n]))
keeps_classes(_gauss)


@method("seed", STANDARD)
def _seed(self: Stream, a: Any = None, version: Any = 2) -> None:
    in_python(self, "seed", Constant(None), (a, version))


def _is_few_bits(count: Any) -> Any:
    return 0 < count < 64


def _integer(stream: Stream, name: str, given: Any, is_usual: Any, native: Any, *args: Any) -> Any:
    def by_method() -> Any:
        return in_python(stream, name, INT, given)

    if not are_numbers("i", *args):
        return by_method()
    ints = [call(int, each) for each in args]
    return usually(call(is_usual, *ints), lambda: call(native, stream.state, *ints), by_method)


@method("getrandbits", STANDARD)
def _getrandbits(self: Stream, k: Any, /) -> Any:
    return _integer(self, "getrandbits", [k], _is_few_bits, _bits, k)


def _is_narrow(first: Any, last: Any) -> Any:
    return first <= last and (last >> 1) - (first >> 1) < _HALF_OF_WIDEST


def _between(state: Any, first: Any, last: Any) -> Any:
    return first + _below(state, last - first + 1)


@method("randint", STANDARD)
def _randint(self: Stream, a: Any, b: Any) -> Any:
    return _integer(self, "randint", (a, b), _is_narrow, _between, a, b)


def _rises(start: Any, stop: Any, step: Any) -> Any:
    return step > 0 and start != stop and _is_narrow(start, stop)


def _in_range(state: Any, start: Any, stop: Any, step: Any) -> Any:
    return start + step * _below(state, (stop - start - 1) // step + 1)


@method("randrange", STANDARD)
def _randrange(self: Stream, start: Any, stop: Any = None, step: Any = 1) -> Any:
    is_count = stop is None and type(step) is int and step == 1
    bounds = (0, start, 1) if is_count else (start, stop, step)
    return _integer(self, "randrange", (start, stop, step), _rises, _in_range, *bounds)


_is_sequence = primitive(lambda value: issubclass(class_of(value), Sequence))
_present = primitive(present)
_SAMPLE = random.Random.sample


@keeps_classes
def _sample(self: Any, population: Any, k: Any, counts: Any) -> Any:
    """The library's own list starts out with None in it, so only positions are taken from that."""
    if not _is_sequence(population):
        return _SAMPLE(self, population, k)  # It raises.
    positions = _SAMPLE(self, range(len(population)), k, counts=counts)
    return [population[_present(position)] for position in positions]


@method("sample", STANDARD)
def _call_sample(self: Stream, population: Any, k: Any, *, counts: Any = None) -> Any:
    return call(_sample, self, population, k, counts)
