"""Dispatch on the class of a syntax node, with the node's location for its ops and its errors."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any, TypeVar

from ir import builder
from ir.support.deep import deep
from pydsl.errors import CompileError
from pydsl.frontend import limits
from pydsl.frontend.frames import Frame
from pydsl.frontend.syntax import refuse
from pydsl.frontend.values import active_heap

Handler = TypeVar("Handler", bound=Callable[..., Any])
_READS = (ast.Name, ast.Attribute, ast.Constant)
"""Nodes whose values are not new."""


class Walker:
    """A table of handlers, each taking a frame, a node and whatever else the walk is given."""

    def __init__(self) -> None:
        self.handlers: dict[type[ast.AST], Callable[..., Any]] = {}

    def on(self, *classes: type[ast.AST]) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.handlers.update(dict.fromkeys(classes, handler))
            return handler

        return register

    @deep
    def visit(self, frame: Frame, node: ast.AST, *more: Any) -> Any:
        point = builder.current.get()
        assert point is not None
        outer = point.location, frame.node
        point.location, frame.node = frame.location(node), node
        try:
            handler = self.handlers.get(type(node))
            if handler is None:
                raise refuse(node)
            budget = limits.budget.get()
            budget.visit(node, frame.is_ours)
            value = handler(frame, node, *more)
            if isinstance(value, limits.CONTAINERS) and not isinstance(node, _READS):
                budget.spend(limits.checked_size(value))
                value = heap.made(value) if (heap := active_heap.get()) else value
            return value
        except CompileError as error:
            error.location = error.location or point.location
            raise
        finally:
            point.location, frame.node = outer


EXPRESSIONS, TARGETS, PATTERNS, STATEMENTS = Walker(), Walker(), Walker(), Walker()

evaluate = EXPRESSIONS.visit
"""(frame, expression): its value."""
assign = TARGETS.visit
"""(frame, target, value)."""
