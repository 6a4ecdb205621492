"""Instances that are compiled in, such as `self`, which a kernel must not keep alive."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from pydsl.language.captures import is_mutable
from pydsl.language.types import Constant, Type, datatype_of

_NOT_WEAK = (type, str, float, complex, np.generic)
"""Classes, and what is compared by value, so that another object may stand for it."""


class WeakConstant:
    """Stands for a `Constant` in what outlives a call. Like one, it compares by identity."""

    def __init__(self, instance: object) -> None:
        # CPython gives the same reference for as long as it and its object live.
        self.reference = weakref.ref(instance)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, WeakConstant) and self.reference is other.reference

    def __hash__(self) -> int:
        return id(self.reference)


WeakTypes = tuple[Type | WeakConstant, ...]


def _is_weak(described: Type) -> bool:
    """Whether it is an instance of a Python class, and is told from others by identity alone."""
    if not isinstance(described, Constant) or isinstance(described.value, _NOT_WEAK):
        return False
    cls = type(described.value)
    return is_mutable(cls) and cls.__weakrefoffset__ != 0 and not datatype_of(cls)


def weak_instances(types: Iterable[Type]) -> list[Any]:
    return [found for type in types if _is_weak(type) for found in type.objects()]


def weakened(types: Iterable[Type]) -> WeakTypes:
    return tuple([WeakConstant(*type.objects()) if _is_weak(type) else type for type in types])


def restored(types: WeakTypes) -> tuple[Type, ...]:
    """The types again. The caller must hold their instances."""
    return tuple([Constant(t.reference()) if isinstance(t, WeakConstant) else t for t in types])


def is_alive(types: WeakTypes) -> bool:
    return not any(isinstance(t, WeakConstant) and t.reference() is None for t in types)


def on_death(instances: Iterable[object], action: Callable[[], None]) -> object:
    """Have `action` run when any instance dies, for as long as the result is kept.

    The collector may run it in any thread and between any two statements, so it can take no lock.
    """
    return [weakref.ref(instance, lambda _: action()) for instance in instances]
