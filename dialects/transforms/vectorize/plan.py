"""Legality and profitability: whether to vectorise the inner loop of a nest, and how."""

from __future__ import annotations

import enum
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from dialects import func, memref, py
from dialects.analysis.cost import FUNCTION, PLAIN, cost_of, total_cost
from dialects.arith.expr import Expr
from dialects.transforms.machine import Machine
from dialects.transforms.simd import MAX_SQUARE
from dialects.transforms.vectorize.access import AccessPattern
from dialects.transforms.vectorize.accumulators import Accumulators
from dialects.transforms.vectorize.body import ScalarBody
from dialects.transforms.vectorize.lanes import (
    LANE_TYPES,
    has_instruction,
    has_vector_form,
    reads_a_row,
    width_of,
)
from dialects.transforms.vectorize.nest import OperandAccess, StridedLoop, StridedNest
from dialects.transforms.vectorize.ranges import IndexRange
from ir.core import Op
from ir.types import FloatType, i1

# Costs are in the units of `dialects.analysis.cost`.
LANE_MOVE = 4
"""Gathering one lane from memory, or taking it out of a vector for a scalar op."""
HEAVY = 24
"""In a body of this cost, masks and stride tests are negligible, but code size is not."""
SCALAR_SLOWDOWN = 4
COST_PER_POLL_UNIT = 8

MAX_LANES = 64
MAX_SCALARIZED_LANES = 16
MAX_SHORT_STRIDE = 4
SHORT_TAIL = 8
"""Where there is a scalar loop anyway, it may as well do a tail of up to this length."""
MIN_ARG_REDUCTION = 24
"""Combining the lanes of an arg-reduction takes as long as this many scalar iterations."""
MAX_SEARCH_WORK = 4
"""The greatest cost of an element that a search may compute twice."""
MIN_SEARCH = 16
MIN_BOOLEAN_SEARCH = 4
"""A search takes at least as long as this many scalar iterations."""
MAX_COUNTED_WIDTH = 16
"""Conditions on elements of more bits than this are as quickly summed in lanes."""
JAMMED_ROWS = 4
PREFETCH_INNER = 4096
PREFETCH_OUTER = 512
"""Prefetch distances in bytes. An outer reduction reads several rows at once, so needs less."""


class Tail(enum.Enum):
    """What runs the last iterations, which are too few to fill a vector.

    Masking every access is no option: processors do not prefetch as well for masked loads.
    """

    SCALARS = enum.auto()
    """The scalar loop."""
    MASKED_LOOP = enum.auto()
    """A second loop, on one register at a time."""
    OVERLAPPING = enum.auto()
    """A whole vector that ends with the row, and so does some iterations again."""
    SAME_BODY = enum.auto()
    """The vector loop, which chooses between plain and masked accesses as it goes."""


@dataclass
class VectorPlan:
    """How the inner loop is vectorised. The defaults describe a scalar loop."""

    lanes: int = 1
    register_lanes: int = 1
    """Fewer than `lanes` if the loop is interleaved, to give a reduction more accumulators."""
    tail: Tail = Tail.SCALARS
    patterns: dict[OperandAccess, AccessPattern] = field(default_factory=dict)
    assumed: Mapping[OperandAccess, int] = field(default_factory=dict)
    """Assumed strides: the vector loop runs only if a run-time test confirms them."""
    transposed: Mapping[OperandAccess, int] = field(default_factory=dict)
    """Inputs to transpose a tile at a time, with the side of the squares done in registers."""
    min_length: int = 0
    """The vector loop runs only on rows of at least this length."""
    min_search: int = 0
    """Unless 0, an arg-reduction is a search, in rows of at least this length."""
    jams: bool = False
    """Whether rows are reduced several at a time (unroll-and-jam)."""
    prefetch: int = 0
    """How many bytes ahead to prefetch, since a cheap reduction mostly waits for memory."""
    obstacle: str = ""
    """Why the loop is not vectorised."""

    def summary(self) -> str:
        if self.obstacle:
            return f"not vectorised: {self.obstacle}"
        manner = ", transposing in tiles" if self.transposed else ""
        proviso = ", where its strides turn out as expected" if self.assumed else ""
        return f"vectorised, {self.lanes} elements at a time{manner}{proviso}"


def body_cost(ops: Iterable[Op]) -> int:
    """The cost by which loops are cut into chunks. An op on complex numbers counts as plain."""
    return sum(PLAIN if op.dialect == "complex" else cost_of(op) for op in ops)


