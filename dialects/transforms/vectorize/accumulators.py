"""Recognising the reductions in a body, and combining their partial results.

An *accumulator* is a scalar that the reduction loops carry, and accumulators go by number. Their
values are all scalars, or all vectors in which each lane holds a partial result.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from typing_extensions import override

from dialects import arith, math, vector
from dialects.arith.expr import Expr
from dialects.transforms import simd
from dialects.transforms.vectorize.body import ScalarBody
from dialects.transforms.vectorize.lanes import broadcast, lane_count, widened, width_of
from dialects.transforms.vectorize.nest import StridedNest
from dialects.transforms.vectorize.ranges import Values
from ir import builder
from ir.analysis.effects import only_reads
from ir.core import Op, Value
from ir.types import FloatType, element_type, f32, f64, i1, i64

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
class Recurrence:
    """Accumulators that are updated in the order written. The subclasses may be reordered."""

    numbers: Sequence[int]

    def start(self, initial: Values, lanes: int) -> Values:
        """What a partial result starts from, given what the outputs hold."""
        return [broadcast(value, lanes) for value in initial]

    def advance(self, before: Values, yielded: Values, mask: Value | None) -> Values:
        """The values after a step, from what the body yields. Masked-off lanes keep theirs."""
        if mask is None:
            return yielded
        return [Expr(mask).select(*pair).value for pair in zip(yielded, before, strict=True)]

    def horizontal(self, values: Values) -> Values:
        """Combine the lanes of each vector into a scalar."""
        return values

    def merge(self, first: Values, second: Values) -> Values:
        return second

    def finish(self, initial: Values, found: Values) -> Values:
        """The result, from what the outputs held and the only partial result."""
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
class SimpleReduction(Recurrence):
    """One accumulator, updated by an associative and commutative operation."""

    kind: str

    @override
    def start(self, initial: Values, lanes: int) -> Values:
        if self.kind in _NEUTRAL:
            return [arith.constant(_NEUTRAL[self.kind], widened(initial[0].type, lanes))]
        return super().start(initial, lanes)  # The others are idempotent, so a repeat is harmless.

    @override
    def horizontal(self, values: Values) -> Values:
        is_float = isinstance(element_type(values[0].type), FloatType)
        flags = _ANY_ORDER if is_float else frozenset()
        return [vector.Reduction(self.kind, values[0], fastmath=flags).result]

    @override
    def merge(self, first: Values, second: Values) -> Values:
        return [vector.combine(self.kind, first[0], second[0])]

    @override
    def finish(self, initial: Values, found: Values) -> Values:
        return self.merge(initial, found) if self.kind in _NEUTRAL else found


class Count(SimpleReduction):
    """A sum of booleans. It stays a scalar, to which each step adds the set bits of its mask."""

    @override
    def start(self, initial: Values, lanes: int) -> Values:
        return super().start(initial, 1)

    @override
    def horizontal(self, values: Values) -> Values:
        return values

    @override
    def advance(self, before: Values, yielded: Values, mask: Value | None) -> Values:
        conditions = Expr(yielded[0]) if mask is None else Expr(yielded[0]) & mask
        if lane_count(conditions.value) == 1:
            return [(conditions.cast(arith.ExtUI, i64) + before[0]).value]
        return [(simd.to_bits(conditions.value).apply(math.CtPop) + before[0]).value]


@dataclass
class ArgReduction(Recurrence):
    """An argmax or argmin: the best element, and the first index that has it."""

    predicate: str
    nan_wins: bool
    element: Value

    def beats(self, a: Expr, b: Expr) -> Expr:
        if not self.nan_wins:
            return a.compare(self.predicate, b)
        return a.compare(self.predicate.replace("o", "u"), b) & (b == b)

    @override
    def horizontal(self, values: Values) -> Values:
        bests, indices = map(Expr, values)
        best = vector.Reduction(_WINNERS[self.predicate], bests.value).result
        lost = self.beats(Expr(broadcast(best, lane_count(bests.value))), bests)
        contenders = lost.select(2**63 - 1, indices)
        return [best, vector.Reduction("minsi", contenders.value).result]

    @override
    def merge(self, first: Values, second: Values) -> Values:
        best, index, rival, rival_index = map(Expr, (*first, *second))
        wins = self.beats(rival, best) | (~self.beats(best, rival) & (rival_index < index))
        return [wins.select(rival, best).value, wins.select(rival_index, index).value]


def _kahan_step(total: Value, error: Value, block: Value) -> tuple[Value, Value]:
    """Add a block's sum to a running sum. Also gives the rounding error, for the next step."""
    (block,) = SimpleReduction((), "add").narrowed([block], lane_count(total))
    corrected = Expr(block) + error
    grown = Expr(total) + corrected
    lost = corrected - (grown - total)
    return grown.value, (lost.apply(math.AbsF) < float("inf")).select(lost, 0).value


