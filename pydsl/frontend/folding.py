"""Calls that CPython itself evaluates at compile time."""

from __future__ import annotations

import math
import operator
import warnings
from typing import Any

import numpy as np

from pydsl.frontend import limits, registry
from pydsl.frontend.context import current
from pydsl.frontend.lattice import widen
from pydsl.frontend.raising import Unreachable, fail
from pydsl.frontend.special_methods import may_fold
from pydsl.frontend.text import is_plain
from pydsl.frontend.values import Number, is_number, scalar_type, type_of
from pydsl.language.captures import can_vary

# Far past any number that could meet a uint64 or a float, yet instant to compute.
MAX_BITS = 1 << 16
MAX_ITEMS = 1 << 12
_PADDING = ("center", "expandtabs", "ljust", "rjust", "zfill")
_POWERS = (operator.pow, operator.ipow, np.power, np.linalg.matrix_power)
_CHEAP_EXPONENTS = (-1.5, -1, -0.5, 0, 0.5, 1, 1.5, 2, 3, 4)
"""As constants, these make a power a few products and a root."""
_EXPLOSIVE = (operator.lshift, math.factorial, math.comb, math.perm)


def fold(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The value of a pure call on constants, or `NotImplemented`."""
    is_foldable = _is_pure(function) and is_plain((*args, *kwargs.values()))
    if not is_foldable or _is_too_costly(function, args) or not may_fold(function, args):
        return NotImplemented
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            value = function(*args, **kwargs)
    except UnicodeError:
        return NotImplemented  # It takes more than a message to make one.
    except Exception as error:
        public = next(cls for cls in type(error).__mro__ if "._" not in cls.__module__)
        fail(public, str(error))
    if isinstance(value, str):
        limits.check_text([value])
    return value if is_plain(value) else NotImplemented


def compare_with_folding(
    function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], result: Any
) -> None:
    """Ask for numbers from outside as constants, where a call needs that to give Python's result.

    With run-time ints, a power cannot become a float, and nothing can outgrow 64 bits.
    """
    numbers = current().numbers
    if not numbers.examples or not _is_pure_or_power(function):
        return
    operands = [arg.value for arg in args if isinstance(arg, Number)]
    count: Any = args[-1] if args else None
    is_exponent = function in _POWERS and isinstance(count, Number)
    if is_exponent and (
        count.type.kind in "iu" or numbers.examples.get(count.value) in _CHEAP_EXPONENTS
    ):
        numbers.need_known(count.value)
    if not operands or not all(operand in numbers.examples for operand in operands):
        return
    examples = tuple(numbers.examples[a.value] if isinstance(a, Number) else a for a in args)
    try:
        example = fold(function, examples, kwargs)
    except Unreachable:
        return
    if not is_number(example):
        return
    is_large = any(type(number) is int and abs(number) >> 32 for number in examples)
    may_outgrow = type(example) is int and (
        not can_vary(example) or function in _EXPLOSIVE or (is_large and function is operator.mul)
    )
    if may_outgrow or widen(type_of(result)) != scalar_type(example):
        numbers.need_known(*operands)
    elif isinstance(result, Number):
        numbers.examples.setdefault(result.value, example)


def _is_pure_or_power(function: Any) -> bool:
    return _is_pure(function) or any(function is power for power in _POWERS)


def _is_pure(function: Any) -> bool:
    receiver = getattr(function, "__self__", None)
    if isinstance(receiver, str | np.dtype) or is_number(receiver):
        return True
    try:
        return function in registry.foldables
    except TypeError:
        return False


def _is_too_costly(function: Any, args: tuple[Any, ...]) -> bool:
    ints = [abs(arg) for arg in args if isinstance(arg, int)]
    if isinstance(getattr(function, "__self__", None), str) and function.__name__ in _PADDING:
        return max(ints, default=0) > limits.MAX_CHARACTERS
    if function is operator.mul and len(ints) == 1:
        return any(isinstance(a, tuple | list | str) and len(a) * ints[0] > MAX_ITEMS for a in args)
    if function in (math.factorial, math.comb, math.perm):
        return bool(ints) and min(ints) > MAX_ITEMS
    if len(args) != 2 or len(ints) != 2:
        return False
    if function in (operator.pow, pow):
        return ints[0] > 1 and ints[0].bit_length() * args[1] > MAX_BITS
    if function is operator.mul:
        return ints[0].bit_length() + ints[1].bit_length() > MAX_BITS
    return function is operator.lshift and args[1] > MAX_BITS
