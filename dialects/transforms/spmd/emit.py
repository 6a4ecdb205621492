"""Building a body on lanes. Branches and loops on which the lanes disagree run under a mask."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from typing_extensions import override

from dialects import arith, cf, llvm, memref, py, scf, vector
from dialects.analysis.conditions import alternatives
from dialects.analysis.cost import total_cost
from dialects.analysis.linear_forms import build_form
from dialects.arith.expr import Expr
from dialects.hints import LOOP_HINTS
from dialects.py.attributes import UNROLL
from dialects.scf.builders import flatten, for_loop, if_else
from dialects.transforms.spmd.divergence import Divergence, is_poison
from dialects.transforms.spmd.memory import LaneAccess, LaneIndex, Layout, layout_of
from dialects.transforms.vectorize.lanes import (
    Widener,
    all_lanes,
    broadcast,
    lane_numbers,
    scaled,
    widened,
)
from ir import builder
from ir.analysis.effects import is_speculatable
from ir.core import Block, Op, Region, Value
from ir.types import VectorType, index

MAX_FLATTENED = 24
"""A branch that costs no more than this runs even if no lane takes it."""
MAX_TRIPS = 1 << 24
"""A lane that loops longer ends the attempt: it may never stop, where an earlier lane raises."""
MAX_UNROLLED = 8
NOT_TRANSFORMED = {LOOP_HINTS: llvm.loop_hints(vectorize=False, unroll=False)}


def any_lane(mask: Value) -> Value:
    return vector.Reduction("or", mask).result


def is_short(loop: Op) -> bool:
    """Whether a loop is best unrolled whole."""
    return isinstance(loop, scf.For) and (loop.trip_count or MAX_UNROLLED + 1) <= MAX_UNROLLED


def is_flattened(block: Block) -> bool:
    """Whether a branch is built with no test that some lane takes it."""
    ops = [op for op in block.walk() if not isinstance(op, scf.If | scf.Yield)]
    is_safe = all(not op.regions and (is_speculatable(op) or py.Check.of(op)) for op in ops)
    return is_safe and total_cost(ops) <= MAX_FLATTENED


class LaneEmitter(Widener):
    """Of a linear value it builds the first lane's, and a vector only where one is needed.

    Checks become the `exits`: assertions that no lane has failed since the last one.
    """

    def __init__(
        self, lanes: int, values: dict[Any, Any], divergence: Divergence, limits_trips: bool
    ) -> None:
        super().__init__(lanes, values)
        self.divergence, self.limits_trips = divergence, limits_trips
        self.exits: list[Op] = []
        self._failures: list[Value] = []

    @override
    def wide(self, value: Value) -> Value:
        stride = self.divergence.stride(value)
        if is_poison(value):
            return arith.constant(0, widened(value.type, self.count))
        if value not in self._broadcasts and stride is not None and stride.terms:
            steps = scaled(lane_numbers(self.count), self.stride_of(value).folded)
            steps = steps if value.type is index else steps.cast(arith.IndexCast, value.type)
            self._broadcasts[value] = (steps + broadcast(self.get(value), self.count)).value
        return super().wide(value)

    def stride_of(self, value: Value) -> Expr:
        """0 for a varying value."""
        stride = self.divergence.stride(value)
        if stride is None:
            return Expr(0)
        return build_form(stride.renamed({atom: self.get(atom) for atom in stride.atoms}))

    def _as(self, values: Iterable[Value], targets: Iterable[Value]) -> list[Value]:
        """Values that flow into others, as vectors where those are varying."""
        return [
            self.wide(value) if self.divergence.is_varying(target) else self.get(value)
            for value, target in zip(values, targets, strict=True)
        ]

    @override
    def run(self, ops: Iterable[Op]) -> None:
        for op in ops:
            with builder.located(op.location):
                self.values.update(zip(op.results, self._build(op), strict=True))

    def _build(self, op: Op) -> Sequence[Value]:
        if (check := py.Check.of(op)) is not None:
            self._note_failure(check)
            return ()
        if isinstance(op, scf.If) and self.divergence.diverges(op):
            return self._divergent_if(op)
        if op.regions or not is_speculatable(op):
            self.flush()
        if isinstance(op, scf.If):
            return self._uniform_if(op)
        if isinstance(op, scf.For):
            return (
                self._divergent_for(op) if self.divergence.diverges(op) else self._uniform_for(op)
            )
        if isinstance(op, scf.While):
            return self._while(op)
        if isinstance(op, memref.Alloc):
            return [self.get(op.result)]
        if isinstance(op, memref.Load | memref.Store):
            return self._access(op)
        if any(map(self.divergence.is_varying, op.results)):
            return self._widen(op)
        return builder.insert(op.clone(self.values)).results

    # Checks

    def _note_failure(self, check: py.Check) -> None:
        tested = check.tested()
        is_uniform = self.divergence.is_uniform(*tested)
        fails = check.build_suspicion([*map(self.get if is_uniform else self.wide, tested)])
        if self.mask is not None:
            fails = Expr(self.mask).select(broadcast(fails, self.count), 0).value
        self._failures.append(fails)

    def flush(self) -> None:
        """Build an exit for the checks so far."""
        merged: dict[object, Expr] = {}
        for fails in self._failures:
            # What follows a failed check may be poison, which `or` would pass on.
            earlier = merged.get(fails.type)
            merged[fails.type] = Expr(fails) if earlier is None else earlier.select(1, fails)
        self._failures.clear()
        for type, failure in merged.items():
            self._exit_if(
                Expr(any_lane(failure.value)) if isinstance(type, VectorType) else failure
            )

    def _exit_if(self, condition: Expr) -> None:
        self.exits.append(cf.Assert((~condition).value, "a lane failed"))

    # Memory

    def _access(self, op: memref.Load | memref.Store) -> Sequence[Value]:
        layout = layout_of(op, self.divergence)
        if layout is Layout.UNIFORM:
            return builder.insert(op.clone(self.values)).results
        indices = [LaneIndex(self.get(at), self.stride_of(at)) for at in op.indices]
        is_private = op.memref in self.divergence.private
        if is_private:
            indices.append(LaneIndex(Expr(0).value, Expr(1)))
        access = LaneAccess(self.get(op.memref), indices, layout, self.count)
        # An index that an active lane may use in its private buffer is good for all.
        is_safe = is_private and layout is Layout.CONTIGUOUS
        if isinstance(op, memref.Load):
            return [access.load(None if is_safe else self.mask)]
        if is_safe and self.mask is not None:
            access.store(Expr(self.mask).select(self.wide(op.value), access.load(None)).value, None)
        else:
            access.store(self.wide(op.value), self.mask)
        return ()

    # Control flow

    @contextlib.contextmanager
    def _inside(self, mask: Value | None, bound: Mapping[Value, Value] = {}) -> Iterator[None]:
        """Build in a region of its own. Unless a branch `is_flattened`, some lane is active."""
        outer = self.mask, self._broadcasts
        self.mask, self._broadcasts = mask, dict(self._broadcasts)
        self.values.update(bound)
        yield
        self.flush()
        self.mask, self._broadcasts = outer

    def _block(
        self, block: Block, mask: Value | None, arguments: Sequence[Value], targets: Sequence[Value]
    ) -> list[Value]:
        """Build a block, and give what it passes to the `targets`."""
        *ops, end = block
        with self._inside(mask, dict(zip(block.arguments, arguments, strict=True))):
            self.run(ops)
            return self._as(end.operands, targets)

    def _narrowed(self, mask: Value | None, condition: Value | Expr) -> Value:
        """The active lanes in which a condition holds. In the others it may be poison."""
        return (Expr(condition) if mask is None else Expr(mask).select(condition, 0)).value

    def _zeros(self, values: Iterable[Value]) -> list[Value]:
        lanes = [(v, self.count if self.divergence.is_varying(v) else 1) for v in values]
        return [arith.constant(0, widened(value.type, count)) for value, count in lanes]

    def _uniform_if(self, op: scf.If) -> Sequence[Value]:
        def side(region: Region) -> list[Value]:
            return self._block(region.entry, self.mask, (), op.results) if region.blocks else []

        condition = self.get(op.condition)
        return if_else(condition, lambda: side(op.then_region), lambda: side(op.else_region))

    def _divergent_if(self, op: scf.If) -> Sequence[Value]:
        condition = Expr(self.wide(op.condition))
        then = self._masked_side(op, op.then_region, condition)
        otherwise = self._masked_side(op, op.else_region, ~condition)
        return [
            a if is_poison(sides[1]) else b if is_poison(sides[0]) else condition.select(a, b).value
            for a, b, sides in zip(then, otherwise, map(alternatives, op.results), strict=True)
        ]

    def _masked_side(self, op: scf.If, region: Region, condition: Expr) -> Sequence[Value]:
        if not region.blocks:
            return ()
        mask = self._narrowed(self.mask, condition)
        if is_flattened(region.entry):
            outer, self.mask = self.mask, mask
            *ops, end = region.entry
            self.run(ops)
            self.mask = outer
            return self._as(end.operands, op.results)
        self.flush()
        return if_else(
            any_lane(mask),
            lambda: self._block(region.entry, mask, (), op.results),
            lambda: self._zeros(op.results),
        )

    def _uniform_for(self, loop: scf.For) -> Sequence[Value]:
        def body(*arguments: Value) -> list[Value]:
            return self._block(loop.body.entry, self.mask, arguments, loop.carried)

        lower, upper, step = map(self.get, loop.operands[:3])
        inits = self._as(loop.inits, loop.carried)
        hints = None if is_short(loop) else NOT_TRANSFORMED
        hints = dict(loop.attributes) if UNROLL in loop.attributes else hints
        return for_loop(lower, upper, step, inits, body, attributes=hints)

    def _divergent_for(self, loop: scf.For) -> Sequence[Value]:
        """Count up to the most trips that a lane makes. Up to the fewest, no mask is needed."""
        lower, upper, step = (Expr(self.wide(value)) for value in loop.operands[:3])
        trips = (upper - lower).udiv(step, round_up=True).apply(arith.MinUI, (1 << 63) - 1)
        trips = Expr(self._narrowed(self.mask, lower < upper)).select(trips, 0)
        most = Expr(vector.Reduction("maxsi", trips.value))
        if self.limits_trips:
            self._exit_if(most > MAX_TRIPS)

        def run(number: Value, carried: Sequence[Value], mask: Value | None) -> list[Value]:
            first = Expr(self.get(loop.lower))
            offset = (Expr(number) * self.get(loop.step)).value
            variable = first + (
                broadcast(offset, self.count) if first.type is not offset.type else offset
            )
            return self._block(loop.body.entry, mask, [variable.value, *carried], loop.carried)

        def masked(number: Value, *carried: Value) -> list[Expr]:
            mask = trips > broadcast(number, self.count)
            return list(map(mask.select, run(number, carried, mask.value), carried))

        fewest, carried = most.like(0), self._as(loop.inits, loop.carried)
        if self.mask is None and not any(
            isinstance(op, scf.For | scf.While) for op in loop.body.walk()
        ):
            fewest = Expr(vector.Reduction("minsi", trips.value))
            carried = list(
                for_loop(
                    0,
                    fewest,
                    1,
                    carried,
                    lambda n, *old: run(n, old, None),
                    attributes=NOT_TRANSFORMED,
                )
            )
        return for_loop(fewest, most, 1, carried, masked, attributes=NOT_TRANSFORMED)

    def _while(self, loop: scf.While) -> Sequence[Value]:
        """If it diverges, it also carries the active lanes, and each lane's latest results."""
        before, after = loop.before.entry, loop.after.entry
        diverges = self.divergence.diverges(loop)
        kept = [result for result in loop.results if result.is_used and diverges]
        state = [Expr(0).value] * self.limits_trips
        state += [self.mask or all_lanes(self.count), *self._zeros(kept)] if diverges else []
        inits = self._as(loop.inits, before.arguments)
        types = [value.type for value in (*state, *self._zeros(after.arguments))]
        built = scf.While([*state, *inits], types)
        own = len(state)
        with built.before as block:
            trips, state = _cut(block.arguments[:own], self.limits_trips)
            mask = state[0] if diverges else self.mask
            with self._inside(
                mask, dict(zip(before.arguments, block.arguments[own:], strict=True))
            ):
                self.run(list(before)[:-1])
                self.flush()
                passed = self._as(loop.test.values, after.arguments)
                condition = self.get(loop.test.condition)
                if diverges:
                    latest = [self.wide(loop.test.values[result.index]) for result in kept]
                    left = self._narrowed(mask, self.wide(loop.test.condition))
                    state = [left, *flatten(map(Expr(state[0]).select, latest, state[1:]))]
                    condition = any_lane(left)
            scf.Condition(condition, [*trips, *state, *passed])
        with built.after as block:
            trips, state = _cut(block.arguments[:own], self.limits_trips)
            for count in trips:
                self._exit_if(Expr(count) > MAX_TRIPS)
            mask = state[0] if diverges else self.mask
            yielded = self._block(after, mask, block.arguments[own:], before.arguments)
            scf.Yield([*flatten(Expr(count) + 1 for count in trips), *state, *yielded])
        if not diverges:
            return built.results[own:]
        results = dict(zip(kept, built.results[own - len(kept) : own], strict=True))
        return [results.get(result, result) for result in loop.results]


def _cut(values: Sequence[Value], count: int) -> tuple[list[Value], list[Value]]:
    return list(values[:count]), list(values[count:])
