"""The factory of a `defaultdict`, which may be a lambda or a function that the kernel defines.

A box cannot refer to the variables of a call. So it holds such a function as a tuple of its
`Definition` and the values of the variables that it reads, which must not be assigned again.
"""

from __future__ import annotations

import ast
import dataclasses
from types import CellType, FunctionType
from typing import Any
from weakref import WeakKeyDictionary

from pydsl.errors import CompileError
from pydsl.frontend.boxes import primitives as box
from pydsl.frontend.boxes.heap import Heap, the_heap
from pydsl.frontend.context import call
from pydsl.frontend.frames import Cell, Closure, innermost
from pydsl.frontend.scopes import reads, scope_of, stores
from pydsl.frontend.source import nested_codes, source_of
from pydsl.frontend.values import UNBOUND, Conflict, Maybe

_ADVICE = "use `d.setdefault(key, value)` on a plain dict"


@dataclasses.dataclass(eq=False)
class Definition:
    closure: Closure
    names: list[str]

    def __repr__(self) -> str:
        return f"the `{self.closure.name}` of line {self.closure.node.lineno}"

    def function(self, *values: Any) -> FunctionType:
        """What Python would have made of it."""
        node, outer = self.closure.node, self.closure.outermost
        cells = dict(zip(outer.__code__.co_freevars, outer.__closure__ or (), strict=True))
        cells.update(zip(self.names, map(CellType, values), strict=True))
        candidates = (
            FunctionType(code, outer.__globals__, closure=tuple(cells[n] for n in code.co_freevars))
            for code in nested_codes(outer.__code__)
            if code.co_name in (self.closure.name, "<lambda>") and {*code.co_freevars} <= {*cells}
        )
        return next(f for f in candidates if _start(source_of(f).node) == _start(node))


def _start(node: Any) -> tuple[int, int]:
    return node.lineno, node.col_offset


_definitions: WeakKeyDictionary[Heap, dict[ast.AST, Definition]] = WeakKeyDictionary()
"""A shape knows one by its identity, so every pass must find the same."""


@box.step
def stored(factory: Any) -> Any:
    if not isinstance(factory, Closure):
        return factory
    if factory.held():
        raise CompileError("the factory of a defaultdict cannot have defaults", help=_ADVICE)
    scope, shared = scope_of(factory.node), innermost.get().shared()
    names = sorted(reads(*scope.body) & factory.cells.keys() - scope.locals - scope.globals)
    values = [shared.get(factory.cells[name], UNBOUND) for name in names]
    for name, value in zip(names, values, strict=True):
        is_unsure = value is UNBOUND or isinstance(value, Maybe | Conflict)
        if is_unsure or _is_assigned_again(factory.source.node, name):
            raise CompileError(
                f"the factory of this defaultdict reads `{name}`, which may be assigned later",
                help=_ADVICE,
            )
    known = _definitions.setdefault(the_heap(), {})
    return known.setdefault(factory.node, Definition(factory, names)), *values


def _is_assigned_again(function: ast.AST, name: str) -> bool:
    nodes = list(ast.walk(function))
    targets = [n for n in nodes if isinstance(n, ast.Name) and not isinstance(n.ctx, ast.Load)]
    named = [getattr(node, "arg" if isinstance(node, ast.arg) else "name", None) for node in nodes]
    is_in_loop = any(
        name in stores(node) for node in nodes if isinstance(node, ast.For | ast.While)
    )
    return is_in_loop or [*named, *(target.id for target in targets)].count(name) > 1


@box.step
def produce(factory: Any) -> Any:
    """Call what `stored` gave."""
    if not isinstance(factory, tuple):
        return call(factory)
    (definition, *values), frame = factory, innermost.get()
    cells = {name: Cell(name, False) for name in definition.names}
    frame.variables.update(zip(cells.values(), values, strict=True))
    value = call(dataclasses.replace(definition.closure, cells=cells))
    for cell in cells.values():
        del frame.variables[cell]
    return value
