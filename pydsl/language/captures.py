"""The record of all that the front end read from outside a function."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from types import FunctionType, ModuleType, SimpleNamespace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from pydsl import lazy
from pydsl.language.types import INT, SCALARS, datatype_of

if TYPE_CHECKING:
    from pydsl.language.callouts import CalloutType

CaptureKind = Literal[
    "root",
    "global",
    "cell",
    "attribute",
    "member",
    "item",
    "listed",
    "length",
    "contents",
    "errstate",
    "foreign",
]

MISSING: Any = object()
"""What a capture finds where there is nothing."""

_IMMUTABLE_TYPE = 1 << 8

FAMILIES: dict[str, Callable[[Any, Any], Any]] = {}
"""The table of foreign functions, which `runtime.foreign` fills: given an object and the name of
a member, each family finds an `Address`, or a literal that says what is there."""


class Address(int):
    """A place in this process. Code takes it as an argument, and no fingerprint has its value."""

    source: tuple[dict[Any, Any], Any, Any] | None = None
    """A dict, a key and an item, if the address is valid only while the dict has that item."""


class Capture(NamedTuple):
    """One read of `key` from the object that capture number `holder` found.

    A global (or failing that a builtin) and a cell, whose key is its place in `__closure__`, are
    read from a function. A member is what a class defines or inherits, without the descriptor
    protocol; those of built-in classes count as missing. The contents of a dict are its keys, and
    those of an array its bytes. A listed item is put in a new list, so that a call can take it as a
    box. A foreign read asks `FAMILIES`, and its key is a family, a dot and
    a member, or in one process a pair of them. A root is read from nowhere: the first is the
    compiled function, and the others are objects that came as constant arguments.
    """

    kind: CaptureKind
    holder: int
    key: Any
    value: Any


def read(kind: CaptureKind, holder: Any, key: Any) -> Any:
    """What such a read finds now."""
    try:
        if kind == "global":
            scope = holder.__globals__
            return scope[key] if key in scope else getattr(builtins, key)
        if kind == "cell":
            return holder.__closure__[key].cell_contents
        if kind == "attribute":
            return getattr(holder, key)
        if kind == "member":
            return vars(owner)[key] if is_mutable(owner := searched(holder, key)[-1]) else MISSING
        if kind == "errstate":
            return raised_faults()
        if kind == "foreign":
            family, member = key.rsplit(".", 1) if isinstance(key, str) else key
            return FAMILIES[family](holder, member)
        if kind == "contents":
            return tuple(holder) if isinstance(holder, dict) else holder.tobytes()
        if kind == "listed":
            return [holder[key]]
        if kind == "length":
            return len(holder)
        return tuple.__getitem__(holder, key) if isinstance(holder, tuple) else holder[key]
    except (AttributeError, LookupError, ValueError):
        return MISSING


def raised_faults() -> tuple[tuple[str, str], ...]:
    """The floating-point faults for which NumPy now does more than warn, with its actions."""
    return tuple((k, str(how)) for k, how in np.geterr().items() if how not in ("ignore", "warn"))


def searched(cls: type, name: str) -> tuple[type, ...]:
    """The classes that Python searches for a member: the MRO, up to the first that defines it."""
    order = cls.__mro__
    return next((order[:n] for n, base in enumerate(order, 1) if name in vars(base)), order)


def is_mutable(cls: type) -> bool:
    """Whether a class can gain or lose members, as built-in classes cannot."""
    return not cls.__flags__ & _IMMUTABLE_TYPE


def is_instance(value: object) -> bool:
    """Whether compiled code knows an object only by its class and by what it reads from it.

    Any other of the class can then stand for it, so that one version serves them all.
    """
    return has_plain_instances(type(value))


def has_plain_instances(cls: type) -> bool:
    """Whether it is a class that is written in Python, and is none of ours or of NumPy's."""
    bases = [base for base in cls.__mro__ if base not in (object, SimpleNamespace)]
    is_ours = any(base.__module__.partition(".")[0] in ("numpy", "pydsl") for base in bases)
    return cls is not object and all(map(is_mutable, bases)) and not (is_ours or datatype_of(cls))


def is_container(value: object) -> bool:
    """Whether an argument is copied into a box. A tuple goes item by item, a buffer in place."""
    return type(value) not in (tuple, bytearray) and lazy.family_module(type(value)) is not None


def can_vary(value: Any) -> bool:
    """Whether a number can be a run-time value. A bool picks code, and has only two values."""
    scalar = SCALARS.get(type(value))
    if scalar is None or scalar.kind == "b":
        return False
    return scalar != INT or bool(-(1 << 63) <= value < 1 << 63)


class Varying(NamedTuple):
    """Which numbers from outside are run-time values, by their `Captures.path`."""

    paths: frozenset[str] = frozenset()
    is_final: bool = True
    """If not, the attributes of instances are added, and what must be constant is left out."""
    strings: frozenset[int] = frozenset()
    """The numbers of the string arguments that are. Unless final, any means all that can be."""


class Captures:
    """The reads in the order made, so that they can be replayed without the front end."""

    def __init__(self) -> None:
        self.entries: list[Capture] = []
        self.errstate: tuple[tuple[str, str], ...] = ()
        """The `raised_faults` of the caller, whose context the front end does not run in."""
        self.callouts: list[CalloutType] = []
        """The signatures of the calls into Python, which hold the functions to call."""
        self._by_read: dict[tuple[CaptureKind, int, Any], int] = {}
        self._by_identity: dict[int, int] = {}

    def index(self, value: Any) -> int:
        """The first capture that found this object, which becomes a root if none did."""
        if id(value) not in self._by_identity:
            self._add(Capture("root", -1, None, value))
        return self._by_identity[id(value)]

    def read(self, kind: CaptureKind, holder: Any, key: Any = None, found: Any = MISSING) -> int:
        """Make and record a read, or record one that has `found` this, and give its index."""
        place = (kind, self.index(holder), key)
        if place not in self._by_read:
            self._by_read[place] = len(self.entries)
            self._add(Capture(*place, read(kind, holder, key) if found is MISSING else found))
        return self._by_read[place]

    def note_errstate(self) -> None:
        if ("errstate", 0, None) not in self._by_read:
            self._by_read["errstate", 0, None] = len(self.entries)
            self._add(Capture("errstate", 0, None, self.errstate))

    def path(self, index: int) -> str:
        """A name for a read that other translations and other instances share: `Model.sizes[0]`."""
        kind, place, key, value = self.entries[index]
        if kind == "root":
            return type(value).__qualname__
        holder = self.entries[place].value
        if kind in ("item", "listed"):
            return f"{self.path(place)}[{key!r}]"
        if kind == "global":
            return f"{holder.__globals__.get('__name__')}.{key}"
        if isinstance(holder, ModuleType):
            return f"{holder.__name__}.{key}"
        owner = holder if isinstance(holder, type | FunctionType) else type(holder)
        return f"{owner.__qualname__}.{key}"

    def _add(self, capture: Capture) -> None:
        self._by_identity.setdefault(id(capture.value), len(self.entries))
        self.entries.append(capture)
