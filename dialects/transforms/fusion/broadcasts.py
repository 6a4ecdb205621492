"""Makes dynamic broadcasts static, where range analysis bounds the extent by 1."""

from __future__ import annotations

from dialects import linalg, py
from dialects.shaped.extents import trace_extent
from dialects.transforms.fusion.code_motion import Motion
from ir import builder
from ir.affine import AffineConstant, AffineMap
from ir.core import Block, Value


def fold_broadcasts(block: Block, motion: Motion) -> None:
    """An axis such as that of `x[:, :1]` is either repeated or empty, so its index is always 0."""
    for op in block:
        if isinstance(op, linalg.Generic) and op.is_parallel:
            for position in range(len(op.inputs)):
                _fold(op, position, motion)


def _fold(op: linalg.Generic, position: int, motion: Motion) -> None:
    view = op.operands[position].owner
    # The outputs must give each loop its extent.
    if not isinstance(view, py.Broadcast) or not any(m.is_permutation for m in op.output_maps):
        return
    source, sizes = view.source, list(view.sizes)
    indices = list(op.indexing_maps[position].results)
    for axis, size in enumerate(sizes):
        extent = trace_extent(source, axis)
        if size is not None and isinstance(extent, Value) and motion.is_at_most(extent, 1):
            sizes[axis], indices[axis] = None, AffineConstant(0)
    if sizes != list(view.sizes):
        with builder.before(op):
            op.set_operand(position, py.broadcast(source, sizes))
        maps = list(op.indexing_maps)
        maps[position] = AffineMap(op.loop_count, 0, indices)
        op.indexing_maps = maps
