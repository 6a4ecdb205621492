"""`pydsl-speculate-checks`: run without overflow checks for as long as the data are small.

A check keeps a loop from being vectorised, and a branch from becoming a select. Range analysis
finds how small the inputs must be for no check to fail, and that is tested instead. Where they are
larger the checked original runs, so an exception, and the writes before it, are Python's.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from typing_extensions import override

from dialects import arith, func, memref, py, scf
from dialects.analysis.aliasing import Aliases
from dialects.analysis.conditions import alternatives
from dialects.analysis.cost import total_cost
from dialects.analysis.dependences import Dependences
from dialects.analysis.intervals import Intervals
from dialects.analysis.invariance import backward_slice
from dialects.analysis.reductions import exact_reductions
from dialects.analysis.trips import counts_in_ones
from dialects.arith.expr import Expr
from dialects.arith.intervals import ZERO, Interval
from dialects.hints import LIKELY
from dialects.py.from_upstream import register_pass
from dialects.transforms.loops.versioning import build_are_small, copy_over, is_as_written, version
from ir import builder
from ir.analysis.effects import is_speculatable
from ir.attributes import UNIT
from ir.core import Op, Value
from ir.passes.canonicalize import canonicalize
from ir.remarks import remark
from ir.types import IntegerType, i32, i64

LIMITS = [1 << bits for bits in (60, 50, 40, 30, 24, 16)]
"""The greatest of these that rules out every failure is the one to test for."""
STRIP = 2048
"""The data of this many iterations are still in the cache after they have been tested."""
MIN_STRIP = 32
MAX_TOTAL = 1 << 61
"""What a running total may be at the start of a strip."""
MAX_SELECT_COST = 16
"""A branch that costs more stays a branch, with or without its checks."""


@register_pass("pydsl-speculate-checks")
def speculate_checks(module: Op) -> None:
    """Test each strip of a loop's data, or the inputs of a short branch, in place of the checks."""
    aliases = Aliases(module)
    checks = [op for op in module.walk() if py.Check.of(op) and op.enclosing(func.Func)]
    for loop in dict.fromkeys(check.enclosing(scf.For) for check in checks):
        bounds = _least_assumed(loop, _OfStrip) if loop and _is_simple(loop) else None
        if loop and bounds and _can_run_ahead(loop, aliases):
            _run_in_strips(loop, bounds)
    for choice in dict.fromkeys(check.parent_op for check in checks):
        bounds = _least_assumed(choice, Intervals) if choice and _may_be_select(choice) else None
        if choice and bounds and len(bounds.used) <= 2:
            with builder.before(choice):
                version(choice, build_are_small(bounds.used).value).set_attribute(LIKELY, UNIT)
            _erase(_checks_in(choice))


def _checks_in(holder: Op) -> list[Op]:
    return [op for op in holder.walk() if py.Check.of(op)]


def _erase(ops: Iterable[Op]) -> None:
    for op in ops:
        op.erase()


def _least_assumed(holder: Op, kind: Callable[[Op, int], Intervals]) -> Intervals | None:
    """An analysis by whose assumptions no check can fail."""
    checks = _checks_in(holder)
    if any(isinstance(op, py.CheckIndex) for op in checks):
        return None
    for limit in LIMITS:
        intervals = kind(holder, limit)
        if all(map(intervals.cannot_fail, checks)):
            return intervals
    return None


def _is_harmless(op: Op) -> bool:
    """Whether it may run on values that have wrapped."""
    return isinstance(op, scf.Yield) or bool(py.Check.of(op)) or is_speculatable(op)


def _may_be_select(choice: Op | None) -> bool:
    if not isinstance(choice, scf.If):
        return False
    ops = list(choice.children())
    is_repeated = any(isinstance(outer, scf.For | scf.While) for outer in choice.ancestors())
    if not is_repeated or not choice.results or not is_as_written(choice) or choice.attributes:
        return False
    return all(map(_is_harmless, ops)) and total_cost(ops) <= MAX_SELECT_COST


class _OfStrip(Intervals):
    """Also assumes that what a loop loads is small, and that it is one strip long."""

    @override
    def _derive(self, value: Value) -> Interval | None:
        is_wide = isinstance(value.type, IntegerType) and self.limit < 1 << value.type.width - 1
        if is_wide and isinstance(value.owner, memref.Load) and self.varies(value):
            self.used[value] = self.limit
            is_unsigned = any(isinstance(user, arith.ExtUI) for user in value.users)
            return Interval(0 if is_unsigned else -self.limit, self.limit - 1)
        return super()._derive(value)

    @override
    def _trips(self, loop: scf.For | scf.While) -> int:
        return STRIP

    @override
    def _growth(self, value: Value, start: Value, budget: float = 16) -> Interval | None:
        """A total may also start afresh, from any value that it could have begun the strip with."""
        if not (sides := alternatives(value)) or value is start or budget < 1:
            return super()._growth(value, start, budget)
        totals = Interval(-MAX_TOTAL, MAX_TOTAL)
        first, second = (
            self._growth(side, start, budget / 2)
            or (ZERO if self.of(side).within(totals) else None)
            for side in sides
        )
        return first and second and first.union(second)

    @override
    def _carried(self, loop: scf.For | scf.While, position: int) -> Interval | None:
        growth = self._total_growth(loop, position) if loop is self.loop else None
        if growth is None:
            return None
        self.used[loop.regions[0].entry.arguments[position + 1]] = MAX_TOTAL
        return Interval(-MAX_TOTAL, MAX_TOTAL).plus(growth)


