"""Instances of Python classes, as boxes and at the call boundary.

A box has only the attributes that the kernel uses. All others stay behind in the object.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping
from types import MemberDescriptorType
from typing import Any

from pydsl.language.boxes import Converters, Family, Form
from pydsl.language.types import UNBOUND, blank_instance

Reader = Callable[[Any], Any]


class Instances(Family):
    is_open = True

    def reader(self, cls: type, name: str) -> Reader:
        slot = inspect.getattr_static(cls, name, None)
        if isinstance(slot, MemberDescriptorType):
            return functools.partial(_in_slot, slot)
        return (lambda thing: thing.__dict__.get(name, UNBOUND)) if has_dict(cls) else _nothing

    def parts_of(self, thing: Any) -> Mapping[str, Any]:
        cls = type(thing)
        names = [*slot_names(cls), *getattr(thing, "__dict__", ())]
        parts = {name: self.reader(cls, name)(thing) for name in names}
        return {name: part for name, part in parts.items() if part is not UNBOUND}

    def marshalling(self, form: Form) -> tuple[tuple[str, ...], Converters]:
        cls, names = form.cls, tuple(name for name, _ in form.fields)
        readers = {name: self.reader(cls, name) for name in names}
        loads = [readers[name] if name in form.loaded else _nothing for name in names]
        assigned = frozenset(form.assigned)
        deletable = assigned.intersection(form.loaded)
        keys, absent = [n if n in form.loaded else None for n in names], [UNBOUND] * len(names)
        store = object.__setattr__

        def from_dict(thing: Any) -> tuple[Any, ...]:
            return tuple(map(thing.__dict__.get, keys, absent))

        def from_anywhere(thing: Any) -> tuple[Any, ...]:
            return tuple([read(thing) for read in loads])

        def fill(thing: Any, *parts: Any) -> None:
            """What the kernel never assigns is set only in an object that it has made."""
            for name, part in zip(names, parts):  # noqa: B905 (a keyword would double its time)
                if part is not UNBOUND:
                    if name in assigned or readers[name](thing) is UNBOUND:
                        store(thing, name, part)
                elif name in deletable and readers[name](thing) is not UNBOUND:
                    object.__delattr__(thing, name)

        contents = from_dict if has_dict(cls) and not slot_names(cls) else from_anywhere
        return names, Converters(contents, functools.partial(blank_instance, cls), fill)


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
