"""All that is decided about a nest, and the sweeps that follow from it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from dialects import py
from dialects.shaped.mixed import Index, as_value
from dialects.transforms.vectorize import indices
from dialects.transforms.vectorize.access import Layout, Pace, layout_of
from dialects.transforms.vectorize.body import Body
from dialects.transforms.vectorize.indices import Span
from dialects.transforms.vectorize.nest import Nest, Stream
from dialects.transforms.vectorize.plan import Plan, Tail, cost_of
from dialects.transforms.vectorize.sweep import Masking, Sweep
from dialects.transforms.vectorize.totals import Totals
from ir.core import Value

SCALAR_SLOWDOWN = 4
WORK_PER_FUEL = 8

Layouts = dict[Stream, Layout]
Share = tuple[Sweep, Span]
"""A way to run the inner loop, and the iterations that it does."""


class Operands(NamedTuple):
    layouts: Layouts
    guard: Value | None
    """The condition on which the vector loop may run, if there is one."""


class Schedule:
    def __init__(self, nest: Nest, body: Body, totals: Totals, plan: Plan) -> None:
        self.nest, self.body, self.totals, self.plan = nest, body, totals, plan
        self.extents = [indices.product(loop.extents) for loop in nest.loops]
        self.reductions = [n for n, loop in enumerate(nest.loops) if loop.is_reduction]
        cost = len(nest.streams) + sum(map(cost_of, body.block))
        self.rate = cost * (SCALAR_SLOWDOWN if plan.lanes == 1 else 1)
        """The work of one iteration."""

    def spans(self, axis: int = 0, part: Span | None = None) -> list[Span]:
        """The whole of each loop, except for a part of one."""
        whole = [Span(0, extent) for extent in self.extents]
        return whole if part is None else [*whole[:axis], part, *whole[axis + 1 :]]

    def poll(self, iterations: Index) -> None:
        work = indices.multiply(iterations, self.rate)
        py.Poll(as_value(indices.divide(work, WORK_PER_FUEL)))

    def layouts(self, streams: Sequence[Stream]) -> Layouts:
        return {stream: layout_of(stream, self.nest.loops) for stream in streams}

    def operands(self) -> Operands:
        plan, layouts = self.plan, self.layouts(self.nest.streams)
        pairs = [(layouts[s].strides[-1], n * layouts[s].parts) for s, n in plan.presumed.items()]
        pairs += [(layouts[stream].strides[-2], 1) for stream in plan.staged]
        tests = [indices.equals(a, b) for a, b in dict.fromkeys(pairs) if a != b]
        if plan.staged:
            tests.append(indices.less(max(plan.staged.values()) - 1, self.extents[-2]))
        if plan.shortest:
            tests.append(indices.less(plan.shortest - 1, self.extents[-1]))
        return Operands(layouts, indices.all_of(tests) if tests else None)

    def scalar_sweep(self, layouts: Layouts) -> Sweep:
        return Sweep(self.nest, self.body, Plan(), layouts=layouts, extents=self.extents)

    def shares(self, operands: Operands, span: Span, tiles: Layouts | None = None) -> list[Share]:
        """The sweeps that do a span between them. Vectors come from `tiles`, where given."""
        plan, extent = self.plan, self.extents[-1]
        if plan.lanes == 1:
            return [(self.scalar_sweep(operands.layouts), span)]
        layouts = operands.layouts | (tiles or {})
        layouts |= {stream: layouts[stream].in_steps_of(n) for stream, n in plan.presumed.items()}
        sweep = partial(Sweep, self.nest, self.body, layouts=layouts, extents=self.extents)
        done = span
        if operands.guard is not None:
            done = Span(span.start, indices.choose(operands.guard, span.stop, span.start))
        has_tail = not (isinstance(extent, int) and extent % plan.lanes == 0)
        if plan.tail is Tail.SAME_BODY and (has_tail or Pace.EITHER in plan.paces.values()):
            shares = [(sweep(plan, Masking.AT_THE_END), done)]
        else:
            whole = Span(done.start, done.end_of_whole(plan.lanes)) if has_tail else done
            shares = [(sweep(plan), whole)]
            if has_tail and plan.tail is Tail.MASKED_LOOP:
                narrow = replace(plan, lanes=plan.register_lanes)
                shares.append((sweep(narrow, Masking.ALWAYS), Span(whole.stop, done.stop)))
        if (middle := shares[-1][1].stop) is not span.stop:
            shares.append((self.scalar_sweep(operands.layouts), Span(middle, span.stop)))
        return shares
