"""Loop distribution: which statements of a body run on lanes, and when.

A block of iterations goes through three phases:

1. The *attempt* runs on lanes, and changes nothing that would show. If a check fails in any lane it
   is given up, and scalar code goes on from the block's start, to raise where Python would.
2. The *commit* runs on lanes too. It holds the other stores, and no check.
3. The *tail* runs one iteration at a time, in order. It holds whatever depends on an earlier
   iteration, such as a sum of floats, and whatever has no vector form.

A statement is an op of the body, or of an `scf.if` in it. A loop is one statement.
"""

from __future__ import annotations

import enum
from collections.abc import Collection, Iterable, Iterator

from dialects import memref, py, scf, ub
from dialects.analysis.aliasing import Aliases
from dialects.analysis.conditions import alternatives
from dialects.analysis.dependences import Dependence, Dependences
from dialects.analysis.effects import may_raise
from dialects.scf.common import ending
from dialects.scf.editing import add_yielded, drop_operands, set_results
from dialects.shaped.slices import without
from dialects.transforms.spmd.divergence import Divergence
from dialects.transforms.vectorize.lanes import LANE_TYPES, has_vector_form, inputs_of
from ir import builder, traits
from ir.analysis.effects import has_no_effects, is_speculatable
from ir.core import Block, Op, Value, used_from_above


class Phase(enum.IntEnum):
    ATTEMPT = 0
    COMMIT = 1
    TAIL = 2


def statements_of(block: Block) -> Iterator[Op]:
    for op in list(block)[:-1]:
        if isinstance(op, scf.If):
            for inner in (each for region in op.regions for each in region.blocks):
                yield from statements_of(inner)
        else:
            yield op