class PlannedNest:
    """All that is known and decided about one op, from which its loops are built."""

    def __init__(
        self, nest: StridedNest, body: ScalarBody, accumulators: Accumulators, plan: VectorPlan
    ) -> None:
        self.nest, self.body, self.accumulators, self.plan = nest, body, accumulators, plan
        self.extents = [Expr.product(loop.extents) for loop in nest.loops]
        self.reduction_loops = [n for n, loop in enumerate(nest.loops) if loop.is_reduction]
        cost = len(nest.operands) + body_cost(body.block)
        self.cost = cost * (SCALAR_SLOWDOWN if plan.lanes == 1 else 1)
        """The cost of one iteration."""

    def ranges(self, axis: int = 0, part: IndexRange | None = None) -> list[IndexRange]:
        """The whole range of each loop, except for a part of one."""
        whole = [IndexRange(Expr(0), extent) for extent in self.extents]
        return whole if part is None else [*whole[:axis], part, *whole[axis + 1 :]]

    def poll(self, iterations: Expr) -> None:
        """Build a safepoint poll that accounts for so many iterations."""
        py.Poll((iterations * self.cost).udiv(COST_PER_POLL_UNIT).value)


def plan_for(
    nest: StridedNest, body: ScalarBody, accumulators: Accumulators, machine: Machine
) -> VectorPlan:
    varying, ops = body.forward_slice(nest.varying_values(body))
    counter = [value for dim, value in body.counters.items() if dim in nest.inner.dims]
    ops = [op for op in ops if not reads_a_row(op, counter, varying.__contains__)]
    types = [operand.arguments[0].type for operand in nest.varying_operands()]
    if not machine.bits:
        return VectorPlan(obstacle="vectors are not in use")
    if nest.inner.is_reduction and not accumulators.can_split:
        return VectorPlan(obstacle="its result depends on the order of the elements")
    if (unsupported := next((op for op in ops if not has_vector_form(op)), None)) is not None:
        return VectorPlan(obstacle=f"{_name_of(unsupported)} has no vector form here")
    if not LANE_TYPES.issuperset(types):
        return VectorPlan(obstacle="vectors cannot hold its elements")

    transposed = _transposed_inputs(nest, machine)
    patterns = {operand: _pattern_of(nest, operand) for operand in nest.operands}
    patterns |= dict.fromkeys(transposed, AccessPattern.CONTIGUOUS)
    strided = sum(pattern is AccessPattern.STRIDED for pattern in patterns.values())
    scalarized = [op for op in ops if not has_instruction(op) and not py.Check.of(op)]
    work = sum(cost_of(op) for op in ops if has_instruction(op))
    if obstacle := _why_not_worth_it(work + len(types) - strided, strided, scalarized):
        return VectorPlan(obstacle=obstacle)

    if nest.inner.is_reduction and not (scalarized or strided):
        inputs = [x for x in nest.varying_operands() if not x.is_output]
        widest = max((width_of(x.arguments[0].type) for x in inputs), default=64)
        if plan := _search_plan(nest, body, accumulators, patterns, machine.bits // widest):
            return plan
        if widest <= MAX_COUNTED_WIDTH and accumulators.count_by_bits():
            ops = body.forward_slice(nest.varying_values(body))[1]
            types = [x.arguments[0].type for x in inputs]

    is_heavy = work >= max(HEAVY, LANE_MOVE * len(types))
    floats = [r.type for op in ops for r in op.results if isinstance(r.type, FloatType)]
    lanes = register_lanes = machine.bits // max(map(width_of, types + floats))
    if scalarized or strided:
        lanes = min(lanes, MAX_SCALARIZED_LANES)
    elif nest.reduced and not is_heavy:
        lanes = min(lanes * _interleave_count(nest, accumulators, work, machine), MAX_LANES)
    elif len(nest.loops) == 1 and any(cost_of(op) >= FUNCTION for op in ops):
        # A polynomial waits for each of its steps. Rows, which may be short, would waste lanes.
        lanes *= 2
    if any(x.type is i1 for x in accumulators.arguments):
        # Between blocks, LLVM keeps a mask that no register holds as one scalar for each lane.
        lanes = min(lanes, machine.bits // 8)
    while lanes >= 2 * nest.inner.likely_extent and lanes > 1:
        lanes //= 2
    plan = VectorPlan(lanes, min(register_lanes, lanes), patterns=patterns, transposed=transposed)
    if lanes > register_lanes and nest.reduced:
        plan.prefetch = PREFETCH_INNER if nest.inner.is_reduction else PREFETCH_OUTER
    is_by_rows = nest.inner.is_reduction and not nest.loops[0].is_reduction
    if is_by_rows and accumulators.has_arg_reduction:
        plan.min_length = MIN_ARG_REDUCTION
    has_masks = machine.masked_bits is not None and min(map(width_of, types)) >= machine.masked_bits
    _plan_versions(plan, nest.inner, has_masks=has_masks, is_heavy=is_heavy)
    if is_by_rows and accumulators.is_dot_product and not nest.loops[-2].is_reduction:
        plan.jams = plan.tail is Tail.MASKED_LOOP and plan.register_lanes >= JAMMED_ROWS
    return plan if plan.lanes > 1 else VectorPlan(obstacle="its inner loop is too short")


def has_long_tails(plan: VectorPlan, nest: StridedNest) -> bool:
    """Whether each row may end with many scalar iterations, as rows of bytes do without masks."""
    is_long = SHORT_TAIL < plan.lanes < nest.inner.likely_extent
    return is_long and plan.tail is Tail.SCALARS and len(nest.loops) > 1


def _search_plan(
    nest: StridedNest,
    body: ScalarBody,
    accumulators: Accumulators,
    patterns: dict[OperandAccess, AccessPattern],
    lanes: int,
) -> VectorPlan | None:
    """The plan for an op that is one arg-reduction of cheap elements. `lanes` suits its inputs."""
    element = accumulators.searched
    if element is None or not nest.is_bounded:
        return None
    plan = VectorPlan(patterns=patterns, min_search=MIN_SEARCH, prefetch=PREFETCH_INNER)
    if element.type is i1:
        lanes, plan.min_search, plan.prefetch = min(4 * lanes, MAX_LANES), MIN_BOOLEAN_SEARCH, 0
    elif total_cost(body.backward_slice(element)) > MAX_SEARCH_WORK:
        return None
    if max(lanes, plan.min_search) > nest.inner.likely_extent:
        return None
    dynamic = [x for x in patterns if nest.inner.static_stride(x) is None]
    plan.assumed = {operand: nest.inner.likely_stride(operand) for operand in dynamic}
    plan.lanes = plan.register_lanes = lanes
    return plan


def _plan_versions(plan: VectorPlan, loop: StridedLoop, *, has_masks: bool, is_heavy: bool) -> None:
    """Decide what runs the tail, and what happens if a dynamic stride is not as guessed."""
    patterns = plan.patterns
    regular = (x for x in patterns if patterns[x] is not AccessPattern.STRIDED)
    dynamic = [x for x in regular if x not in plan.transposed and loop.static_stride(x) is None]
    if is_heavy and has_masks:
        plan.tail = Tail.SAME_BODY
        for x in dynamic:
            is_likely = patterns[x] is AccessPattern.CONTIGUOUS
            patterns[x] = AccessPattern.MAYBE_CONTIGUOUS if is_likely else AccessPattern.STRIDED
        return
    plan.assumed = {operand: loop.likely_stride(operand) for operand in dynamic}
    if has_masks and (plan.lanes > SHORT_TAIL or not dynamic):
        plan.tail = Tail.MASKED_LOOP
    elif plan.lanes > loop.likely_extent:
        plan.lanes = plan.register_lanes = plan.lanes // 2


def _name_of(op: Op) -> str:
    if isinstance(op, py.Libm):
        return f"'{op.function}'"
    return f"'{op.callee if isinstance(op, func.Call) else op.name}'"


def _why_not_worth_it(saved: int, strided: int, scalarized: Sequence[Op]) -> str:
    """Vectors must save more than it costs to take them apart and to put them together."""
    calls = [op for op in scalarized if not isinstance(op, memref.Load)]
    moves = strided + len(scalarized) + len(calls)
    if not moves or saved > LANE_MOVE * moves:
        return ""
    if calls:
        return f"{_name_of(calls[0])} takes one element at a time"
    return "its elements are not next to each other in memory"


def _transposed_inputs(nest: StridedNest, machine: Machine) -> dict[OperandAccess, int]:
    if nest.reduced or len(nest.loops) < 2 or nest.loops[-2].likely_extent < MAX_SQUARE:
        return {}
    real = (x for x in nest.transposed_along(nest.loops[-2]) if len(x.arguments) == 1)
    return {x: min(machine.bits // width_of(x.arguments[0].type), MAX_SQUARE) for x in real}


def _pattern_of(nest: StridedNest, operand: OperandAccess) -> AccessPattern:
    """The access pattern, if the guess at the stride is right."""
    if nest.inner.static_stride(operand) == 0:
        return AccessPattern.SCALAR
    stride = nest.inner.likely_stride(operand)
    if abs(stride) == 1:
        return AccessPattern.CONTIGUOUS if stride == 1 else AccessPattern.REVERSED
    if 1 < stride <= MAX_SHORT_STRIDE and not operand.is_output and len(operand.arguments) == 1:
        return AccessPattern.SHORT_STRIDE
    return AccessPattern.STRIDED


def _interleave_count(
    nest: StridedNest, accumulators: Accumulators, work: int, machine: Machine
) -> int:
    """Enough accumulators to hide the latency of a step, in at most half of the registers."""
    count = 4 if work <= 6 else 2
    if accumulators.has_arg_reduction:
        # Each step waits for two comparisons, but other rows can go on meanwhile.
        count = 8 if nest.loops[0].is_reduction else 4
    while count > 1 and count * len(accumulators.arguments) > machine.registers // 2:
        count //= 2
    return count
