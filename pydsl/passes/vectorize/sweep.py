"""One way to run the inner loop of a nest: on scalars, or on vectors of some length."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dialects import arith, scf, vector
from dialects.shaped.mixed import Index, as_value
from ir.core import Value
from ir.effects import is_speculatable
from ir.types import VectorType, i1
from pydsl.passes.vectorize.access import ALL, Access, Layout, Mask, Pace
from pydsl.passes.vectorize.body import Body, inputs_of, parts_of
from pydsl.passes.vectorize.indices import Span, Values, less, loop, maximum, round_down, subtract
from pydsl.passes.vectorize.lanes import Lanes, spread, steps
from pydsl.passes.vectorize.nest import Nest, Stream
from pydsl.passes.vectorize.plan import Plan, Tail, moving_values

Known = dict[Any, Any]
"""What some of the body's values are."""


class Sweep:
    def __init__(
        self,
        nest: Nest,
        body: Body,
        plan: Plan,
        layouts: Mapping[Stream, Layout],
        extents: Sequence[Index],
    ) -> None:
        self.nest, self.body, self.plan, self.lanes = nest, body, plan, plan.lanes
        self.accesses = {
            stream: Access(layout, extents, plan.paces.get(stream, Pace.SINGLE), plan.lanes)
            for stream, layout in layouts.items()
        }
        late = set(moving_values(nest, body))
        read = [s for s in nest.streams if s not in nest.totals and body.reads(s.position)]
        self.moving = [stream for stream in read if body.arguments[stream.position][0] in late]
        self.still = [stream for stream in read if stream not in self.moving]
        self.early_ops, self.late_ops = [], []
        for op in body.block:
            if late.isdisjoint(inputs_of(op)) and is_speculatable(op):
                self.early_ops.append(op)
            else:
                self.late_ops.append(op)
                late.update(op.results)

    def along(
        self, span: Span, carried: Values, body: Callable[[Value, Mask, Values], Values | None]
    ) -> Values:
        """The inner loop. `body` takes the counter, the lanes that are in range, and `carried`."""

        def lanes_from(counter: Index) -> Value:
            left = as_value(subtract(span.stop, counter))
            return vector.CreateMask([left], VectorType((self.lanes,), i1)).result

        if self.plan.tail is Tail.SCALARS:
            return loop(span, self.lanes, carried, lambda i, values: body(i, ALL, values))
        # A span starts at a multiple of the lanes, unless it is empty.
        middle = round_down(span.stop, self.lanes)
        if self.plan.tail is Tail.SAME_BODY:

            def step(counter: Value, values: Values) -> Values | None:
                return body(counter, Mask(lanes_from(counter), less(counter, middle)), values)

            return loop(span, self.lanes, carried, step)
        middle = maximum(middle, span.start)
        full = Span(span.start, middle)
        results = loop(full, self.lanes, carried, lambda i, values: body(i, ALL, values))
        return scf.if_else(
            less(middle, span.stop),
            lambda: body(as_value(middle), Mask(lanes_from(middle)), results),
            (lambda: results) if results else None,
        )

    def prepare(self, outer: Values) -> Known:
        """Build what stays the same all along the inner loop, given the other loops' counters."""
        places = {x.dims[0]: counter for x, counter in zip(self.nest.loops, outer, strict=False)}
        known: Known = {
            value: places.get(dim) or as_value(0) for dim, value in self.body.counters.items()
        }
        self._load(self.still, known, outer, ALL)
        Lanes(1, known).run(self.early_ops)
        return known

    def step(self, prepared: Known, counters: Values, mask: Mask, slots: Values) -> Values:
        """Build the body for one step of the inner loop, and give the slots' next values."""
        body, totals = self.body, self.nest.totals
        known = dict(prepared)
        arguments = [part for stream in totals for part in body.arguments[stream.position]]
        known.update(zip(arguments, slots, strict=True))
        if (place := body.counters.get(self.nest.inner.dims[0])) is not None:
            known[place] = spread(counters[-1], self.lanes)
            if self.lanes > 1:
                known[place] = arith.AddI(known[place], steps(self.lanes)).result
        self._load(self.moving, known, counters, mask)
        if self.plan.prefetches and mask is ALL:
            for stream in self.moving:
                if self.plan.paces[stream] is Pace.DENSE:
                    self.accesses[stream].prefetch(counters)
        lanes = Lanes(self.lanes, known, mask.lanes)
        lanes.run(self.late_ops)
        following = []
        for stream, access in self.accesses.items():
            if stream.is_output:
                parts = [lanes.wide(part) for part in body.yielded[stream.position]]
                if stream in totals:
                    following += parts
                else:
                    access.store(parts, counters, mask)
        return following

    def load_totals(
        self, counters: Values, mask: Mask = ALL, is_first: Value | None = None
    ) -> Values:
        """What the slots hold. Without `is_first`, nothing has been stored in them yet."""
        slots: list[Value] = []
        for stream in self.nest.totals:
            access = self.accesses[stream]
            if stream.filling is None:
                slots += access.load(counters, mask)
                continue
            filling = [spread(part, access.lanes) for part in parts_of(stream.filling)]
            if is_first is not None:
                pairs = zip(filling, access.load(counters, mask), strict=True)
                filling = [arith.Select(is_first, *pair).result for pair in pairs]
            slots += filling
        return slots

    def store_totals(self, slots: Values, counters: Values, mask: Mask = ALL) -> None:
        for stream in self.nest.totals:
            count = self.accesses[stream].layout.parts
            self.accesses[stream].store(slots[:count], counters, mask)
            slots = slots[count:]

    def _load(self, streams: Sequence[Stream], known: Known, counters: Values, mask: Mask) -> None:
        for stream in streams:
            parts = self.accesses[stream].load(counters, mask)
            known.update(zip(self.body.arguments[stream.position], parts, strict=True))