class Phases:
    """Puts each statement in the first phase that is right for it."""

    def __init__(
        self, loop: scf.For, divergence: Divergence, aliases: Aliases, reduced: Collection[Value]
    ) -> None:
        """`reduced` are the carried values that each lane may accumulate on its own."""
        self.loop, self.divergence, self.aliases = loop, divergence, aliases
        self.of = dict.fromkeys(statements_of(loop.body.entry), Phase.ATTEMPT)
        self.reasons: dict[Op, str] = {}
        """Why a statement is in the tail, if not just because it follows one that is."""
        self._serial = set(loop.carried).difference(reduced)
        self._statement = {inner: op for op in self.of for inner in op.walk()}
        found = Dependences(loop, loop, aliases)
        self.dependences = [each for each in found if each.first.buffer is not None]
        self._seed()
        while self._propagate():
            pass

    def of_value(self, value: Value) -> Phase:
        op = value.owner
        if isinstance(op, scf.If) and self.loop.contains(op):
            return max(map(self.of_value, (op.condition, *alternatives(value))))
        if isinstance(op, Op):
            return self.of.get(op, Phase.ATTEMPT)
        return Phase.TAIL if value in self._serial else Phase.ATTEMPT

    def holding(self, phase: Phase) -> list[Op]:
        return [op for op, found in self.of.items() if found is phase]

    def rereads(self, store: Op) -> bool:
        """Whether the body may read what a store writes."""
        return any(d.first.op is store and not d.second.writes for d in self.dependences)

    def shared_stores(self, statement: Op) -> list[memref.Store]:
        return [
            op for op in statement.find(memref.Store) if op.memref not in self.divergence.private
        ]

    def _to_tail(self, statement: Op, reason: str) -> None:
        self.of[statement] = Phase.TAIL
        self.reasons.setdefault(statement, reason)

    def _seed(self) -> None:
        for dependence in self.dependences:
            if dependence.is_carried_by(self.loop):
                self._to_tail(self._statement[dependence.first.op], _describe(dependence))
        for statement in self.of:
            if carried := self._serial.intersection(inputs_of(statement)):
                name = min(value.name or "value" for value in carried)
                self._to_tail(statement, f"each iteration needs the `{name}` of the one before")
            for op in statement.walk():
                if not self._has_vector_form(op):
                    self._to_tail(statement, f"line {op.location.line} has no vector form")
            stores = self.shared_stores(statement)
            if any(not self.aliases.is_local(op.memref) or self.rereads(op) for op in stores):
                self.of[statement] = max(self.of[statement], Phase.COMMIT)

    def _has_vector_form(self, op: Op) -> bool:
        is_uniform = self.divergence.is_uniform
        if op.traits & traits.TERMINATOR or isinstance(op, ub.Poison):
            return True
        if op.regions:
            blocks = [block for region in op.regions for block in region.blocks]
            values = [*op.results, *(value for block in blocks for value in block.arguments)]
            if isinstance(op, scf.For) and (op.unsigned or not is_uniform(op.step)):
                return False
            is_structured = isinstance(op, scf.If | scf.For | scf.While)
            return is_structured and all(value.type in LANE_TYPES for value in values)
        if isinstance(op, memref.Load | memref.Store):
            type = memref.type_of(op.memref)
            return is_uniform(op.memref) and type.is_strided and type.element in LANE_TYPES
        if isinstance(op, memref.Alloc):
            return op.result in self.divergence.private
        if check := py.Check.of(op):
            return is_uniform(*op.operands) or all(v.type in LANE_TYPES for v in check.tested())
        return has_no_effects(op) and (is_uniform(*op.operands) or has_vector_form(op))

    def _propagate(self) -> bool:
        """Move statements to later phases where they must, and say whether any moved."""
        before = dict(self.of)
        order = {op: place for place, op in enumerate(self.of)}
        for dependence in self.dependences:
            first, second = (self._statement[access.op] for access in dependence[:2])
            if order[first] < order[second]:
                self.of[second] = max(self.of[second], self.of[first])
        tail_raises = any(map(may_raise, self.holding(Phase.TAIL)))
        is_guarded = False
        for op in self.of:
            # An assertion may be what makes a later access or division safe.
            if is_guarded and not is_speculatable(op):
                self.of[op] = Phase.TAIL
            is_guarded |= self.of[op] is Phase.TAIL and bool(op.find(py.RaiseUnless))
            inputs = (*inputs_of(op), *self._conditions(op))
            self.of[op] = max([self.of[op], *map(self.of_value, inputs)])
            if self.of[op] is Phase.COMMIT and may_raise(op):
                self._to_tail(op, "a check may fail between stores that cannot be held back")
            elif self.of[op] is Phase.COMMIT and tail_raises:
                self.of[op] = Phase.TAIL
        return self.of != before

    def _conditions(self, op: Op) -> Iterable[Value]:
        while (holder := op.parent_op) is not self.loop and holder is not None:
            yield (op := holder).operands[0]

    def distribute(self) -> dict[Phase, list[Op]]:
        """Split each `scf.if` that spans phases. Gives the ops of the body in each phase."""
        found: dict[Phase, list[Op]] = {}
        for phase in (Phase.TAIL, Phase.COMMIT):
            self._split_block(self.loop.body.entry, phase)
        for op in list(self.loop.body.entry)[:-1]:
            found.setdefault(max(self._phases_in(op), default=Phase.ATTEMPT), []).append(op)
        return found

    def _phases_in(self, op: Op) -> set[Phase]:
        if not isinstance(op, scf.If):
            return {self.of.get(op, Phase.ATTEMPT)}
        blocks = [block for region in op.regions for block in region.blocks]
        inner = [
            phase for block in blocks for o in list(block)[:-1] for phase in self._phases_in(o)
        ]
        return {*inner, *map(self.of_value, op.results)}

    def _split_block(self, block: Block, phase: Phase) -> None:
        for op in list(block):
            if isinstance(op, scf.If):
                phases = self._phases_in(op)
                if phases and min(phases) < phase == max(phases):
                    self._split(op, phase)

    def _split(self, early: scf.If, phase: Phase) -> None:
        """Move what is in a phase to a second `scf.if`. What it needs of the first is yielded."""
        for region in early.regions:
            for block in region.blocks:
                self._split_block(block, phase)
        late_results = [value for value in early.results if self.of_value(value) is phase]
        moved = [
            [op for b in region.blocks for op in list(b)[:-1] if phase in self._phases_in(op)]
            for region in early.regions
        ]
        with builder.after(early):
            late = scf.If(early.condition, [value.type for value in late_results])
        for side, (region, ops) in enumerate(zip(late.regions, moved, strict=True)):
            with builder.at_end(region.entry, early.location):
                for op in ops:
                    builder.insert(op.detach())
                scf.Yield([alternatives(value)[side] for value in late_results])
        for old, new in zip(late_results, late.results, strict=True):
            old.replace_uses(new)
        places = [value.index for value in late_results]
        for region in early.regions if places else ():
            drop_operands(ending(region), places)
        set_results(early, without(early.results, places))
        for value in used_from_above(late):
            if value.block is not None and value.block.parent_op is early:
                with builder.before(early):
                    poison = ub.Poison(value.type).result
                sides = [value if value.block.parent is r else poison for r in early.regions]
                value.replace_uses(add_yielded(early, sides), late.contains)


def _describe(dependence: Dependence) -> str:
    assert dependence.first.buffer is not None
    name = dependence.first.buffer.name
    array = f"`{name}`" if name else "an array"
    return f"an iteration may use an element of {array} that another writes"
