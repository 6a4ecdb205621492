"""The versions of a nest's inner loop: on whole vectors, on masked vectors and on scalars.

Each version runs part of the loop's range. Where the vector loop rests on an assumption, such as a
stride of 1, a run-time test makes its part empty and leaves everything to the scalar loop.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from dialects import scf
from dialects.arith.expr import Expr
from dialects.transforms.simd import first_lanes
from dialects.transforms.vectorize.access import (
    AccessPattern,
    OperandLayout,
    OperandView,
    layout_of,
)
from dialects.transforms.vectorize.body import parts_of
from dialects.transforms.vectorize.lanes import Widener, broadcast, inputs_of, lane_numbers
from dialects.transforms.vectorize.nest import OperandAccess
from dialects.transforms.vectorize.plan import PlannedNest, Tail, VectorPlan
from dialects.transforms.vectorize.ranges import Counters, IndexRange, Values
from ir.analysis.effects import is_speculatable
from ir.core import Value

Layouts = dict[OperandAccess, OperandLayout]
ValueMap = dict[Any, Any]
"""What has been built for some of the body's values."""


class Masking(enum.Enum):
    NEVER = enum.auto()
    ALWAYS = enum.auto()
    AT_THE_END = enum.auto()
    """Each step has a mask, but loads and stores use it only if it leaves out some lane."""


class TailMask(NamedTuple):
    lanes: Value | None = None
    """The lanes that are in range. None means all."""
    is_plain: Expr | None = None
    """If given, a run-time test of whether plain contiguous loads and stores will do."""

    def access(self, build: Callable[[Value | None], Values]) -> Values:
        """Build loads or stores: with the mask, without it, or both ways."""
        if self.is_plain is None:
            return build(self.lanes)
        return scf.if_else(self.is_plain, lambda: build(None), lambda: build(self.lanes))


NO_MASK = TailMask()


def _all_equal(pairs: Sequence[tuple[Expr, int]]) -> Expr:
    """Operands often share a stride, which is then tested once."""
    return Expr.all(a == b for a, b in {(a.folded, b): (a, b) for a, b in pairs}.values())


