"""`copy.deepcopy` of nested containers, in the DSL. What they share, their copies share."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from pydsl.errors import CompileError
from pydsl.frontend.boxes import primitives as box
from pydsl.frontend.context import call
from pydsl.frontend.registry import implements
from pydsl.frontend.text import is_plain
from pydsl.frontend.unions.splitting import split
from pydsl.frontend.values import OrNone, Variant, class_of, describe, is_number

_LEVELS = 4


@box.step
def _check(value: Any, memos: Any) -> None:
    cls = class_of(value)
    is_known = (
        cls in (list, dict, set, tuple, str, frozenset) or is_number(value) or is_plain(value)
    )
    if not is_known or (cls in (list, dict, set) and not memos):
        raise CompileError(
            f"`copy.deepcopy` cannot copy this {describe(value)}",
            help=f"it takes lists, dicts, sets and tuples of numbers and strings, {_LEVELS} deep",
        )


@box.step
def _new_memos() -> Any:
    """One for each depth, so that copies at different depths need not have one type."""
    return tuple(box.new(dict, label=level) for level in range(_LEVELS))


@box.step
def _by_member(function: Any, value: Any, memos: Any) -> Any:
    if isinstance(value, OrNone | Variant):
        return split(value, lambda member: call(function, member, memos))
    return call(function, value, memos)


def _copied(value: Any, memos: Any) -> Any:
    _check(value, memos)
    if type(value) is tuple:
        return tuple(_by_member(_copied, item, memos) for item in value)
    if not isinstance(value, (list, dict, set)):
        return value
    if box.address(value) not in memos[0]:
        if isinstance(value, list):
            made: Any = [_by_member(_copied, item, memos[1:]) for item in value]
        elif isinstance(value, dict):
            made = {key: _by_member(_copied, item, memos[1:]) for key, item in value.items()}
        else:
            made = value.copy()
        memos[0][box.address(value)] = made
    return memos[0][box.address(value)]


@implements(copy.deepcopy)
def deepcopy(x: Any) -> Any:
    return np.copy(x) if isinstance(x, np.ndarray) else _copied(x, _new_memos())
