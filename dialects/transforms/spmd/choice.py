"""Which loops go on lanes: of those around one another, the one that makes the nest fastest."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from dialects import arith, memref, py, scf
from dialects.analysis.aliasing import Aliases
from dialects.analysis.dependences import Dependences
from dialects.analysis.effects import summarize
from dialects.analysis.trips import counts_in_ones
from dialects.hints import LOOP_HINTS
from dialects.lowering.elementary import BRANCHING
from dialects.py.attributes import COLD, GENERATED, LANES
from dialects.py.boxes import BoxOp
from dialects.transforms.machine import Machine
from dialects.transforms.spmd import estimates
from dialects.transforms.spmd.divergence import Divergence
from dialects.transforms.spmd.nest import Nest
from dialects.transforms.vectorize.lanes import has_instruction
from ir.core import Op
from ir.types import FloatType, index

MIN_GAIN = 1.4
MIN_BODY = 12
"""An innermost loop that costs less than this has too little to put on lanes."""
MAX_OPS = 600
MAX_DEPTH = 5


class Verdict(NamedTuple):
    lanes: int = 0
    reason: str = ""
    """Why it stays scalar."""


def loops_in(holder: Op) -> Iterator[scf.For | scf.While]:
    """The outermost loops under an op."""
    for op in holder.children():
        if isinstance(op, scf.For | scf.While):
            yield op
        else:
            yield from loops_in(op)


class Chooser:
    def __init__(self, module: Op, machine: Machine) -> None:
        self.module, self.machine = module, machine
        self.verdicts: dict[Op, Verdict] = {}
        self.costs: dict[Op, float] = {}
        """That of each loop, the best way found."""
        self.vectorized: set[Op] = set()

    def visit(self, loop: scf.For | scf.While) -> int:
        """Decide for a nest, from the inside out. Gives its depth."""
        if COLD in loop.attributes:
            return 0
        if not {GENERATED, LANES}.isdisjoint(loop.attributes):
            return MAX_DEPTH
        depth = 1 + max(map(self.visit, list(loops_in(loop))), default=0)
        trips, each = estimates.trips_of(loop), estimates.iteration_cost(loop, self.costs)
        self.costs[loop] = trips * each
        if not isinstance(loop, scf.For) or depth > MAX_DEPTH or _is_scheduled(loop):
            return depth
        if depth == 1 and is_for_llvm(loop, Aliases(self.module)):
            self.costs[loop] = min(trips * each, trips * self._by_llvm(loop) + estimates.BLOCK)
            self.vectorized.update([loop] if self.costs[loop] < trips * each else [])
        elif (depth > 1 or each >= MIN_BODY) and self._is_eligible(loop):
            verdict, cost = self._weigh(loop, each)
            if verdict.lanes:
                self.costs[loop] = trips * cost
                self.vectorized.add(loop)
                for inner in loop.body.walk():
                    self.verdicts.pop(inner, None)
            # LLVM has its own say on an innermost loop.
            if verdict.lanes or (depth > 1 and self.vectorized.isdisjoint(loop.body.walk())):
                self.verdicts[loop] = verdict
        return depth

    def _by_llvm(self, loop: scf.For) -> float:
        lanes = max(self.machine.bits // 32, 1)
        return estimates.LaneEstimator(Divergence(loop), lanes, self.machine).of(loop.body.entry)

    def _is_eligible(self, loop: scf.For) -> bool:
        ops = list(loop.walk())
        if len(ops) > MAX_OPS or any(map(_is_scheduled, ops)) or any(map(_changes_boxes, ops)):
            return False
        return has_lane_form(loop, Aliases(self.module)) and estimates.trips_of(loop) >= 4

    def _weigh(self, loop: scf.For, scalar: float) -> tuple[Verdict, float]:
        nest = Nest(loop, self.module)
        lanes = estimates.choose_lanes(nest, self.machine)
        cost = estimates.cost_on_lanes(nest, lanes, self.machine)
        if estimates.is_deep(loop):
            cost = (cost + scalar) / 2  # It may well be shorter than one block.
        reason = nest.obstacle
        if reason is None and (cost * MIN_GAIN > scalar or lanes > (loop.trip_count or lanes)):
            reason = next(iter(nest.phases.reasons.values()), "it would not be faster")
        nest.discard()
        return Verdict(0, reason) if reason else Verdict(lanes), cost


def _changes_boxes(op: Op) -> bool:
    return isinstance(op, BoxOp) and not isinstance(op, py.BoxLoad)


def _is_scheduled(op: Op) -> bool:
    return COLD not in op.attributes and not {LOOP_HINTS, LANES}.isdisjoint(op.attributes)


def has_lane_form(loop: scf.For, aliases: Aliases) -> bool:
    """Whether a loop counts in ones, and holds no array operation and nothing of unknown effect."""
    return counts_in_ones(loop) and is_plain(loop, aliases)


def is_plain(loop: scf.For, aliases: Aliases) -> bool:
    """As `has_lane_form`, but with any step."""
    if loop.variable.type is not index or loop.unsigned:
        return False
    for op in loop.body.walk():
        is_simple = op.name in ("linalg.fill", "linalg.copy", "linalg.yield")
        if op.dialect in ("linalg", "vector", "func") and not is_simple:
            return False
        if isinstance(op, memref.Alloca | py.Call | py.BoxOp):
            return False
    return not summarize([loop], aliases).is_unknown


def is_for_llvm(loop: scf.For, aliases: Aliases) -> bool:
    """Whether LLVM can be expected to vectorise an innermost loop."""
    if any(isinstance(value.type, FloatType) for value in loop.carried):
        return False
    for op in loop.body.walk():
        is_call = op.dialect in ("func", "math", "py") and not has_instruction(op)
        is_conditional = op.dialect == "math" and op.parent_op is not loop
        if (
            is_call
            or is_conditional
            or op.name in BRANCHING
            or isinstance(op, py.WrapIndex | arith.RemSI | arith.RemUI)
        ):
            return False
    return not any(each.is_carried_by(loop) for each in Dependences(loop, loop, aliases))
