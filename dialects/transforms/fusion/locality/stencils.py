"""A time loop as a list of statements on the rows of some grids, and the skew that orders them.

A *grid* is an array that the loop writes, with one axis picked to count rows. Each statement has a
*position* along that axis, or a range of them, and reaches rows at a constant shift from there.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from dialects import arith, linalg, memref, py, scf
from dialects.analysis.accesses import buffers, is_buffer
from dialects.analysis.linear_forms import Form, LikelyForms
from dialects.analysis.views import AxisRange
from dialects.shaped.extents import is_extent
from dialects.transforms.fusion.code_motion import Motion
from dialects.transforms.fusion.in_place import is_spare, may_change
from dialects.transforms.fusion.locality.layouts import in_memory_order, is_small
from dialects.transforms.fusion.nests import OpNest
from ir import traits
from ir.analysis.effects import is_speculatable
from ir.core import Block, Op, Value, used_from_above
from ir.types import ComplexType, MemRefType, index

MAX_STATEMENTS = 48
MAX_SHIFT = 16
"""Rows further apart than this leave nothing in the cache for each other."""

Axes = list[tuple[int | None, AxisRange]]
"""For each axis of a base, the loop along it and its range."""


class Reference(NamedTuple):
    """An access to an array that the loop writes."""

    base: Value
    array: Value
    """The base, or one that stands for all those that take turns with it."""
    axes: Axes
    writes: bool


@dataclass
class Statement:
    ops: list[Op]
    """A structured op; or a store, after the loads from grids and the arithmetic that feed it."""
    nest: OpNest | None
    references: list[Reference] = field(default_factory=list)
    runs_over_rows: bool = False
    """Whether the nest's first loop does. If not, the statement has one position."""
    position: Form = field(default_factory=lambda: Form.of(0))
    step: int = 1
    shifts: list[tuple[Reference, int]] = field(default_factory=list)
    assumptions: list[Form] = field(default_factory=list)
    """What must be 0 at run time for the shifts to be right."""
    broadcasts: list[Reference] = field(default_factory=list)
    """The accesses that may turn out to repeat one row, which would not be a shift."""


class Skew(NamedTuple):
    """By how many rows each statement trails in the first step, and by how many more in each."""

    lags: list[int]
    period: int

    @property
    def reach(self) -> int:
        """No statement trails by more than this, times the number of steps."""
        return max(self.period, *self.lags)


