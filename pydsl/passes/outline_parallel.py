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
from dialects.analysis.reductions import Reduction, reduction_of
from dialects.lowering.scf_to_cf import serialize
from dialects.py.attributes import FORK, IN_ORDER, PARALLEL
from dialects.py.from_upstream import register_pass
from ir import builder, traits
from ir.attributes import UNIT, StringAttr
from ir.builtin import Module
from ir.core import Block, Op, Region, Value, used_from_above
from ir.remarks import remark
from ir.symbols import symbols_of
from ir.types import FunctionType, index

MAX_PIECES = 128


@register_pass("pydsl-outline-parallel")
def outline_parallel(module: Module) -> None:
    """Outline each outermost `scf.parallel`, `scf.forall` and `prange`, by its first axis."""
    names = set(symbols_of(module))
    for function in module.find(func.Func):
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
                _outline(loop, reductions, function, _fresh(f"{function.sym_name}.task", names))


def _as_for(op: scf.Parallel | scf.Forall) -> scf.For | None:
    following, has_axes = op.next, bool(op.inductions())
    serialize(op)
    loop = following and following.prev
    if not has_axes or not isinstance(loop, scf.For):
        return None
    loop.attributes = op.attributes
    return loop


def _fresh(stem: str, names: set[str]) -> str:
    name = next(n for count in range(len(names) + 1) if (n := f"{stem}{count}") not in names)
    names.add(name)
    return name


def _number(value: int) -> Value:
    return arith.constant(value, index)


def _outline(loop: scf.For, reductions: Sequence[Reduction], home: func.Func, name: str) -> None:
    for inner in loop.find(scf.For):
        if PARALLEL in inner.attributes:
            remark(inner.location, "threads", "part of the parallel loop around it")
            inner.set_attribute(PARALLEL, None)
    lower, step, inits = loop.lower, loop.step, loop.inits
    with builder.before(loop):
        span = arith.MaxSI(arith.SubI(loop.upper, lower).result, _number(0)).result
        count = span if arith.constant_int(step) == 1 else arith.CeilDivUI(span, step).result
        tasks = arith.MinSI(count, _number(MAX_PIECES)).result if reductions else count
        pieces = [memref.alloca([MAX_PIECES], value.type) for value in inits]
        holder = scf.ExecuteRegion.create(regions=[Region([Block([index, index])])])
        builder.insert(holder)

    def run(first: Value, last: Value, starts: Sequence[Value]) -> Sequence[Value]:
        """Build the iterations with these numbers."""
        bounds = [arith.AddI(lower, arith.MulI(n, step).result).result for n in (first, last)]
        region = loop.body.take()
        part = scf.For(*bounds, step, starts, body=region)  # type: ignore[misc, arg-type, call-arg]
        part.attributes = loop.attributes
        return part.results

    def run_piece(piece: Value) -> None:
        following = arith.AddI(piece, _number(1)).result
        first, last = (_piece_start(n, count, tasks) for n in (piece, following))
        starts = [r.start(initial) for r, initial in zip(reductions, inits, strict=True)]
        for value, buffer in zip(run(first, last, starts), pieces, strict=True):
            memref.Store(value, buffer, [piece])

    def combine(piece: Value, *totals: Value) -> list[Value]:
        parts = [memref.Load(buffer, [piece]).result for buffer in pieces]
        return [r.combine(*pair) for r, *pair in zip(reductions, totals, parts, strict=True)]

    body = holder.regions[0].entry
    with builder.before(loop):
        results = scf.for_loop(_number(0), tasks, _number(1), inits, combine) if reductions else ()
    with builder.at_end(body, loop.location):
        if reductions:
            scf.for_loop(body.arguments[0], body.arguments[1], _number(1), (), run_piece)
        else:
            run(body.arguments[0], body.arguments[1], ())
        func.Return(())
    captured = _isolate(holder)
    with builder.after(home, loop.location):
        type = FunctionType([value.type for value in body.arguments], ())
        func.Func(name, type, "private", no_inline=True, body=holder.regions[0].take())
    with builder.before(holder, loop.location):
        func.Call(name, [_number(0), tasks, *captured]).set_attribute(FORK, UNIT)
    holder.erase()
    loop.replace(results)


def _piece_start(piece: Value, count: Value, pieces: Value) -> Value:
    """The first `count % pieces` pieces are one longer than the others."""
    length, longer = arith.DivUI(count, pieces).result, arith.RemUI(count, pieces).result
    return arith.AddI(arith.MulI(piece, length).result, arith.MinUI(piece, longer).result).result


def _isolate(holder: Op) -> list[Value]:
    """Make arguments of the values that the region takes from outside, and give them."""
    body = holder.regions[0].entry
    captured: dict[Value, Value] = {}
    while outer := used_from_above(holder):
        for value in outer:
            source = value.owner
            # Inside the task, these say more than an argument would.
            if isinstance(source, Op) and (source.traits & traits.CONSTANT or _is_extent(source)):
                copy = source.clone()
                body.insert(copy, body.first)
                inner: Value = copy.result
            elif (inner := captured.get(value, value)) is value:
                inner = captured[value] = body.add_argument(value.type)
            inner.name = value.name
            value.replace_uses(inner, where=holder.contains)
    return list(captured)


def _is_extent(op: Op) -> bool:
    return isinstance(op, memref.Dim) and op.axis is not None
