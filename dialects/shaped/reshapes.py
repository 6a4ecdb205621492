"""Ops that split axes into groups, or merge groups of axes."""

from __future__ import annotations

import math
from collections.abc import Sequence

from dialects.shaped import mixed
from dialects.shaped.extents import Axis, KnownExtents
from dialects.shaped.mixed import Index
from dialects.shaped.shapes import ranked, verify_same_element
from ir import kinds, traits
from ir.attributes import Attribute
from ir.core import Folded, Op, OpResult, Value
from ir.fields import operand, operands, prop, result_type
from ir.types import Shape, ShapedType, index

Groups = Sequence[Sequence[int]]


def collapsed_shape(shape: Shape, groups: Groups) -> Shape:
    grouped = [[shape[axis] for axis in group] for group in groups]
    return tuple(
        None if None in sizes else math.prod(size or 0 for size in sizes) for sizes in grouped
    )


class Regrouping(Op, KnownExtents, traits=traits.PURE):
    """Each group of `reassociation` lists the axes that make up one axis of the smaller rank."""

    source: Value = operand()
    type: ShapedType = result_type()
    reassociation: Groups = prop(kinds.array_of(kinds.I64_LIST))

    def verify_groups(self, expanded: ShapedType, collapsed: ShapedType) -> None:
        verify_same_element(self, expanded, collapsed)
        groups = self.reassociation
        if len(groups) != collapsed.rank:
            raise self.error(f"expected {collapsed.rank} reassociation groups, got {len(groups)}")
        if not groups:
            if any(size != 1 for size in expanded.shape):
                raise self.error("can only go to or from rank 0 when all extents are 1")
            return
        if not all(groups) or [n for group in groups for n in group] != list(range(expanded.rank)):
            raise self.error(f"expected the groups to list each axis of {expanded}, in order")
        if collapsed_shape(expanded.shape, groups) != collapsed.shape:
            raise self.error(f"cannot regroup the extents of {expanded} as those of {collapsed}")

    def fold(self, constants: Sequence[Attribute | None]) -> Folded:
        if self.source.type is self.type:
            return self.source
        inner = self.source.owner
        if not isinstance(inner, Regrouping) or inner.source.type is not self.type:
            return None
        if self.type.dynamic_count < 2:
            return inner.source
        if inner.reassociation != self.reassociation:
            return None
        # Merging and splitting again may share out a size differently between dynamic axes.
        is_fixed = isinstance(self, Collapse) or all(
            [self.type.shape[axis] for axis in group].count(None) < 2
            for group in self.reassociation
        )
        return inner.source if is_fixed else None


class Expand(Regrouping):
    """The base of `memref.expand_shape` and `tensor.expand_shape`."""

    output_shape: Sequence[Value] = operands(index)
    static_output_shape: Sequence[int] = prop(kinds.I64_ARRAY)
    format = (
        "$source $reassociation `output_shape` "
        "custom<DynamicIndexList>($output_shape, $static_output_shape) "
        "attr-dict `:` type($source) `into` type($type)"
    )

    @property
    def mixed_sizes(self) -> list[Index]:
        """The extents. Where the result's type has one, it overrides the output shape."""
        given = mixed.join(self.static_output_shape, self.output_shape)
        return [a if b is None else b for a, b in zip(given, self.type.shape, strict=True)]

    def verify(self) -> None:
        self.verify_groups(self.type, ranked(self.source))
        given = self.static_output_shape
        if len(given) != self.type.rank:
            raise self.error(f"expected an output shape of rank {self.type.rank}")
        mixed.verify_list(self, "output sizes", given, self.output_shape)

    def known_extent(self, result: OpResult, axis: int) -> Index:
        return self.mixed_sizes[axis]


class Collapse(Regrouping):
    """The base of `memref.collapse_shape` and `tensor.collapse_shape`."""

    format = "$source $reassociation attr-dict `:` type($source) `into` type($type)"

    def verify(self) -> None:
        self.verify_groups(ranked(self.source), self.type)

    def known_extent(self, result: OpResult, axis: int) -> Axis | None:
        shape = ranked(self.source).shape
        parts = [part for part in self.reassociation[axis] if shape[part] != 1]
        return Axis(self.source, parts[0]) if len(parts) == 1 else None
