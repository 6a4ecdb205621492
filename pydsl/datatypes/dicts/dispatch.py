"""Dicts of functions, such as `{"+": operator.add, "*": operator.mul}`, read by a run-time key.

No box can hold several functions. So such a dict stays in place, its keys are tested in turn, and
its value is a variant.
"""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from pydsl.datatypes.dicts.keys import is_same_key, raise_missing
from pydsl.datatypes.dicts.operands import is_fixed_dict
from pydsl.frontend import flow, lattice
from pydsl.frontend.context import call
from pydsl.frontend.frames import Closure, innermost
from pydsl.frontend.numbers import as_bool, materialize, truth
from pydsl.frontend.outside import capture
from pydsl.frontend.text import is_plain
from pydsl.frontend.values import OrNone, Variant

MAX_FUNCTIONS = 64


def holds_functions(mapping: Any) -> bool:
    entries = mapping.fields if is_fixed_dict(mapping) else mapping
    if type(entries) is not dict or not 1 < len(entries) <= MAX_FUNCTIONS:
        return False
    are_functions = all(isinstance(each, Closure) or callable(each) for each in entries.values())
    return are_functions and is_plain(tuple(entries))


def _keys(mapping: Any) -> tuple[Any, ...]:
    return tuple(mapping.fields) if is_fixed_dict(mapping) else capture("contents", mapping)


def _position(mapping: Any, key: Any) -> Any:
    position: Any = np.int8(-1)
    for place, each in enumerate(_keys(mapping)):
        position = lattice.select(truth(call(is_same_key, each, key)), np.int8(place), position)
    return materialize(position)


def has_key(mapping: Any, key: Any) -> Any:
    return call(operator.ge, _position(mapping, key), 0)


def get(mapping: Any, key: Any, *default: Any) -> Any:
    """Without a default, a missing key raises."""
    position = _position(mapping, key)
    functions = tuple(call(operator.getitem, mapping, each) for each in _keys(mapping))
    is_found = truth(call(operator.ge, position, 0))
    if default and default[0] is not None:
        last = materialize(lattice.select(is_found, position, np.int8(len(functions))))
        return Variant(last, (*functions, *default))
    if default:
        return OrNone(materialize(as_bool(is_found)), Variant(position, functions))
    flow.choose(innermost.get(), is_found, lambda: None, lambda: raise_missing(key))
    return Variant(position, functions)
