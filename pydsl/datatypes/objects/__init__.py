"""Instances of Python classes, as boxes and at the call boundary.

A box has only the attributes that the kernel uses. All others stay behind in the object.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from types import MemberDescriptorType
from typing import Any

from pydsl.language.boxes import Converters, Family, slot_of
from pydsl.language.types import UNBOUND, blank_maker

Reader = Callable[[Any], Any]


class Instances(Family):
    is_open = True

    def reader(self, cls: type, name: str) -> Reader:
        if (slot := slot_of(cls, name)) is not None:
            return functools.partial(_in_slot, slot)
        return (lambda thing: thing.__dict__.get(name, UNBOUND)) if has_dict(cls) else _nothing

    def parts_of(self, thing: Any) -> Mapping[str, Any]:
        cls = type(thing)
        names = [*slot_names(cls), *getattr(thing, "__dict__", ())]
        parts = {name: self.reader(cls, name)(thing) for name in names}
        return {name: part for name, part in parts.items() if part is not UNBOUND}

    def converters(self, cls: type, fields: tuple[str, ...]) -> Converters:
        return Converters(None, blank_maker(cls), None)


INSTANCES = Instances()


def has_dict(cls: type) -> bool:
    return cls.__dictoffset__ != 0


def slot_names(cls: type) -> list[str]:
    members = (pair for base in cls.__mro__[::-1] for pair in vars(base).items())
    return [n for n, m in members if isinstance(m, MemberDescriptorType) and n != "__dict__"]


def _in_slot(slot: MemberDescriptorType, thing: Any) -> Any:
    try:
        return slot.__get__(thing)
    except AttributeError:
        return UNBOUND


def _nothing(thing: Any) -> Any:
    return UNBOUND