class Accumulators:
    """All the accumulators of one op, in groups that each form one recurrence."""

    def __init__(self, nest: StridedNest, body: ScalarBody) -> None:
        self._reduced = [loop.dims[0] for loop in nest.loops if loop.is_reduction]
        self.arguments = [part for x in nest.reduced for part in x.arguments]
        self.yielded = [part for x in nest.reduced for part in body.yielded[x.position]]
        self._body = body
        self._outputs = [part for parts in body.yielded.values() for part in parts]
        self.groups = list(self._find_groups())
        self.float_sums = [group.numbers[0] for group in self.groups if self._is_float_sum(group)]
        """The accumulators that must be summed in blocks, to be accurate."""

    @property
    def can_split(self) -> bool:
        """Whether partial results may be computed apart, in lanes or in chunks."""
        return all(isinstance(group, SimpleReduction | ArgReduction) for group in self.groups)

    @property
    def may_reorder(self) -> bool:
        """Whether the reduction loops may be interchanged."""
        return all(isinstance(group, SimpleReduction) for group in self.groups)

    @property
    def has_arg_reduction(self) -> bool:
        return any(isinstance(group, ArgReduction) for group in self.groups)

    @property
    def can_exit_early(self) -> bool:
        """Whether all that the op does is one `any` or one `all`."""
        match self.groups:
            case [SimpleReduction(kind="or" | "and")] if len(self._outputs) == 1:
                return self.arguments[0].type is i1 and all(map(only_reads, self._body.block))
        return False

    @property
    def searched(self) -> Value | None:
        """The element whose first extremum is all that the op looks for, if there is one."""
        match self.groups:
            case [ArgReduction(element=element, nan_wins=nan_wins)] if len(self._outputs) == 2:
                is_ordered = nan_wins or not isinstance(element.type, FloatType)
                return element if is_ordered and all(map(only_reads, self._body.block)) else None
        return None

    @property
    def is_dot_product(self) -> bool:
        """Whether all that the op does is to sum the products of its inputs."""
        kinds = [type(op) for op in self._body.block]
        return len(self._outputs) == len(self.float_sums) == 1 and kinds == [arith.MulF, arith.AddF]

    def count_by_bits(self) -> bool:
        """If all that the op does is to count a condition, make its body yield that condition."""
        match self.groups, [value.owner for value in self._outputs]:
            case [SimpleReduction()], [arith.AddI(operands=terms) as addition]:
                (term, *_) = (x for x in terms if x is not self.arguments[0])
            case _:
                return False
        widening = term.owner
        if self.arguments[0] not in terms or not isinstance(widening, arith.ExtUI):
            return False
        if widening.input.type is not i1 or term.type is not i64 or len([*term.users]) > 1:
            return False
        self._body.replace(addition, widening.input)
        widening.erase()
        self.groups = [Count([0], "add")]
        return True

    def advance(self, before: Values, yielded: Values, mask: Value | None) -> list[Value]:
        parts = [g.advance(_pick(before, g), _pick(yielded, g), mask) for g in self.groups]
        return self._collect(parts)

    def is_undecided(self, values: Values) -> Value:
        """For an op that can exit early: whether more elements could change its result."""
        (group,) = self.groups
        (so_far,) = values if lane_count(values[0]) == 1 else group.horizontal(values)
        return (~Expr(so_far)).value if group == SimpleReduction([0], "or") else so_far

    def simplify_extrema(self, *, has_instruction: bool) -> None:
        """Rewrite the steps of running maxima and minima, to shorten their latency."""
        for group in self.groups:
            values, ops = self._body.forward_slice(_pick(self.arguments, group))
            if isinstance(group, ArgReduction):
                best, keep = self.arguments[group.numbers[0]], self.yielded[group.numbers[0]].owner
                assert isinstance(keep, arith.Select) and isinstance(keep.condition.owner, Op)
                with builder.before(test := keep.condition.owner):
                    self._body.replace(test, group.beats(Expr(keep.true_value), Expr(best)).value)
                if group.nan_wins:
                    is_max = group.predicate == "ogt"
                    self._body.replace(keep, _cheap_extremum(keep, is_max, best, keep.true_value))
            elif isinstance(group, SimpleReduction) and not has_instruction:
                for op in (op for op in ops if isinstance(op, arith.MaximumF | arith.MinimumF)):
                    so_far, element = sorted(op.operands, key=lambda x: x not in values)
                    result = _cheap_extremum(op, isinstance(op, arith.MaximumF), so_far, element)
                    values.add(result)
                    self._body.replace(op, result)

    def start(self, initial: Values, lanes: int) -> list[Value]:
        return self._collect([g.start(_pick(initial, g), lanes) for g in self.groups])

    def horizontal(self, values: Values) -> list[Value]:
        return self._collect([g.horizontal(_pick(values, g)) for g in self.groups])

    def merge(self, first: Values, second: Values) -> list[Value]:
        return self._collect([g.merge(_pick(first, g), _pick(second, g)) for g in self.groups])

    def finish(self, initial: Values, found: Values) -> list[Value]:
        return self._collect([g.finish(_pick(initial, g), _pick(found, g)) for g in self.groups])

    def narrowed(self, values: Values, lanes: int) -> list[Value]:
        return self._collect([g.narrowed(_pick(values, g), lanes) for g in self.groups])

    def zeros(self, lanes: int) -> list[Value]:
        """One for each of the `float_sums`."""
        types = [widened(self.arguments[n].type, lanes) for n in self.float_sums]
        return [arith.constant(-0.0, type) for type in types]

    def with_sums(self, values: Values, sums: Values) -> list[Value]:
        replaced = dict(zip(self.float_sums, sums, strict=True))
        return [replaced.get(number, value) for number, value in enumerate(values)]

    def add_blocks(self, before: Values, errors: Values, after: Values) -> Values:
        """The accumulators and then the errors, after a block whose sums started from zero."""
        sums = zip(self.float_sums, errors, strict=True)
        pairs = [_kahan_step(before[n], error, after[n]) for n, error in sums]
        return self.with_sums(after, [total for total, _ in pairs]) + [error for _, error in pairs]

    def _collect(self, parts: Sequence[Values]) -> list[Value]:
        found: dict[int, Value] = {}
        for group, values in zip(self.groups, parts, strict=True):
            found.update(zip(group.numbers, values, strict=True))
        return [found[number] for number in range(len(found))]

    def _is_float_sum(self, group: Recurrence) -> bool:
        type = self.arguments[group.numbers[0]].type
        return isinstance(group, SimpleReduction) and group.kind == "add" and type in (f32, f64)

    def _find_groups(self) -> Iterator[Recurrence]:
        left = list(range(len(self.arguments)))
        for number in list(left):
            if number in left and (group := self._match_simple(number) or self._match_arg(number)):
                left = [other for other in left if other not in group.numbers]
                yield group
        if left:
            yield Recurrence(left)

    def _private_slice(self, numbers: Sequence[int]) -> tuple[set[Value], list[Op]] | None:
        """The forward slice of some accumulators, if it has their updates and no other output."""
        values, ops = self._body.forward_slice(self.arguments[number] for number in numbers)
        is_private = sum(value in values for value in self._outputs) == len(numbers)
        is_carried = all(self.yielded[n] in values for n in numbers)
        return (values, ops) if is_private and is_carried else None

    def _match_simple(self, number: int) -> SimpleReduction | None:
        """Match a chain of ops of one kind, perhaps with selects that skip some of them."""
        if (reached := self._private_slice([number])) is None:
            return None
        values, ops = reached
        kinds = set()
        for op in ops:
            carried = [value in values for value in op.operands]
            if isinstance(op, arith.Select) and carried == [False, True, True]:
                continue
            if type(op) not in _KINDS or sum(carried) != 1 or not _may_reassociate(op):
                return None
            kinds.add(_KINDS[type(op)])
        return SimpleReduction([number], kinds.pop()) if len(kinds) == 1 else None

    def _match_arg(self, number: int) -> ArgReduction | None:
        """Match `best, index = (x, i) if x beats best else (best, index)`."""
        keep, best = self.yielded[number].owner, self.arguments[number]
        if not isinstance(keep, arith.Select) or keep.false_value is not best:
            return None
        test = _match_comparison(keep.condition, keep.true_value, best)
        for other, (old, new) in enumerate(zip(self.arguments, self.yielded, strict=True)):
            update = new.owner
            if test is None or update is keep or not isinstance(update, arith.Select):
                continue
            is_paired = update.condition is keep.condition and update.false_value is old
            reached = self._private_slice([number, other]) if is_paired else None
            if reached is None or keep.true_value in reached[0]:
                continue
            # Two selects and the comparison, which takes three more ops if a NaN wins.
            has_no_more = len(reached[1]) == (6 if test[1] else 3)
            # The index must number the iterations of the reduction loops in row-major order.
            if has_no_more and self._digits(update.true_value) == self._reduced:
                return ArgReduction([number, other], *test, keep.true_value)
        return None

    def _digits(self, index: Value) -> list[int | None]:
        """The loops whose counters make up a number, with None for anything else."""
        match index.owner:
            case arith.IndexCast(input=source) if width_of(index.type) == 64:
                return self._digits(source)
            case arith.AddI(lhs=rows, rhs=column):
                return self._digits(rows) + self._digits(column)
            case arith.MulI(lhs=row, rhs=extent) if extent.block is not self._body.block:
                return self._digits(row)
        return [next((dim for dim, x in self._body.counters.items() if x is index), None)]


def _cheap_extremum(op: Op, is_max: bool, so_far: Value, element: Value) -> Value:
    """Build before an op what `maximumf` or `minimumf` gives, except that either zero may win."""
    best, new = Expr(so_far), Expr(element)
    with builder.before(op):
        is_kept = best > new if is_max else best < new
        return best.compare("uno", best).select(best, is_kept.select(best, new)).value


def _pick(values: Values, group: Recurrence) -> Values:
    return [values[number] for number in group.numbers]


def _may_reassociate(op: Op) -> bool:
    """Reassociated, a float product could overflow on the way, and a 16-bit sum lose much."""
    if isinstance(op, arith.MulF) or (
        isinstance(op, arith.AddF) and op.result.type not in (f32, f64)
    ):
        return "reassoc" in op.fastmath
    return not getattr(op, "overflow", None)


def _match_comparison(condition: Value, element: Value, best: Value) -> tuple[str, bool] | None:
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