class TimeLoop:
    def __init__(self, loop: scf.For, motion: Motion) -> None:
        self.loop, self.motion = loop, motion
        self.statements: list[Statement] = []
        self.temporaries: list[memref.Alloc] = []
        self.renewed: dict[Value, Value] = {}
        """Temporaries that are carried on, each with the carried array that it can later reuse."""
        self.foreign: list[int] = []
        """Which of those start as an array that must not be reused."""
        self.row_axes: dict[Value, int] = {}
        """The grids, each with the axis that counts its rows."""
        self.branches: set[Op] = set()
        """The `scf.if` ops that may hold statements."""
        self._likely = LikelyForms()
        self._turns: dict[Value, Value] = {}
        self._written: set[Value] = set()

    @staticmethod
    def of(loop: scf.For, motion: Motion) -> TimeLoop | None:
        """The description, if the loop can be tiled and would gain by it."""
        counts = loop.variable.type is index and arith.constant_int(loop.step) == 1
        if not counts or loop.unsigned or loop.trip_count in (0, 1):
            return None
        found = TimeLoop(loop, motion)
        steps = found._find_turns, found._find_arrays, found._find_statements, found._find_rows
        is_regular = all(step() for step in steps) and all(map(found._place, found.statements))
        return found if is_regular and found._has_reuse() else None

    def array_of(self, buffer: Value) -> Value:
        base = self.motion.slices.of(buffer).base
        return self._turns.get(base, base)

    def members(self, array: Value) -> list[Value]:
        """The bases that an array stands for."""
        return [base for base, first in self._turns.items() if first is array] or [array]

    def skew(self, sign: int) -> Skew:
        """The least lags that keep each dependence, in a sweep down (1) or up (-1) the rows."""

        def gaps(later: Statement) -> Iterator[tuple[int, int]]:
            for number, earlier in enumerate(self.statements):
                for (a, ours), (b, theirs) in itertools.product(later.shifts, earlier.shifts):
                    if a.array is b.array and (a.writes or b.writes):
                        yield number, sign * (ours - theirs)

        needs = [set(gaps(statement)) for statement in self.statements]
        lags: list[int] = []
        for own in needs:
            lags.append(max([0, *(lags[n] + gap for n, gap in own if n < len(lags))]))
        pairs = zip(needs, lags, strict=True)
        return Skew(lags, max([0, *(lags[n] + gap - lag for own, lag in pairs for n, gap in own)]))

    def _find_turns(self) -> bool:
        """Carried arrays must only swap places, as in `old, new = new, old`, or be renewed."""
        loop = self.loop
        following = dict(zip(buffers(loop.carried), buffers(loop.yielded), strict=True))
        if len(set(following.values())) < len(following):
            return False
        for new in [value for value in following.values() if value not in following]:
            if not self._renew(new):
                return False
        following |= self.renewed
        for first in following:
            member = first
            while member not in self._turns:
                self._turns[member], member = first, following[member]
        pairs = itertools.combinations(buffers(loop.inits), 2)
        return not any(self.motion.may_overlap(*pair) for pair in pairs)

    def _renew(self, new: Value) -> bool:
        """Whether an array that each step allocates can take turns with those that it replaces."""
        loop, allocation = self.loop, new.owner
        if not isinstance(allocation, memref.Alloc) or allocation.parent is not loop.body.entry:
            return False
        last, is_foreign = new, False
        while last in loop.yielded:
            position = loop.yielded.index(last)
            first, last = loop.inits[position], loop.carried[position]
            # After a few steps, this result would be the very array that another started as.
            if is_foreign and loop.results[position].is_used:
                return False
            if not all(is_extent(n, first, axis) for axis, n in enumerate(allocation.mixed_sizes)):
                return False
            if not is_spare(loop, first):
                if may_change(loop, first):
                    return False
                is_foreign = True
                self.foreign.append(position)
        self.renewed[new] = last
        return allocation.type.layout is None

    def _find_arrays(self) -> bool:
        """Each array that is written must be reached through one base, the same in every step."""
        loop, motion = self.loop, self.motion
        work = motion.effects(loop)
        is_ranked = all(isinstance(x.type, MemRefType) for x in work.reads + work.writes)
        if work.is_unknown or not is_ranked:
            return False
        self._written = set(map(self.array_of, work.writes))
        bases = {motion.slices.of(x).base for x in (*work.reads, *work.writes)}
        for base in bases.difference(self._turns):
            if loop.contains(base) and not isinstance(base.owner, memref.Alloc):
                return False
        bases.update(self._turns)
        for base in (base for base in bases if self.array_of(base) in self._written):
            apart = self._turns if base in self._turns else {base}
            others = [other for other in bases if other not in apart]
            if motion.may_overlap_itself(base) or motion.any_overlap([base], others):
                return False
        return True

    def _find_statements(self) -> bool:
        if not self._scan(self.loop.body.entry, set()):
            return False
        is_short = 0 < len(self.statements) <= MAX_STATEMENTS
        return is_short and all(map(self._find_references, self.statements))

    def _scan(self, block: Block, loaded: set[Value]) -> bool:
        """`loaded` collects the values that come from grids, each for the next store alone."""
        pending: list[Op] = []
        for op in block:
            used = [*op.operands, *used_from_above(op)] if op.regions else op.operands
            sources = [value.owner for value in used if value in loaded]
            is_load = isinstance(op, memref.Load) and self.array_of(op.memref) in self._written
            if not all(source in pending for source in sources):
                return False
            if isinstance(op, memref.Store) and loaded.isdisjoint(op.indices):
                if is_buffer(op.value):
                    return False
                self.statements.append(Statement([*pending, op], None))
                pending = []
            elif is_load or sources:
                is_arithmetic = op.traits & traits.NO_EFFECTS and not buffers(op.results)
                if not (is_arithmetic or (is_load and not sources)) or op.has(traits.TERMINATOR):
                    return False
                pending.append(op)
                loaded.update(op.results)
            elif isinstance(op, linalg.Structured):
                if pending or not self._add(op):
                    return False
            elif isinstance(op, memref.Alloc):
                self.temporaries.append(op)
                if any(map(self.loop.contains, op.operands)) or op.parent_op is not self.loop:
                    return False
            elif isinstance(op, scf.If) and not op.results:
                self.branches.add(op)
                blocks = (inner for region in op.regions for inner in region.blocks)
                if pending or not all(self._scan(inner, loaded) for inner in blocks):
                    return False
            elif op is not block.last and not self._can_repeat(op):
                return False
        return not pending

    def _add(self, op: linalg.Structured) -> bool:
        nest = OpNest.of(op)
        if nest is None or not nest.is_parallel or nest.inside.events:
            return False
        if not self._written.isdisjoint(map(self.array_of, nest.inside.reads)):
            return False
        ordered = in_memory_order(nest)
        self.statements.append(Statement([op], ordered))
        return ordered is not None and all(nest.spans(write.operand) for write in nest.writes)

    def _can_repeat(self, op: Op) -> bool:
        """Whether an op gives the same for each tile, and can be tried beforehand."""
        if py.Check.of(op):
            return not buffers(op.operands)
        if is_speculatable(op):
            return True
        is_number = all(
            not is_buffer(x) and not isinstance(x.type, ComplexType) for x in op.results
        )
        return is_number and (isinstance(op, memref.Load) or bool(op.traits & traits.NO_EFFECTS))

    def _find_references(self, statement: Statement) -> bool:
        slices, nest = self.motion.slices, statement.nest

        def note(base: Value, axes: Axes, writes: bool) -> None:
            if (array := self.array_of(base)) in self._written:
                statement.references.append(Reference(base, array, axes, writes))

        for write in nest.writes if nest else ():
            note(*write.operand.traversal(slices), writes=True)
        for read in nest.loads if nest else ():
            note(*read.operand.traversal(slices), writes=False)
        for op in reversed(statement.ops):
            if isinstance(op, memref.Load | memref.Store):
                if (subscripts := slices.subscripts(op.memref, op.indices)) is None:
                    return False
                axes: Axes = [(None, AxisRange(None, start)) for start in subscripts]
                note(slices.of(op.memref).base, axes, isinstance(op, memref.Store))
        return True

    @property
    def widest(self) -> list[Statement]:
        """The statements with the most loops."""
        rank = max(x.nest.rank if x.nest else 0 for x in self.statements)
        return [x for x in self.statements if x.nest and x.nest.rank == rank > 0]

    def _find_rows(self) -> bool:
        """The rows are along the outermost loop of the widest statements."""
        for statement in self.widest:
            for reference in statement.references:
                for axis, (loop, _) in enumerate(reference.axes):
                    if loop == 0 and self.row_axes.setdefault(reference.array, axis) != axis:
                        return False
        return bool(self.row_axes)

    def _place(self, statement: Statement) -> bool:
        """Find the statement's position, and its shifts from there."""
        on_grids = [x for x in statement.references if x.array in self.row_axes]
        rows = [x.axes[self.row_axes[x.array]] for x in on_grids]
        loop, anchor = rows[0] if rows else (None, AxisRange(None))
        if any(other != loop for other, _ in rows):
            return False
        statement.position = anchor.start
        if loop is not None and statement.nest is not None:
            others = [other for other in range(statement.nest.rank) if other != loop]
            statement.nest = statement.nest.interchanged([loop, *others])
            statement.runs_over_rows, statement.step = True, anchor.step.constant or 0
            if statement.step < 1 or any(along.step != anchor.step for _, along in rows):
                return False
        for reference, (_, along) in zip(on_grids, rows, strict=True):
            gap = along.start - anchor.start
            if (shift := self._likely.guess(gap).constant) is None or abs(shift) > MAX_SHIFT:
                return False
            statement.shifts.append((reference, shift))
            if gap.constant is None:
                statement.assumptions.append(gap - shift)
            if along.is_broadcast and loop is not None:
                statement.broadcasts.append(reference)
        # An array without rows, such as a record of one point, is left to one fixed position.
        private = {x.array for x in statement.references}.difference(self.row_axes)
        shared = {y.array for x in self.statements if x is not statement for y in x.references}
        is_fixed = loop is None and not self._varies(anchor.start)
        return not private or (is_fixed and private.isdisjoint(shared))

    def _varies(self, form: Form) -> bool:
        return any(map(self.loop.contains, form.atoms))

    def _has_reuse(self) -> bool:
        """Whether each step reads much of what the last one wrote."""
        temporaries = {op.result for op in self.temporaries}.difference(self.renewed)
        fixed = [
            x
            for statement in self.widest
            if statement.runs_over_rows and statement.nest and not is_small(statement.nest)
            for x in statement.references
            if x.array not in temporaries
            and not any(self._varies(self._likely.guess(r.start)) for _, r in x.axes)
        ]
        return bool({x.array for x in fixed if x.writes} & {x.array for x in fixed if not x.writes})
