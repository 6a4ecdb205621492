"""The `math` module's functions of ints."""

from __future__ import annotations

import functools
import math
import operator
from typing import Any

from dialects import math as math_
from pydsl.frontend.registry import foldable, implements, rule
from pydsl.frontend.values import Number
from pydsl.library.scalars import ints
from pydsl.library.scalars.conversions import integer
from pydsl.library.scalars.operators import are_numbers
from pydsl.library.ufuncs import integers
from pydsl.library.ufuncs.loops import term, type_of
from pydsl.library.ufuncs.terms import F64, I64, U64, Term, check, maximum, minimum, select

foldable(math.gcd, math.lcm, math.isqrt, math.factorial, math.perm, math.comb)


@rule(math.gcd, when=are_numbers)
def gcd(*numbers: Any) -> Number:
    divisor = functools.reduce(integers.gcd, map(integer, numbers))
    return ints.absolute(divisor).number(python=True)


@rule(math.lcm, when=are_numbers)
def lcm(*numbers: Any) -> Number:
    def of_two(x: Term, y: Term) -> Term:
        return ints.multiply(integers.floor_divide(x, integers.gcd(x, y)), y)

    first, *others = map(integer, numbers)
    # Look for a zero first, since the multiple could overflow before reaching it.
    for other in others:
        first = select(other == 0, 0, first)
    return ints.absolute(functools.reduce(of_two, others, first)).number(python=True)


@rule(math.isqrt, when=are_numbers)
def isqrt(number: Any, /) -> Number:
    n = term(number) if type_of(number).dtype == U64 else integer(number)
    check(n >= 0, ValueError, "isqrt() argument must be nonnegative")
    n = maximum(n, 0).to(U64)
    # Converting a large int may round it up to the next square, but never down past one.
    guess = minimum(n.to(F64).apply(math_.Sqrt).to(I64).to(U64), 2**32 - 1)
    root = select(guess * guess > n, guess - 1, guess)
    return root.to(I64).within(0, 2**32 - 1).number(python=True)


@implements(math.factorial, when=are_numbers)
def factorial(n: Any, /) -> int:
    if operator.index(n) < 0:
        raise ValueError("factorial() not defined for negative values")
    return perm(n, n)


@implements(math.perm)
def perm(n: Any, k: Any = None, /) -> int:
    total, chosen = _counts(n, n if k is None else k)
    if chosen > total:
        return 0
    count = 1
    for taken in range(chosen):
        count *= total - taken
    return count


@implements(math.comb, when=are_numbers)
def comb(n: Any, k: Any, /) -> int:
    total, chosen = _counts(n, k)
    if chosen > total:
        return 0
    count = 1
    for taken in range(min(chosen, total - chosen)):
        # Dividing first keeps every product within the result.
        common = math.gcd(count, taken + 1)
        count = count // common * ((total - taken) // ((taken + 1) // common))
    return count


def _counts(n: Any, k: Any) -> tuple[int, int]:
    total, chosen = operator.index(n), operator.index(k)
    if total < 0:
        raise ValueError("n must be a non-negative integer")
    if chosen < 0:
        raise ValueError("k must be a non-negative integer")
    return total, chosen
