"""Transfers, as a load or a store for each row of the vector.

A transfer first takes its axes in the array's order, as its mask has them. Bounds become part of
that mask, so that a row outside the array is a load that selects nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from dialects import arith, memref, scf, vector
from dialects.arith.expr import Expr
from dialects.lowering.vector.layouts import part, repeated, spread, transposed, with_part
from dialects.shaped.shapes import ranked
from dialects.vector.common import part_type, positions, shape_of
from dialects.vector.memory import has_unit_stride
from dialects.vector.transfer import Transfer, array_axes, stored_axes
from ir.core import Value
from ir.types import MemRefType, VectorType, i1, index


def intersect(first: Value | None, second: Value | None) -> Value | None:
    """The lanes that both masks select. None selects all."""
    if first is None or second is None:
        return first or second
    return arith.AndI(first, second).result


def _moved(indices: Sequence[Value], steps: dict[int, Value | int]) -> list[Value]:
    """`indices`, with each axis in `steps` advanced that far."""
    return [(Expr(start) + steps.get(axis, 0)).value for axis, start in enumerate(indices)]


class _Row(NamedTuple):
    """A run of elements along one axis of a memref. Without an axis, it is one element."""

    base: Value
    indices: Sequence[Value]
    axis: int | None
    mask: Value | None

    @property
    def is_contiguous(self) -> bool:
        # In a vector, elements of less than a byte are packed; in a memref they are not.
        is_packed_alike = getattr(ranked(self.base).element, "width", 1) % 8 == 0
        is_last = self.axis == len(self.indices) - 1
        return is_last and is_packed_alike and has_unit_stride(self.base.type)

    def load(self, padding: Value) -> Value:
        """The elements, in a vector like `padding`, which fills the lanes that are masked off."""
        if self.is_contiguous and self.mask is None:
            return vector.Load(self.base, self.indices, vector.type_of(padding)).result
        if self.is_contiguous and self.mask is not None:
            return vector.MaskedLoad(self.base, self.indices, self.mask, padding).result

        def load_lane(lane: Value, place: Sequence[Value], row: Value) -> list[Value]:
            return [vector.insert(memref.Load(self.base, place).result, row, lane)]

        return self._each_lane(shape_of(padding)[0], [padding], load_lane)[0]

    def store(self, row: Value) -> None:
        def store_lane(lane: Value, place: Sequence[Value]) -> list[Value]:
            memref.Store(vector.extract(row, lane), self.base, place)
            return []

        if not self.is_contiguous:
            self._each_lane(shape_of(row)[0], [], store_lane)
        elif self.mask is None:
            vector.Store(row, self.base, self.indices)
        else:
            vector.MaskedStore(self.base, self.indices, self.mask, row)

    def _each_lane(
        self, length: int, carried: Sequence[Value], visit: Callable[..., Sequence[Value]]
    ) -> Sequence[Value]:
        """Build `visit(lane, place, *carried)` for each selected lane."""

        def iteration(lane: Value, *values: Value) -> Sequence[Value]:
            place = _moved(self.indices, {} if self.axis is None else {self.axis: lane})
            if self.mask is None:
                return visit(lane, place, *values)
            selected = vector.extract(self.mask, lane)
            return scf.if_else(selected, lambda: visit(lane, place, *values), lambda: values)

        return scf.for_loop(0, length, 1, carried, iteration)


class _Block(NamedTuple):
    """Elements of a memref that start at `indices`, with `shape` along its `axes`."""

    base: Value
    indices: Sequence[Value]
    axes: Sequence[int]
    shape: Sequence[int]
    mask: Value | None

    def rows(self) -> Iterator[tuple[tuple[int, ...], _Row]]:
        for position in positions(self.shape[:-1]):
            indices = _moved(self.indices, dict(zip(self.axes, position, strict=False)))
            mask = self.mask and part(self.mask, position)
            yield position, _Row(self.base, indices, self.axes[-1] if self.axes else None, mask)

    def load(self, padding: Value) -> Value:
        whole = padding
        for position, row in self.rows():
            whole = with_part(row.load(part(padding, position)), whole, position)
        return whole

    def store(self, whole: Value) -> None:
        for position, row in self.rows():
            row.store(part(whole, position))


def _block_of(op: Transfer, outer_mask: Value | None) -> _Block:
    """What a transfer touches. One that runs along no axis touches a block of shape (1,)."""
    array, type = op.base.type, op.vector_type
    if not isinstance(array, MemRefType):
        raise op.error("cannot be lowered on a tensor; bufferize first")
    if array.element is not part_type(type, len(op.in_bounds)):
        raise op.error(f"cannot be lowered: {type} is not made of whole elements of {array}")
    own_axes, along = stored_axes(op.permutation_map), array_axes(op.permutation_map)
    axes = sorted(axis for axis in along if axis is not None)
    shape = tuple(type.shape[own] for own in own_axes) or (1,)
    mask = intersect(op.mask, outer_mask)
    if not all(op.in_bounds[own] for own in own_axes):
        room = [
            arith.constant(type.shape[own], index)
            if op.in_bounds[own]
            else (Expr(memref.extent(op.base, axis)) - op.indices[axis]).value
            for own, axis in zip(own_axes, axes, strict=True)
        ]
        mask = intersect(mask, vector.CreateMask(room, VectorType(shape, i1)).result)
    return _Block(op.base, op.indices, axes, shape, mask)


def read(op: vector.TransferRead, mask: Value | None, passthru: Value | None) -> Value:
    block, own_axes = _block_of(op, mask), stored_axes(op.permutation_map)
    # Where the array's elements are vectors, their axes come last.
    labels = [*own_axes, *range(len(op.in_bounds), op.type.rank)]

    def arranged(stored: Value) -> Value:
        """From the array's order of axes to the vector's."""
        if not own_axes:
            stored = vector.extract(stored, 0)
        return spread(stored, labels, range(op.type.rank), op.type.shape)

    padding = VectorType((*block.shape, *shape_of(op.padding)), op.type.element)
    loaded = repeated(arranged(block.load(repeated(op.padding, padding))), op.type)
    if mask is None or passthru is None:
        return loaded
    return arith.Select(arranged(mask), loaded, passthru).result


def write(op: vector.TransferWrite, mask: Value | None) -> None:
    block, own_axes = _block_of(op, mask), stored_axes(op.permutation_map)
    type = op.vector_type
    stored = transposed(op.value, [*own_axes, *range(len(own_axes), type.rank)])
    block.store(
        stored if own_axes else repeated(stored, VectorType((1, *type.shape), type.element))
    )


def access_rows(op: vector.MaskedLoad | vector.MaskedStore) -> list[Value]:
    """A masked load or store of several axes, which run along the last ones of the memref."""
    shape, rank = shape_of(op.mask), len(op.indices)
    if len(shape) > rank:
        raise op.error(f"cannot be lowered: its vector has more axes than {op.base.type}")
    block = _Block(op.base, op.indices, range(rank - len(shape), rank), shape, op.mask)
    if isinstance(op, vector.MaskedLoad):
        return [block.load(op.pass_thru)]
    block.store(op.value)
    return []
