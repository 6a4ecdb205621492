"""Unroll-and-jam: several iterations of a loop in one body, with the loops inside them fused.

An inner loop is fused if its range is the same in every iteration. One whose range *grows*, as in a
triangular solve, is fused over the range of the first of them. Then each iteration in turn runs the
rest of that loop and of the body.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from dialects import memref, scf
from dialects.analysis.accesses import BufferAccess
from dialects.analysis.aliasing import Aliases
from dialects.analysis.dependences import UNTILED, Dependence, Dependences
from dialects.analysis.effects import summarize
from dialects.analysis.intervals import Intervals
from dialects.analysis.invariance import ops_to_hoist
from dialects.analysis.linear_forms import LinearForms
from dialects.analysis.subscripts import SubscriptProver
from dialects.analysis.trips import counts_in_ones
from dialects.arith.expr import Expr
from dialects.arith.intervals import Interval
from dialects.scf.builders import for_loop, for_range, when
from dialects.transforms.loops.hints import set_hints
from dialects.transforms.loops.legality import carried_obstacles, leading, violation
from ir import builder
from ir.analysis.effects import is_speculatable
from ir.core import Block, Op, Value, clone_ops
from ir.errors import IRError

_Copy = dict[Any, Any]
"""The values of one of the iterations."""


def grows_with(inner: scf.For, loop: scf.For) -> bool:
    """Whether an innermost loop always starts at one place, and ends later in later iterations."""
    if inner.parent_op is not loop or any(op.regions for op in inner.body.entry):
        return False
    if not counts_in_ones(inner) or ops_to_hoist([inner.lower], loop) is None:
        return False
    line = LinearForms().form(inner.upper).split(loop.variable)
    if line is None or any(map(loop.contains, line[1].atoms)):
        return False
    return (line[0].constant or 0) > 0


class Jam:
    """The jam of one loop. A *segment* is a run of ops that the iterations take one by one."""

    def __init__(self, loop: scf.For, aliases: Aliases) -> None:
        self.loop, self.aliases = loop, aliases
        self.fused: set[Op] = set()
        self.growing: scf.For | None = None
        self._segments: dict[Op, int] = {}
        self._last = 0
        self._divide(loop.body.entry)
        self._effects = summarize([loop], aliases)

    def _divide(self, block: Block) -> None:
        for op in block:
            if isinstance(op, scf.For) and self.growing is None:
                if grows_with(op, self.loop):
                    self.growing = op
                if op is self.growing or ops_to_hoist(op.operands[:3], self.loop) is not None:
                    self.fused.add(op)
                    self._last += 1
                    self._divide(op.body.entry)
                    self._last += 1
                    continue
            self._segments.update(dict.fromkeys(op.walk(), self._last))

    def obstacles(self) -> Iterator[IRError]:
        """Why it could change a result, an exception, or what is written before one."""
        loop = self.loop
        yield from carried_obstacles(loop)
        if not counts_in_ones(loop):
            yield IRError("only a loop that counts in ones can be jammed", loop.location)
        if self._effects.events:
            early = summarize([op for op, n in self._segments.items() if n < self._last])
            if early.events or not all(map(self.aliases.is_local, early.writes)):
                yield IRError("an exception could come out of turn", loop.location)
        for dependence in Dependences(loop, loop, self.aliases) if self.fused else ():
            if self._is_reversed(dependence) and not self._stays_behind(dependence):
                yield violation(dependence, "jamming would swap")

    def _is_reversed(self, dependence: Dependence) -> bool:
        """Whether the second access, in a later iteration, may come to run before the first."""
        first, second = dependence.first.op, dependence.second.op
        around = [op for op in first.ancestors() if op in self.fused and op.contains(second)][::-1]
        loops = [self.loop, *(op for op in around if isinstance(op, scf.For))]
        tie = self._segments[first] - self._segments[second]
        return any(
            signs[self.loop] < 0 and (leading(map(signs.get, loops[1:])) or tie) > 0
            for signs in dependence.directions(loops, UNTILED)
        )

    def _stays_behind(self, dependence: Dependence) -> bool:
        """Whether the growing loop never reaches the element that an iteration has as its own.

        What is moved of that loop lies within its range in the other iteration too. So it is enough
        that the two accesses never meet within one iteration.
        """
        pairs = itertools.permutations(dependence[:2])
        return any(self._avoids(*pair) for pair in pairs)

    def _avoids(self, moving: BufferAccess, own: BufferAccess) -> bool:
        loop, inner = self.loop, self.growing
        if inner is None or moving.op.parent_op is not inner or moving.buffer is not own.buffer:
            return False
        if own.buffer is None or loop.contains(own.buffer):
            return False
        if self.aliases.may_overlap_itself(own.buffer):
            return False
        prover = SubscriptProver(loop)
        return any(
            set(filter(loop.contains, ours.atoms)) == {inner.variable}
            and set(filter(loop.contains, theirs.atoms)) == {loop.variable}
            and prover.avoids(moving.op, ours, theirs)
            for ours, theirs in zip(moving.subscripts or (), own.subscripts or (), strict=False)
        )

    def apply(self, factor: int) -> scf.For:
        """Gives the new loop. The original follows it, and runs what is left over."""
        loop = self.loop
        with builder.before(loop):
            lower, upper = Expr(loop.lower), Expr(loop.upper)
            end = (lower < upper).select(upper - (upper - lower).urem(factor), lower)
            may_wrap = Intervals().of(loop.upper).low < Interval.full().low + factor
            with when(lower < end if may_wrap else Expr(True)):
                # This bound, and the maximum below, show the prover that all copies are in range.
                for first in for_range(lower, upper - (factor - 1), factor):
                    copies = [{loop.variable: (first + n).value} for n in range(factor)]
                    self._build(loop.body.entry, copies)
            loop.set_operand(0, end.max(lower).value)
        jammed = first.value.owner.parent_op
        assert isinstance(jammed, scf.For)
        jammed.variable.name = loop.variable.name
        return jammed

    def _build(self, block: Block, copies: Sequence[_Copy]) -> None:
        ops = list(block)[:-1]
        while (inner := next((op for op in ops if op in self.fused), None)) is not None:
            assert isinstance(inner, scf.For)
            at = ops.index(inner)
            self._build_segment(ops[:at], copies)
            self._fuse(inner, copies)
            ops = ops[at + 1 :]
            if inner is self.growing:
                self._finish(inner, ops, copies)
                return
        self._build_segment(ops, copies)

    def _build_segment(self, ops: Sequence[Op], copies: Sequence[_Copy]) -> None:
        for copy in copies:
            for op in ops:
                is_same = all(copy.get(value) is copies[0].get(value) for value in op.operands)
                if copy is not copies[0] and is_same and self._is_repeatable(op):
                    copy.update((value, copies[0][value]) for value in op.results)
                else:
                    builder.insert(op.clone(copy))

    def _is_repeatable(self, op: Op) -> bool:
        if not isinstance(op, memref.Load):
            return not op.regions and is_speculatable(op)
        conflicts = (self.aliases.may_conflict(op.memref, each) for each in self._effects.writes)
        return not self._effects.is_unknown and not any(conflicts)

    def _fuse(self, inner: scf.For, copies: Sequence[_Copy]) -> None:
        def gather(values: Sequence[Value]) -> list[Value]:
            return [copy.get(value, value) for copy in copies for value in values]

        def bind(values: Sequence[Value], targets: Sequence[Value]) -> None:
            for (copy, value), target in zip(
                itertools.product(copies, values), targets, strict=True
            ):
                copy[value], target.name = target, value.name

        def body(variable: Value, *carried: Value) -> list[Value]:
            bind([inner.variable], [variable] * len(copies))
            bind(inner.carried, carried)
            self._build(inner.body.entry, copies)
            return gather(inner.yielded)

        lower, upper, step = gather(inner.operands[:3])[:3]
        with builder.located(inner.location):
            inits = gather(inner.inits)
            bind(
                inner.results,
                for_loop(lower, upper, step, inits, body, attributes=inner.attributes),
            )

    def _finish(self, inner: scf.For, ops: Sequence[Op], copies: Sequence[_Copy]) -> None:
        lower, done = (copies[0].get(value, value) for value in inner.operands[:2])
        start = Expr(lower).max(done).value
        for copy in copies:
            if copy is not copies[0]:
                reached = [copy[value] for value in inner.results]
                rest = inner.clone(copy)
                rest.set_operands([start, rest.upper, rest.step, *reached])
                set_hints(rest, vectorize=False, unroll=False)
                builder.insert(rest)
            clone_ops(ops, copy)
