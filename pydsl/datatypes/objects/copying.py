"""`copy.deepcopy`, in the DSL. What the originals share, their copies share."""

from __future__ import annotations

import copy
from collections import deque
from types import SimpleNamespace
from typing import Any

import numpy as np

from pydsl.datatypes.objects.attributes import store_plainly
from pydsl.datatypes.objects.creation import all_attributes
from pydsl.datatypes.objects.values import is_object
from pydsl.errors import CompileError
from pydsl.frontend import flow
from pydsl.frontend.boxes import primitives as box
from pydsl.frontend.boxes.heap import is_fixed, the_heap
from pydsl.frontend.context import call
from pydsl.frontend.frames import innermost
from pydsl.frontend.numbers import truth
from pydsl.frontend.outside import class_member
from pydsl.frontend.registry import implements
from pydsl.frontend.text import is_plain
from pydsl.frontend.unions.splitting import split
from pydsl.frontend.values import (
    BoxValue,
    Maybe,
    OrNone,
    Single,
    Variant,
    class_of,
    describe,
    is_number,
)
from pydsl.language.captures import MISSING

_CONTAINERS = (list, deque, dict, set, frozenset, bytearray)


@implements(copy.deepcopy)
def deepcopy(x: Any) -> Any:
    return np.copy(x) if isinstance(x, np.ndarray) else _copied(x, box.new(SimpleNamespace))


def _is_atomic(value: Any) -> bool:
    is_member = isinstance(value, Single) and hasattr(class_of(value), "__members__")
    is_constant = is_plain(value) and not isinstance(value, tuple | list)
    return is_number(value) or is_member or is_constant or class_of(value) in (str, bytes)


@box.step
def _copied(value: Any, memos: Any) -> Any:
    if isinstance(value, OrNone | Variant):
        return split(value, lambda member: _copied(member, memos))
    if _is_atomic(value):
        return value
    if isinstance(value, tuple):
        return tuple.__new__(type(value), [_copied(item, memos) for item in value])
    if class_of(value) is tuple:
        return call(_copied_tuple, value, memos)
    hooks = ("__copy__", "__deepcopy__")
    is_instance = is_object(value) and all(class_member(value, n) is MISSING for n in hooks)
    # Its box would be a temporary one, whose address the next could take.
    has_no_identity = is_fixed(value) and not the_heap().origins_of(value)
    if has_no_identity or not (is_instance or issubclass(class_of(value), _CONTAINERS)):
        raise CompileError(
            f"`copy.deepcopy` cannot copy this {describe(value)}",
            help="it takes containers and plain instances of numbers, strings and enums",
        )
    return call(_copied_box, box.boxed(value), memos)


def _copied_tuple(items: Any, memos: Any) -> Any:
    return tuple([_copied(item, memos) for item in items])


def _copied_box(original: Any, memos: Any) -> Any:
    memo = _memo(memos, original)
    if box.address(original) in memo:
        return memo[box.address(original)]
    memo[box.address(original)] = made = box.boxed(copy.copy(original))
    if isinstance(made, (list, deque)):
        for position in range(len(made)):
            made[position] = _copied(made[position], memos)
    elif isinstance(made, (dict, set, frozenset)):
        for key in made:
            _check_key(key)
            if isinstance(made, dict):
                made[key] = _copied(made[key], memos)
    elif not isinstance(made, bytearray):
        _copy_attributes(original, made, memos)
    return made


@box.step
def _memo(memos: BoxValue, original: BoxValue) -> Any:
    """One for each shape, so that copies of unlike boxes need not have one type."""
    name = f"of{original.shape.root.number}"
    box.admit(memos, name, None)

    def first() -> Any:
        box.put(memos, name, memo := box.new(dict, label=name))
        return memo

    if (found := box.get(memos, name)) is None:
        return first()
    return flow.choose(innermost.get(), truth(found.is_present), lambda: found.value, first)


@box.step
def _check_key(key: Any) -> None:
    if isinstance(key, OrNone | Variant):
        split(key, _check_key)
    elif isinstance(key, tuple):
        for item in key:
            _check_key(item)
    elif not _is_atomic(key):
        raise CompileError(f"`copy.deepcopy` cannot copy this {describe(key)}, which is a key")


@box.step
def _copy_attributes(original: BoxValue, made: BoxValue, memos: BoxValue) -> None:
    for name, value in all_attributes(original).items():
        is_set, held = (value.bound, value.value) if isinstance(value, Maybe) else (True, value)

        def replace(name: str = name, held: Any = held) -> None:
            store_plainly(made, name, _copied(held, memos))

        flow.choose(innermost.get(), is_set, replace, lambda: None)
