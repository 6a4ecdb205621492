"""Canonical patterns of the memref dialect.

A pattern that makes a type more static casts the result back, and others then absorb the cast
where the op that uses it still verifies. Extents may conflict in code that a check keeps from
running, and there the cast stays.
"""

from __future__ import annotations

from collections.abc import Sequence

from dialects.memref import build, layouts
from dialects.memref.access import Copy, Load, Store
from dialects.memref.atomics import AtomicRMW
from dialects.memref.layouts import type_of
from dialects.memref.queries import Dim, ExtractAlignedPointerAsIndex, ExtractStridedMetadata
from dialects.memref.storage import Alloca, AllocaScope, Allocation, Dealloc
from dialects.memref.transfers import Prefetch
from dialects.memref.views import (
    Cast,
    CollapseShape,
    ExpandShape,
    ReinterpretCast,
    SubView,
    Transpose,
    View,
)
from dialects.shaped import mixed
from dialects.shaped.extents import trace_extent, without_cast
from dialects.shaped.mixed import Index
from dialects.shaped.patterns import canonical_unless_marked, constant_sizes, nested_groups
from dialects.shaped.shapes import shapes_agree, static_facts
from dialects.shaped.slices import Window
from ir.core import Op, Value
from ir.rewrite import Replacement, canonical
from ir.types import MemRefType, Type


def _ranked_source(buffer: Value) -> Value:
    """The source of any cast from a ranked memref, or else `buffer`."""
    cast = buffer.owner
    if isinstance(cast, Cast) and isinstance(cast.source.type, MemRefType):
        return cast.source
    return buffer


def _cast_or_undo(new: Value, type: Type) -> Value | None:
    """Cast a view that has just been built, or erase it if its type rules that out."""
    if new.type is type or layouts.can_cast(new.type, type):
        return build.cast(new, type)
    if isinstance(new.owner, Op):
        new.owner.erase()
    return None


@canonical
def static_allocation(op: Allocation) -> Value | None:
    sizes = constant_sizes(op.mixed_sizes)
    if sizes is None or op.type.layout is not None:
        return None
    new = type(op)(op.type.with_shape(mixed.shape_of(sizes)), mixed.dynamic_part(sizes))
    new.alignment, new.attributes = op.alignment, op.attributes
    return _cast_or_undo(new.result, op.type)


def _only_writes(user: Op, buffer: Value) -> bool:
    match user:
        case Store(value=source) | Copy(source=source):
            return source is not buffer
    return isinstance(user, Dealloc)


@canonical
def write_never_read(op: Store | Copy | Dealloc) -> Replacement:
    """Drop a write to a buffer that nothing reads. With the last one goes the buffer itself."""
    buffer = op.target if isinstance(op, Copy) else op.memref
    if not isinstance(buffer.owner, Allocation):
        return None
    # Look at the last user first, as it is the likeliest to read.
    return () if all(_only_writes(user, buffer) for user in reversed(buffer.users)) else None


@canonical
def scope_without_allocas(op: AllocaScope) -> Sequence[Value] | None:
    end = op.body.entry.last
    if end is None or op.find(Alloca):
        return None
    values = end.operands
    end.erase()
    op.body.entry.inline_before(op)
    return values


@canonical
def cast_of_cast(op: Cast) -> Op | None:
    source = _ranked_source(op.source)
    if source is op.source or not layouts.can_cast(source.type, op.type):
        return None
    op.source = source
    return op


@canonical
def access_before_cast(op: Load | Store | Dealloc | Prefetch | AtomicRMW) -> Op | None:
    buffer = _ranked_source(op.memref) if isinstance(op, Dealloc) else without_cast(op.memref)
    if buffer is op.memref:
        return None
    op.memref = buffer
    return op


@canonical
def query_before_cast(
    op: Dim | ExtractAlignedPointerAsIndex | ExtractStridedMetadata | View,
) -> Op | None:
    source = without_cast(op.source)
    if source is op.source or (isinstance(op, View) and type_of(source).layout):
        return None
    op.source = source
    return op


@canonical
def simplify_copy(op: Copy) -> Replacement:
    is_empty = any(isinstance(v.type, MemRefType) and 0 in v.type.shape for v in op.operands)
    if is_empty or op.source is op.target:
        return ()
    source, target = without_cast(op.source), without_cast(op.target)
    if (source, target) == op.operands or not shapes_agree(source.type, target.type):
        return None
    op.set_operands((source, target))
    return op


