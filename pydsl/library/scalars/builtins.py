"""`round`, `pow`, and `min` and `max` of several arguments."""

from __future__ import annotations

import dataclasses
import functools
import operator
from typing import Any

import numpy as np

from dialects import math as math_
from pydsl.frontend import lattice, values
from pydsl.frontend.context import call
from pydsl.frontend.numbers import limits, materialize, truth
from pydsl.frontend.registry import foldable, rule
from pydsl.frontend.values import Number, UnionValue, is_number
from pydsl.language.types import Scalar
from pydsl.library import ufuncs
from pydsl.library.scalars import decimals, ints
from pydsl.library.scalars.conversions import integer, real, to_int, whole
from pydsl.library.scalars.operators import are_numbers, check_types
from pydsl.library.ufuncs.loops import term, type_of
from pydsl.library.ufuncs.terms import I64, maximum, minimum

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
        return whole(real(number).apply(math_.RoundEven)).number(python=True)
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


def _common_integer_type(a: Any, b: Any) -> Scalar | None:
    """The type of a run-time integer, if the other has it too or is a constant that fits it."""
    if not isinstance(a, Number):
        a, b = b, a
    if not isinstance(a, Number) or a.type.kind not in "iu":
        return None
    least, greatest = limits(a.type.dtype)
    if any(isinstance(x, UnionValue) and not x.union.is_lossless for x in (a, b)):
        return None
    fits = least <= b <= greatest if type(b) is int else a.type == type_of(b)
    return a.type if fits else None


def _extremum(beats: Any, *numbers: Any, **keywords: Any) -> Any:
    """`min` or `max`, which gives the first of equal numbers. Integers keep their bounds."""

    def better(best: Any, other: Any) -> Any:
        type = _common_integer_type(best, other)
        if type is None:
            return lattice.select(truth(call(beats, other, best)), other, best)
        choose = minimum if beats is operator.lt else maximum
        found = choose(term(best, type.dtype), term(other, type.dtype)).number(type.python)
        if len({values.type_of(x) for x in map(materialize, (best, other, found))}) == 1:
            return found
        either = lattice.select(truth(call(beats, other, best)), other, best)
        is_alike = isinstance(either, Number) and either.type == type
        return dataclasses.replace(either, value=found.value) if is_alike else either

    return NotImplemented if keywords or len(numbers) < 2 else functools.reduce(better, numbers)


rule(min, when=are_numbers)(functools.partial(_extremum, operator.lt))
rule(max, when=are_numbers)(functools.partial(_extremum, operator.gt))
