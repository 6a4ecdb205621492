"""One call being compiled: its variables, and the functions nested in it."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

from ir.location import Location
from ir.support.records import frozen_record
from pydsl.frontend import registry
from pydsl.frontend.context import location
from pydsl.frontend.scopes import NOTHING, Names, Scope, scope_of
from pydsl.frontend.source import Definition, Source, is_ours
from pydsl.frontend.values import Symbolic, active_heap
from pydsl.language.types import Type

Variables = dict[Hashable, Any]
"""Keyed by name, or by `Cell` for what nested functions share. The compiler adds its own keys."""


@frozen_record
class Cell:
    name: str
    volatile: bool
    """Whether a call may assign it, through `nonlocal`."""
    site: Hashable = None
    """What the heap marks, to make it a box."""
    is_boxed: bool = False


@dataclass(eq=False, repr=False)
class Closure(Symbolic):
    """A function to compile: a Python one, or one nested in it, which sees `cells`."""

    node: Definition
    source: Source
    outermost: FunctionType
    defaults: tuple[Any, ...]
    keyword_defaults: dict[str, Any]
    cells: dict[str, Cell] = field(default_factory=dict)
    cls: type = FunctionType

    @property
    def name(self) -> str:
        return getattr(self.node, "name", "lambda")

    @property
    def is_nested(self) -> bool:
        return self.node is not self.source.node

    @property
    def location(self) -> Location:
        return self.source.location(self.node)

    def held(self) -> tuple[Any, ...]:
        return (*self.defaults, *self.keyword_defaults.values())


def packed(function: Closure) -> Any:
    """Stands for a nested function as a value that can be stored, or joined with another."""


@dataclass
class Frame:
    function: Closure
    scope: Scope
    cells: dict[str, Cell]
    variables: Variables = field(default_factory=dict)
    shadowed: Names = NOTHING
    """The targets of the comprehensions that the code is in."""
    loops: list[ast.stmt] = field(default_factory=list)
    handling: list[Any] = field(default_factory=list)
    """The exceptions whose handlers the code is in."""
    pinned: Names = NOTHING
    """Variables that stay live whatever the code does, since a `finally` is yet to come."""
    assignments: dict[Hashable, list[tuple[Location, Any]]] = field(default_factory=dict)
    # In a generator
    at_yield: Callable[[Any], Any] | None = None
    """Compiles the consumer's body for an item, and gives its outcome."""
    may_be_left: bool = False
    """Whether that body may jump out of its loop."""
    is_generator: bool = False
    """Whether a `StopIteration` that leaves this code becomes a `RuntimeError`."""
    # The fixpoint of the types that loops carry
    guesses: dict[Hashable, dict[Hashable, Type]] | None = None
    guessed_wrong: bool = False
    unrolled: tuple[int, ...] = ()
    # Where the compilation is, which tells one box's site from another's
    caller: Frame | None = None
    node: ast.AST | None = None
    boxes: Hashable = None
    """Of a library function that is given boxes: itself, and the types of its arguments."""

    def __post_init__(self) -> None:
        self.is_ours = is_ours(self.function.outermost)
        self.has_unions = not self.is_ours or registry.is_exact(self.function.outermost)
        """Whether numbers keep their classes where paths meet, or take their common type."""

    @staticmethod
    def start(function: Closure) -> Frame:
        scope = scope_of(function.node)
        hidden = scope.locals | scope.globals
        cells = {name: cell for name, cell in function.cells.items() if name not in hidden}
        heap = active_heap.get()
        for name in sorted(scope.captured):
            site = function.node, name
            is_boxed = heap is not None and heap.is_marked(site)
            cells[name] = Cell(name, name in scope.volatile and not is_boxed, site, is_boxed)
        return Frame(function, scope, cells, is_generator=bool(scope.yields))

    def key(self, name: str) -> Hashable | None:
        """Where a name's value is kept; None if it comes from outside the compiled code."""
        if name in self.shadowed:
            return name
        return self.cells.get(name) or (name if name in self.scope.locals else None)

    def location(self, node: ast.AST) -> Location:
        """Code of our library gets the location of the user's call."""
        return location() if self.is_ours else self.function.source.location(node)

    def surviving(self, live: Names) -> Variables:
        """The live variables, and the compiler's own."""
        live = live | self.pinned if self.pinned else live
        return {k: v for k, v in self.variables.items() if k in live or not isinstance(k, str)}

    def shared(self) -> Variables:
        return {key: value for key, value in self.variables.items() if isinstance(key, Cell)}

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Compile in this frame, which borrows the cells of the one before."""
        caller = innermost.get(None)
        if caller is not None:
            self.variables.update(caller.shared())
        token = innermost.set(self)
        outer, self.caller = self.caller, self.caller if caller is self else caller
        try:
            yield
        finally:
            self.caller = outer
            innermost.reset(token)
        if caller is not None:
            caller.variables.update(self.shared())


innermost: ContextVar[Frame] = ContextVar("frame")
