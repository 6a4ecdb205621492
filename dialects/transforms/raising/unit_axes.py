"""`linalg-drop-unit-axes`: remove the axes of extent 1 that only structured ops see."""

from __future__ import annotations

from collections.abc import Sequence

from dialects import arith, linalg, tensor
from dialects.shaped.slices import without
from ir import builder
from ir.affine import AffineConstant, AffineDim, AffineMap
from ir.core import Op, Value
from ir.passes.manager import register_pass
from ir.types import TensorType, index


@register_pass("linalg-drop-unit-axes")
def drop_unit_axes(root: Op) -> None:
    """Drop such axes, as `keepdims` and `None` make, from tensors that pass between generics."""
    for op in list(root.walk()):
        if isinstance(op, tensor.ExpandShape):
            _bypass(op)
        elif isinstance(op, linalg.Generic) and len(op.results) == 1:
            _narrow(op)


def _bypass(op: tensor.ExpandShape) -> None:
    """Have generics read the source of a reshape that only adds axes of 1."""
    shape, added = op.type.shape, list(range(op.type.rank))
    for group in op.reassociation:
        if len(kept := [axis for axis in group if shape[axis] != 1] or group[:1]) > 1:
            return
        added.remove(kept[0])
    if tuple(without(shape, added)) == tensor.type_of(op.source).shape:
        for user in op.result.users:
            if isinstance(user, linalg.Generic) and op.result not in user.outputs:
                _substitute(user, op.result, op.source, added)


def _narrow(op: linalg.Generic) -> None:
    type, users = op.result.type, op.result.users
    assert isinstance(type, TensorType)
    axes = [axis for axis, extent in enumerate(type.shape) if extent == 1]
    readers = [u for u in users if isinstance(u, linalg.Generic) and op.result not in u.outputs]
    is_new = op.is_parallel and op.output_maps[0].is_permutation and not op.reads(len(op.inputs))
    if not axes or not is_new or len(readers) < len(users):
        return
    with builder.before(op):
        output = tensor.empty(without(tensor.extents(op.outputs[0]), axes), type.element)
        maps = [*op.input_maps, _without_results(op.output_maps[0], axes)]
        new = linalg.Generic(op.inputs, [output], maps, op.iterator_types, op.payload.take())
    new.result.name = op.result.name
    _drop_idle_loops(new)
    for reader in readers:
        _substitute(reader, op.result, new.result, axes)
    op.erase()


def _substitute(op: linalg.Generic, old: Value, new: Value, axes: Sequence[int]) -> None:
    pairs = zip(op.operands, op.indexing_maps, strict=True)
    op.indexing_maps = [_without_results(m, axes) if value is old else m for value, m in pairs]
    op.set_operands([new if value is old else value for value in op.operands])
    _drop_idle_loops(op)


def _without_results(map: AffineMap, axes: Sequence[int]) -> AffineMap:
    return AffineMap(map.dim_count, 0, without(map.results, axes))


def _drop_idle_loops(op: linalg.Generic) -> None:
    """A loop that no longer runs along any axis ran along one of extent 1."""
    idle = [loop for loop, axes in enumerate(op.loop_axes()) if not axes]
    kept = without(range(op.loop_count), idle)
    for counter in op.index_ops():
        if counter.dim in kept:
            counter.dim = kept.index(counter.dim)
        else:
            with builder.before(counter):
                counter.replace([arith.constant(0, index)])
    loops = range(op.loop_count)
    point = [AffineDim(kept.index(n)) if n in kept else AffineConstant(0) for n in loops]
    op.indexing_maps = [map.compose(AffineMap(len(kept), 0, point)) for map in op.indexing_maps]
    op.iterator_types = without(op.iterator_types, idle)
