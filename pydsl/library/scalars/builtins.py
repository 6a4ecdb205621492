"""`round`, `pow`, and `min` and `max` of several arguments."""

from __future__ import annotations

import functools
import operator
from typing import Any

import numpy as np

from dialects import math as math_
from pydsl.frontend import lattice
from pydsl.frontend.context import call
from pydsl.frontend.numbers import truth
from pydsl.frontend.registry import foldable, rule
from pydsl.frontend.values import is_number
from pydsl.library import ufuncs
from pydsl.library.scalars import decimals, ints
from pydsl.library.scalars.conversions import integer, real, to_int, whole
from pydsl.library.scalars.operators import are_numbers, check_types
from pydsl.library.ufuncs.loops import term, type_of
from pydsl.library.ufuncs.terms import I64, emit, limits, maximum, minimum
from pydsl.types import INT

foldable(round, pow)


@rule(round)
def round_(number: Any, ndigits: Any = None) -> Any:
    if not is_number(number) or not (ndigits is None or is_number(ndigits)):
        return NotImplemented
    type = type_of(number)
    if ndigits is None:
        check_types(round, number)
        if type.kind != "f":
            return to_int(number)
        return whole(emit(math_.RoundEven, real(number))).number(python=True)
    check_types(round, number, ndigits)
    if not type.python:
        return ufuncs.around(number, ndigits)
    if type.kind == "f":
        return decimals.round_to_digits(term(number), integer(ndigits)).number(python=True)
    return ints.round_to_digits(term(number, I64), integer(ndigits)).number(python=True)


@rule(pow)
def pow_(base: Any, exp: Any, mod: Any = None) -> Any:
    if mod is None:
        return call(operator.pow, base, exp)
    if not are_numbers(base, exp, mod):
        return NotImplemented
    check_types(pow, base, exp, mod)
    return call(modular_power, *[integer(x).number(python=True) for x in (base, exp, mod)])


def modular_power(base: int, exponent: int, modulus: int) -> int:
    if modulus == 0:
        raise ValueError("pow() 3rd argument cannot be 0")
    m, rest = np.uint64(abs(np.int64(modulus))), np.uint64(abs(np.int64(exponent)))
    square = (np.uint64(np.int64(base % modulus)) + (m if modulus < 0 else np.uint64(0))) % m
    if exponent < 0:
        square = modular_inverse(square, m)
    result = 1 % m
    while rest:
        if rest & 1:
            result = modular_product(result, square, m)
        square = modular_product(square, square, m)
        rest >>= 1
    return int(np.int64(result - m if modulus < 0 and result else result))


def modular_product(a: np.uint64, b: np.uint64, m: np.uint64) -> np.uint64:
    if (a | b) < 2**32:
        return a * b % m
    total = np.uint64(0)
    while b:
        if b & 1:
            total += a
            total = min(total, total - m)
        a = min(a + a, a + a - m)
        b >>= 1
    return total


def modular_inverse(a: np.uint64, m: np.uint64) -> np.uint64:
    """By Euclid's algorithm. The coefficients alternate in sign, so their sizes are enough."""
    b, coefficient, following, is_negative = m, np.uint64(1), np.uint64(0), False
    while b:
        coefficient, following = following, coefficient + a // b * following
        a, b, is_negative = b, a % b, not is_negative
    if a != 1:
        raise ValueError("base is not invertible for the given modulus")
    return (m - coefficient if is_negative else coefficient) % m


def _share_integer_type(a: Any, b: Any) -> bool:
    """Whether both are of one integer type, or one is a constant that fits the other's."""
    if not are_numbers(a, b) or ints.is_big(a) or ints.is_big(b):
        return False
    if type(a) is int:
        a, b = b, a
    least, greatest = limits(type_of(a).dtype)
    fits = type(b) is int and least <= b <= greatest
    return type_of(a).kind in "iu" and (fits or type_of(a) == type_of(b))


def _extremum(beats: Any, first: Any, *others: Any, key: Any = None) -> Any:
    """The first argument that no later one beats."""
    best, best_key = first, first if key is None else call(key, first)
    for other in others:
        if (
            key is None
            and _share_integer_type(best, other)
            and not (type(best) is type(other) is int)
        ):
            type_ = type_of(other if type_of(best) == INT else best)
            choose = minimum if beats is operator.lt else maximum
            chosen = choose(term(best, type_.dtype), term(other, type_.dtype))
            best = best_key = chosen.number(type_.python)
            continue
        other_key = other if key is None else call(key, other)
        is_better = truth(call(beats, other_key, best_key))
        best = lattice.select(is_better, other, best)
        best_key = best if key is None else lattice.select(is_better, other_key, best_key)
    return best


for _function, _beats in ((min, operator.lt), (max, operator.gt)):
    rule(_function, when=lambda *arguments: len(arguments) > 1)(
        functools.partial(_extremum, _beats)
    )
