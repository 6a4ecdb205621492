"""How long a nest takes in scalar code and on lanes, in the units of `analysis/cost.py`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from dialects import arith, memref, py, scf
from dialects.analysis.cost import DIVISION, FUNCTION, LONG_DIVISION, cost_of
from dialects.lowering.elementary import APPROXIMATED
from dialects.transforms.machine import Machine
from dialects.transforms.spmd.divergence import Divergence, is_poison
from dialects.transforms.spmd.emit import is_flattened
from dialects.transforms.spmd.memory import Layout, layout_of
from dialects.transforms.spmd.nest import Nest, is_assumed
from dialects.transforms.spmd.phases import Phase
from dialects.transforms.vectorize.lanes import has_instruction, width_of
from ir import traits
from ir.core import Block, Op, Value
from ir.types import FloatType, i1, i64

TYPICAL_TRIPS = 24
DEEP_TRIPS = 8
"""Inside two loops, a third is often over a window, some coordinates or the channels of a pixel."""
LATENCY = 3
"""How many times its cost an op takes when the next iteration waits for its result."""
FLOAT_LATENCY = 9
MEMORY_LATENCY = 12
"""That of loading what the iteration before has stored."""
BRANCH = 3
"""That of a branch on data, which is at times mispredicted."""
VECTOR_OP = 1.3
"""A vector instruction beside a scalar one, of which more run at once."""
DIVERGENCE = 1.3
"""How much longer the slowest lane takes than the average one."""
SEARCH_DIVERGENCE = 4
"""The same for a search, which most lanes leave at once."""
BLOCK = 24
"""That of starting a block of iterations, or a loop that LLVM has vectorised."""
MAX_LANES = 32

_PER_LANE = {Layout.STRIDED: 2.5, Layout.SCATTERED: 5}
_MASKED_PER_LANE = 6


def trips_of(loop: Op) -> float:
    known = loop.trip_count if isinstance(loop, scf.For) else None
    if known is not None:
        return known
    return DEEP_TRIPS if isinstance(loop, scf.For) and is_deep(loop) else TYPICAL_TRIPS


def is_deep(loop: scf.For) -> bool:
    around = [op for op in loop.ancestors() if isinstance(op, scf.For) and op.trip_count is None]
    return loop.trip_count is None and len(around) >= 2


def _divergence(loop: Op) -> float:
    """A `break` on a test of integers is taken for a search, and one on floats for convergence."""
    ops = list(loop.walk())
    breaks = any(is_poison(value) for op in ops for value in op.operands)
    is_search = breaks and not any(isinstance(op, arith.CmpF) for op in ops)
    return SEARCH_DIVERGENCE if is_search else DIVERGENCE


def _blocks(op: Op) -> list[Block]:
    return [block for region in op.regions for block in region.blocks]


def _is_free(op: Op) -> bool:
    return bool(op.traits & (traits.TERMINATOR | traits.CONSTANT)) or isinstance(
        op, arith.IndexCast
    )


def _full_cost(op: Op) -> float:
    """An elementary function or a division takes longer than the shared model says."""
    cost = cost_of(op)
    return cost * (2 if cost >= FUNCTION else 3 if cost >= DIVISION else 1)


def scalar_cost(ops: Iterable[Op], loops: Mapping[Op, float] = {}) -> float:
    """`loops` has the costs of those that are not to be taken for scalar."""
    total = 0.0
    for op in ops:
        if op in loops:
            total += loops[op]
        elif isinstance(op, scf.For | scf.While):
            total += trips_of(op) * iteration_cost(op, loops)
        elif is_assumed(op):
            total += 1 + scalar_cost(op.regions[0].entry, loops)
        elif isinstance(op, scf.If):
            total += BRANCH + 0.7 * sum(scalar_cost(block, loops) for block in _blocks(op))
        elif not _is_free(op):
            total += _full_cost(op)
    return total


def iteration_cost(loop: Op, loops: Mapping[Op, float] = {}) -> float:
    return max(1 + sum(scalar_cost(block, loops) for block in _blocks(loop)), recurrence(loop))


def recurrence(loop: Op) -> float:
    """The latency of the longest chain of ops from one iteration to the next."""
    depth: dict[Value, float] = {value: 0 for block in _blocks(loop) for value in block.arguments}
    if isinstance(loop, scf.For):
        del depth[loop.variable]
    for op in (op for block in _blocks(loop) for op in block.walk()):
        waits = [depth[value] for value in op.operands if value in depth]
        if waits and not op.regions:
            is_float = any(isinstance(value.type, FloatType) for value in op.results)
            own = 0 if _is_free(op) else max(LATENCY * cost_of(op), is_float * FLOAT_LATENCY)
            holder = op.parent_op if op.traits & traits.TERMINATOR else op
            depth.update(dict.fromkeys(holder.results if holder else (), max(waits) + own))
    return max((depth.get(value, 0) for value in loop.results), default=0)


def choose_lanes(nest: Nest, machine: Machine) -> int:
    """Several vectors at once hide latency, as long as what they carry fits the registers."""
    loops = [op for op in nest.loop.walk() if isinstance(op, scf.For | scf.While)]
    hottest = max(reversed(loops), key=lambda op: len([*op.ancestors()]))
    varying = nest.divergence.is_varying
    values = [v for op in hottest.walk() for v in op.results if varying(v) and v.type is not i1]
    floats = [value for value in values if isinstance(value.type, FloatType)]
    width = max((width_of(value.type) for value in floats or values), default=64)
    carried = sum(map(varying, hottest.regions[0].entry.arguments))
    is_heavy = any(op.name in APPROXIMATED for op in hottest.walk())
    diverges = hottest is not nest.loop and nest.divergence.diverges(hottest)
    is_crowded = 4 * (carried + 1) >= machine.registers
    vectors = 2 if is_heavy or is_crowded or (diverges and isinstance(hottest, scf.While)) else 4
    lanes = min(vectors * machine.bits // width, MAX_LANES)
    while lanes > max(nest.loop.trip_count or MAX_LANES, machine.bits // width):
        lanes //= 2
    return lanes


def cost_on_lanes(nest: Nest, lanes: int, machine: Machine) -> float:
    """That of one iteration."""
    estimator = LaneEstimator(nest.divergence, lanes, machine)
    tail = nest.phases.holding(Phase.TAIL)
    total = estimator.of(nest.loop.body.entry, skipped=set(tail)) + BLOCK / lanes
    if not tail and len(nest.reductions) == len(nest.loop.carried):
        return total
    conditions = {op.parent_op for op in tail}
    serial = scalar_cost(tail) + 2 + BRANCH * len(conditions - {nest.loop})
    is_chained = any(each.is_carried_by(nest.loop) for each in nest.phases.dependences)
    return total + max(serial, recurrence(nest.loop), is_chained * MEMORY_LATENCY)


class LaneEstimator:
    """Costs are for each lane."""

    def __init__(self, divergence: Divergence, lanes: int, machine: Machine) -> None:
        self.divergence, self.lanes, self.machine = divergence, lanes, machine

    def of(self, block: Block, masked: bool = False, skipped: set[Op] | None = None) -> float:
        return sum(self._of_op(op, masked, skipped) for op in block if op not in (skipped or ()))

    def _of_op(self, op: Op, masked: bool, skipped: set[Op] | None) -> float:
        divergence = self.divergence
        if op.regions:
            diverges = divergence.diverges(op)
            inside = sum(self.of(block, masked or diverges, skipped) for block in _blocks(op))
            blends = diverges * self._mask() * (1 + len(op.results))
            if isinstance(op, scf.If):
                tests = diverges * sum(not is_flattened(block) for block in _blocks(op))
                return inside + blends + (1 + tests * BRANCH) / self.lanes
            each = max(inside + blends + 2 / self.lanes, recurrence(op) / self.lanes)
            return trips_of(op) * each * (_divergence(op) if diverges else 1) + 8 * blends
        if _is_free(op) or isinstance(op, memref.Alloc):
            return 0
        if isinstance(op, memref.Load | memref.Store):
            return self._of_access(op, masked)
        is_check = py.Check.of(op) is not None and not divergence.is_uniform(*op.operands)
        if not is_check and not any(map(divergence.is_varying, op.results)):
            return _full_cost(op) / self.lanes
        width = max(width_of(value.type) for value in (*op.operands, *op.results))
        if is_check:
            return self._vector(width) + self._mask()
        if not has_instruction(op):
            return _full_cost(op) + 3
        if op.name in APPROXIMATED:
            return FUNCTION * self._vector(width)
        is_conversion = isinstance(op, arith.SIToFP | arith.FPToSI | arith.UIToFP | arith.FPToUI)
        if (
            is_conversion
            and self.machine.bits == 256
            and i64 in (op.result.type, op.operands[0].type)
        ):
            return 3
        is_product = isinstance(op, arith.MulI) and width == 64 and op.rhs.constant is None
        is_long = is_product or cost_of(op) == LONG_DIVISION
        return (_full_cost(op) + 5 * is_long) * self._vector(width)

    def _of_access(self, op: memref.Load | memref.Store, masked: bool) -> float:
        layout = layout_of(op, self.divergence)
        width = width_of(memref.type_of(op.memref).element)
        if layout is Layout.UNIFORM:
            return 1 / self.lanes
        if layout in _PER_LANE:
            return _MASKED_PER_LANE if masked else _PER_LANE[layout]
        if not masked or op.memref in self.divergence.private:
            return self._vector(width)
        has_masks = width >= (self.machine.masked_bits or 128)
        return (
            self._vector(width) * (2 if isinstance(op, memref.Load) else 6)
            if has_masks
            else _MASKED_PER_LANE
        )

    def _mask(self) -> float:
        """An op on a mask. Without mask registers, LLVM packs and unpacks it each time."""
        return self._vector(64) * (1 if self.machine.masked_bits == 8 else 2)

    def _vector(self, width: int) -> float:
        return VECTOR_OP * max(width / self.machine.bits, 1 / self.lanes)
