"""Which ops and dialects exist. A dialect's module is imported when its name is first met."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ir.attributes import Attribute
    from ir.core import Op
    from ir.types import Type

ENTRY_POINT_GROUP = "pydsl.dialects"


class Dialect:
    """The hooks and interfaces of a dialect. Get one with `dialect(name)`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.is_open = False
        """Whether ops that it does not declare pass through, in generic form."""
        self.materialize: Callable[[Attribute, Type], Op | None] | None = None
        """Builds the constant op for an attribute that one of its ops folded to."""
        self.interfaces: dict[type, object] = {}


ops: dict[str, type[Op]] = {}
lowerings: dict[str, str] = {}
_dialects: dict[str, Dialect] = {}
_modules: dict[str, str] = {}
_entry_points_read = False


def dialect(name: str) -> Dialect:
    """The dialect of that name, created if it is new."""
    return _dialects.get(name) or _dialects.setdefault(name, Dialect(name))


def declare_dialect(name: str, module: str) -> None:
    """Say which module defines a dialect, without importing it yet."""
    _modules[name] = module


def declared_dialects() -> list[str]:
    _read_entry_points()
    return sorted({*_modules, *_dialects})


def load_dialect(name: str) -> Dialect | None:
    """The dialect of that name with all its ops defined, or None if there is none."""
    if name not in _modules and name not in _dialects:
        _read_entry_points()
    if name in _modules:
        importlib.import_module(_modules[name])
        return dialect(name)
    return _dialects.get(name)


def register_lowering(dialect: str, pipeline: str) -> None:
    """Name the passes that replace a dialect's ops with others, so that they can be run."""
    lowerings[dialect] = pipeline


def register_op(cls: type[Op]) -> None:
    ops[cls.name] = cls
    dialect(cls.name.partition(".")[0])


def lookup_op(name: str) -> type[Op] | None:
    if name not in ops:
        load_dialect(name.partition(".")[0])
    return ops.get(name)


def _read_entry_points() -> None:
    global _entry_points_read
    if _entry_points_read:
        return
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINT_GROUP):
        _modules.setdefault(entry.name, entry.module)
    _entry_points_read = True
