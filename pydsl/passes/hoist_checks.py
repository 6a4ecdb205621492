"""`pydsl-hoist-checks`: take run-time checks and negative-index wraps out of loops.

What range analysis proves outright is deleted. What it can prove given a test before a loop is
deleted from a copy of the loop that the test picks; when the test fails, the original runs, and
raises at the very iteration at which Python would.
"""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from dialects import arith, cf, func, llvm, py, scf
from dialects.analysis.intervals import Intervals, width_of
from dialects.analysis.polynomials import Polynomial
from dialects.analysis.prover import Either, Proof, Prover, all_of
from dialects.hints import LOOP_HINTS
from dialects.py.attributes import COLD
from dialects.py.from_upstream import register_pass
from ir import builder
from ir.attributes import UNIT
from ir.core import Op, Value
from ir.types import i1, i64

# The test asks that values from outside the loop be no larger than one of these. The second
# leaves room for a product of two, and is used only if that removes more checks.
LIMITS = (1 << 40, 1 << 30)
MAX_COPIED_OPS = 2000


@register_pass("pydsl-hoist-checks")
def hoist_checks(root: Op) -> None:
    """Delete the checks that cannot fail, and hoist others into one test before their loop."""
    for function in root.find(func.Func):
        if not any(map(_is_candidate, function.walk())):
            continue
        order = _number_values(function)
        _plan(function, Intervals(), order).apply()
        pending = _outermost_loops(function)
        while pending:
            loop = pending.pop()
            _version(loop, order)
            pending += _outermost_loops(loop)


def _number_values(function: Op) -> dict[Value, int]:
    order: dict[Value, int] = defaultdict(lambda: len(order))
    for op in function.walk():
        blocks = [block for region in op.regions for block in region.blocks]
        for value in (*op.results, *(argument for block in blocks for argument in block.arguments)):
            order[value] = len(order)
    return order


def _outermost_loops(holder: Op) -> list[scf.For]:
    loops, pending = [], list(holder.children())
    while pending:
        op = pending.pop()
        if isinstance(op, scf.For):
            loops.append(op)
        else:
            pending += op.children()
    return loops


@dataclass
class _Plan:
    """What can go from a loop, and what must be true before it for that."""

    checks: list[Op] = field(default_factory=list)
    wraps: list[Op] = field(default_factory=list)
    needs: list[Polynomial | Either] = field(default_factory=list)
    conditions: dict[Value, None] = field(default_factory=dict)
    small: dict[Value, int] = field(default_factory=dict)

    @property
    def gain(self) -> int:
        return len(self.checks) + len(self.wraps)

    def apply(self) -> None:
        for check in self.checks:
            check.erase()
        for wrap in self.wraps:
            wrap.replace([wrap.operands[0]])


def _is_candidate(op: Op) -> bool:
    return isinstance(op, py.WrapIndex) or py.Check.of(op) is not None


def _plan(holder: Op, intervals: Intervals, order: dict[Value, int]) -> _Plan:
    plan, prover = _Plan(), Prover(intervals, order)
    for op in filter(_is_candidate, holder.walk()):
        intervals.used = {}
        is_wrap = isinstance(op, py.WrapIndex)
        if _is_fixed_condition(op, intervals):
            plan.conditions[op.operands[0]] = None
        elif (proof := _prove_needless(op, prover)) is not None:
            plan.needs += proof
            plan.small |= intervals.used
        else:
            continue
        (plan.wraps if is_wrap else plan.checks).append(op)
        if is_wrap:
            prover.equal[op.result] = op.operands[0]
    return plan


def _is_fixed_condition(op: Op, intervals: Intervals) -> bool:
    """Whether this asserts something that could as well be tested before the loop."""
    if not isinstance(op, cf.Assertion) or intervals.loop is None:
        return False
    return not intervals.varies(op.operands[0]) and op.operands[0].constant is None


def _prove_needless(op: Op, prover: Prover) -> Proof | None:
    if isinstance(op, py.CheckOverflow):
        return () if prover.intervals.is_exact(op.operation.name, *op.operands) else None
    prover.at(op)
    if isinstance(op, py.WrapIndex):
        goals = [prover.form(op.position)]
    elif isinstance(op, py.CheckIndex):
        goals = _in_bounds(prover, *op.operands)
    elif op.parent_op is prover.intervals.loop or prover.intervals.loop is None:
        goals, is_complete = prover.inequalities(op.operands[0], True)
        if not is_complete:
            return None
    else:
        return None
    return all_of(functools.partial(prover.prove, goal) for goal in goals)