def _is_simple(loop: scf.For) -> bool:
    """Whether a loop counts in ones, may be long, and holds only what can be vectorised."""
    if not counts_in_ones(loop):
        return False
    if (loop.trip_count or MIN_STRIP) < MIN_STRIP or not is_as_written(loop):
        return False
    others = (
        op for op in loop.body.walk() if not isinstance(op, memref.Load | memref.Store | scf.If)
    )
    return all(not op.regions and _is_harmless(op) for op in others)


def _can_run_ahead(loop: scf.For, aliases: Aliases) -> bool:
    """Whether a strip reads the same elements whatever wraps, and the same without its stores."""
    addresses = [value for load in loop.find(memref.Load) for value in load.operands]
    for value in backward_slice(addresses, loop):
        if isinstance(value.owner, memref.Load | scf.If) or value in loop.carried:
            return False
    places = {op: place for place, op in enumerate(loop.body.walk())}
    for found in Dependences(loop, loop, aliases):
        reads_back = found.first.writes and not found.second.writes
        if found.is_carried_by(loop) or (
            reads_back and places[found.first.op] < places[found.second.op]
        ):
            return False
    if not loop.find(memref.Store) and any(_may_be_select(op.parent_op) for op in _checks_in(loop)):
        return True
    return len(exact_reductions(loop, checked=True)) == len(loop.carried)


def _run_in_strips(loop: scf.For, bounds: Intervals) -> None:
    """Each strip is first run without its stores, gathering the bits of what it loads."""
    assumed = dict(bounds.used)
    loaded = [value for value in assumed if loop.contains(value) and value not in loop.carried]
    upper, has_stores = Expr(loop.upper), bool(loop.find(memref.Store))
    narrow = [op for op in loop.find(arith.MulI) if _is_narrow(op, bounds, assumed)]

    def unchecked(start: Value, stop: Value, carried: Sequence[Value]) -> dict[Any, Any]:
        mapping: dict[Any, Any] = {}
        mapping[loop] = copy = copy_over(loop, start, stop, carried, mapping)
        _erase(_checks_in(copy))
        for product in (mapping[op.result].owner for op in narrow):
            with builder.before(product):
                halves = [Expr(factor).cast(arith.TruncI, i32) for factor in product.operands]
                product.set_operands([half.cast(arith.ExtSI, i64).value for half in halves])
        return mapping

    def goes_on(done: Value, end: Value, *carried: Value) -> Expr:
        totals = {
            new: assumed[old]
            for old, new in zip(loop.carried, carried, strict=True)
            if old in assumed
        }
        return (Expr(end) - done).compare("uge", MIN_STRIP) & build_are_small(totals)

    def strip(start: Value, _: Value, *carried: Value) -> Sequence[Value]:
        stop = ((upper - start).apply(arith.MinUI, STRIP) + start).value
        cells = {value: memref.alloca([], value.type) for value in loaded}
        for value, cell in cells.items():
            memref.Store(arith.constant(0, value.type), cell, [])
        trial = unchecked(start, stop, carried)
        _erase(trial[loop].find(memref.Store))
        for value, cell in cells.items():
            with builder.after(trial[value].owner):
                shifted = Expr(trial[value]) - bounds.of(value).low
                memref.Store((shifted | memref.Load(cell, []).result).value, cell, [])
        is_small = Expr.all(
            Expr(memref.Load(cell, [])).compare("ule", bounds.of(value).high - bounds.of(value).low)
            for value, cell in cells.items()
        )

        def accepted() -> Sequence[Value]:
            final = unchecked(start, stop, carried) if has_stores else trial
            return [stop, loop.upper, *final[loop].results]

        return scf.if_else(is_small, accepted, lambda: [start, start, *carried])

    with builder.before(loop):
        outer = build_are_small({v: limit for v, limit in assumed.items() if not loop.contains(v)})
        first = [loop.lower, outer.select(upper.max(loop.lower), loop.lower).value, *loop.inits]
        done, _, *carried = scf.while_loop(first, goes_on, strip)
    loop.set_operands([done, loop.upper, loop.step, *carried])
    assert isinstance(done.owner, Op)
    canonicalize(done.owner)
    remark(loop.location, "checks", "strips whose data are small run with no overflow check")


def _is_narrow(product: arith.MulI, bounds: Intervals, assumed: dict[Value, int]) -> bool:
    """Whether the factors fit 32 bits. Few processors multiply vectors of wider ones."""
    fits = all(
        v.constant is None and bounds.of(v).within(Interval.full(32)) for v in product.operands
    )
    return product.result.type is i64 and fits and bounds.used.keys() <= assumed.keys()