@canonical_unless_marked
def whole_subview(op: SubView) -> Value | None:
    if op.dropped or not op.window.covers(op.source):
        return None
    fits = op.source.type is op.type or layouts.can_cast(op.source.type, op.type)
    return build.cast(op.source, op.type) if fits else None


@canonical_unless_marked
def static_subview(op: SubView) -> Value | None:
    if (found := op.window.more_static(op.source)) is None:
        return None
    source, window = found
    return _cast_or_undo(build.subview(source, *window, drop=op.dropped), op.type)


@canonical_unless_marked
def reinterpret_base(op: ReinterpretCast) -> Op | None:
    """Only the base of the source matters, and views share theirs."""
    inner = op.source.owner
    if not isinstance(inner, Cast | SubView | ReinterpretCast | Transpose) or inner is op:
        return None
    op.source = inner.source
    return op


@canonical_unless_marked
def reassembled(op: ReinterpretCast) -> Value | None:
    """A memref that is taken apart and put together unchanged is itself."""
    parts = op.source.owner
    if not isinstance(parts, ExtractStridedMetadata):
        return None
    given = (*op.mixed_sizes, *op.mixed_strides, op.mixed_offset)
    facts = static_facts(type_of(parts.source))
    values = (*parts.sizes, *parts.strides, parts.offset)
    if len(given) != len(facts) or not layouts.can_cast(parts.source.type, op.type):
        return None
    for item, fact, value in zip(given, facts, values, strict=True):
        if item is not value and (fact is None or mixed.known(item) != fact):
            return None
    return build.cast(parts.source, op.type)


@canonical_unless_marked
def static_reinterpret(op: ReinterpretCast) -> Value | None:
    (offset,) = mixed.with_constants(op.mixed_offsets, least=0)
    sizes = mixed.with_constants(op.mixed_sizes, least=0)
    strides = mixed.with_constants(op.mixed_strides)
    if Window([offset], sizes, strides) == op.window:
        return None
    return _cast_or_undo(build.reinterpret(op.source, offset, sizes, strides), op.type)


@canonical_unless_marked
def transpose_of_view(op: Transpose) -> Value | None:
    source, axes = without_cast(op.source), op.axes
    if isinstance(inner := source.owner, Transpose):
        source, axes = inner.source, [inner.axes[axis] for axis in axes]
    if source is op.source:
        return None
    if list(axes) == sorted(axes) and layouts.can_cast(source.type, op.type):
        return build.cast(source, op.type)
    return _cast_or_undo(build.transpose(source, axes), op.type)


@canonical_unless_marked
def collapse_of_view(op: CollapseShape) -> Value | None:
    source, groups = without_cast(op.source), op.reassociation
    if isinstance(inner := source.owner, CollapseShape):
        source, groups = inner.source, nested_groups(groups, inner.reassociation)
    if source is op.source or layouts.collapsed_type(type_of(source), groups) is None:
        return None
    return _cast_or_undo(build.collapse(source, groups), op.type)


@canonical_unless_marked
def expand_of_expand(op: ExpandShape) -> Value | None:
    inner = op.source.owner
    if not isinstance(inner, ExpandShape):
        return None
    groups = nested_groups(inner.reassociation, op.reassociation)
    if layouts.expanded_type(type_of(inner.source), groups, op.type.shape) is not op.type:
        return None
    return ExpandShape(
        inner.source, op.type, groups, op.output_shape, op.static_output_shape
    ).result


@canonical
def metadata_of_reinterpret(op: ExtractStridedMetadata) -> Sequence[Value] | None:
    view = op.source.owner
    if not isinstance(view, ReinterpretCast) or not layouts.StridedMemRef.accepts(view.source.type):
        return None
    base = view.source
    if not isinstance(base.owner, ExtractStridedMetadata):
        base = ExtractStridedMetadata(base).base
    return [base, *mixed.as_values([view.mixed_offset, *view.mixed_sizes, *view.mixed_strides])]


@canonical
def known_metadata(op: ExtractStridedMetadata) -> Op | None:
    """Use whatever the type, or the op that made the buffer, already says."""
    type = type_of(op.source)
    strides, offset = type.strides_and_offset()
    sizes = [trace_extent(op.source, axis) for axis in range(type.rank)]
    changed = False
    for part, fact in zip(op.results[1:], (offset, *sizes, *strides), strict=True):
        if part.is_used and isinstance(fact, Index):
            part.replace_uses(mixed.as_value(fact))
            changed = True
    return op if changed else None
