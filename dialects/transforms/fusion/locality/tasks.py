"""Building code as a function of its own, which threads may share."""

from __future__ import annotations

from collections.abc import Callable

from dialects import func, memref
from dialects.arith.expr import Expr
from dialects.py.attributes import DISJOINT, FORK
from dialects.transforms.outline import fresh_names, outline
from ir import builder
from ir.attributes import UNIT
from ir.builtin import Module
from ir.core import Block, Op, Value
from ir.interfaces import ViewLike
from ir.location import UNKNOWN
from ir.symbols import symbols_of
from ir.types import index


class Tasks:
    """Outlines code that stands for an op. What it writes must overlap no other array in it."""

    def __init__(self, source: Op, *, threads: bool) -> None:
        home, module = source.enclosing(func.Func), source.enclosing(Module)
        assert home is not None and module is not None
        self.home, self.location, self.threads = home, source.location, threads
        self.names = fresh_names(f"{home.sym_name}.tiles", set(symbols_of(module)))

    def call(self, build: Callable[[], object]) -> func.Call:
        """Build a function and a call of it. The ops in it may use threads, if those are idle."""
        name, captured = self._outline(Block(), build)
        # With no location, the call adds no frame to a traceback.
        with builder.located(UNKNOWN):
            return func.Call(name, captured)

    def share(self, count: Expr, build: Callable[[Expr, Expr], object]) -> None:
        """Have `build(first, last)` cover the numbers below `count`, in one piece on one thread."""
        if not self.threads:
            build(Expr(0), count)
            return
        task = Block([index, index])
        name, captured = self._outline(task, lambda: build(*map(Expr, task.arguments)))
        func.Call(name, [Expr(0).value, count.value, *captured]).set_attribute(FORK, UNIT)

    def _outline(self, block: Block, build: Callable[[], object]) -> tuple[str, list[Value]]:
        name = next(self.names)
        with builder.at_end(block, self.location):
            build()
            func.Return(())
        with builder.after(self.home, self.location):
            captured = outline(block, name, recomputes=_is_recomputed)
        assert block.parent_op is not None
        block.parent_op.set_attribute(DISJOINT, UNIT)
        return name, captured


def _is_recomputed(op: Op) -> bool:
    """Inside, a view or an extent says more about strides and overlap than an argument would."""
    is_extent = isinstance(op, memref.Dim) and op.axis is not None
    return ViewLike.of(op) is not None or (is_extent and isinstance(op.operands[0].owner, Block))
