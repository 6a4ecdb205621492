"""The cost model: roughly how long an op takes, in units of one plain instruction on a scalar.

Only speed may depend on it, with one exception: the vectoriser cuts long reductions into chunks by
their cost, so changing a number here can change the last bits of a sum.
"""

from __future__ import annotations

from collections.abc import Iterable

from dialects import arith, py
from ir.core import Op
from ir.types import IntegerType, element_type

PLAIN = 1
DIVISION = 4
LONG_DIVISION = 8
"""A division of integers that no shift or multiplication can replace."""
FUNCTION = 24
"""An elementary function, a call, an allocation, or an op of an unknown dialect."""

_PLAIN_DIALECTS = ("affine", "arith", "cf", "linalg", "llvm", "memref", "scf", "ub", "vector")
_TABLE = {
    PLAIN: "math.absf math.absi math.copysign math.ceil math.floor math.trunc math.roundeven "
    "math.rsqrt math.fma math.clampf math.isnan math.isfinite math.isinf math.ctlz math.cttz "
    "math.ctpop complex.constant complex.create complex.re complex.im complex.add complex.sub "
    "complex.neg complex.conj",
    3: "py.wrap_index",
    DIVISION: "arith.divf math.sqrt",
    6: "complex.mul",
    LONG_DIVISION: "arith.divsi arith.divui arith.remsi arith.remui arith.floordivsi "
    "arith.ceildivsi arith.ceildivui",
    FUNCTION: "arith.remf memref.alloc py.call",
}
_COSTS = {name: cost for cost, names in _TABLE.items() for name in names.split()}


def cost_of(op: Op) -> int:
    """The cost of an op. Each block inside it counts once, and as much again as a call."""
    if op.regions:
        blocks = (block for region in op.regions for block in region.blocks)
        return sum(FUNCTION + total_cost(list(block)[:-1]) for block in blocks)
    is_plain = op.dialect in _PLAIN_DIALECTS or isinstance(op, py.MayRaise | py.Broadcast)
    cost = _COSTS.get(op.name, PLAIN if is_plain else FUNCTION)
    return PLAIN if cost == LONG_DIVISION and _is_strength_reduced(op) else cost


def total_cost(ops: Iterable[Op]) -> int:
    return sum(map(cost_of, ops))


def _is_strength_reduced(division: Op) -> bool:
    """A constant divisor becomes a shift, or a product whose upper half needs twice the width."""
    divisor, type = arith.constant_int(division.operands[1]) or 0, division.result.type
    is_narrow = isinstance(element := element_type(type), IntegerType) and element.width != 64
    return divisor > 0 and (divisor.bit_count() == 1 or is_narrow)
