"""`pydsl-hoist-checks`: take run-time checks and negative-index wraps out of loops.

A check that range analysis proves outright is deleted. If the proof needs a test before a loop, the
loop is versioned: when the test fails, a copy with all its checks runs, and raises at the very
iteration at which Python would.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from dialects import arith, cf, func, py, scf
from dialects.analysis.intervals import Intervals
from dialects.analysis.linear_forms import Form, build_form
from dialects.analysis.order import DefinitionOrder
from dialects.analysis.prover import Disjunction, Proof, Prover, all_of
from dialects.arith.expr import Expr
from dialects.hints import LIKELY
from dialects.py.attributes import COLD
from dialects.py.from_upstream import register_pass
from dialects.transforms.loops.versioning import build_are_small, version
from ir import builder
from ir.core import Op, Value
from ir.types import i64

# The test asks that values from outside the loop be no larger than one of these. The second
# leaves room for a product of two, and is used only if that removes more checks.
LIMITS = (1 << 40, 1 << 30)
MAX_COPIED_OPS = 2000
_UNSIGNED: dict[type[Op], Any] = {arith.RemSI: arith.RemUI, arith.FloorDivSI: arith.DivUI}


@register_pass("pydsl-hoist-checks")
def hoist_checks(root: Op) -> None:
    """Delete the checks that cannot fail, and hoist others into one test before their loop."""
    for function in root.find(func.Func):
        if next(_candidates(function), None) is None:
            continue
        order = DefinitionOrder(function)
        _find_removal(function, Intervals(), order).apply()
        _drop_signs(function, order)
        pending = _outermost_loops(function)
        while pending:
            loop = pending.pop()
            _version(loop, order)
            pending += _outermost_loops(loop)


def _drop_signs(function: func.Func, order: dict[Value, int]) -> None:
    """Divide by a constant as unsigned where the number is not negative, as under `while n > 0`."""
    prover = Prover(Intervals(), order)

    def is_natural(op: Op) -> bool:
        prover.at(op)
        dividend, divisor = op.operands
        return (arith.constant_int(divisor) or 0) > 0 and prover.prove(prover.form(dividend)) == ()

    signed = (op for op in function.walk() if type(op) in _UNSIGNED and op.result.type is i64)
    for op in list(filter(is_natural, signed)):
        with builder.before(op):
            order[new := _UNSIGNED[type(op)](*op.operands).result] = order[op.result]
        op.replace([new])


def hoist_out_of(loop: scf.For) -> None:
    """Version just this loop. It stays the same op, and the copy keeps the checks."""
    *_, root = loop.ancestors()
    _version(loop, DefinitionOrder(root))


def _outermost_loops(holder: Op) -> list[Op]:
    """A `while` around counted loops is looked through, since a test inside it costs little."""
    loops: list[Op] = []
    pending = list(holder.children())
    while pending:
        op = pending.pop()
        if COLD in op.attributes:
            continue
        if isinstance(op, scf.For) or (isinstance(op, scf.While) and not op.find(scf.For)):
            loops.append(op)
        else:
            pending += op.children()
    return loops


@dataclass
class _Removal:
    """The checks and wraps that can go from a loop, and what must then hold before it."""

    ops: list[Op] = field(default_factory=list)
    needs: list[Form | Disjunction] = field(default_factory=list)
    conditions: dict[Value, None] = field(default_factory=dict)
    small: dict[Value, int] = field(default_factory=dict)

    def apply(self) -> None:
        for op in self.ops:
            if isinstance(op, scf.If):
                with builder.before(op):
                    op.condition = Expr(True).value
            else:
                op.replace([op.position] if isinstance(op, py.WrapIndex) else [])


def _candidates(holder: Op) -> Iterator[Op]:
    """The checks, wraps and branches round a rare case that a proof could remove, in order."""
    pending = [holder]
    while pending:
        op = pending.pop()
        if isinstance(op, scf.If) and LIKELY in op.attributes:
            if op.condition.constant is None:
                yield op
            pending += reversed(op.then_region.entry)
        elif op.regions:
            pending += [] if COLD in op.attributes else reversed([*op.children()])
        elif isinstance(op, py.WrapIndex) or py.Check.of(op) is not None:
            yield op


def _find_removal(holder: Op, intervals: Intervals, order: dict[Value, int]) -> _Removal:
    removal, prover = _Removal(), Prover(intervals, order)
    for op in _candidates(holder):
        intervals.used = {}
        if _is_fixed_condition(op, intervals):
            removal.conditions[op.operands[0]] = None
        elif (proof := _prove_needless(op, prover)) is not None:
            removal.needs += proof
            removal.small |= intervals.used
        else:
            continue
        removal.ops.append(op)
        if isinstance(op, py.WrapIndex):
            prover.equal[op.result] = op.position
    return removal


def _is_fixed_condition(op: Op, intervals: Intervals) -> bool:
    """Whether this asserts something that could as well be tested before the loop."""
    if not isinstance(op, cf.Assertion | scf.If) or intervals.loop is None:
        return False
    return not intervals.varies(op.operands[0]) and op.operands[0].constant is None


def _prove_needless(op: Op, prover: Prover) -> Proof | None:
    if prover.intervals.cannot_fail(op):
        return ()
    if isinstance(op, py.CheckOverflow):
        return None
    prover.intervals.used = {}
    prover.at(op)
    if isinstance(op, py.WrapIndex):
        goals = [prover.form(op.position)]
    elif isinstance(op, py.CheckIndex):
        goals = _in_bounds(prover, *op.operands)
    elif isinstance(op, scf.If) or prover.intervals.loop in (op.parent_op, None):
        goals, is_complete = prover.inequalities(op.operands[0], True)
        if not is_complete:
            return None
    else:
        return None
    return all_of(map(prover.prove, goals))


def _in_bounds(prover: Prover, position: Value, extent: Value) -> list[Form]:
    length = prover.form(extent)
    wrap = position.owner
    is_kept_wrap = position not in prover.equal and prover.intervals.varies(position)
    if isinstance(wrap, py.WrapIndex) and is_kept_wrap and prover.form(wrap.extent) == length:
        given = prover.form(wrap.position)
        return [given + length, length - given - 1]
    return [prover.form(position), length - prover.form(position) - 1]


def _version(loop: Op, order: dict[Value, int]) -> None:
    inside = list(loop.walk())
    # Beside a whole-array operation a check costs nothing, and a copy would cost compile time.
    if len(inside) > MAX_COPIED_OPS or any(op.dialect == "linalg" for op in inside):
        return
    candidates = len([*_candidates(loop)])
    best = _Removal()
    for limit in LIMITS:
        if len(best.ops) < candidates:
            found = _find_removal(loop, Intervals(loop, limit), order)
            best = found if len(found.ops) > len(best.ops) else best
    if best.needs or best.conditions or best.small:
        # A `while` loop stays scalar, and there an overflow check is not worth a copy.
        if isinstance(loop, scf.While) and all(isinstance(op, py.CheckOverflow) for op in best.ops):
            return
        with builder.before(loop):
            choice = version(loop, _build_precondition(best).value)
        order.update(zip(choice.results, [order[old] for old in loop.results], strict=True))
    best.apply()


def _build_precondition(removal: _Removal) -> Expr:
    return Expr.all(
        [build_are_small(removal.small), *removal.conditions, _build_test(removal.needs)]
    )


def _build_test(needs: Iterable[Form | Disjunction]) -> Expr:
    tests = []
    # Of polynomials that differ by a constant, only the lowest needs testing.
    lowest: dict[Form, int] = {}
    for need in dict.fromkeys(needs):
        if isinstance(need, Disjunction):
            tests.append(Expr.any([*map(_build_test, need.proofs)]))
        else:
            varying = need - need.offset
            lowest[varying] = min(need.offset, lowest.get(varying, need.offset))
    tests += [build_form(varying + offset, i64) >= 0 for varying, offset in lowest.items()]
    return Expr.all(tests)
