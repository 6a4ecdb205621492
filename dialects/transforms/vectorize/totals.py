"""Reductions whose elements may be taken in another order, and how to put the pieces together.

Each scalar that the reduction loops carry is a *slot*. The values in a list of slots are scalars,
or else vectors whose every lane is a reduction of its own.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dialects import arith, vector
from dialects.lowering.formula import Term, where
from dialects.transforms.vectorize.body import Body
from dialects.transforms.vectorize.indices import Values
from dialects.transforms.vectorize.lanes import lane_count, spread, widened, width_of
from dialects.transforms.vectorize.nest import Nest
from ir import builder
from ir.analysis.effects import only_reads
from ir.core import Op, Value
from ir.types import FloatType, element_type, f32, f64, i1

_KINDS: dict[type[Op], str] = {
    arith.AddI: "add",
    arith.MulI: "mul",
    arith.AndI: "and",
    arith.OrI: "or",
    arith.XOrI: "xor",
    arith.MinSI: "minsi",
    arith.MinUI: "minui",
    arith.MaxSI: "maxsi",
    arith.MaxUI: "maxui",
    arith.AddF: "add",
    arith.MulF: "mul",
    arith.MinimumF: "minimumf",
    arith.MaximumF: "maximumf",
    arith.MinNumF: "minnumf",
    arith.MaxNumF: "maxnumf",
}
_WINNERS = {
    "ogt": "maximumf",
    "olt": "minimumf",
    "sgt": "maxsi",
    "slt": "minsi",
    "ugt": "maxui",
    "ult": "minui",
}
_NEUTRAL = {"add": -0.0, "xor": 0, "mul": 1}
_ANY_ORDER = frozenset({"reassoc"})


@dataclass
class InOrder:
    """Carried from each element to the next, as written."""

    slots: Sequence[int]

    def start(self, initial: Values, lanes: int) -> Values:
        """What a piece of the reduction begins with, given what the outputs hold."""
        return [spread(value, lanes) for value in initial]

    def across(self, values: Values) -> Values:
        """Merge the lanes."""
        return values

    def merge(self, first: Values, second: Values) -> Values:
        return second

    def finish(self, initial: Values, found: Values) -> Values:
        """The result, from what the outputs held and what the only piece found."""
        return found

    def narrowed(self, values: Values, lanes: int) -> Values:
        """Merge the halves of vectors until they have so many lanes."""
        while (half := lane_count(values[0]) // 2) >= lanes:
            low, high = (
                [vector.Shuffle(x, x, range(first, first + half)).result for x in values]
                for first in (0, half)
            )
            values = self.merge(low, high)
        return values


@dataclass
class Fold(InOrder):
    """One associative and commutative operation."""

    kind: str

    def start(self, initial: Values, lanes: int) -> Values:
        if self.kind in _NEUTRAL:
            return [arith.constant(_NEUTRAL[self.kind], widened(initial[0].type, lanes))]
        return super().start(initial, lanes)  # To the others, a repeated element makes no odds.

    def across(self, values: Values) -> Values:
        is_float = isinstance(element_type(values[0].type), FloatType)
        flags = _ANY_ORDER if is_float else frozenset()
        return [vector.Reduction(self.kind, values[0], fastmath=flags).result]

    def merge(self, first: Values, second: Values) -> Values:
        return [vector.combine(self.kind, first[0], second[0])]

    def finish(self, initial: Values, found: Values) -> Values:
        return self.merge(initial, found) if self.kind in _NEUTRAL else found


@dataclass
class Extreme(InOrder):
    """The best element, and the first place that has it."""

    predicate: str
    nan_wins: bool

    def beats(self, a: Term, b: Term) -> Term:
        if not self.nan_wins:
            return a.compare(self.predicate, b)
        return a.compare(self.predicate.replace("o", "u"), b) & b.equals(b)

    def across(self, values: Values) -> Values:
        bests, places = map(Term, values)
        best = vector.Reduction(_WINNERS[self.predicate], bests.value).result
        lost = self.beats(Term(spread(best, lane_count(bests.value))), bests)
        contenders = where(lost, 2**63 - 1, places)
        return [best, vector.Reduction("minsi", contenders.value).result]

    def merge(self, first: Values, second: Values) -> Values:
        best, place, rival, rival_place = map(Term, (*first, *second))
        wins = self.beats(rival, best) | (~self.beats(best, rival) & (rival_place < place))
        return [where(wins, rival, best).value, where(wins, rival_place, place).value]


def add_block(total: Value, error: Value, block: Value) -> tuple[Value, Value]:
    """Kahan's step: add a block's sum to a total, and keep what rounding lost for the next."""
    (block,) = Fold((), "add").narrowed([block], lane_count(total))
    corrected = Term(block) + Term(error)
    grown = Term(total) + corrected
    lost = corrected - (grown - Term(total))
    return grown.value, where(abs(lost) < math.inf, lost, 0).value


class Totals:
    """All the slots of one op."""

    def __init__(self, nest: Nest, body: Body) -> None:
        positions = [stream.position for stream in nest.totals]
        self._reduced = [loop.dims[0] for loop in nest.loops if loop.is_reduction]
        self.arguments = [part for position in positions for part in body.arguments[position]]
        self.yielded = [part for position in positions for part in body.yielded[position]]
        self._body = body
        self._outputs = [part for parts in body.yielded.values() for part in parts]
        self.groups = list(self._find_groups())
        self.sums = [group.slots[0] for group in self.groups if self._is_float_sum(group)]
        """The slots that must be summed in blocks, to be accurate."""

    @property
    def can_split(self) -> bool:
        return all(isinstance(group, Fold | Extreme) for group in self.groups)

    @property
    def may_reorder(self) -> bool:
        """Whether the reduction loops may change places."""
        return all(isinstance(group, Fold) for group in self.groups)

    @property
    def has_extremes(self) -> bool:
        return any(isinstance(group, Extreme) for group in self.groups)

    @property
    def can_stop_early(self) -> bool:
        """Whether all that the op does is one `any` or one `all`."""
        match self.groups:
            case [Fold(kind="or" | "and")] if len(self._outputs) == 1:
                return self.arguments[0].type is i1 and all(map(only_reads, self._body.block))
        return False

    def is_undecided(self, slots: Values) -> Value:
        """For an op that can stop early: whether more elements could change its result."""
        (group,) = self.groups
        (so_far,) = slots if lane_count(slots[0]) == 1 else group.across(slots)
        return (~Term(so_far)).value if group == Fold([0], "or") else so_far

    def simplify_extrema(self, *, has_instruction: bool) -> None:
        """Rewrite the steps of running maxima and minima, to shorten the wait for each."""
        for group in self.groups:
            values, ops = self._body.reached_from(_pick(self.arguments, group))
            if isinstance(group, Extreme):
                best, keep = self.arguments[group.slots[0]], self.yielded[group.slots[0]].owner
                assert isinstance(keep, arith.Select) and isinstance(keep.condition.owner, Op)
                with builder.before(test := keep.condition.owner):
                    self._body.replace(test, group.beats(Term(keep.true_value), Term(best)).value)
                if group.nan_wins:
                    is_max = group.predicate == "ogt"
                    self._body.replace(keep, _either_extremum(keep, is_max, best, keep.true_value))
            elif isinstance(group, Fold) and not has_instruction:
                for op in (op for op in ops if isinstance(op, arith.MaximumF | arith.MinimumF)):
                    so_far, element = sorted(op.operands, key=lambda x: x not in values)
                    result = _either_extremum(op, isinstance(op, arith.MaximumF), so_far, element)
                    values.add(result)
                    self._body.replace(op, result)

    def start(self, initial: Values, lanes: int) -> list[Value]:
        return self._collect([g.start(_pick(initial, g), lanes) for g in self.groups])

    def across(self, values: Values) -> list[Value]:
        return self._collect([g.across(_pick(values, g)) for g in self.groups])

    def merge(self, first: Values, second: Values) -> list[Value]:
        return self._collect([g.merge(_pick(first, g), _pick(second, g)) for g in self.groups])

    def finish(self, initial: Values, found: Values) -> list[Value]:
        return self._collect([g.finish(_pick(initial, g), _pick(found, g)) for g in self.groups])

    def narrowed(self, values: Values, lanes: int) -> list[Value]:
        return self._collect([g.narrowed(_pick(values, g), lanes) for g in self.groups])

    def zeros(self, lanes: int) -> list[Value]:
        """One for each of the `sums`."""
        return [arith.constant(-0.0, widened(self.arguments[n].type, lanes)) for n in self.sums]

    def with_sums(self, values: Values, sums: Values) -> list[Value]:
        replaced = dict(zip(self.sums, sums, strict=True))
        return [replaced.get(slot, value) for slot, value in enumerate(values)]

    def add_blocks(self, before: Values, errors: Values, after: Values) -> Values:
        """The slots and then the errors, after a block whose sums started from zero."""
        pairs = [add_block(before[n], e, after[n]) for n, e in zip(self.sums, errors, strict=True)]
        return self.with_sums(after, [total for total, _ in pairs]) + [error for _, error in pairs]

    def _collect(self, parts: Sequence[Values]) -> list[Value]:
        found: dict[int, Value] = {}
        for group, values in zip(self.groups, parts, strict=True):
            found.update(zip(group.slots, values, strict=True))
        return [found[slot] for slot in range(len(found))]

    def _is_float_sum(self, group: InOrder) -> bool:
        type = self.arguments[group.slots[0]].type
        return isinstance(group, Fold) and group.kind == "add" and type in (f32, f64)

    def _find_groups(self) -> Iterator[InOrder]:
        left = list(range(len(self.arguments)))
        for slot in list(left):
            if slot in left and (group := self._fold(slot) or self._extreme(slot)) is not None:
                left = [other for other in left if other not in group.slots]
                yield group
        if left:
            yield InOrder(left)

    def _reached(self, slots: Sequence[int]) -> tuple[set[Value], list[Op]] | None:
        """What depends on some slots, if that is their own new values and no other output."""
        values, ops = self._body.reached_from(self.arguments[slot] for slot in slots)
        is_private = sum(value in values for value in self._outputs) == len(slots)
        return (
            (values, ops) if is_private and all(self.yielded[n] in values for n in slots) else None
        )

    def _fold(self, slot: int) -> Fold | None:
        if (reached := self._reached([slot])) is None:
            return None
        values, ops = reached
        kinds = set()
        for op in ops:
            carried = [value in values for value in op.operands]
            if isinstance(op, arith.Select) and carried == [False, True, True]:
                continue
            if type(op) not in _KINDS or sum(carried) != 1 or not _may_regroup(op):
                return None
            kinds.add(_KINDS[type(op)])
        return Fold([slot], kinds.pop()) if len(kinds) == 1 else None

    def _extreme(self, slot: int) -> Extreme | None:
        keep, best = self.yielded[slot].owner, self.arguments[slot]
        if not isinstance(keep, arith.Select) or keep.false_value is not best:
            return None
        test = _contest(keep.condition, keep.true_value, best)
        for other, value in enumerate(self.yielded):
            note = value.owner
            if test is None or note is keep or not isinstance(note, arith.Select):
                continue
            is_paired = (note.condition, note.false_value) == (
                keep.condition,
                self.arguments[other],
            )
            reached = self._reached([slot, other]) if is_paired else None
            if reached is None or keep.true_value in reached[0]:
                continue
            # Two selects and the comparison, which takes three more ops if a NaN wins.
            if len(reached[1]) == (6 if test[1] else 3) and self._grows(note.true_value):
                return Extreme([slot, other], *test)
        return None

    def _grows(self, place: Value) -> bool:
        """Whether a place is the row-major number of the iteration of the reduction loops."""
        return self._digits(place) == self._reduced

    def _digits(self, place: Value) -> list[int | None]:
        """The loops whose counters make up a number, with None for anything else."""
        match place.owner:
            case arith.IndexCast(input=source) if width_of(place.type) == 64:
                return self._digits(source)
            case arith.AddI(lhs=rows, rhs=column):
                return self._digits(rows) + self._digits(column)
            case arith.MulI(lhs=row, rhs=extent) if extent.block is not self._body.block:
                return self._digits(row)
        return [next((dim for dim, x in self._body.counters.items() if x is place), None)]


def _either_extremum(op: Op, is_max: bool, so_far: Value, element: Value) -> Value:
    """Build before an op what `maximumf` or `minimumf` gives, except that either zero may win."""
    best, new = Term(so_far), Term(element)
    with builder.before(op):
        is_kept = best > new if is_max else best < new
        return where(best.is_nan(), best, where(is_kept, best, new)).value


def _pick(values: Values, group: InOrder) -> Values:
    return [values[slot] for slot in group.slots]


def _may_regroup(op: Op) -> bool:
    """Regrouped, a product of floats could overflow on the way, and a short float lose much."""
    if isinstance(op, arith.MulF) or (
        isinstance(op, arith.AddF) and op.result.type not in (f32, f64)
    ):
        return "reassoc" in op.fastmath
    return not getattr(op, "overflow", None)


def _contest(condition: Value, element: Value, best: Value) -> tuple[str, bool] | None:
    """The predicate by which an element beats the best, and whether a NaN beats any number."""

    def is_comparison(value: Value, predicates: Sequence[str], *operands: Value) -> bool:
        op = value.owner
        is_one = isinstance(op, arith.CmpF | arith.CmpI) and op.predicate in predicates
        return is_one and isinstance(op, Op) and op.operands == operands

    nan_wins = False
    match condition.owner:
        case arith.OrI(lhs=plain, rhs=Value(owner=arith.AndI(lhs=is_nan, rhs=was_number))):
            nan_wins = is_comparison(is_nan, ["une", "uno"], element, element)
            if not nan_wins or not is_comparison(was_number, ["oeq", "ord"], best, best):
                return None
            condition = plain
    is_float = isinstance(best.type, FloatType)
    for predicate, kind in _WINNERS.items():
        if kind.endswith("f") == is_float and is_comparison(condition, [predicate], element, best):
            return predicate, nan_wins
    return None
