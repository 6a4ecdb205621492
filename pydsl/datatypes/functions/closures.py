"""Closure conversion: a nested function as a value that refers to no variable of any call.

It is a record of its `Definition`, what it captures, its defaults, and a box for an identity.
A variable that may be assigned later is captured as a box, and any other by value.
"""

from __future__ import annotations

import ast
import dataclasses
from collections.abc import Hashable
from types import CellType, FunctionType, MappingProxyType
from typing import Any
from weakref import WeakKeyDictionary

from pydsl.errors import CompileError
from pydsl.frontend.boxes import primitives as box
from pydsl.frontend.boxes.cells import variable
from pydsl.frontend.boxes.heap import Heap, is_fixed, the_heap
from pydsl.frontend.context import call
from pydsl.frontend.frames import Cell, Closure, innermost
from pydsl.frontend.iterables import kept
from pydsl.frontend.scopes import scope_of, stores, walrus_targets
from pydsl.frontend.source import nested_codes, source_of
from pydsl.frontend.values import UNBOUND, Conflict, Maybe, Record, class_of, parts

_FIELDS = "(definition)", "(captured)", "(defaults)", "(keywords)", "(identity)"
Keywords = MappingProxyType
"""The class of a record of keyword arguments. Unlike a dict, it never becomes a box."""


@dataclasses.dataclass(eq=False)
class Definition:
    closure: Closure
    """Its cells are its own, and have values only during a call."""

    def __repr__(self) -> str:
        return f"the `{self.closure.name}` of line {self.closure.node.lineno}"

    def function(self, *captured: Any) -> FunctionType:
        """What Python would have made of it, if it has no defaults and no boxes."""
        node, outer = self.closure.node, self.closure.outermost
        cells = dict(zip(outer.__code__.co_freevars, outer.__closure__ or (), strict=True))
        cells.update(zip(self.closure.cells, map(CellType, captured), strict=True))
        candidates = (
            FunctionType(code, outer.__globals__, closure=tuple(cells[n] for n in code.co_freevars))
            for code in nested_codes(outer.__code__)
            if code.co_name in (self.closure.name, "<lambda>") and {*code.co_freevars} <= {*cells}
        )
        return next(f for f in candidates if _start(source_of(f).node) == _start(node))


def _start(node: Any) -> tuple[int, int]:
    return node.lineno, node.col_offset


_definitions: WeakKeyDictionary[Heap, dict[Hashable, Definition]] = WeakKeyDictionary()
"""A shape knows one by its identity, so every pass must find the same."""


def captures(closure: Closure) -> dict[Cell, Any]:
    """The variables that a function shares with those around it, as they stand."""
    scope, shared = scope_of(closure.node), innermost.get().shared()
    nodes = (inner for statement in scope.body for inner in ast.walk(statement))
    used = {node.id for node in nodes if isinstance(node, ast.Name)} | stores(*scope.body)
    names = sorted(used & closure.cells.keys() - scope.locals - scope.globals)
    return {closure.cells[name]: shared.get(closure.cells[name], UNBOUND) for name in names}


def may_change(closure: Closure, cell: Cell, value: Any) -> bool:
    """Whether a captured variable may be assigned after the function has been made."""
    owner = cell.site[0] if isinstance(cell.site, tuple) else None
    if owner is None or value is UNBOUND or isinstance(value, Maybe | Conflict):
        return True
    if cell.name in scope_of(owner).volatile | walrus_targets(*scope_of(owner).body):
        return True
    statements = [node for node in ast.walk(owner) if isinstance(node, ast.stmt)]
    around = [node for node in statements if node is not owner and closure.node in ast.walk(node)]
    # Only these can run again, or assign once a part of them has run.
    ongoing = [node for node in around if isinstance(node, ast.For | ast.While | ast.Try)]
    line = max((node.lineno for node in around), default=0)
    later = [node for node in statements if node.lineno >= line and node is not owner]
    return cell.name in stores(*ongoing, *later)


def definition_of(closure: Closure) -> Definition:
    cells = {cell.name: dataclasses.replace(cell, volatile=False) for cell in captures(closure)}
    key = closure.node, closure.outermost, *(cell.is_boxed for cell in cells.values())
    bare = dataclasses.replace(closure, defaults=(), keyword_defaults={}, cells=cells)
    return _definitions.setdefault(the_heap(), {}).setdefault(key, Definition(bare))


def pack(closure: Closure) -> Record:
    captured = captures(closure)
    # Only through a box can a function capture another of its own kind.
    unsafe = [
        cell
        for cell, value in captured.items()
        if not cell.is_boxed and (may_change(closure, cell, value) or _has_function(value))
    ]
    for cell in unsafe:
        the_heap().mark(cell.site)
    if unsafe:
        raise CompileError(
            f"this function is kept while `{unsafe[0].name}`, which it uses, may be assigned",
            help="make the value a default of one of its parameters",
        )
    keywords = Record(Keywords, closure.keyword_defaults)
    items = definition_of(closure), tuple(captured.values()), closure.defaults, keywords
    token = box.allocate(the_heap().shape_at("identity", variable))
    return Record(FunctionType, dict(zip(_FIELDS, (*items, token), strict=True)))


def identity(packed: Record) -> Any:
    return box.address(packed.held()[-1])


def _has_function(value: Any) -> bool:
    """An instance that has one becomes a box itself."""
    held = parts(value, lambda part: is_packed(part) or is_fixed(part))
    return any(isinstance(part, Closure) or is_packed(part) for part in held)


def is_packed(value: Any) -> bool:
    return isinstance(value, Record) and class_of(value) is FunctionType


def call_packed(packed: Record, /, *args: Any, **kwargs: Any) -> Any:
    definition, captured, defaults, keywords, _ = packed.held()
    closure = definition.closure
    if defaults or keywords.fields:
        closure = dataclasses.replace(closure, defaults=defaults, keyword_defaults=keywords.fields)
    return call_capturing(closure, captured, *args, **kwargs)


def call_capturing(closure: Closure, captured: Any, /, *args: Any, **kwargs: Any) -> Any:
    frame, cells = innermost.get(), list(closure.cells.values())
    outer = {cell: frame.variables[cell] for cell in cells if cell in frame.variables}
    frame.variables.update(zip(cells, captured, strict=True))
    # Nothing that it gives may need its cells afterwards.
    value = kept(call(closure, *args, **kwargs), is_last_use=True)
    for part in parts(value):
        if isinstance(part, Closure) and part.is_nested:
            the_heap().mark(part.node)
            raise CompileError(f"`{closure.name}` cannot return a function here")
    frame.variables = {k: v for k, v in frame.variables.items() if k not in cells} | outer
    return value
