"""`pydsl-outline-parallel`: make the body of each parallel loop a task for the thread pool.

The loop becomes `call @task(0, count, ...)`, marked `pydsl.fork`. Run as it stands, that call does
the whole loop; our lowering has threads call the task on parts of the range instead. A loop with
reductions is cut into pieces that depend only on its length and on the sizes of its arrays, and
their results are combined in order, so the number of threads never changes a result.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from dialects import arith, func, memref, py, scf
from dialects.analysis.aliasing import Aliases
from dialects.analysis.array_reductions import ArrayReduction, array_reduction
from dialects.analysis.boxes import threads_can_share
from dialects.analysis.draws import why_draws_in_order
from dialects.analysis.races import races_in
from dialects.analysis.reductions import LastValue, LoopReduction, classify_carried
from dialects.arith.expr import Expr, ExprLike
from dialects.lowering.scf_to_cf import serialize
from dialects.py.attributes import COLD, FORK, IN_ORDER, PARALLEL, VOUCHED
from dialects.py.from_upstream import register_pass
from dialects.transforms.forward_loads import forward_loads
from dialects.transforms.loops.privatize import PrivateArray, build_most_pieces, track_overwrites
from dialects.transforms.outline import fresh_names, outline
from ir import builder
from ir.attributes import UNIT, StringAttr
from ir.builtin import Module
from ir.core import Block, Op, Value, used_from_above
from ir.location import Location
from ir.remarks import remark
from ir.symbols import symbols_of
from ir.types import index

MAX_PIECES = 128
BLOCK, MIN_BLOCKS = 32, 8
"""A shorter piece would run as scalars. Since they decide a sum's bits, these are fixed."""
_ADVICE = "`prange(..., independent=True)` vouches"


class _Plan(NamedTuple):
    carried: list[LoopReduction | LastValue]
    arrays: list[ArrayReduction]


@register_pass("pydsl-outline-parallel")
def outline_parallel(module: Module) -> None:
    """Outline each outermost `scf.parallel`, `scf.forall` and `prange`, by its first axis."""
    taken = set(symbols_of(module))
    is_clean: dict[Location, bool] = {}
    for function in module.find(func.Func):
        names = fresh_names(f"{function.sym_name}.task", taken)
        for op in function.walk():
            if isinstance(op, scf.Parallel | scf.Forall):
                loop, aliases = _as_for(op), None
            elif isinstance(op, scf.For) and PARALLEL in op.attributes:
                loop, aliases = op, Aliases(module)
            else:
                continue
            if loop is None:
                continue
            # The checked copy of a loop has the same races, so one of the two is sampled.
            is_twin = COLD in loop.attributes and is_clean.get(loop.location, False)
            plan = plan_sharing(loop, aliases, samples=not is_twin)
            has_no_race = not isinstance(plan, str) and not plan.arrays
            is_clean[loop.location] = is_clean.get(loop.location, True) and has_no_race
            loop.set_attribute(PARALLEL, None)
            if isinstance(plan, str):
                loop.set_attribute(IN_ORDER, StringAttr(plan))
            else:
                _outline(loop, plan, function, next(names))


def plan_sharing(loop: scf.For, aliases: Aliases | None, samples: bool) -> _Plan | str:
    """How to share a loop among threads, or why not to. Given `aliases`, it looks for races."""
    is_vouched = loop.attributes.get(PARALLEL) is StringAttr(VOUCHED)
    if loop.variable.type is not index:
        return "its variable is no index"
    if aliases and not threads_can_share(loop, aliases.functions):
        return "it changes, or keeps a part of, a container or an object from outside the loop"
    if aliases and (reason := _why_tied_to_handler(loop) or why_draws_in_order(loop, aliases)):
        return reason
    if aliases:
        forward_loads(loop.body.entry, aliases)
    plan = _Plan([], [])
    for position, found in enumerate(classify_carried(loop, is_vouched)):
        if found is None:
            return _why_carried(loop, position)
        plan.carried.append(found)
    for race in races_in(loop, aliases, is_vouched, samples) if aliases else ():
        assert aliases is not None
        if any(aliases.roots(race.buffer) & aliases.roots(each.array) for each in plan.arrays):
            continue
        if reduction := array_reduction(loop, race.buffer, aliases, is_vouched):
            plan.arrays.append(reduction)
        elif not is_vouched:
            return f"{race.reason}. If that cannot happen, {_ADVICE} for it"
    return plan


def _why_tied_to_handler(loop: scf.For) -> str | None:
    """Threads can share neither the slot of a `py.try` nor an exception."""
    for value in used_from_above(loop):
        if isinstance(value.owner, py.Slot):
            name = (value.name or "").partition(".")[0]
            return f"an exception that leaves it is caught, and `{name}` may then be read"
        if value.type is py.EXCEPTION:
            return "it uses an exception that was caught outside it"
    return None


