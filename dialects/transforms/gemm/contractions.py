"""Recognising matrix products among structured ops, and the role of each of their loops."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from dialects import arith, linalg, memref
from ir.affine import AffineConstant, AffineDim, AffineMap
from ir.core import Op, Value
from ir.types import MemRefType, Type

TINY = 512
"""A product known to need no more multiplications than this is left to the vectoriser."""

_ADDITIONS = {"arith.addf": "arith.mulf", "arith.addi": "arith.muli", "complex.add": "complex.mul"}

Axes = Sequence[int | None]
"""The loop along each axis of an operand, or None where its index is 0."""


@dataclass(frozen=True)
class Contraction:
    """`result[batch, row, column] += left[batch, row, depth] * right[batch, depth, column]`.

    `left` and `right` are the positions of operands, and the rest are loops.
    """

    op: linalg.Structured
    axes: Sequence[Axes]
    left: int
    right: int
    batch: int | None
    row: int
    column: int
    depth: int

    @property
    def element(self) -> Type:
        return memref.type_of(self.op.outputs[0]).element

    @property
    def outer(self) -> list[int]:
        """The loops that the routine does not cover, which run around its call."""
        inner = (self.batch, self.row, self.column, self.depth)
        return [loop for loop in range(self.op.loop_count) if loop not in inner]

    @property
    def has_outer_sum(self) -> bool:
        return any(loop not in self.axes[2] for loop in self.outer)

    def matrices(self) -> list[tuple[int, Axes]]:
        """The left factor, the right one and the result: each one's position, and its loops."""
        return [
            (self.left, (self.batch, self.row, self.depth)),
            (self.right, (self.batch, self.depth, self.column)),
            (2, (self.batch, self.row, self.column)),
        ]


def contraction_of(op: linalg.Structured) -> Contraction | None:
    """None for any other op, and for a product with a vector or of tiny matrices."""
    if (len(op.inputs), len(op.outputs)) != (2, 1) or op.on_tensors or not _adds_products(op):
        return None
    if not all(_is_strided(operand) for operand in op.operands) or op.enclosing(linalg.Structured):
        return None
    axes = [found for found in map(_axes_of, op.indexing_maps) if found is not None]
    if len(axes) < 3 or None in axes[2] or len(set(axes[2])) < len(axes[2]):
        return None
    extents = op.static_extents()
    long = [loop for loop, extent in enumerate(extents) if extent != 1]
    kept = [loop for loop in axes[2] if loop is not None and loop in long]
    # Vectors run along the last axis of the result, so that chooses the right factor.
    if not kept or (column := axes[2][-1]) != kept[-1]:
        return None
    left, right = (1, 0) if column in axes[0] else (0, 1)
    rows = [loop for loop in kept if loop in axes[left] and loop not in axes[right]]
    depths = [n for n in long if n in axes[left] and n in axes[right] and n not in kept]
    if column in axes[left] or not rows or not depths:
        return None
    row, depth = (
        max(reversed(loops), key=lambda n: _length(extents[n])) for loops in (rows, depths)
    )
    if math.prod(_length(extents[loop]) for loop in (row, kept[-1], depth)) <= TINY:
        return None
    batch = next((loop for loop in reversed(kept[:-1]) if loop != row), None)
    return Contraction(op, axes, left, right, batch, row, kept[-1], depth)


def _length(extent: int | None) -> int:
    return TINY if extent is None else extent


def _is_strided(operand: Value) -> bool:
    type = operand.type
    return isinstance(type, MemRefType) and type.is_strided and type.memory_space is None


def _axes_of(indexing_map: AffineMap) -> Axes | None:
    results = indexing_map.results
    if not all(isinstance(expr, AffineDim) or expr is AffineConstant(0) for expr in results):
        return None
    return [expr.position if isinstance(expr, AffineDim) else None for expr in results]


def _adds_products(op: linalg.Structured) -> bool:
    """Whether the body is `c + a * b` and no more, apart from extensions of the factors."""
    addition = op.yielded[0].owner
    if not isinstance(addition, Op) or addition.name not in _ADDITIONS:
        return False
    terms = [term.owner for term in addition.operands if term is not op.output_arguments[0]]
    if len(terms) != 1 or not isinstance(product := terms[0], Op):
        return False
    widenings = [x for x in op.body if isinstance(x, arith.ExtF | arith.ExtSI)]
    narrow: dict[Value, Value] = {widening.result: widening.input for widening in widenings}
    return (
        product.name == _ADDITIONS[addition.name]
        and {narrow.get(factor, factor) for factor in product.operands} == set(op.input_arguments)
        and set(op.body) == {*widenings, product, addition, op.body.last}
    )
