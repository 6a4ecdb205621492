"""Which values may be the dimensions and symbols of an affine expression.

A symbol is fixed throughout the nearest affine scope, such as a function. A dimension may also
depend, affinely, on the induction variables of the affine loops in that scope.
"""

from __future__ import annotations

from collections.abc import Sequence

from dialects import memref
from dialects.shaped.extents import DimOp
from dialects.shaped.shapes import ranked
from ir import traits
from ir.affine import AffineMap, IntegerSet
from ir.analysis.effects import is_speculatable
from ir.core import Op, OpResult, Region, Value
from ir.interfaces import LoopLike
from ir.types import index

AFFINE_LOOP = traits.new_trait()
"""The loop's induction variables are dimensions."""
KEEPS_DIMS = traits.new_trait()
"""The op's results are dimensions if its operands are."""
COMPUTES_INDEX = traits.new_trait()
"""The op's results are symbols if its operands are, even where it may divide by zero."""

_UPSTREAM_SCOPES = frozenset(["gpu.func", "gpu.launch", "shape.func", "test.affine_scope"])
"""The affine scopes among upstream's ops that are not declared here."""


class AffineScope:
    """The affine scope around an op."""

    def __init__(self, op: Op) -> None:
        self.top_regions: set[Region | None] = set()
        """The scope's own region, and those around it whose values it can see."""
        inner = op
        for outer in op.ancestors():
            is_scope = outer.has(traits.AFFINE_SCOPE) or outer.name in _UPSTREAM_SCOPES
            if inner.parent and (self.top_regions or is_scope):
                self.top_regions.add(inner.parent.parent)
                if outer.has(traits.ISOLATED):
                    break
            inner = outer

    def is_symbol(self, value: Value) -> bool:
        pending, seen = [value], {value}
        while pending:
            inputs = self._symbol_inputs(pending.pop())
            if inputs is None:
                return False
            pending += [value for value in inputs if value not in seen]
            seen.update(inputs)
        return True

    def _symbol_inputs(self, value: Value) -> Sequence[Value] | None:
        """The values that must be symbols for this to be one, or None if it cannot be."""
        if value.type is not index:
            return None
        if value.block is not None and value.block.parent in self.top_regions:
            return ()
        op = value.owner
        if isinstance(op, DimOp):
            return _extent_inputs(op)
        if isinstance(op, Op) and (op.has(COMPUTES_INDEX) or is_speculatable(op)):
            return op.operands
        return None

    def is_dim(self, value: Value) -> bool:
        pending, seen = [value], {value}
        while pending:
            value = pending.pop()
            op = value.owner
            if _is_induction_variable(value) or self.is_symbol(value):
                continue
            if not isinstance(op, Op) or not op.has(KEEPS_DIMS):
                return False
            pending += [value for value in op.operands if value not in seen]
            seen.update(op.operands)
        return True

    def varies(self, value: Value) -> bool:
        """Whether the value is a dimension, and no symbol."""
        return not self.is_symbol(value) and self.is_dim(value)


def _is_induction_variable(value: Value) -> bool:
    loop = None if isinstance(value, OpResult) or not value.block else value.block.parent_op
    if not isinstance(loop, LoopLike) or not loop.has(AFFINE_LOOP):
        return False
    return any(value is induction.variable for induction in loop.inductions())


def _extent_inputs(dim: DimOp) -> Sequence[Value] | None:
    source = dim.source
    parent = source.block.parent_op if source.block else None
    if parent is not None and parent.has(traits.AFFINE_SCOPE):
        return ()
    while isinstance(source.owner, memref.Cast):
        source = source.owner.source
    maker = source.owner
    if dim.axis is None or not isinstance(maker, memref.Alloc | memref.SubView | memref.View):
        return None
    if ranked(source).shape[dim.axis] is not None:
        return ()
    size = maker.known_extent(maker.result, dim.axis)
    return [size] if isinstance(size, Value) else ()


def verify_count(op: Op, map: AffineMap | IntegerSet, values: Sequence[Value]) -> None:
    if len(values) != map.input_count:
        raise op.error(f"has {len(values)} operands for {map.input_count} dimensions and symbols")


def verify_inputs(op: Op, map: AffineMap | IntegerSet, values: Sequence[Value]) -> None:
    """Check that `values` can be the dimensions, and then the symbols, of a map or set."""
    verify_count(op, map, values)
    scope = AffineScope(op)
    if not all(scope.is_dim(value) for value in values[: map.dim_count]):
        raise op.error("operand cannot be used as a dimension id")
    if not all(scope.is_symbol(value) for value in values[map.dim_count :]):
        raise op.error("operand cannot be used as a symbol")
