"""One way to run the inner loop of a nest: on scalars, or on vectors of some length."""

from __future__ import annotations

import enum
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dialects import arith, scf, vector
from dialects.shaped.mixed import Index, as_value
from dialects.transforms.vectorize.access import ALL, Access, Layout, Mask, Pace
from dialects.transforms.vectorize.body import Body, inputs_of, parts_of
from dialects.transforms.vectorize.indices import (
    Span,
    Values,
    all_of,
    choose,
    equals,
    less,
    loop,
    subtract,
)
from dialects.transforms.vectorize.lanes import Lanes, spread, steps
from dialects.transforms.vectorize.nest import Nest, Stream
from dialects.transforms.vectorize.plan import Plan, moving_values
from ir.analysis.effects import is_speculatable
from ir.core import Value
from ir.types import VectorType, i1

Known = dict[Any, Any]
"""What some of the body's values are."""


class Masking(enum.Enum):
    NEVER = enum.auto()
    ALWAYS = enum.auto()
    AT_THE_END = enum.auto()
    """Each step has a mask, but the accesses use it only if it leaves out some lane."""


class Sweep:
    def __init__(
        self,
        nest: Nest,
        body: Body,
        plan: Plan,
        masking: Masking = Masking.NEVER,
        *,
        layouts: Mapping[Stream, Layout],
        extents: Sequence[Index],
    ) -> None:
        self.nest, self.body, self.plan, self.lanes = nest, body, plan, plan.lanes
        self.masking = masking
        self.accesses = {
            stream: Access(layout, extents, plan.paces.get(stream, Pace.SINGLE), plan.lanes)
            for stream, layout in layouts.items()
        }
        unsure = [layouts[s] for s in layouts if plan.paces.get(s) is Pace.EITHER]
        tests = {(layout.strides[-1], layout.parts): None for layout in unsure}
        self.is_dense = all_of([equals(*pair) for pair in tests]) if tests else None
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
        plain = None
        if self.masking is Masking.AT_THE_END:
            plain = span.end_of_whole(self.lanes)
            plain = plain if self.is_dense is None else choose(self.is_dense, plain, span.start)

        def step(counter: Value, values: Values) -> Values | None:
            if self.masking is Masking.NEVER:
                return body(counter, ALL, values)
            left = as_value(subtract(span.stop, counter))
            lanes = vector.CreateMask([left], VectorType((self.lanes,), i1)).result
            return body(
                counter, Mask(lanes, None if plain is None else less(counter, plain)), values
            )

        return loop(span, self.lanes, carried, step)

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
        known.update(zip(self._arguments(totals), slots, strict=True))
        if (place := body.counters.get(self.nest.inner.dims[0])) is not None:
            known[place] = spread(counters[-1], self.lanes)
            if self.lanes > 1:
                known[place] = arith.AddI(known[place], steps(self.lanes)).result
        self._load(self.moving, known, counters, mask)
        if self.plan.prefetch:
            for stream in self.moving:
                if self.plan.paces[stream] is Pace.DENSE and self.nest.moves_throughout(stream):
                    self.accesses[stream].prefetch(counters, self.plan.prefetch)
        lanes = Lanes(self.lanes, known, mask.lanes)
        lanes.run(self.late_ops)
        outputs = [stream for stream in self.nest.streams if stream.is_output]
        stored = [stream for stream in outputs if stream not in totals]
        self._store(stored, self._parts(lanes, stored), counters, mask)
        return self._parts(lanes, totals)

    def load_totals(
        self, counters: Values, mask: Mask = ALL, is_first: Value | None = None
    ) -> Values:
        """What the slots hold. Without `is_first`, nothing has been stored in them yet."""
        known: Known = {}
        held = [s for s in self.nest.totals if s.filling is None or is_first is not None]
        self._load(held, known, counters, mask)
        for stream in self.nest.totals:
            fillings = parts_of(stream.filling) if stream.filling is not None else ()
            for slot, part in zip(self.body.arguments[stream.position], fillings, strict=False):
                start = spread(part, self.accesses[stream].lanes)
                if is_first is not None:
                    start = arith.Select(is_first, start, known[slot]).result
                known[slot] = start
        return [known[slot] for slot in self._arguments(self.nest.totals)]

    def store_totals(self, slots: Values, counters: Values, mask: Mask = ALL) -> None:
        self._store(self.nest.totals, slots, counters, mask)

    def _arguments(self, streams: Sequence[Stream]) -> Values:
        return [part for stream in streams for part in self.body.arguments[stream.position]]

    def _parts(self, lanes: Lanes, outputs: Sequence[Stream]) -> Values:
        return [lanes.wide(part) for s in outputs for part in self.body.yielded[s.position]]

    def _load(self, streams: Sequence[Stream], known: Known, counters: Values, mask: Mask) -> None:
        def load(lanes: Value | None) -> Values:
            return [part for s in streams for part in self.accesses[s].load(counters, lanes)]

        if streams:
            known.update(zip(self._arguments(streams), _either_way(load, mask), strict=True))

    def _store(self, streams: Sequence[Stream], parts: Values, at: Values, mask: Mask) -> None:
        def store(lanes: Value | None) -> Values:
            pending = iter(parts)
            for access in (self.accesses[stream] for stream in streams):
                access.store([next(pending) for _ in range(access.layout.parts)], at, lanes)
            return ()

        if streams:
            _either_way(store, mask)


def _either_way(access: Callable[[Value | None], Values], mask: Mask) -> Values:
    if mask.is_plain is None:
        return access(mask.lanes)
    return scf.if_else(mask.is_plain, lambda: access(None), lambda: access(mask.lanes))