def _why_carried(loop: scf.For, position: int) -> str:
    name = (loop.carried[position].name or "").removesuffix("_is_set")
    reason = f"it carries {f'`{name}`' if name else 'a value'}, which is not a plain reduction"
    if all(classify_carried(loop, is_vouched=True)):
        return f"{reason}. If each iteration sets it before reading it, {_ADVICE} for that"
    return reason


def _as_for(op: scf.Parallel | scf.Forall) -> scf.For | None:
    following, has_axes = op.next, bool(op.inductions())
    serialize(op)
    loop = following and following.prev
    if not has_axes or not isinstance(loop, scf.For):
        return None
    loop.attributes = op.attributes
    return loop


def _outline(loop: scf.For, plan: _Plan, home: func.Func, name: str) -> None:
    for inner in loop.find(scf.For):
        if PARALLEL in inner.attributes:
            remark(inner.location, "threads", "part of the parallel loop around it")
            inner.set_attribute(PARALLEL, None)
    carried = list(plan.carried)
    flags: dict[int, int] = {}
    for position, each in enumerate(plan.carried):
        if isinstance(each, LastValue):
            flags[position] = track_overwrites(loop, each.chain)
            carried.append(LoopReduction(arith.OrI))
    lower, step, inits = Expr(loop.lower), loop.step, loop.inits
    has_pieces = bool(carried or plan.arrays)
    with builder.before(loop):
        count = (loop.upper - lower).max(0).udiv(step, round_up=True)
        has_blocks = has_pieces and _is_scalar_code(loop)
        block = (count >= BLOCK * MIN_BLOCKS).select(BLOCK, 1) if has_blocks else Expr(1)
        blocks = count.udiv(block)
        tasks = blocks.min(MAX_PIECES) if has_pieces else count
        if arrays := [*map(PrivateArray, plan.arrays)]:
            tasks = tasks.min(build_most_pieces(loop, arrays))
        for array in arrays:
            array.allocate(tasks)
        pieces = [memref.alloca([MAX_PIECES], value.type) for value in inits]

    def run(first: ExprLike, last: ExprLike, starts: Sequence[Value]) -> Sequence[Value]:
        """Build the iterations with these numbers."""
        start, stop = ((lower + Expr(number) * step).value for number in (first, last))
        part = scf.For(start, stop, step, starts, body=loop.body.take())
        part.attributes = loop.attributes
        return part.results

    def run_piece(piece: Value) -> None:
        number = Expr(piece)
        first, last = (_piece_start(n, blocks, tasks) * block for n in (number, number + 1))
        last = (number + 1 < tasks).select(last, count) if has_blocks else last
        starts = [
            each.start(initial) if isinstance(each, LoopReduction) else initial
            for each, initial in zip(carried, inits, strict=True)
        ]
        for array in arrays:
            array.substitute(loop, piece)
        for value, buffer in zip(run(first, last, starts), pieces, strict=True):
            memref.Store(value, buffer, [piece])

    def combine(piece: Value, *partials: Value) -> list[Value]:
        parts = [memref.Load(buffer, [piece]).result for buffer in pieces]
        results = []
        for position, (each, partial, part) in enumerate(
            zip(carried, partials, parts, strict=True)
        ):
            if isinstance(each, LoopReduction):
                results.append(each.combine(partial, part))
                continue
            counts = Expr(parts[flags[position]])
            if each.leader is not None:
                extremum, order = each.leader
                counts &= order.prefers(partials[extremum], parts[extremum])
            results.append(arith.Select(counts.value, part, partial).result)
        return results

    task = Block([index, index])
    first, last = task.arguments
    with builder.at_end(task, loop.location):
        if has_pieces:
            scf.for_loop(first, last, 1, (), run_piece)
        else:
            run(first, last, ())
        func.Return(())
    with builder.after(home, loop.location):
        # Inside the task, an extent says more than an argument would.
        captured = outline(task, name, recomputes=_is_extent)
    with builder.before(loop):
        func.Call(name, [Expr(0).value, tasks.value, *captured]).set_attribute(FORK, UNIT)
        for array in arrays:
            array.combine()
        loop.replace(scf.for_loop(0, tasks, 1, inits, combine) if inits else ())


def _is_scalar_code(loop: scf.For) -> bool:
    """Others do not go on lanes, and are better cut as finely as can be."""
    return not any(op.dialect in ("linalg", "func") for op in loop.body.walk())


def _piece_start(piece: Expr, count: Expr, pieces: Expr) -> Expr:
    """The first `count % pieces` pieces are one longer than the others."""
    return piece * count.udiv(pieces) + piece.apply(arith.MinUI, count.urem(pieces))


def _is_extent(op: Op) -> bool:
    return isinstance(op, memref.Dim) and op.axis is not None
