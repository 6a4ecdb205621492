"""When two keys are the same, and the error for one that is missing."""

from __future__ import annotations

import functools
import operator
from typing import Any

import numpy as np

from pydsl.datatypes.dicts import KEY
from pydsl.datatypes.hashing import key_hash
from pydsl.frontend import flow
from pydsl.frontend.boxes import primitives as box
from pydsl.frontend.context import call
from pydsl.frontend.frames import innermost
from pydsl.frontend.numbers import Condition, as_bool, every, some, truth
from pydsl.frontend.raising import NAN_IDENTITY, Unreachable, require
from pydsl.frontend.special_methods import is_users
from pydsl.frontend.text import Thrown, is_plain
from pydsl.frontend.unions.output import throw
from pydsl.frontend.unions.splitting import found_in, replaced, split
from pydsl.frontend.values import (
    BoxValue,
    OrNone,
    UnionValue,
    Variant,
    class_of,
    is_number,
    scalar_type,
    type_of,
)
from pydsl.language.types import BoxType, Bundle, Constant, Type

_UNDECIDED = (OrNone, Variant, UnionValue)


def _is_simple(type: Type | None) -> bool:
    """Whether hashing and comparing such keys is quick, and runs none of the user's code."""
    if type is None or isinstance(type, Constant):
        return type is None or is_plain(type.value)
    is_instance = isinstance(type, Bundle) and type.cls is not tuple
    has_boxes = any(isinstance(leaf, BoxType) for leaf in type.leaves())
    return not (is_instance or has_boxes) and all(map(_is_simple, type.children()))


@box.step
def keeps_hashes(table: Any) -> bool:
    return not _is_simple(box.boxed(table).shape.held_in(KEY))


@box.step
def is_simple(key: Any) -> bool:
    return _is_simple(type_of(key))


@box.step
def is_same_key(stored: Any, wanted: Any) -> Any:
    """A NaN is the same key only as the same object, and numbers have no identity at run time."""
    is_same = _are_alike(stored, wanted)
    if (has_nan := _has_nan(wanted)) is not False:
        require(
            truth(call(operator.not_, as_bool(every([is_same, has_nan])))), ValueError, NAN_IDENTITY
        )
    return as_bool(is_same)


def _is_tuple(value: Any) -> bool:
    return isinstance(value, tuple) and type(value).__eq__ is tuple.__eq__


def _holds(function: Any, *args: Any) -> Condition:
    return truth(call(function, *args))


def _has_nan(key: Any) -> Condition:
    if isinstance(key, _UNDECIDED):
        return truth(split(key, lambda member: as_bool(_has_nan(member))))
    if _is_tuple(key):
        return some(map(_has_nan, key))
    is_inexact = (type := scalar_type(key)) is not None and type.kind in "fc"
    return is_inexact and _holds(operator.ne, key, key)


def _are_alike(first: Any, second: Any) -> Condition:
    """Whether two keys are equal, if all NaNs are."""
    for one, other in ((first, second), (second, first)):
        if isinstance(one, _UNDECIDED):
            return truth(split(one, lambda member: as_bool(_are_alike(member, other))))  # noqa: B023
    pair = first, second
    if all(map(_is_tuple, pair)):
        return len(first) == len(second) and every(map(_are_alike, first, second))
    if all(map(is_number, pair)):
        return some([_are_equal_numbers(first, second), every(map(_has_nan, pair))])
    families = {_family(class_of(each)) for each in pair}
    if len(families) > 1 and not any(map(is_users, pair)) and object not in families:
        return False
    is_equal = functools.partial(_holds, operator.eq, first, second)
    if not all(isinstance(each, BoxValue) for each in pair):
        return is_equal()
    is_one = _holds(operator.eq, *map(box.address, pair))
    return truth(flow.choose(innermost.get(), is_one, lambda: True, lambda: as_bool(is_equal())))


def _family(cls: type) -> Any:
    """Python's own values of different families are never equal."""
    families = (tuple, str, bytes, frozenset, type(None), (int, float, complex, np.generic))
    return next((family for family in families if issubclass(cls, family)), object)


def _are_equal_numbers(first: Any, second: Any) -> Condition:
    """NumPy may round one of them to compare. Their hashes then still differ."""
    if type(second) is int and second.bit_length() > 64:
        second = float(second) if float(second) == second else float("nan")
    types: list[Any] = [scalar_type(first), scalar_type(second)]
    is_equal = _holds(operator.eq, first, second)
    if types[0].dtype == types[1].dtype or all(type.kind in "biu" for type in types):
        return is_equal
    return every([is_equal, _holds(operator.eq, call(key_hash, first), call(key_hash, second))])


@box.step
def raise_missing(key: Any) -> None:
    """`raise KeyError(key)`. A key that no exception can hold is named by its class."""
    if undecided := found_in(key, _UNDECIDED):
        chosen = undecided[0]
        split(chosen, lambda it: raise_missing(replaced(key, lambda x: it if x is chosen else x)))
    else:
        throw(Thrown(KeyError, (_as_argument(key),)))
    raise Unreachable


def _as_argument(key: Any) -> Any:
    if isinstance(key, tuple):
        return tuple(map(_as_argument, key))
    if type(key) is int and key.bit_length() > 63:
        return str(key)
    is_held = key is None or is_number(key) or class_of(key) is str
    return key if is_held else f"<{class_of(key).__name__}>"
