"""Roughly how long scalar ops take, in additions."""

from __future__ import annotations

from collections.abc import Iterable

from ir.core import Op

COSTLY = 100
"""Of a transcendental function, a division of integers, and whatever else is not listed."""

_NAMES = {
    1: "math.absf math.absi math.fma linalg.index complex.re complex.im complex.create "
    "complex.add complex.sub complex.neg complex.conj",
    3: "py.wrap_index",
    6: "complex.mul",
    8: "arith.divf math.sqrt memref.load",
    16: "math.rsqrt",
}
_COSTS = {name: cost for cost, names in _NAMES.items() for name in names.split()}


def cost_of(ops: Iterable[Op]) -> int:
    return sum(_COSTS.get(op.name, 1 if _is_plain_arithmetic(op) else COSTLY) for op in ops)


def _is_plain_arithmetic(op: Op) -> bool:
    return op.dialect == "arith" and "div" not in op.name and "rem" not in op.name
