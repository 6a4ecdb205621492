"""Bounds on what a short program can make the front end do: build huge values, or work for ever."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterable, Sized
from contextvars import ContextVar
from typing import Any

from pydsl.errors import CompileError
from pydsl.frontend.values import OrNone, Record, items_in
from pydsl.language.typeof import MAX_NESTING

MAX_PARTS = 1 << 16
"""The items of a tuple, list, dict or dataclass instance, with those of its items."""
MAX_CHARACTERS = 1 << 20
MAX_STEPS = 200_000
CALL_STEPS = 40
FREE_VISITS = 16
"""Work on a node of the user's counts only after this many visits, so length is never refused."""

MAX_FIXED = 16
"""A longer list, or a tree of more objects, is copied in as boxes even if it does not change."""

CONTAINERS = (tuple, list, Record, OrNone)


class Budget:
    """The repeated work of one translation. A step visits a node, or makes an op or an item."""

    def __init__(self, ops: Sized) -> None:
        self._ops = ops
        self._counted_ops = 0
        self._steps = 0
        self._visits: Counter[ast.AST] = Counter()
        self._is_repeating = False

    def visit(self, node: ast.AST, is_ours: bool) -> None:
        made, self._counted_ops = len(self._ops) - self._counted_ops, len(self._ops)
        self.spend(1 + made)
        if not is_ours:
            self._visits[node] += 1
            self._is_repeating = self._visits[node] > FREE_VISITS

    def visits_of(self, node: ast.AST | None) -> int:
        return self._visits[node] if node else 0

    def spend(self, steps: int) -> None:
        if self._is_repeating:
            self._steps += steps
        if self._steps > MAX_STEPS:
            raise CompileError(
                f"unrolling, inlining and specialising this takes more than {MAX_STEPS:,} steps",
                help="loop over arrays and ranges, not tuples, and pass helpers fewer types",
            )


budget: ContextVar[Budget] = ContextVar("budget")


def checked_size(container: Any) -> int:
    """How many parts a container has, unless they are too many or nest too deeply."""
    count, level = 0, [container]
    for _ in range(MAX_NESTING):
        count += sum(len(items_in(each)) for each in level)
        if count > MAX_PARTS:
            raise CompileError(
                f"a tuple or list can hold at most {MAX_PARTS:,} items, nested ones included",
                help="use an array instead",
            )
        level = [item for each in level for item in items_in(each) if isinstance(item, CONTAINERS)]
        if not level:
            return count
    raise CompileError(f"tuples and lists can nest at most {MAX_NESTING} deep")


def check_text(pieces: Iterable[object]) -> None:
    """A piece that is not a string stands for a value to format, which takes far more room."""
    length = sum(len(piece) if isinstance(piece, str) else 256 for piece in pieces)
    if length > MAX_CHARACTERS:
        raise CompileError(f"a string can have at most {MAX_CHARACTERS:,} characters")
