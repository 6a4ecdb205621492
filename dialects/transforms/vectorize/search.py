"""An arg-reduction of cheap elements as a search, which carries no 64-bit indices in its lanes.

Each step takes the extremum of a few vectors, and each lane notes only the step that last improved
it. The elements of the winning step are then computed again, to find the place. Among booleans the
search simply stops at the first that decides. Either way, the scalar loop then runs on the one
element found. Vectors overlap at the end of a row, since reading an element twice does no harm.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dialects import arith, scf, vector
from dialects.arith.expr import Expr
from dialects.scf.builders import flatten
from dialects.transforms import simd
from dialects.transforms.vectorize.accumulators import ArgReduction
from dialects.transforms.vectorize.lanes import broadcast, lane_count
from dialects.transforms.vectorize.plan import PlannedNest
from dialects.transforms.vectorize.ranges import Counters, IndexRange, Values
from dialects.transforms.vectorize.versions import LoopVersion
from ir.types import i1, i32, index

UNROLL = 4
"""The vectors in a step."""
BLOCK = 100
"""The steps in a block. They are counted in the elements' own type, and any type can hold this."""


def search_row(
    planned: PlannedNest, versions: Sequence[LoopVersion], outer: Counters, carried: Values
) -> Values:
    """The accumulators after one row, by the widest version of which the row fills a vector."""
    *wide, scalar = versions
    (group,) = planned.accumulators.groups
    assert isinstance(group, ArgReduction)
    invariants, best = scalar.hoist(outer), Expr(carried[group.numbers[0]])

    def candidates(rest: Sequence[LoopVersion]) -> Sequence[IndexRange]:
        if not rest:
            return [scalar.range]
        version, row = rest[0], rest[0].range

        def elements(first: Expr) -> Expr:
            return Expr(version.evaluate(group.element, invariants, [*outer, first]))

        def found() -> Sequence[IndexRange]:
            place = _Search(group, row, version.lanes, elements).first_extremum(best)
            return [IndexRange(place, place + 1)]

        is_long_enough = row.stop - row.start >= max(version.lanes, planned.plan.min_search)
        return scf.if_else(is_long_enough, found, lambda: candidates(rest[1:]))

    return scalar.run(invariants, outer, carried, candidates(wide)[0])


class _Search:
    """The search of a row that has at least one vector of elements."""

    def __init__(
        self, group: ArgReduction, row: IndexRange, lanes: int, elements: Callable[[Expr], Expr]
    ) -> None:
        self.group, self.row, self.lanes, self.elements = group, row, lanes, elements
        spare = row.stop - row.start - lanes
        self.offsets = [spare.min(n * lanes) if n else Expr(0) for n in range(UNROLL)]
        self.last_vector = row.stop - lanes
        self.last_step = self.last_vector - self.offsets[-1]

    def first_extremum(self, best: Expr) -> Expr:
        """Its place, or any place if nothing in the row beats `best`."""
        if best.type is i1:
            winner = self.group.predicate in ("ugt", "slt")
            start = (best == winner).select(self.last_vector, self.row.start)
            return self._scan(start, lambda x: x if winner else ~x)
        length = BLOCK * UNROLL * self.lanes

        def block(start: Expr, carried: Values) -> Values:
            found = self._extremum(self.row.part(start, length))
            wins = self.group.beats(found[0], Expr(carried[0]))
            return [wins.select(*pair).value for pair in zip(found, carried, strict=True)]

        wanted, start = map(Expr, self.row.fold(length, [best.value, self.last_step.value], block))
        if not wanted.is_float:
            return self._locate(wanted, start)
        return scf.if_else(
            wanted == wanted,
            lambda: [self._locate(wanted, start)],
            lambda: [self._scan(start, lambda x: x != x)],
        )[0]

    def _step_from(self, start: Expr) -> list[Expr]:
        """Where each vector of a step begins."""
        first = start.min(self.last_step)
        return [first + offset for offset in self.offsets]

    def _better(self, a: Expr, b: Expr) -> Expr:
        return a.compare(self.group.predicate, b).select(a, b)

    def _extremum(self, block: IndexRange) -> tuple[Expr, Expr]:
        """The extremum and the first step that has it, or else NaN and the start of the block.

        NaNs are noted apart, so that the better of two vectors is one instruction.
        """
        better, length = self._better, UNROLL * self.lanes

        def step(start: Expr, carried: Values) -> Values:
            bests, steps, number, *nans = map(Expr, carried)
            a, b, c, d = map(self.elements, self._step_from(start))
            rivals = better(better(a, b), better(c, d))
            steps = rivals.compare(self.group.predicate, bests).select(number, steps)
            nans = [x | (a.compare("uno", b) | c.compare("uno", d)) for x in nans]
            return flatten([better(rivals, bests), steps, number + 1, *nans])

        first = self.elements(block.start.min(self.last_step))
        inits = [first, first.like(0), first.like(0), *([first != first] if first.is_float else [])]
        bests, steps, _, *nans = map(Expr, block.fold(length, flatten(inits), step))
        best = _across(better, bests)
        contenders = (bests == broadcast(best.value, self.lanes)).select(steps, BLOCK)
        number = _across(lambda a, b: (a < b).select(a, b), contenders)
        if number.is_float:
            number = number.cast(arith.FPToSI, i32)
        if number.type is not index:
            number = number.cast(arith.IndexCast, index)
        start = block.start + number * length
        if not nans:
            return best, start
        has_nan = simd.to_bits(nans[0].value) != 0
        return has_nan.select(float("nan"), best), has_nan.select(block.start, start)

    def _locate(self, wanted: Expr, start: Expr) -> Expr:
        """The first place of a number in a step. A branch here would often be mispredicted."""
        target, place = broadcast(wanted.value, self.lanes), self.row.start
        for first in reversed(self._step_from(start)):
            bits = simd.to_bits((self.elements(first) == target).value)
            place = (bits != 0).select(first + simd.lowest_bit(bits), place)
        return place

    def _scan(self, start: Expr, test: Callable[[Expr], Expr]) -> Expr:
        """The first place from `start` that passes a test, or else the row's last."""

        def bits_from(first: Expr) -> Expr:
            return simd.to_bits(test(self.elements(first.min(self.last_vector))).value)

        first, bits = scf.while_loop(
            [start, bits_from(start)],
            lambda first, bits: (bits == 0) & (first < self.last_vector),
            lambda first, _: [first + self.lanes, bits_from(first + self.lanes)],
            attributes=simd.AS_WRITTEN,
        )
        return first.min(self.last_vector) + simd.lowest_bit(bits).min(self.lanes - 1)


def _across(combine: Callable[[Expr, Expr], Expr], lanes: Expr) -> Expr:
    """Combine the lanes of a vector, half with half."""
    while half := lane_count(lanes.value) // 2:
        parts = range(half), range(half, 2 * half)
        lanes = combine(*(Expr(vector.Shuffle(lanes.value, lanes.value, x)) for x in parts))
    return Expr(vector.extract(lanes.value, 0))
