"""Whether to run the inner loop of a nest on vectors, and on which."""

from __future__ import annotations

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from dialects import arith, func, memref, py
from dialects.lowering.elementary import APPROXIMATED
from dialects.transforms.machine import Machine
from dialects.transforms.vectorize.access import Pace
from dialects.transforms.vectorize.body import Body
from dialects.transforms.vectorize.lanes import (
    LANE_TYPES,
    has_instruction,
    has_vector_form,
    is_long_division,
    width_of,
)
from dialects.transforms.vectorize.nest import Nest, Stream
from dialects.transforms.vectorize.totals import Totals
from ir.core import Op, Value
from ir.types import FloatType

# Costs, in units of one plain instruction on a scalar.
DIVISION = 4
FUNCTION = 24
"""An elementary function, or a call."""
MOVING_A_LANE = 4
"""Fetching one lane from memory, or taking it through a scalar op."""
HEAVY = 24
"""Beside a body of this cost, masks and tests of strides do not matter, but a second copy does."""

MAX_LANES = 64
MAX_SCALARISED_LANES = 16
MAX_SQUARE = 8
MAX_SPACING = 4
SHORT_TAIL = 8
"""Where there is a scalar loop anyway, it may as well do a tail of up to this length."""
SHORTEST_CONTEST = 24
"""Finding the winner among the lanes of an argmax takes as long as so many scalar steps."""
PREFETCH_ALONG = 4096
PREFETCH_ACROSS = 512
"""Less, since several rows are under way at once."""


class Tail(enum.Enum):
    """What does the iterations that are too few to fill a vector.

    Never a mask on every access: processors do not prefetch as well for masked loads.
    """

    SCALARS = enum.auto()
    """The scalar loop."""
    MASKED_LOOP = enum.auto()
    """A second loop, on one register at a time."""
    SAME_BODY = enum.auto()
    """The vector loop, which chooses between plain and masked accesses as it goes."""


@dataclass
class Plan:
    lanes: int = 1
    register_lanes: int = 1
    """A vector may take several registers, to have as many accumulators."""
    tail: Tail = Tail.SCALARS
    paces: dict[Stream, Pace] = field(default_factory=dict)
    presumed: Mapping[Stream, int] = field(default_factory=dict)
    """The vector loop runs only if these turn out to have these strides."""
    staged: Mapping[Stream, int] = field(default_factory=dict)
    """Inputs to transpose a tile at a time, with the side of the squares that registers turn."""
    shortest: int = 0
    """The vector loop runs only on rows of at least this length."""
    prefetch: int = 0
    """A light reduction does little but wait for memory, so it asks for these bytes ahead."""
    obstacle: str = ""
    """Why there is one lane."""

    def summary(self) -> str:
        if self.obstacle:
            return f"not vectorised: {self.obstacle}"
        manner = ", transposing in tiles" if self.staged else ""
        proviso = ", where its strides turn out as expected" if self.presumed else ""
        return f"vectorised, {self.lanes} elements at a time{manner}{proviso}"


def cost_of(op: Op) -> int:
    if op.regions:
        return sum(map(cost_of, op.children()))
    if op.name in APPROXIMATED or not (has_instruction(op) or py.Check.of(op)):
        return 1 if op.dialect in ("memref", "complex") or not op.operands else FUNCTION
    if is_long_division(op):
        return 2 * DIVISION
    return DIVISION if isinstance(op, arith.DivF) or op.name == "math.sqrt" else 1


def _moving_streams(nest: Nest) -> list[Stream]:
    return [s for s in nest.streams if s.is_output or nest.inner.static_stride(s) != 0]


def moving_values(nest: Nest, body: Body) -> list[Value]:
    """The arguments of the body that differ from one step of the inner loop to the next."""
    parts = [part for stream in _moving_streams(nest) for part in body.arguments[stream.position]]
    return parts + [body.counters[dim] for dim in nest.inner.dims if dim in body.counters]