class Versioning:
    """The layouts of a nest's operands, and the `guard` on which its vector loop may run."""

    def __init__(self, planned: PlannedNest) -> None:
        self.planned, nest, plan, extents = planned, planned.nest, planned.plan, planned.extents
        self.layouts = layouts = {x: layout_of(x, nest.loops) for x in nest.operands}
        pairs = [(layouts[x].strides[-1], n * layouts[x].parts) for x, n in plan.assumed.items()]
        self.guard = _all_equal(pairs + [(layouts[x].strides[-2], 1) for x in plan.transposed])
        if plan.transposed:
            self.guard &= extents[-2] > max(plan.transposed.values()) - 1
        if plan.min_length:
            self.guard &= extents[-1] > plan.min_length - 1

    def assumed_layouts(self, tiles: Layouts | None = None) -> Layouts:
        """The layouts where the guard holds."""
        layouts, assumed = self.layouts | (tiles or {}), self.planned.plan.assumed
        return layouts | {x: layouts[x].with_inner_stride(n) for x, n in assumed.items()}

    def versions(self, whole: IndexRange, tiles: Layouts | None = None) -> list[LoopVersion]:
        """The versions that cover a range, in order. Vectors come from `tiles`, where given.

        Those of a search are alternatives instead, for shorter and shorter rows.
        """
        planned, plan, extent = self.planned, self.planned.plan, self.planned.extents[-1].known
        if plan.lanes == 1:
            return [LoopVersion(planned, VectorPlan(), self.layouts, whole)]
        layouts = self.assumed_layouts(tiles)
        part = IndexRange(whole.start, self.guard.select(whole.stop, whole.start))
        if plan.min_search:
            plans = [plan]
            while plans[-1].lanes > plan.min_search:
                plans.append(replace(plan, lanes=plans[-1].lanes // 4))
            scalar = LoopVersion(planned, VectorPlan(), self.layouts, whole)
            return [*(LoopVersion(planned, each, layouts, part) for each in plans), scalar]
        has_tail = extent is None or extent % plan.lanes != 0
        tests_strides = AccessPattern.MAYBE_CONTIGUOUS in plan.patterns.values()
        if plan.tail is Tail.SAME_BODY and (has_tail or tests_strides):
            found = [LoopVersion(planned, plan, layouts, part, Masking.AT_THE_END)]
        else:
            end = part.vector_end(plan.lanes) if has_tail else part.stop
            found = [LoopVersion(planned, plan, layouts, IndexRange(part.start, end))]
            if has_tail and plan.tail is Tail.MASKED_LOOP:
                narrow, tail = replace(plan, lanes=plan.register_lanes), IndexRange(end, part.stop)
                found.append(LoopVersion(planned, narrow, layouts, tail, Masking.ALWAYS))
            elif has_tail and plan.tail is Tail.OVERLAPPING:
                stop = (end > part.start).select(part.stop, end)
                start = (end < stop).select(stop - plan.lanes, stop)
                found.append(LoopVersion(planned, plan, layouts, IndexRange(start, stop)))
        if (end := found[-1].range.stop) is not whole.stop:
            rest = IndexRange(end, whole.stop)
            found.append(LoopVersion(planned, VectorPlan(), self.layouts, rest))
        return found


class LoopVersion:
    """Builds the inner loop over one range, with one number of lanes and one kind of masking."""

    def __init__(
        self,
        planned: PlannedNest,
        plan: VectorPlan,
        layouts: Layouts,
        range: IndexRange,
        masking: Masking = Masking.NEVER,
    ) -> None:
        self.nest, self.body = nest, body = planned.nest, planned.body
        self.accumulators = planned.accumulators
        self.plan, self.lanes, self.range, self.masking = plan, plan.lanes, range, masking
        patterns = {x: plan.patterns.get(x, AccessPattern.SCALAR) for x in layouts}
        self.views = {
            x: OperandView(layouts[x], planned.extents, patterns[x], plan.lanes) for x in layouts
        }
        unsure = [layouts[x] for x in layouts if patterns[x] is AccessPattern.MAYBE_CONTIGUOUS]
        self.is_contiguous = _all_equal([(layout.strides[-1], layout.parts) for layout in unsure])
        # Loop-invariant code motion: what does not vary along the inner loop goes before it.
        varying = set(nest.varying_values(body))
        read = [x for x in nest.operands if x not in nest.reduced and body.reads(x.position)]
        self.varying_inputs = [x for x in read if x.arguments[0] in varying]
        self.invariant_inputs = [x for x in read if x not in self.varying_inputs]
        self.invariant_ops, self.varying_ops = [], []
        for op in body.block:
            if varying.isdisjoint(inputs_of(op)) and is_speculatable(op):
                self.invariant_ops.append(op)
            else:
                self.varying_ops.append(op)
                varying.update(op.results)

    def hoist(self, outer: Counters) -> ValueMap:
        """Build the invariants of the inner loop, given the other loops' counters."""
        places = {x.dims[0]: counter for x, counter in zip(self.nest.loops, outer, strict=False)}
        known = {value: places.get(dim, Expr(0)).value for dim, value in self.body.counters.items()}
        self._load(self.invariant_inputs, known, outer, NO_MASK)
        Widener(1, known).run(self.invariant_ops)
        return known

    def loop(
        self, part: IndexRange, inits: Values, body: Callable[[Expr, TailMask, Values], Values]
    ) -> Values:
        """Build the bare loop. `body(counter, mask, carried)` gives the next carried values."""
        plain_end = None
        if self.masking is Masking.AT_THE_END:
            plain_end = self.is_contiguous.select(part.vector_end(self.lanes), part.start)

        def step(counter: Expr, carried: Values) -> Values:
            if self.masking is Masking.NEVER:
                return body(counter, NO_MASK, carried)
            lanes = first_lanes(part.stop - counter, self.lanes)
            is_plain = None if plain_end is None else counter < plain_end
            return body(counter, TailMask(lanes, is_plain), carried)

        return part.fold(self.lanes, inits, step)

    def run(
        self, invariants: ValueMap, outer: Counters, inits: Values, part: IndexRange | None = None
    ) -> Values:
        """Build the loop and its body, over the range or a part of it. Gives the accumulators."""

        def step(counter: Expr, mask: TailMask, before: Values) -> Values:
            after = self.step(invariants, [*outer, counter], mask, before)
            return self.accumulators.advance(before, after, mask.lanes)

        return self.loop(part or self.range, inits, step)

    def step(self, invariants: ValueMap, at: Counters, mask: TailMask, carried: Values) -> Values:
        """Build one iteration: loads, the widened body, and stores. Gives the next accumulators."""
        nest = self.nest
        known = invariants | dict(zip(_arguments(nest.reduced), carried, strict=True))
        widener = self._begin_step(known, at, mask)
        widener.run(self.varying_ops)

        def results(outputs: Sequence[OperandAccess]) -> Values:
            return [widener.wide(part) for x in outputs for part in self.body.yielded[x.position]]

        stored = [x for x in nest.operands if x.is_output and x not in nest.reduced]
        self.store(stored, results(stored), at, mask)
        return results(nest.reduced)

    def evaluate(self, value: Value, invariants: ValueMap, at: Counters) -> Value:
        """Build one value of an iteration, which no accumulator may affect."""
        widener = self._begin_step(dict(invariants), at, NO_MASK)
        needed = self.body.backward_slice(value)
        widener.run(op for op in self.varying_ops if op in needed)
        return widener.wide(value)

    def _begin_step(self, known: ValueMap, at: Counters, mask: TailMask) -> Widener:
        """Build the counter and the loads of an iteration."""
        nest, consecutive = self.nest, {}
        if (index := self.body.counters.get(nest.inner.dims[0])) is not None:
            first = Expr(broadcast(at[-1].value, self.lanes))
            known[index] = (first + lane_numbers(self.lanes) if self.lanes > 1 else first).value
            consecutive[index] = at[-1].value
        self._load(self.varying_inputs, known, at, mask)
        for x in self.varying_inputs if self.plan.prefetch else ():
            if self.plan.patterns[x] is AccessPattern.CONTIGUOUS and nest.moves_throughout(x):
                self.views[x].prefetch(at, self.plan.prefetch)
        return Widener(self.lanes, known, mask.lanes, consecutive)

    def load_accumulators(
        self, at: Counters, mask: TailMask = NO_MASK, is_first: Expr | None = None
    ) -> Values:
        """What the reduced outputs hold so far. Without `is_first`, nothing has been stored yet."""
        known: ValueMap = {}
        reduced = self.nest.reduced
        self._load([x for x in reduced if x.fill is None or is_first is not None], known, at, mask)
        for x in reduced:
            parts = () if x.fill is None else parts_of(x.fill)
            for argument, part in zip(x.arguments, parts, strict=False):
                start = broadcast(part, self.views[x].lanes)
                if is_first is not None:
                    start = is_first.select(start, known[argument]).value
                known[argument] = start
        return [known[argument] for argument in _arguments(reduced)]

    def store(
        self, outputs: Sequence[OperandAccess], parts: Values, at: Counters, mask: TailMask
    ) -> None:
        def store(lanes: Value | None) -> Values:
            pending = iter(parts)
            for view in (self.views[x] for x in outputs):
                view.store([next(pending) for _ in range(view.layout.parts)], at, lanes)
            return ()

        if outputs:
            mask.access(store)

    def _load(
        self, inputs: Sequence[OperandAccess], known: ValueMap, at: Counters, mask: TailMask
    ) -> None:
        def load(lanes: Value | None) -> Values:
            return [part for x in inputs for part in self.views[x].load(at, lanes)]

        if inputs:
            known.update(zip(_arguments(inputs), mask.access(load), strict=True))


def _arguments(operands: Sequence[OperandAccess]) -> Values:
    return [part for operand in operands for part in operand.arguments]
