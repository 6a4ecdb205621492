"""`lower-vector`: reduce the higher-level vector ops to those that have an LLVM instruction.

Transfers become loads and stores of rows, and products and reductions become elementwise ops.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import get_args

from dialects import vector
from dialects.lowering.vector import products, transfers
from dialects.vector.common import rank_of
from ir.conversion import Converter, Rules, Target, convert
from ir.core import Op, Value
from ir.passes.manager import register_pass
from ir.rewrite import Replacement
from ir.types import VectorType

HighLevel = (
    vector.TransferRead
    | vector.TransferWrite
    | vector.Contract
    | vector.OuterProduct
    | vector.MultiReduction
    | vector.Scan
)
LowLevelAtRankOne = vector.MaskedLoad | vector.MaskedStore | vector.Reduction
RULES = Rules()
# The rules unroll, so a far larger vector would take hours rather than fail.
MAX_ELEMENTS = 1 << 16


@register_pass("lower-vector")
def lower_vector(root: Op) -> None:
    """Lower transfers, contractions, reductions along axes, scans and masks. Needs memrefs."""
    target = Target(
        illegal=[vector.Mask, *get_args(HighLevel)],
        dynamic=dict.fromkeys(get_args(LowLevelAtRankOne), _has_rank_one),
    )
    convert(root, RULES, target)


def _has_rank_one(op: LowLevelAtRankOne) -> bool:
    return rank_of((op.source if isinstance(op, vector.Reduction) else op.mask).type) == 1


def _check_unrollable(op: Op) -> None:
    for value in (*op.operands, *op.results):
        if not isinstance(type := value.type, VectorType):
            continue
        if any(type.scalable):
            raise op.error(f"cannot be lowered: {type} is scalable")
        if (type.size or 0) > MAX_ELEMENTS:
            raise op.error(f"cannot be lowered: {type} has more than {MAX_ELEMENTS} elements")


def _lower(op: Op, mask: Value | None = None, passthru: Value | None = None) -> Replacement:
    """Build what an op does to the lanes that `mask` selects, or to all."""
    _check_unrollable(op)
    match op:
        case vector.TransferRead():
            return transfers.read(op, mask, passthru)
        case vector.TransferWrite():
            transfers.write(op, mask)
            return ()
        case vector.MaskedLoad() | vector.MaskedStore():
            return transfers.access_rows(op)
        case vector.Gather():
            both = transfers.intersect(op.mask, mask) or op.mask
            return vector.Gather(op.base, op.offsets, op.indices, both, op.pass_thru, op.alignment)
        case vector.Contract():
            return products.contract(op, mask)
        case vector.OuterProduct():
            return products.outer_product(op, mask)
        case vector.Reduction():
            return products.reduction(op, mask)
        case vector.MultiReduction():
            return products.multi_reduction(op, mask)
        case vector.Scan():
            return products.scan(op)
    return None


@RULES.add
def lower_masked(op: vector.Mask, _: Converter) -> Replacement:
    if op.masked is None:
        yielded: Sequence[Value] = next(op.children()).operands
        if op.passthru is None:
            return yielded
        return products.select(op.mask, yielded[0], op.passthru)
    return _lower(op.masked, op.mask, op.passthru)


@RULES.add
def lower_unmasked(op: HighLevel | LowLevelAtRankOne, _: Converter) -> Replacement:
    return _lower(op)
