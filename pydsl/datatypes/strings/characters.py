"""Classes of characters, and case. All that is known of them here comes from CPython."""

from __future__ import annotations

import functools
import itertools
import operator
from typing import Any

import numpy as np

from pydsl.datatypes.strings.sequence import LATIN_1, is_short
from pydsl.datatypes.strings.views import blank, code, in_python, set_code, string, view
from pydsl.frontend.context import call
from pydsl.frontend.facts import Bounded
from pydsl.frontend.numbers import as_bool, materialize, some
from pydsl.frontend.registry import foreign, large_routine, primitive, routine

ASCII = 128
_PROPERTIES = {
    "isalnum": ("Alpha", "DecimalDigit", "Digit", "Numeric"),
    "isalpha": ("Alpha",),
    "isdecimal": ("DecimalDigit",),
    "isdigit": ("Digit",),
    "isnumeric": ("Numeric",),
    "isprintable": ("Printable",),
    "isspace": ("Whitespace",),
    "islower": ("Lowercase",),
    "isupper": ("Uppercase",),
    "istitle": ("Uppercase", "Titlecase"),
    "splitlines": ("Linebreak",),
}
"""The tests in CPython's C API of which a character must pass one, for a method to count it."""
_CASE_BIT = ord("a") - ord("A")


@functools.cache
def _ascii_runs(cls: type, method: str) -> list[list[int]]:
    def counts(number: int) -> bool:
        character = chr(number) if cls is str else bytes([number])
        answer = getattr(character, method)()
        return answer != [character] if method == "splitlines" else bool(answer)

    return [list(run) for is_in, run in itertools.groupby(range(ASCII), counts) if is_in]


@primitive
def in_ascii_class(cls: type, method: str, number: Any) -> Any:
    at = Bounded(materialize(number).value)
    runs = _ascii_runs(cls, method)
    return as_bool(some((at - run[0]).compare("ult", len(run)).value for run in runs))


@foreign(lambda name, _: f"unicode.{name.value}")
def _has_property(name: str, number: np.uint32) -> np.int32:
    if number >= ASCII:
        raise RuntimeError("only CPython knows the class of this character")
    return np.int32(number >= ASCII)


@primitive
def _in_unicode_class(method: str, number: Any) -> Any:
    point = call(np.uint32, number)
    found = (call(_has_property, name, point) for name in _PROPERTIES[method])
    return call(bool, functools.reduce(functools.partial(call, operator.or_), found))


def in_class(method: str, text: Any, position: Any) -> Any:
    number = code(text, position)
    if number < ASCII or type(text) is bytes:
        return in_ascii_class(type(text), method, number)
    return _in_unicode_class(method, number)


def _is_single(text: Any) -> Any:
    """Whether it is known at compile time to have one item."""
    return is_short(text, 1) and len(text) == 1


def all_in_class(method: str, text: Any) -> Any:
    if _is_single(text):
        return in_class(method, text, 0)
    return _all_in_class(method, text)


@routine
def _all_in_class(method: str, text: Any) -> bool:
    for k in range(len(text)):
        if not in_class(method, text, k):
            return False
    return len(text) > 0 or method == "isprintable"


def has_one_case(method: str, text: Any) -> Any:
    if _is_single(text):
        return in_class(method, text, 0)
    return _has_one_case(method, text)


@large_routine
def _has_one_case(method: str, text: Any) -> bool:
    is_cased = False
    for k in range(len(text)):
        if in_class(method, text, k):
            is_cased = True
        elif in_class("istitle", text, k) or in_class("islower", text, k):
            return False
    return is_cased


@routine
def isascii(text: Any) -> bool:
    bits = 0
    for k in range(len(text)):
        bits |= code(text, k)
    return bits < ASCII


def _in_case(method: str, number: Any, is_first: Any, follows_letter: Any) -> Any:
    """An ASCII character as a method leaves it."""
    is_upper = in_ascii_class(str, "isupper", number)
    is_lower = in_ascii_class(str, "islower", number)
    if method == "swapcase":
        return number ^ _CASE_BIT * (is_upper | is_lower)
    if method == "title":
        wants_upper = not follows_letter
    else:
        wants_upper = is_first if method == "capitalize" else method == "upper"
    return number ^ _CASE_BIT * (is_lower if wants_upper else is_upper)


def recased(method: str, text: Any) -> Any:
    if _is_single(text) and type(text) is str and code(text, 0) < ASCII:
        return view(string(LATIN_1), _in_case(method, code(text, 0), True, False), 1)
    return _recased(method, text)


@large_routine
def _recased(method: str, text: Any) -> Any:
    bits, changes = 0, 0
    for k in range(len(text)):
        bits |= code(text, k)
        changes |= _in_case(method, code(text, k), k == 0, False) ^ code(text, k)
    if type(text) is str and bits >= ASCII:
        return in_python(str, method, text)
    if not changes and method != "title":
        return text
    made, follows_letter = blank(type(text), len(text)), False
    for k in range(len(text)):
        set_code(made, k, _in_case(method, code(text, k), k == 0, follows_letter))
        follows_letter = in_ascii_class(str, "isalpha", code(text, k))
    return made
