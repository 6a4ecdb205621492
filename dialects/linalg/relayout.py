"""`linalg.pack` and `linalg.unpack`, which move a tensor to and from a tiled layout."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dialects.shaped import mixed
from dialects.shaped.extents import Axis, KnownExtents
from dialects.shaped.mixed import Index
from dialects.shaped.shapes import may_be_equal, ranked
from ir import kinds
from ir.attributes import Attribute
from ir.constraints import AnyType, RankedTensor, Same
from ir.core import Folded, Op, OpResult, Value
from ir.fields import operand, operands, optional_operand, prop, result
from ir.traits import NO_EFFECTS
from ir.types import Shape, ShapedType, index

Dest = Same(RankedTensor)

_TILING = (
    "(`outer_dims_perm` `=` $outer_dims_perm^)? `inner_dims_pos` `=` $inner_dims_pos "
    "`inner_tiles` `=` custom<DynamicIndexList>($inner_tiles, $static_inner_tiles) "
    "`into` $dest attr-dict `:` type($source) `->` type($dest)"
)


class Relayout(Op, KnownExtents, traits=NO_EFFECTS):
    """Each axis in `inner_dims_pos` is cut into tiles, whose own axes come last when packed.

    The axes before those count tiles, in the order of `outer_dims_perm` if it is given.
    """

    source: Value = operand(RankedTensor)
    dest: Value = operand(Dest)
    inner_dims_pos: Sequence[int] = prop(kinds.I64_ARRAY)
    static_inner_tiles: Sequence[int] = prop(kinds.I64_ARRAY)
    outer_dims_perm: Sequence[int] = prop(kinds.I64_ARRAY, default=(), stored=False, kw_only=True)
    out: Value = result(Dest)

    if TYPE_CHECKING:

        @property
        def inner_tiles(self) -> Sequence[Value]: ...

    @property
    def packed(self) -> Value:
        return self.source if isinstance(self, Unpack) else self.dest

    @property
    def unpacked(self) -> Value:
        return self.dest if isinstance(self, Unpack) else self.source

    @property
    def tiles(self) -> list[Index]:
        return mixed.join(self.static_inner_tiles, self.inner_tiles)

    @property
    def outer_order(self) -> Sequence[int]:
        """The unpacked axis that each outer axis of the packed tensor counts along."""
        return self.outer_dims_perm or range(ranked(self.unpacked).rank)

    def known_extent(self, result: OpResult, axis: int) -> Axis:
        return Axis(self.dest, axis)

    def has_same_tiling(self, other: Relayout) -> bool:
        ours = (self.inner_dims_pos, tuple(self.outer_order))
        theirs = (other.inner_dims_pos, tuple(other.outer_order))
        return ours == theirs and mixed.all_same(self.tiles, other.tiles)

    def verify(self) -> None:
        unpacked, packed = ranked(self.unpacked), ranked(self.packed)
        mixed.verify_list(self, "tile sizes", self.static_inner_tiles, self.inner_tiles)
        tiled, axes = self.inner_dims_pos, set(range(unpacked.rank))
        if any(size is not None and size <= 0 for size in map(mixed.known, self.tiles)):
            raise self.error("needs positive tile sizes")
        if len(set(tiled) & axes) != len(tiled):
            raise self.error(f"needs 'inner_dims_pos' to list distinct axes of {unpacked}")
        if sorted(self.outer_order) != sorted(axes):
            raise self.error(f"needs 'outer_dims_perm' to permute the axes of {unpacked}")
        if len(self.tiles) != len(tiled):
            raise self.error(f"has {len(self.tiles)} tile sizes for {len(tiled)} tiled axes")
        if packed.shape[unpacked.rank :] != mixed.shape_of(self.tiles):
            raise self.error(f"needs {packed} to have {unpacked.rank} axes and then the tile sizes")
        if not may_be_equal(self._tile_counts(unpacked), packed.shape[: unpacked.rank]):
            raise self.error(f"does not tile {unpacked} as {packed}")

    def _tile_counts(self, unpacked: ShapedType) -> Shape:
        counts = list(unpacked.shape)
        for axis, tile in zip(self.inner_dims_pos, mixed.shape_of(self.tiles), strict=True):
            extent = counts[axis]
            counts[axis] = None if extent is None or tile is None else -(-extent // tile)
        return tuple(counts[axis] for axis in self.outer_order)


class Pack(Relayout, name="linalg.pack"):
    """Cut a tensor into tiles, filling incomplete ones with `padding_value`."""

    padding_value: Value | None = optional_operand(AnyType, default=None, kw_only=True)
    inner_tiles: Sequence[Value] = operands(index, default=())
    format = (
        f"$source (`padding_value` `(` $padding_value^ `:` type($padding_value) `)`)? {_TILING}"
    )
    result_name = "pack"

    def verify(self) -> None:
        super().verify()
        source = ranked(self.source)
        if self.padding_value is not None:
            if self.padding_value.type is not source.element:
                raise self.error(f"needs a padding value of type {source.element}")
            return
        counts = dict(zip(self.outer_order, ranked(self.dest).shape, strict=False))
        for axis, tile in zip(self.inner_dims_pos, self.tiles, strict=True):
            extent, divisor = source.shape[axis], mixed.known(tile) or counts[axis]
            if extent is not None and divisor and extent % divisor:
                raise self.error(f"needs a padding value, since tiles do not fill axis {axis}")


class Unpack(Relayout, name="linalg.unpack"):
    """Put tiles back together, leaving out their padding."""

    inner_tiles: Sequence[Value] = operands(index, default=())
    format = f"$source {_TILING}"
    result_name = "unpack"

    def fold(self, constants: Sequence[Attribute | None]) -> Folded:
        pack = self.source.owner
        if not isinstance(pack, Pack) or not self.has_same_tiling(pack):
            return None
        # With dynamic extents, `dest` might keep more or less of the padding.
        return pack.source if ranked(self.dest).is_static else None
