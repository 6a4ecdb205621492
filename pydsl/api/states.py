"""The state of the containers and instances that a call can reach, to compare and to restore."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import sys
import zlib
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from pydsl.language.boxes import family_of
from pydsl.language.captures import is_instance
from pydsl.language.types import Datatype, has_stateful_datatype

Used = Mapping[type, Collection[str]]
"""The attributes that count, for the classes of which a kernel uses only some."""
_MAX_PATH = 200


class Part(NamedTuple):
    path: str
    value: Any
    seen_as: str | None
    """The path of an object that has been met before."""


def _attributes(instance: Any, used: Used) -> dict[str, Any]:
    family = family_of(cls := type(instance))
    own = family.parts_of(instance) if family is not None and family.is_open else {}
    return {name: own[name] for name in sorted(own) if name in used.get(cls, own)}


def _steps(value: Any, used: Used) -> Iterable[tuple[str, Any]]:
    if isinstance(value, dict):
        return ((f"[{key!r}]", item) for key, item in value.items())
    if isinstance(value, tuple | list | deque):
        return ((f"[{position}]", item) for position, item in enumerate(value))
    return ((f".{name}", part) for name, part in _attributes(value, used).items())


def _is_mutable(value: Any) -> bool:
    return (
        isinstance(value, list | deque | dict | set)
        or is_instance(value)
        or has_stateful_datatype(value)
    )


def _reachable(roots: Iterable[tuple[str, Any]], used: Used) -> Iterator[Part]:
    pending, paths = list(roots), dict[int, str]()
    for path, value in pending:
        yield Part(path, value, earlier := paths.get(id(value)))
        if _is_mutable(value):
            paths.setdefault(id(value), path)
        for step, part in _steps(value, used) if earlier is None else ():
            pending.append((path + step if len(path) < _MAX_PATH else path, part))


def has_objects(value: Any) -> bool:
    """Whether it holds instances other than of dataclasses, which `==` would not look into."""
    found = (part.value for part in _reachable([("", value)], {}))
    has_instances = any(is_instance(each) and not dataclasses.is_dataclass(each) for each in found)
    return has_instances or bool(stateful_in(value))


def stateful_in(value: Any) -> list[Any]:
    """The random generators that it holds."""
    return [p.value for p in _reachable([("", value)], {}) if has_stateful_datatype(p.value)]


class Outline(NamedTuple):
    """What an object is, apart from the values in it."""

    words: str

    def __repr__(self) -> str:
        return self.words


def picture(roots: Iterable[tuple[str, Any]], used: Used) -> list[tuple[str, Any]]:
    """All that can be reached from some named objects, as values that do not change."""

    def fixed(part: Part) -> Any:
        value, noun = part.value, type(part.value).__name__
        if part.seen_as is not None:
            return Outline(f"the same object as {part.seen_as}")
        if isinstance(value, tuple | list | deque):
            return Outline(f"a {noun} of {len(value)}")
        if has_stateful_datatype(value):
            return Outline(f"a {noun} in the state {zlib.crc32(_spelled(_saved(value, used))):08x}")
        if isinstance(value, set):
            return Outline(f"a set of {len(value)}") if any(map(is_instance, value)) else set(value)
        if _is_mutable(value):
            steps = [step for step, _ in _steps(value, used)]
            is_spelled = not (isinstance(value, dict) and any(map(is_instance, value)))
            return Outline(f"a {noun} with {', '.join(steps) if is_spelled else len(steps)}")
        return value.copy() if isinstance(value, np.ndarray | np.void) else value

    return [(part.path, fixed(part)) for part in _reachable(roots, used)]


@contextlib.contextmanager
def restoring(roots: Iterable[tuple[str, Any]], used: Used) -> Iterator[None]:
    """Undo, in place, what a block does to the objects that can be reached from these."""
    saved = [
        (value, _saved(value, used))
        for _, value, seen_as in _reachable(roots, used)
        if seen_as is None and (_is_mutable(value) or isinstance(value, np.ndarray))
    ]
    try:
        yield
    finally:
        for value, contents in saved:
            _restore(value, contents, used)


def _saved(value: Any, used: Used) -> Any:
    if has_stateful_datatype(value):
        return Datatype.by_class[type(value)].save(value)
    return _attributes(value, used) if is_instance(value) else copy.copy(value)


def _spelled(state: Any) -> bytes:
    with np.printoptions(threshold=sys.maxsize):
        return repr(state).encode()


def _restore(value: Any, contents: Any, used: Used) -> None:
    if has_stateful_datatype(value):
        Datatype.by_class[type(value)].restore(value, contents)
    elif is_instance(value):
        for name in _attributes(value, used).keys() - contents.keys():
            object.__delattr__(value, name)
        for name, part in contents.items():
            object.__setattr__(value, name, part)
    elif not isinstance(value, np.ndarray):
        value.clear()
        (value.update if isinstance(value, dict | set) else value.extend)(contents)
    elif value.flags.writeable:
        value[...] = contents
