"""Moving writes that the caller can see past later checks, on the bet that these pass.

A cold copy of each op stays behind, and runs only if one of the checks is going to fail.
"""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence

from typing_extensions import override

from dialects import py
from dialects.analysis.effects import EffectSummary
from dialects.analysis.order import in_order
from dialects.arith.expr import Expr
from dialects.py.attributes import COLD
from dialects.scf.builders import when
from dialects.transforms.fusion.code_motion import Motion
from ir import builder
from ir.analysis.effects import is_speculatable
from ir.attributes import UNIT
from ir.core import Op


class Speculation(Motion):
    """Lets ops pass the checks whose conditions can be computed ahead of them."""

    @override
    def can_delay(self, work: EffectSummary, op: Op, until: Op, skip: Container[Op] = ()) -> bool:
        if work.events:
            return super().can_delay(work, op, until, skip)
        passed = {x for x in _between(op, until) if x in skip or _prerequisites(x) is not None}
        return super().can_delay(work, op, until, passed)

    @override
    def delay(self, ops: Sequence[Op], until: Op) -> None:
        seen = [op for op in ops if not self.are_local(self.effects(op).writes)]
        checks = [op for op in _between(seen[0], until) if py.Check.of(op)] if seen else []
        if not checks:
            return
        needed = {op for check in checks for op in _prerequisites(check) or ()}
        for op in in_order(op for op in needed if ops[0].is_before(op)):
            op.move_before(ops[0])
        with builder.before(ops[0]):
            fails = Expr.any(map(py.build_failure, checks))
        for op in (op for op in ops if op.is_before(checks[-1])):
            with builder.before(op), when(fails):
                builder.insert(op.clone()).set_attribute(COLD, UNIT)


def _between(first: Op, last: Op) -> Iterator[Op]:
    op = first.next
    while op is not None and op is not last:
        yield op
        op = op.next


def _prerequisites(check: Op) -> set[Op] | None:
    """The ops of its block that a check's operands come from, if all can be moved up."""
    if py.Check.of(check) is None:
        return None
    found: set[Op] = set()
    pending = [check]
    while pending:
        for value in pending.pop().operands:
            op = value.owner
            if isinstance(op, Op) and op.parent is check.parent and op not in found:
                if op.regions or not is_speculatable(op):
                    return None
                found.add(op)
                pending.append(op)
    return found
