"""`pydsl-split-ranges`: index-set splitting of the innermost loops that are left to LLVM.

Most of a loop's range may be free of something that prevents vector code, or makes it masked: a
test of a border, or the one iteration that writes an element which all of them read. That part gets
a loop of its own. The iterations keep their order, and the others run as they were written.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from dialects import arith, memref, py, scf
from dialects.analysis.aliasing import Aliases
from dialects.analysis.intervals import Intervals
from dialects.analysis.invariance import ops_to_hoist
from dialects.analysis.linear_forms import Form, build_form
from dialects.analysis.order import DefinitionOrder
from dialects.analysis.prover import Prover
from dialects.analysis.subscripts import SubscriptProver
from dialects.arith.expr import Expr
from dialects.arith.intervals import Interval
from dialects.py.from_upstream import register_pass
from dialects.transforms.loops.hoist_loads import load_before
from dialects.transforms.loops.versioning import (
    build_are_small,
    copy_over,
    is_as_written,
    mark_cold,
    version,
)
from dialects.transforms.spmd.choice import has_lane_form, is_for_llvm, loops_in
from dialects.transforms.spmd.interior import LIMIT, Interior
from ir import builder
from ir.core import Op, Value
from ir.passes.canonicalize import canonicalize
from ir.passes.licm import hoist_invariants
from ir.remarks import remark
from ir.types import FloatType, IntegerType, i1

MIN_TRIPS = 16
MAX_OPS = 150
_BORDERS = (
    arith.CmpI,
    arith.MinSI,
    arith.MaxSI,
    arith.RemSI,
    arith.RemUI,
    py.WrapIndex,
    py.CheckIndex,
)


@register_pass("pydsl-split-ranges")
def split_ranges(module: Op) -> None:
    """Split off borders and single iterations, and split at a condition that changes only once."""
    for loop in module.find(scf.For):
        aliases = Aliases(module)
        if any(loops_in(loop)) or not is_as_written(loop) or not _may_gain(loop, aliases):
            continue
        main = _split_interior(loop, aliases)
        if main is not None or (loop.find(scf.If) and is_for_llvm(loop, aliases)):
            _split_at_condition(main or loop)


def _may_gain(loop: scf.For, aliases: Aliases) -> bool:
    if (loop.trip_count or MIN_TRIPS) < MIN_TRIPS or len([*loop.walk()]) > MAX_OPS:
        return False
    sums_floats = any(isinstance(value.type, FloatType) for value in loop.carried)
    return not sums_floats and has_lane_form(loop, aliases)


def _split_interior(loop: scf.For, aliases: Aliases) -> scf.For | None:
    """Give the loop over the interior, if one was worth building."""
    has_borders = any(isinstance(op, _BORDERS) for op in loop.body.walk())
    if not has_borders and not _holes(loop, aliases):
        return None
    with builder.before(loop):
        holder = scf.ExecuteRegion([])
    with builder.at_end(holder.regions[0].entry, loop.location):
        main = copy_over(loop, loop.lower, loop.upper, loop.inits)
        scf.Yield(())
    interior = Interior(main)
    interior.simplify()
    holes = _holes(main, aliases)
    for load in holes:
        load.replace([load_before(main, load.memref, load.indices)[0]])
    # A loop of unknown length may run far beyond a constant, as in `i % 1000`.
    ends = [need for need in interior.needs if need.atoms == [main.variable] and need.offset > 0]
    is_cut_short = loop.trip_count is None and any(
        need.coefficient(main.variable) < 0 and need.offset < LIMIT for need in ends
    )
    is_better = bool(interior.needs or holes) and not is_cut_short
    if is_better:
        canonicalize(main)
        hoist_invariants(holder)
    if is_better := is_better and is_for_llvm(main, aliases):
        _alternate(loop, interior, [*dict.fromkeys(holes.values())])
        remark(
            loop.location, "vector", "a few iterations run apart, so that the rest are all alike"
        )
    holder.discard()
    return main if is_better else None


def _holes(loop: scf.For, aliases: Aliases) -> dict[memref.Load, Form]:
    """The loads of a fixed element that only one iteration can write, each with that iteration."""
    stores, found = loop.find(memref.Store), {}
    for load in loop.find(memref.Load):
        writers = [op for op in stores if aliases.may_conflict(op.memref, load.memref)]
        if not isinstance(load.result.type, IntegerType | FloatType):
            continue
        if not writers or loop.contains(load.memref) or ops_to_hoist(load.indices, loop) is None:
            continue
        if all(op.memref is load.memref for op in writers) and not aliases.may_overlap_itself(
            load.memref
        ):
            meetings = {next(_meetings(loop, load, store), None) for store in writers}
            if len(meetings) == 1 and (meeting := meetings.pop()) is not None:
                found[load] = meeting
    return found


def _meetings(loop: scf.For, load: memref.Load, store: memref.Store) -> Iterator[Form]:
    """What the variable must be for a store to reach a load, unless it plainly never does."""
    prover, variable = SubscriptProver(loop), loop.variable
    pairs = [[*map(prover.form, pair)] for pair in zip(store.indices, load.indices, strict=True)]
    if any(prover.avoids(store, moving, fixed) for moving, fixed in pairs):
        return
    for moving, fixed in pairs:
        slope = moving.coefficient(variable)
        meeting = (fixed - moving) * slope + Form.of(variable)
        if abs(slope) == 1 and not any(map(loop.contains, meeting.atoms)):
            yield meeting


def _alternate(loop: scf.For, interior: Interior, holes: list[Form]) -> None:
    """Run by turns the original, up to where the interior begins or resumes, and the interior."""
    main, upper = interior.loop, Expr(loop.upper)
    with builder.before(loop):
        version(loop, (upper - loop.lower).compare("uge", MIN_TRIPS).value)
    mark_cold(loop)

    def turn(done: Value, *carried: Value) -> Sequence[Value | Expr]:
        start, stop = first.max(done), last
        for hole in skipped:
            start = (start == hole).select(start + 1, start)
        for hole in skipped:
            stop = (start <= hole).select(stop.min(hole), stop)
        start, stop = ((start < last).select(end, upper) for end in (start, stop))
        border = copy_over(loop, done, start.value, carried)
        for op in list(main.parent or ())[:-1]:
            builder.insert(op.detach())
        main.set_operands([start.value, stop.value, main.step, *border.results])
        return [stop, *main.results]

    with builder.before(loop):
        first, last = interior.build_range()
        skipped = [build_form(hole) for hole in holes]
        results = scf.while_loop([loop.lower, *loop.inits], lambda done, *_: upper > done, turn)
    loop.replace(results[1:])


def _split_at_condition(loop: scf.For) -> None:
    """Make two loops of one whose branch is taken in a prefix of its range, or in a suffix."""
    intervals = Intervals(loop, LIMIT)
    *_, root = loop.ancestors()
    prover = Prover(intervals, DefinitionOrder(root))
    variable, lower, upper = loop.variable, Expr(loop.lower), Expr(loop.upper)
    for choice in loop.find(scf.If):
        condition, intervals.used = choice.condition, {}
        if not choice.find(memref.Load) and not choice.find(memref.Store):
            continue
        if not loop.contains(condition):
            with builder.before(loop):
                _split_at(loop, Expr(condition).select(upper, lower).value, condition, True)
            return
        slacks, is_complete = prover.inequalities(condition, True)
        if not is_complete or slacks[1:] or abs(slope := slacks[0].coefficient(variable)) != 1:
            continue
        # The condition holds from this iteration on, or only before it.
        turning = Form.of(variable) - slacks[0] * slope + (slope < 0)
        is_fixed = not any(map(loop.contains, turning.atoms))
        if is_fixed and intervals.of_polynomial(turning).within(Interval.full()):
            with builder.before(loop):
                is_long = (upper - lower).compare("uge", MIN_TRIPS)
                version(loop, (is_long & build_are_small(intervals.used)).value)
            with builder.before(loop):
                middle = build_form(turning).min(upper).max(lower).value
                _split_at(loop, middle, condition, slope < 0)
            return


def _split_at(loop: scf.For, middle: Value, condition: Value, holds_first: bool) -> None:
    carried = loop.inits
    for start, stop, truth in (
        (loop.lower, middle, holds_first),
        (middle, loop.upper, not holds_first),
    ):
        mapping = {condition: arith.constant(truth, i1)}
        known = mapping[condition]
        part = copy_over(loop, start, stop, carried, mapping)
        if mapping[condition] is not known:
            mapping[condition].replace_uses(known)
        canonicalize(part)
        carried = part.results
    remark(loop.location, "vector", "split in two, where a condition changes")
    loop.replace(carried)
