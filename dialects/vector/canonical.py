"""Canonical patterns of vector ops."""

from __future__ import annotations

from collections.abc import Sequence

from dialects import arith, ub
from dialects.arith.constants import materialize, scalar_of
from dialects.shaped import mixed
from dialects.shaped.shapes import ranked
from dialects.vector.common import POISON_INDEX, rank_of, type_of
from dialects.vector.masks import ConstantMask, CreateMask, Mask, uniform_mask
from dialects.vector.memory import (
    CompressStore,
    ExpandLoad,
    Gather,
    Load,
    MaskedLoad,
    MaskedStore,
    Scatter,
    Store,
    has_unit_stride,
)
from dialects.vector.parts import (
    Extract,
    ExtractStridedSlice,
    FromElements,
    Insert,
    InsertStridedSlice,
    ToElements,
    extract,
)
from dialects.vector.shapes import Bitcast, Broadcast, ShapeCast, Shuffle, Transpose
from dialects.vector.transfer import TransferRead, TransferWrite, array_axes
from ir.attributes import FloatAttr, IntegerAttr
from ir.core import Op, Value
from ir.elements import DenseElementsAttr
from ir.rewrite import canonical
from ir.types import Type, VectorType, row_major_strides


def _splat_source(value: Value) -> Value | None:
    """The scalar of which a value is a broadcast."""
    match value.owner:
        case Broadcast(source=source) if not isinstance(source.type, VectorType):
            return source
    return None


def _repeat(scalar: Value, type: Type) -> Value:
    return Broadcast(scalar, type).result if isinstance(type, VectorType) else scalar


@canonical
def rearrange_uniform(
    op: Broadcast | Extract | ExtractStridedSlice | ShapeCast | Transpose,
) -> Value | Op | None:
    """Rearranging a splat gives a splat."""
    source, type = op.source, op.result.type
    if source.constant is ub.POISON:
        return ub.Poison(type)
    if (number := scalar_of(source.constant)) is not None:
        repeated = DenseElementsAttr.splat(type, number) if isinstance(type, VectorType) else number
        return materialize(repeated, type)
    scalar = _splat_source(source)
    return None if scalar is None else _repeat(scalar, type)


@canonical
def keep_type(op: Broadcast | ShapeCast | Bitcast | ExtractStridedSlice) -> Value | None:
    return op.source if op.source.type is op.result.type else None


@canonical
def merge_casts(op: Broadcast | ShapeCast | Bitcast) -> Op | None:
    """Two casts of the same kind make one."""
    inner = op.source.owner
    if not isinstance(inner, Op) or inner.name != op.name:
        return None
    op.source = inner.operands[0]
    return op


@canonical
def reshape_constant(op: ShapeCast) -> Op | None:
    constant = op.source.constant
    if not isinstance(constant, DenseElementsAttr):
        return None
    return arith.Constant(DenseElementsAttr(op.type, constant.data))


@canonical
def merge_transposes(op: Transpose) -> Value | Op | None:
    if list(op.permutation) == sorted(op.permutation):
        return op.source
    inner = op.source.owner
    if not isinstance(inner, Transpose):
        return None
    return Transpose(inner.source, [inner.permutation[axis] for axis in op.permutation])


@canonical
def shuffle_one_side(op: Shuffle) -> Value | None:
    """A shuffle that picks just one operand, in order, is that operand."""
    first = type_of(op.v1).shape[0] if rank_of(op.v1.type) else 1
    for source, start in ((op.v1, 0), (op.v2, first)):
        if source.type is op.out.type and op.mask == tuple(range(start, start + len(op.mask))):
            return source
    return None


@canonical
def fix_position(op: Extract | Insert) -> Op | None:
    """Write constant positions as numbers, where the verifier allows those."""
    if POISON_INDEX in op.static_position:
        return ub.Poison(op.out.type)
    shape = type_of(op.source if isinstance(op, Extract) else op.dest).shape
    position = [
        number if (number := mixed.known(place)) is not None and 0 <= number < size else place
        for place, size in zip(op.position, shape, strict=False)
    ]
    if position == op.position:
        return None
    op.static_position = mixed.static_part(position)
    op.dynamic_position = mixed.dynamic_part(position)
    return op


@canonical
def extract_known(op: Extract) -> Value | Op | None:
    """Look through the op that made the vector."""
    position, source = op.position, op.source
    if [op.out.type] != op.infer_types():
        return None
    if not position and source.type is op.out.type:
        return source
    match source.owner:
        case Extract() as inner if [source.type] == inner.infer_types():
            return extract(inner.source, *inner.position, *position)
        case Insert() as inner:
            return _extract_inserted(op, inner)
        case Broadcast() as inner:
            return _extract_broadcast(op, inner)
    if op.dynamic_position or isinstance(op.out.type, VectorType):
        return None
    strides = row_major_strides(type_of(source).shape)
    flat = sum(n * (stride or 0) for n, stride in zip(op.static_position, strides, strict=True))
    if isinstance(source.owner, FromElements):
        return source.owner.elements[flat]
    if isinstance(source.constant, DenseElementsAttr):
        return materialize(source.constant.item(flat), op.out.type)
    return None