def _in_bounds(prover: Prover, position: Value, extent: Value) -> list[Polynomial]:
    length = prover.form(extent)
    wrap = position.owner
    is_kept_wrap = position not in prover.equal and prover.intervals.varies(position)
    if isinstance(wrap, py.WrapIndex) and is_kept_wrap and prover.form(wrap.extent) == length:
        given = prover.form(wrap.position)
        return [given + length, length - given - 1]
    return [prover.form(position), length - prover.form(position) - 1]


def _version(loop: scf.For, order: dict[Value, int]) -> None:
    inside = list(loop.walk())
    # Beside a whole-array operation a check costs nothing, and a copy would cost compile time.
    if len(inside) > MAX_COPIED_OPS or any(op.dialect == "linalg" for op in inside):
        return
    candidates = sum(map(_is_candidate, inside))
    best = _Plan()
    for limit in LIMITS:
        if best.gain < candidates:
            best = max(best, _plan(loop, Intervals(loop, limit), order), key=lambda plan: plan.gain)
    if not best.gain:
        return
    if best.needs or best.conditions or best.small:
        with builder.before(loop):
            _keep_checked_copy(loop, _Test().of_plan(best), order)
    best.apply()


def _keep_checked_copy(loop: scf.For, is_safe: Value, order: dict[Value, int]) -> None:
    checked = loop.clone()
    for inner in checked.find(scf.For):
        inner.set_attribute(COLD, UNIT)
        inner.set_attribute(LOOP_HINTS, llvm.loop_hints(vectorize=False, unroll=False))
    choice = scf.If(is_safe, [result.type for result in loop.results])
    for old, new in zip(loop.results, choice.results, strict=True):
        old.replace_uses(new)
        order[new] = order[old]
    for region, version in zip(choice.regions, (loop.detach(), checked), strict=True):
        with region:
            scf.Yield(builder.insert(version).results)


class _Test:
    """Builds the condition under which a plan is sound."""

    def __init__(self) -> None:
        self._wide: dict[Value, Value] = {}

    def of_plan(self, plan: _Plan) -> Value:
        small = [self._is_small(value, limit) for value, limit in plan.small.items()]
        return self._combined(arith.AndI, [*small, *plan.conditions, self._holds(plan.needs)])

    def _holds(self, needs: Iterable[Polynomial | Either]) -> Value:
        tests = []
        # Of polynomials that differ by a constant, only the lowest needs testing.
        lowest: dict[Polynomial, int] = {}
        for need in dict.fromkeys(needs):
            if isinstance(need, Either):
                tests.append(self._combined(arith.OrI, [*map(self._holds, need.proofs)]))
            else:
                varying = need - need.offset
                lowest[varying] = min(need.offset, lowest.get(varying, need.offset))
        for varying, offset in lowest.items():
            zero = arith.constant(0, i64)
            tests.append(arith.CmpI("sge", self._value(varying + offset), zero).result)
        return self._combined(arith.AndI, tests or [arith.constant(True, i1)])

    def _is_small(self, value: Value, limit: int) -> Value:
        shifted = arith.AddI(self._as_i64(value), arith.constant(limit, i64)).result
        return arith.CmpI("ule", shifted, arith.constant(2 * limit, i64)).result

    def _value(self, polynomial: Polynomial) -> Value:
        terms = [
            self._combined(arith.MulI, [*map(self._as_i64, monomial), arith.constant(factor, i64)])
            for monomial, factor in polynomial.terms.items()
        ]
        return self._combined(arith.AddI, terms)

    def _as_i64(self, value: Value) -> Value:
        if value not in self._wide:
            widen = arith.IndexCast if width_of(value.type) == 64 else arith.ExtSI
            self._wide[value] = value if value.type is i64 else widen(value, i64).result
        return self._wide[value]

    @staticmethod
    def _combined(
        op: type[arith.AndI | arith.OrI | arith.AddI | arith.MulI], values: list[Value]
    ) -> Value:
        return functools.reduce(lambda left, right: op(left, right).result, values)