def plan_for(nest: Nest, body: Body, totals: Totals, machine: Machine) -> Plan:
    ops = body.reached_from(moving_values(nest, body))[1]
    types = [body.arguments[stream.position][0].type for stream in _moving_streams(nest)]
    if not machine.bits:
        return Plan(obstacle="vectors are not in use")
    if nest.inner.is_reduction and not totals.can_split:
        return Plan(obstacle="its result depends on the order of the elements")
    if (unsupported := next((op for op in ops if not has_vector_form(op)), None)) is not None:
        return Plan(obstacle=f"{_name_of(unsupported)} has no vector form here")
    if not LANE_TYPES.issuperset(types):
        return Plan(obstacle="vectors cannot hold its elements")

    staged = _staged(nest, body, machine)
    paces = {s: Pace.DENSE if s in staged else _pace(nest, body, s) for s in nest.streams}
    strided = sum(pace is Pace.STRIDED for pace in paces.values())
    piecemeal = [op for op in ops if not has_instruction(op) and not py.Check.of(op)]
    work = sum(cost_of(op) for op in ops if has_instruction(op))
    if obstacle := _why_not_worth_it(work + len(types) - strided, strided, piecemeal):
        return Plan(obstacle=obstacle)

    is_heavy = work >= max(HEAVY, MOVING_A_LANE * len(types))
    floats = [r.type for op in ops for r in op.results if isinstance(r.type, FloatType)]
    lanes = register_lanes = machine.bits // max(map(width_of, types + floats))
    if piecemeal or strided:
        lanes = min(lanes, MAX_SCALARISED_LANES)
    elif nest.totals and not is_heavy:
        lanes = min(lanes * _accumulators(nest, totals, work, machine), MAX_LANES)
    while lanes >= 2 * nest.inner.likely_extent and lanes > 1:
        lanes //= 2
    plan = Plan(lanes, min(register_lanes, lanes), paces=paces, staged=staged)
    if lanes > register_lanes:
        plan.prefetch = PREFETCH_ALONG if nest.inner.is_reduction else PREFETCH_ACROSS
    if nest.inner.is_reduction and not nest.loops[0].is_reduction and totals.has_extremes:
        plan.shortest = SHORTEST_CONTEST

    has_masks = machine.masked_bits is not None and min(map(width_of, types)) >= machine.masked_bits
    regular = [s for s in paces if paces[s] is not Pace.STRIDED and s not in staged]
    unsure = [stream for stream in regular if nest.inner.static_stride(stream) is None]
    if is_heavy and has_masks:
        plan.tail = Tail.SAME_BODY
        paces.update({s: Pace.EITHER if paces[s] is Pace.DENSE else Pace.STRIDED for s in unsure})
    else:
        plan.presumed = {stream: nest.inner.likely_stride(stream) for stream in unsure}
        if has_masks and (lanes > SHORT_TAIL or not unsure):
            plan.tail = Tail.MASKED_LOOP
        elif lanes > nest.inner.likely_extent:
            plan.lanes = plan.register_lanes = lanes // 2
    return plan if plan.lanes > 1 else Plan(obstacle="its inner loop is too short")


def _name_of(op: Op) -> str:
    if isinstance(op, py.Libm):
        return f"'{op.function}'"
    return f"'{op.callee if isinstance(op, func.Call) else op.name}'"


def _why_not_worth_it(saved: int, strided: int, piecemeal: Sequence[Op]) -> str:
    """Vectors must save more than it costs to take them apart and to put them together."""
    calls = [op for op in piecemeal if not isinstance(op, memref.Load)]
    moves = strided + len(piecemeal) + len(calls)
    if not moves or saved > MOVING_A_LANE * moves:
        return ""
    if calls:
        return f"{_name_of(calls[0])} takes one element at a time"
    return "its elements are not next to each other in memory"


def _staged(nest: Nest, body: Body, machine: Machine) -> dict[Stream, int]:
    if nest.totals or len(nest.loops) < 2 or nest.loops[-2].likely_extent < MAX_SQUARE:
        return {}
    parts = {stream: body.arguments[stream.position] for stream in nest.crossing(nest.loops[-2])}
    return {
        stream: min(machine.bits // width_of(own[0].type), MAX_SQUARE)
        for stream, own in parts.items()
        if len(own) == 1
    }


def _pace(nest: Nest, body: Body, stream: Stream) -> Pace:
    """How the operand lies, if its stride is what it is likely to be."""
    if nest.inner.static_stride(stream) == 0:
        return Pace.SINGLE
    stride = nest.inner.likely_stride(stream)
    if 1 < stride <= MAX_SPACING and not stream.is_output:
        return Pace.SPACED if len(body.arguments[stream.position]) == 1 else Pace.STRIDED
    return {1: Pace.DENSE, -1: Pace.REVERSED}.get(stride, Pace.STRIDED)


def _accumulators(nest: Nest, totals: Totals, work: int, machine: Machine) -> int:
    """Enough to hide the latency of each step, while leaving half of the registers free."""
    count = 4 if work <= 6 else 2
    if totals.has_extremes:
        # Each step waits for two comparisons, but other rows can go on meanwhile.
        count = 8 if nest.loops[0].is_reduction else 4
    while count > 1 and count * len(totals.arguments) > machine.registers // 2:
        count //= 2
    return count