def _extract_inserted(op: Extract, insert: Insert) -> Value | Op | None:
    ours, theirs = op.position, insert.position
    if mixed.all_same(ours[: len(theirs)], theirs):
        rest = ours[len(theirs) :]
        found = extract(insert.value, *rest) if rest else insert.value
        return found if found.type is op.out.type else None
    pairs = zip(ours, theirs, strict=False)
    if any(isinstance(a, int) and isinstance(b, int) and a != b for a, b in pairs):
        op.source = insert.dest
        return op
    return None


def _extract_broadcast(op: Extract, broadcast: Broadcast) -> Value:
    """Positions along new axes do not matter, and those along broadcast ones are 0."""
    source = broadcast.source
    shape = source.type.shape if isinstance(source.type, VectorType) else ()
    scalable = source.type.scalable if isinstance(source.type, VectorType) else ()
    own = op.position[broadcast.type.rank - len(shape) :]
    position = [
        0 if size == 1 and not grows else place
        for place, size, grows in zip(own, shape, scalable, strict=False)
    ]
    if isinstance(source.type, VectorType) and (position or not shape):
        source = extract(source, *position)
    return source if source.type is op.out.type else _repeat(source, op.out.type)


@canonical
def insert_whole(op: Insert | InsertStridedSlice) -> Value | None:
    return op.value if op.value.type is op.dest.type else None


@canonical
def simplify_from_elements(op: FromElements) -> Value | Op | None:
    first = op.elements[0]
    match first.owner:
        case ToElements(source=source, results=results) if results == op.operands:
            return source if source.type is op.type else None
    if all(element is first for element in op.elements):
        return Broadcast(first, op.type)
    constants = [element.constant for element in op.elements]
    numbers = [each for each in constants if isinstance(each, IntegerAttr | FloatAttr)]
    if len(numbers) < len(constants):
        return None
    bits = [each.bits if isinstance(each, FloatAttr) else each.unsigned for each in numbers]
    return arith.Constant(DenseElementsAttr.from_bits(op.type, bits))


@canonical
def simplify_to_elements(op: ToElements) -> Sequence[Value] | None:
    if isinstance(op.source.owner, FromElements):
        return op.source.owner.elements
    scalar = _splat_source(op.source)
    return None if scalar is None else [scalar] * len(op.results)


@canonical
def constant_sizes(op: CreateMask) -> Op | None:
    """A mask of known sizes is a `constant_mask`."""
    known = [size for size in map(mixed.known, op.sizes) if size is not None]
    if any(size <= 0 for size in known):
        return ConstantMask([0] * len(op.sizes), op.type)
    if len(known) < len(op.sizes) or any(op.type.scalable):
        return None
    return ConstantMask(list(map(min, known, op.type.shape or (1,))), op.type)


@canonical
def skip_unselected(
    op: MaskedLoad | ExpandLoad | Gather | MaskedStore | CompressStore | Scatter,
) -> Sequence[Value] | None:
    """With no lane selected, memory is not touched."""
    if uniform_mask(op.mask) is not False:
        return None
    if isinstance(op, MaskedLoad | ExpandLoad | Gather):
        return [op.pass_thru]
    return [op.base] if op.results else ()


@canonical
def unmask_access(op: MaskedLoad | ExpandLoad | MaskedStore | CompressStore) -> Op | None:
    """With every lane selected, a plain load or store does."""
    is_contiguous = ranked(op.base).rank > 0 and has_unit_stride(op.base.type)
    if not uniform_mask(op.mask) or rank_of(op.mask.type) != 1 or not is_contiguous:
        return None
    if isinstance(op, MaskedLoad | ExpandLoad):
        return Load(op.base, op.indices, type_of(op.out), alignment=op.alignment)
    return Store(op.value, op.base, op.indices, alignment=op.alignment)


@canonical
def simplify_transfer(op: TransferRead | TransferWrite) -> Op | None:
    """Drop a mask that selects everything, and flag the axes that are sure to be in bounds."""
    if op.mask is not None and uniform_mask(op.mask):
        op.mask = None
        return op
    vector, shape = op.vector_type, ranked(op.base).shape
    flags = list(op.in_bounds)
    for own, axis in enumerate(array_axes(op.permutation_map)):
        if axis is not None and not vector.scalable[own]:
            start, extent = mixed.known(op.indices[axis]), shape[axis]
            if start is not None and extent is not None:
                flags[own] |= start + vector.shape[own] <= extent
    if flags == list(op.in_bounds):
        return None
    op.in_bounds = flags
    return op


@canonical
def unwrap_mask(op: Mask) -> Sequence[Value] | None:
    """A mask that selects everything, or that has no op inside, does nothing."""
    masked = op.masked
    if masked is None:
        return None if op.passthru is not None else next(op.children()).operands
    if not uniform_mask(op.mask):
        return None
    masked.move_before(op)
    return masked.results
