"""A suspended iterator keeps the values of its maker's variables, which Python would read late.

So none of those may be assigned while the iterator can still be advanced, unless it is a cell,
which then becomes a box.
"""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Hashable, Iterator
from typing import Any

from pydsl.errors import CompileError
from pydsl.frontend.boxes.heap import the_heap
from pydsl.frontend.comprehensions import Generator
from pydsl.frontend.context import current
from pydsl.frontend.frames import Cell, Frame

_CONSUMERS = (ast.For, ast.comprehension, ast.Compare, ast.Starred, ast.YieldFrom)
_ADAPTERS = ("zip", "enumerate", "map", "filter", "iter")


@contextlib.contextmanager
def checked(maker: Frame, is_last_use: bool, holder: str | None) -> Iterator[None]:
    """Check the code that the block compiles. The arguments are those of `suspended`."""
    context, variables = current(), dict(maker.variables)
    outer, context.loads = context.loads, []
    used = context.loads

    def note_store(frame: Frame, key: Hashable, value: Any) -> None:
        used.extend([(frame, key)] if key in variables and isinstance(key, Cell) else [])

    context.watchers.append(note_store)
    try:
        yield
    finally:
        context.watchers.pop()
        context.loads, maker.variables = outer, variables
        if outer is not None:
            outer += used
    for user, key in {(id(user.cells), key): (user, key) for user, key in used}.values():
        if isinstance(key, Generator):
            if not user.is_ours and _outlives(key.node, _nodes_of(user)):
                raise _refusal(min(key.outer_targets))
        elif (owner := _owner(maker, user, key)) is not None:
            name, is_maker = key.name if isinstance(key, Cell) else str(key), owner is maker
            stays = (is_last_use and is_maker) or _stays(owner, name, holder if is_maker else None)
            if not stays or (isinstance(key, Cell) and key.volatile):
                if isinstance(key, Cell) and key.site is not None:
                    the_heap().mark(key.site)
                raise _refusal(name)


def _refusal(name: str) -> CompileError:
    return CompileError(
        f"this iterator is kept while `{name}`, which it uses, may be assigned",
        help="make a list of its items, or pass the value to a generator function",
    )


def _nodes_of(frame: Frame) -> list[ast.AST]:
    return [inner for statement in frame.scope.body for inner in ast.walk(statement)]


def _owner(maker: Frame, user: Frame, key: Hashable) -> Frame | None:
    """The user's running function, if any, that has a variable."""
    frame: Frame | None = maker
    while frame is not None:
        if isinstance(key, Cell):
            is_owner = key.name in frame.scope.locals and frame.cells.get(key.name) is key
        else:
            is_owner = frame.function is user.function and frame.cells is user.cells
        if is_owner and not frame.shadowed:
            return None if frame.is_ours else frame
        frame = frame.caller
    return None


def _stays(frame: Frame, name: str, holder: str | None) -> bool:
    """Whether a variable keeps its value from the present node on, for as long as matters."""
    here: Any = frame.node
    nodes = _nodes_of(frame)
    clauses = (each for each in nodes if isinstance(each, ast.comprehension))
    private = {inner for clause in clauses for inner in ast.walk(clause.target)}

    def uses(wanted: str | None, kind: type) -> list[ast.Name]:
        names = (each for each in nodes if isinstance(each, ast.Name) and each not in private)
        return [each for each in names if each.id == wanted and isinstance(each.ctx, kind)]

    if here is None or (holder is None and not _outlives(here, nodes)):
        return True
    if any(
        (at.lineno, at.col_offset) > (here.lineno, here.col_offset) for at in uses(name, ast.Store)
    ):
        return False
    loops = [loop for loop in frame.loops if name in frame.scope.loop_facts(loop).assigned]  # type: ignore[arg-type]
    if not loops or holder is None:
        return not loops
    is_carried = any(holder in frame.scope.live_at_head[loop] for loop in loops)
    return not is_carried and not any(_outlives(use, nodes) for use in uses(holder, ast.Load))


def _outlives(node: ast.AST, nodes: list[ast.AST]) -> bool:
    """Whether an iterator that an expression gives may outlive its statement."""
    if isinstance(node, ast.For):
        return False
    parent = next((each for each in nodes if node in ast.iter_child_nodes(each)), None)
    if isinstance(parent, ast.Call) and isinstance(parent.func, ast.Name):
        return parent.func.id in _ADAPTERS and _outlives(parent, nodes)
    return not isinstance(parent, _CONSUMERS)
