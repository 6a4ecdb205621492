"""Leaving a nest early, in structured control flow.

Each `cf.assert` among the exits becomes an `scf.if` around all that follows it, and each op around
it gains a result that says whether it ran to its end. LLVM makes plain jumps of these again.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence

from dialects import arith, scf, ub
from dialects.arith.expr import Expr
from dialects.scf.builders import if_else, while_loop
from dialects.scf.common import ending
from dialects.scf.editing import add_operand, add_result, add_yielded, inline
from ir import builder
from ir.core import Block, Op, Value
from ir.types import i1


def exit_early(block: Block, exits: Collection[Op]) -> Value:
    """End a block at the first of these assertions that fails. Gives whether none did.

    If one did, what the block's terminator passes on is poison.
    """
    return _Exits(block, exits).guard(block)


class _Exits:
    def __init__(self, block: Block, exits: Collection[Op]) -> None:
        self.exits = set(exits)
        self.holders = {outer for op in exits for outer in op.ancestors()}
        with builder.at_start(block):
            self.no, self.yes = (arith.constant(truth, i1) for truth in (False, True))

    def guard(self, block: Block, entered: Value | None = None) -> Value:
        passed = self.yes
        for op in list(reversed(block))[1:]:
            if op in self.exits:
                passed = self._guard_rest(block, op.next, op.operands[0], passed)
                op.erase()
            elif op in self.holders:
                following = op.next
                passed = self._guard_rest(block, following, self._leave(op), passed)
        return passed if entered is None else self._guard_rest(block, block.first, entered, passed)

    def _guard_rest(self, block: Block, first: Op | None, condition: Value, passed: Value) -> Value:
        """Run the ops from `first` on only if a condition holds."""
        *ops, end = block
        if first is None or first is end:
            return condition
        rest = dict.fromkeys(ops[ops.index(first) :])
        results = [value for value in dict.fromkeys(end.operands) if value.owner in rest]

        def go_on() -> Sequence[Value]:
            for op in rest:
                builder.insert(op.detach())
            return [passed, *results]

        def skip() -> Sequence[Value]:
            return [self.no, *(ub.Poison(value.type).result for value in results)]

        with builder.before(end, first.location):
            passed, *guarded = if_else(condition, go_on, skip)
        renamed = dict(zip(results, guarded, strict=True))
        end.set_operands(renamed.get(value, value) for value in end.operands)
        return passed

    def _leave(self, op: Op) -> Value:
        """Let an op end early, and give whether it did not."""
        if isinstance(op, scf.If):
            return add_yielded(
                op, [self.guard(r.entry) if r.blocks else self.yes for r in op.regions]
            )
        loop = _as_while(op) if isinstance(op, scf.For) else op
        assert isinstance(loop, scf.While)
        before, after = loop.before.entry, loop.after.entry
        add_operand(loop, self.yes)
        passed = self.guard(before, entered=before.add_argument(i1))
        with builder.before(loop.test):
            loop.test.set_operand(0, Expr(passed).select(loop.test.condition, self.no).value)
        add_operand(loop.test, passed)
        after.add_argument(i1)
        add_operand(ending(loop.after), self.guard(after))
        return add_result(loop, i1)


def _as_while(loop: scf.For) -> Op:
    def body(counter: Value, *carried: Value) -> list[Value | Expr]:
        following = Expr(counter) + loop.step
        with builder.located(loop.location):
            anchor = ub.Unreachable()
        yielded = inline(loop.body, anchor, [counter, *carried])
        anchor.erase()
        return [following, *yielded]

    with builder.before(loop):
        counter, *results = while_loop(
            [loop.lower, *loop.inits], lambda at, *_: Expr(at) < loop.upper, body
        )
    loop.replace(results)
    assert isinstance(counter.owner, Op)
    return counter.owner
