"""`pydsl-outline-parallel`: make the body of each parallel loop a task for the thread pool.

The loop becomes `call @task(0, count, ...)`, marked `pydsl.fork`. Run as it stands, that call does
the whole loop; our lowering has threads call the task on parts of the range instead. A loop with
reductions is cut into pieces that depend only on its length, and their results are combined in
order, so the number of threads never changes a result.
"""

from __future__ import annotations

from collections.abc import Sequence

from dialects import arith, func, memref, scf
from dialects.analysis.aliasing import Aliases
from dialects.analysis.races import race_in
from dialects.analysis.reductions import LoopReduction, reduction_of
from dialects.arith.expr import Expr, ExprLike
from dialects.lowering.scf_to_cf import serialize
from dialects.py.attributes import FORK, IN_ORDER, PARALLEL
from dialects.py.from_upstream import register_pass
from dialects.transforms.outline import fresh_names, outline
from ir import builder
from ir.attributes import UNIT, StringAttr
from ir.builtin import Module
from ir.core import Block, Op, Value
from ir.remarks import remark
from ir.symbols import symbols_of
from ir.types import index

MAX_PIECES = 128


@register_pass("pydsl-outline-parallel")
def outline_parallel(module: Module) -> None:
    """Outline each outermost `scf.parallel`, `scf.forall` and `prange`, by its first axis."""
    taken = set(symbols_of(module))
    for function in module.find(func.Func):
        names = fresh_names(f"{function.sym_name}.task", taken)
        for op in function.walk():
            if isinstance(op, scf.Parallel | scf.Forall):
                loop, obstacle = _as_for(op), None
            elif isinstance(op, scf.For) and PARALLEL in op.attributes:
                loop, obstacle = op, race_in(op, Aliases(module))
            else:
                continue
            if loop is None:
                continue
            loop.set_attribute(PARALLEL, None)
            found = [reduction_of(loop, position) for position in range(len(loop.results))]
            reductions = [reduction for reduction in found if reduction is not None]
            if len(reductions) < len(found) or loop.variable.type is not index:
                obstacle = "it carries a value that is not a plain reduction"
            if obstacle:
                loop.set_attribute(IN_ORDER, StringAttr(obstacle))
            else:
                _outline(loop, reductions, function, next(names))


def _as_for(op: scf.Parallel | scf.Forall) -> scf.For | None:
    following, has_axes = op.next, bool(op.inductions())
    serialize(op)
    loop = following and following.prev
    if not has_axes or not isinstance(loop, scf.For):
        return None
    loop.attributes = op.attributes
    return loop


def _outline(
    loop: scf.For, reductions: Sequence[LoopReduction], home: func.Func, name: str
) -> None:
    for inner in loop.find(scf.For):
        if PARALLEL in inner.attributes:
            remark(inner.location, "threads", "part of the parallel loop around it")
            inner.set_attribute(PARALLEL, None)
    lower, step, inits = Expr(loop.lower), loop.step, loop.inits
    with builder.before(loop):
        count = (loop.upper - lower).max(0).udiv(step, round_up=True)
        tasks = count.min(MAX_PIECES) if reductions else count
        pieces = [memref.alloca([MAX_PIECES], value.type) for value in inits]

    def run(first: ExprLike, last: ExprLike, starts: Sequence[Value]) -> Sequence[Value]:
        """Build the iterations with these numbers."""
        start, stop = ((lower + Expr(number) * step).value for number in (first, last))
        part = scf.For(start, stop, step, starts, body=loop.body.take())
        part.attributes = loop.attributes
        return part.results

    def run_piece(piece: Value) -> None:
        first, last = (_piece_start(n, count, tasks) for n in (Expr(piece), Expr(piece) + 1))
        starts = [r.start(initial) for r, initial in zip(reductions, inits, strict=True)]
        for value, buffer in zip(run(first, last, starts), pieces, strict=True):
            memref.Store(value, buffer, [piece])

    def combine(piece: Value, *partials: Value) -> list[Value]:
        parts = [memref.Load(buffer, [piece]).result for buffer in pieces]
        return [r.combine(*pair) for r, *pair in zip(reductions, partials, parts, strict=True)]

    task = Block([index, index])
    first, last = task.arguments
    with builder.at_end(task, loop.location):
        if reductions:
            scf.for_loop(first, last, 1, (), run_piece)
        else:
            run(first, last, ())
        func.Return(())
    with builder.after(home, loop.location):
        # Inside the task, an extent says more than an argument would.
        captured = outline(task, name, recomputes=_is_extent)
    with builder.before(loop):
        func.Call(name, [Expr(0).value, tasks.value, *captured]).set_attribute(FORK, UNIT)
        loop.replace(scf.for_loop(0, tasks, 1, inits, combine) if reductions else ())


def _piece_start(piece: Expr, count: Expr, pieces: Expr) -> Expr:
    """The first `count % pieces` pieces are one longer than the others."""
    return piece * count.udiv(pieces) + piece.apply(arith.MinUI, count.urem(pieces))


def _is_extent(op: Op) -> bool:
    return isinstance(op, memref.Dim) and op.axis is not None
