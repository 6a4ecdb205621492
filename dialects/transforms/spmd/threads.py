"""Threads for the nests whose iterations are proved independent, as for array operations."""

from __future__ import annotations

from collections.abc import Iterable

from dialects import arith, memref, py, scf
from dialects.analysis.aliasing import Aliases
from dialects.analysis.cost import cost_of
from dialects.analysis.dependences import Dependences
from dialects.analysis.effects import summarize
from dialects.analysis.linear_forms import LinearForms, build_form
from dialects.analysis.reductions import exact_reductions
from dialects.arith.expr import Expr
from dialects.py.attributes import COLD, GENERATED, LANES
from dialects.scf.builders import for_loop
from dialects.transforms.loops.versioning import version
from dialects.transforms.spmd.choice import is_plain, loops_in
from dialects.transforms.spmd.estimates import TYPICAL_TRIPS
from dialects.transforms.vectorize import chunks
from ir import builder
from ir.attributes import IntegerAttr
from ir.core import Op, Value
from ir.remarks import remark
from ir.types import i64, index

MAX_AROUND = 1
"""Inside more loops than this, a nest is likely to be small and to start often."""
MIN_TASK = 2048
_MAX_TRIPS, _MAX_COST = 1 << 28, 1 << 32
"""Their product does not wrap."""


def share_nests(holder: Op, module: Op, around: int = 0) -> None:
    """Cut the outermost independent loops under an op into chunks for threads."""
    for loop in list(loops_in(holder)):
        if not {COLD, GENERATED}.isdisjoint(loop.attributes):
            continue
        is_nest = any(loops_in(loop)) or (LANES in loop.attributes and not around)
        if is_nest and isinstance(loop, scf.For) and _is_independent(loop, Aliases(module)):
            _share(loop)
        elif around < MAX_AROUND and LANES not in loop.attributes:
            share_nests(loop, module, around + 1)


def _is_independent(loop: scf.For, aliases: Aliases) -> bool:
    """Any thread may be the first to raise, so that must make no difference to the caller."""
    if _step(loop).bit_count() != 1 or not is_plain(loop, aliases):
        return False
    if len(exact_reductions(loop)) < len(loop.carried):
        return False
    errors = {_error_of(op) for op in loop.walk() if py.MayRaise.of(op)}
    if len(errors) > 1 or None in errors:
        return False
    if errors and not all(map(aliases.is_local, summarize([loop], aliases).writes)):
        return False
    found = Dependences(loop, loop, aliases)
    return not any(each.is_carried_by(loop) for each in found if each.first.buffer is not None)


def _step(loop: scf.For) -> int:
    """0 if it is not known."""
    return arith.constant_int(loop.step) or 0


def _error_of(op: Op) -> object:
    """What an op raises, if all iterations agree on that but for an index in the message."""
    if isinstance(op, py.RaiseUnless):
        return None if op.values else (op.exception, op.capture, *op.arguments)
    return type(op) if py.Check.of(op) else None


def _share(loop: scf.For) -> None:
    lanes, reductions = loop.attributes.get(LANES), exact_reductions(loop).values()
    lower, upper, step, *inits = loop.operands
    with builder.before(loop):
        cost = _cost([loop], loop)
    if cost.known is not None and cost.known < 2 * chunks.GRAIN:
        return
    if any(isinstance(op, scf.For | scf.While) for op in loop.ancestors()):
        with builder.before(loop):
            _run_small_in_place(loop, cost)
    users = {user for result in loop.results for user in result.users}
    with builder.after(loop):
        count = (Expr(lower) < upper).select(Expr(upper) - lower, 0)
        block = lanes.value if isinstance(lanes, IntegerAttr) else 1
        cut = chunks.Chunks.of(count, cost, block * _step(loop))
        partials = [memref.alloc([chunks.MAX_CHUNKS], value.type) for value in inits]
        for number, chunk in cut.each(on_threads=True):
            starts = [each.start(value) for each, value in zip(reductions, inits, strict=True)]
            bounds = (chunk.start + lower).value, (chunk.stop + lower).min(upper).value
            builder.insert(loop.detach()).set_operands([*bounds, step, *starts])
            for result, buffer in zip(loop.results, partials, strict=True):
                memref.Store(result, buffer, [number.value])

        def combine(number: Value, *totals: Value) -> list[Value]:
            parts = [memref.Load(buffer, [number]).result for buffer in partials]
            return [
                each.combine(*pair) for each, *pair in zip(reductions, totals, parts, strict=True)
            ]

        totals = for_loop(0, cut.numbers.stop, 1, inits, combine) if inits else ()
    for result, total in zip(loop.results, totals, strict=True):
        result.replace_uses(total, users.__contains__)
    remark(loop.location, "threads", "runs on threads when it is large")


def _run_small_in_place(loop: scf.For, cost: Expr) -> None:
    """Version a nest that starts often, since even one chunk costs the call of a task."""
    choice = version(loop, (cost >= MIN_TASK).value, is_cold=False)
    for op in choice.else_region.walk():
        if LANES in op.attributes:
            op.set_attribute(LANES, IntegerAttr(1, i64))


def _cost(ops: Iterable[Op], outer: scf.For) -> Expr:
    """Build the cost of some ops, with a guess at each trip count not known before `outer`."""
    total, fixed = Expr(0), 0
    for op in ops:
        if not op.regions:
            fixed += cost_of(op)
        elif isinstance(op, scf.For | scf.While):
            total += (_trips(op, outer) * _cost(op.children(), outer)).min(_MAX_COST)
        else:
            total += _cost(op.children(), outer)
    return (total + fixed).min(_MAX_COST)


def _trips(loop: scf.For | scf.While, outer: scf.For) -> Expr:
    if not isinstance(loop, scf.For) or loop.variable.type is not index:
        return Expr(TYPICAL_TRIPS)
    # A range that moves with the outer loop is taken at that loop's middle.
    forms = LinearForms()
    length = forms.form(loop.upper) - forms.form(loop.lower)
    slope, rest = length.split(outer.variable) or (length, length)
    if any(map(outer.contains, (*slope.atoms, *rest.atoms))):
        return Expr(TYPICAL_TRIPS)
    middle = (Expr(outer.lower) + outer.upper) >> 1 if slope.terms else Expr(0)
    span = (build_form(slope) * middle + build_form(rest)).max(0)
    return span.udiv(_step(loop) or 1).min(_MAX_TRIPS)
