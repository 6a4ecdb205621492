"""Reading and assigning variables."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np

from ir.location import Location
from pydsl.errors import CompileError
from pydsl.frontend import lattice, outside
from pydsl.frontend.context import call, current, location
from pydsl.frontend.flow import RESULT, name_value
from pydsl.frontend.frames import Cell, Frame, innermost
from pydsl.frontend.iterables import OneShot, kept
from pydsl.frontend.numbers import as_bool
from pydsl.frontend.raising import Shown, fail, require
from pydsl.frontend.registry import primitive
from pydsl.frontend.text import Text, written
from pydsl.frontend.values import (
    UNBOUND,
    ArrayValue,
    Conflict,
    Maybe,
    Opaque,
    Single,
    active_heap,
    class_of,
    describe,
    parts,
    type_of,
)
from pydsl.language.types import Constant, Type


def load(frame: Frame, name: str) -> Any:
    key = frame.key(name)
    if key is None:
        return outside.load_global(frame.function.outermost, name)
    if (loads := current().loads) is not None and name not in frame.shadowed and not _is_boxed(key):
        loads.append((frame, key))
    value = frame.variables.get(key, UNBOUND)
    if isinstance(value, Conflict):
        raise conflict_error(frame, key, value)
    if value is UNBOUND or isinstance(value, Maybe) or _is_boxed(key):
        is_local = name in frame.scope.locals
        exception = UnboundLocalError if is_local else NameError
        message = (
            f"cannot access {'local' if is_local else 'free'} variable '{name}' "
            "where it is not associated with a value"
        )
        if _is_boxed(key):
            from pydsl.frontend.boxes import cells

            return cells.load(value, exception, message)
        if value is UNBOUND:
            fail(exception, message)
        require(value.bound, exception, message)
        value = frame.variables[key] = value.value
    return value


def _is_boxed(key: Hashable) -> bool:
    return isinstance(key, Cell) and key.is_boxed


def make_cells(frame: Frame) -> None:
    """Make the boxes of the function's own variables that need one."""
    for name, cell in frame.cells.items():
        if cell.is_boxed and name in frame.scope.captured:
            from pydsl.frontend.boxes import cells

            frame.variables[cell] = cells.create(cell)


def store(frame: Frame, name: str, value: Any) -> None:
    key = frame.key(name)
    if key is None:
        raise CompileError(
            f"a kernel cannot assign the global or enclosing variable `{name}`",
            help="return the new value, or keep it in an array and write to that",
        )
    if heap := active_heap.get():
        value = value if frame.is_ours else heap.made(kept(value, holder=name), name)
        if isinstance(value, Text):
            value = call(written, value)
    if not frame.is_ours and value is not UNBOUND:
        check_storable(name, value)
        current().bindings[location(), name] = describe(value)
        if isinstance(value, Single | ArrayValue) and not isinstance(value, Opaque):
            name_value(value.value, key)
    frame.assignments.setdefault(key, []).append((location(), value))
    if _is_boxed(key):
        from pydsl.frontend.boxes import cells

        cells.store(frame.variables[key], value)
        return
    frame.variables[key] = value
    for watch in current().watchers:
        watch(frame, key, value)


def _is_flat(value: Any) -> bool:
    return not isinstance(value, Shown) and class_of(value) is np.flatiter


def check_storable(name: str, value: Any) -> None:
    for part in parts(value, _is_flat):
        if isinstance(part, OneShot) or _is_flat(part):
            raise CompileError(
                f"`{name}` would hold an iterator, which can only be used where it is made",
                help="write the expression in the `for` or the call that consumes it",
            )


def conflict_error(frame: Frame, key: Hashable, conflict: Conflict) -> CompileError:
    """Explain why a variable, or a function's result, has no single type."""
    types = conflict.first, conflict.second
    first, second = map(lattice.spell, types)
    name = f"`{getattr(key, 'name', key)}`"
    if key == RESULT:
        message = f"`{frame.function.name}` returns {first} on one path but {second} on another"
    elif conflict.in_loop:
        message = f"{name} is {first} before the loop but {second} inside it"
    else:
        message = f"{name} is {first} on one path but {second} on another"
    marks = [
        (place, f"{lattice.spell(type)} here")
        for type in types
        if (place := _origin(frame, key, type)) is not None
    ]
    place, label = marks.pop() if marks else (None, "")
    return CompileError(message, place, label=label, others=marks, help=_advice(key, name, *types))


def _origin(frame: Frame, key: Hashable, type: Type) -> Location | None:
    """The last assignment that gave the variable such a type."""
    history = frame.assignments.get(key, [])[::-1]
    alike = [at for at, value in history if lattice.spell(type_of(value)) == lattice.spell(type)]
    joinable = [
        at for at, value in history if not isinstance(lattice.join(type_of(value), type), Conflict)
    ]
    return next(iter(alike + joinable), None)


def _advice(key: Hashable, name: str, first: Type, second: Type) -> str:
    if Constant(None) in (first, second):
        if key == RESULT:
            return "end every path with a `return` of the same type, or with a `raise`"
        return f"give {name} a value of the same type on both, such as `math.nan` or -1 for none"
    return f"{lattice.MAY_DIFFER}: make both alike, or use two variables"


@primitive
def is_assigned(name: str) -> Any:
    """Whether the caller's variable has a value. Unlike a flag, it is constant where it can be."""
    value = innermost.get().variables.get(name, UNBOUND)
    return as_bool(value.bound) if isinstance(value, Maybe) else value is not UNBOUND
