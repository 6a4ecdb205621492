"""Canonical patterns of the tensor dialect.

A pattern that makes a type more static casts the result back, and others then absorb the cast
where the op that uses it still verifies.
"""

from __future__ import annotations

from dialects.shaped import mixed
from dialects.shaped.extents import without_cast
from dialects.shaped.patterns import canonical_unless_marked, constant_sizes, nested_groups
from dialects.shaped.reshapes import collapsed_shape
from dialects.shaped.shapes import may_be_equal, ranked, says_as_much, shapes_agree
from dialects.shaped.slices import without
from dialects.tensor import build
from dialects.tensor.access import Extract, ExtractSlice, Insert, InsertSlice
from dialects.tensor.build import type_of
from dialects.tensor.creation import Empty, Generate, Pad, Splat, padded_shape
from dialects.tensor.shapes import Bitcast, Cast, CollapseShape, Dim, ExpandShape, Reshape
from ir.analysis.effects import has_no_effects
from ir.core import Op, Value
from ir.rewrite import canonical
from ir.types import ShapedType


@canonical
def cast_of_cast(op: Cast | Bitcast) -> Op | None:
    inner = op.source.owner
    if not isinstance(inner, Cast | Bitcast) or inner.name != op.name or inner is op:
        return None
    if not shapes_agree(inner.source.type, op.type):
        return None
    op.source = inner.source
    return op


@canonical
def read_before_cast(op: Extract | Dim) -> Op | None:
    if (source := without_cast(op.source)) is op.source:
        return None
    op.source = source
    return op


@canonical_unless_marked
def insert_before_cast(op: Insert) -> Value | None:
    if (dest := without_cast(op.dest)) is op.dest:
        return None
    return build.cast(Insert(op.value, dest, op.indices).result, op.out.type)


@canonical
def static_sizes(op: Empty | Splat | Generate) -> Value | None:
    if (sizes := constant_sizes(op.mixed_sizes)) is None:
        return None
    type, dynamic = op.type.with_shape(mixed.shape_of(sizes)), mixed.dynamic_part(sizes)
    new: Op
    match op:
        case Splat():
            new = Splat(op.value, type, dynamic)
        case Generate():
            new = Generate(type, dynamic, op.body.take())
        case Empty():
            new = Empty(type, dynamic)
    return build.cast(new.result, op.type)


@canonical
def cast_of_empty(op: Cast) -> Op | None:
    inner = op.source.owner
    if not isinstance(inner, Empty) or not says_as_much(op.type, inner.type):
        return None
    shape = type_of(op.result).shape
    sizes = [size for size, n in zip(inner.mixed_sizes, shape, strict=True) if n is None]
    return Empty(type_of(op.result), mixed.dynamic_part(sizes))


@canonical
def extract_from_generate(op: Extract) -> Value | None:
    source = op.source.owner
    if not isinstance(source, Generate) or not has_no_effects(source):
        return None
    return source.element_at(op.indices)


@canonical_unless_marked
def static_extract_slice(op: ExtractSlice) -> Value | None:
    if (found := op.window.more_static(op.source)) is None:
        return None
    source, folded = found
    type = op.type.with_shape(without(mixed.shape_of(folded.sizes), op.dropped))
    return build.cast(ExtractSlice(source, type, **folded.fields()).result, op.type)


@canonical_unless_marked
def static_insert_slice(op: InsertSlice) -> Value | None:
    if (found := op.window.more_static(op.dest)) is None:
        return None
    dest, folded = found
    part = type_of(op.source).with_shape(without(mixed.shape_of(folded.sizes), op.dropped))
    inserted = InsertSlice(build.cast(op.source, part), dest, **folded.fields())
    return build.cast(inserted.result, op.out.type)


@canonical
def overwritten_slice(op: InsertSlice) -> Op | None:
    """What was put in the same window before does not matter."""
    inner = op.dest.owner
    if not isinstance(inner, InsertSlice) or inner is op or not inner.window.is_same(op.window):
        return None
    op.dest = inner.dest
    return op


@canonical_unless_marked
def collapse_of_view(op: CollapseShape) -> Value | None:
    source, groups = without_cast(op.source), op.reassociation
    if isinstance(inner := source.owner, CollapseShape):
        source, groups = inner.source, nested_groups(groups, inner.reassociation)
    shape = collapsed_shape(ranked(source).shape, groups)
    if source is op.source or (not groups and ranked(source).size != 1):
        return None
    return build.cast(CollapseShape(source, op.type.with_shape(shape), groups).result, op.type)


@canonical_unless_marked
def expand_of_expand(op: ExpandShape) -> Op | None:
    inner = op.source.owner
    if not isinstance(inner, ExpandShape):
        return None
    groups = nested_groups(inner.reassociation, op.reassociation)
    return ExpandShape(inner.source, op.type, groups, op.output_shape, op.static_output_shape)


@canonical_unless_marked
def reshaped_splat(op: ExpandShape | CollapseShape | Reshape | ExtractSlice) -> Op | None:
    inner, type = op.source.owner, op.type
    if isinstance(inner, Splat) and isinstance(type, ShapedType) and type.is_static:
        return Splat(inner.value, type_of(op.result))
    return None


@canonical
def reshape_of_reshape(op: Reshape) -> Op | None:
    inner = op.source.owner
    if not isinstance(inner, Reshape) or inner is op:
        return None
    sizes = {t.size for t in (inner.source.type, op.type) if isinstance(t, ShapedType)}
    if len(sizes - {None}) > 1:
        return None
    op.source = inner.source
    return op


@canonical_unless_marked
def static_pad(op: Pad) -> Value | None:
    source = without_cast(op.source)
    low, high = (mixed.with_constants(side, least=0) for side in (op.mixed_low, op.mixed_high))
    shape = padded_shape(ranked(source).shape, low, high)
    unchanged = (source, low, high) == (op.source, op.mixed_low, op.mixed_high)
    if unchanged or not may_be_equal(shape, op.type.shape):
        return None
    merged = [old if new is None else new for new, old in zip(shape, op.type.shape, strict=True)]
    dynamic = mixed.dynamic_part(low), mixed.dynamic_part(high)
    static = mixed.static_part(low), mixed.static_part(high)
    new = Pad(source, op.type.with_shape(merged), *dynamic, *static, op.nofold, op.body.take())
    return build.cast(new.result, op.type)
