"""`linalg-decompose`: write softmax, pack and unpack as ops that can be lowered."""

from __future__ import annotations

from collections.abc import Sequence

from dialects import arith, math, memref, scf, tensor
from dialects.arith.expr import Expr
from dialects.linalg.composite import Softmax
from dialects.linalg.named import fill
from dialects.linalg.ops import generic
from dialects.linalg.relayout import Pack, Relayout, Unpack
from dialects.linalg.structured import PARALLEL, REDUCTION, BodyFunction, Structured
from dialects.shaped.mixed import as_value
from dialects.shaped.shapes import ranked, verify_same_element
from ir.affine import AffineMap
from ir.conversion import Converter, Rules, Target, convert
from ir.core import Op, Value
from ir.passes.manager import register_pass
from ir.types import FloatType, MemRefType

RULES = Rules()


@register_pass("linalg-decompose")
def decompose(root: Op) -> None:
    """Rewrite `linalg.softmax`, `pack` and `unpack`. It comes before bufferization."""
    convert(root, RULES, Target(illegal=[Softmax, Pack, Unpack]))


def _written(op: Structured) -> Value:
    """Where an op leaves its one output: in a new tensor, or in the memref itself."""
    return op.result if op.results else op.outputs[0]


@RULES.add
def softmax(op: Softmax, _: Converter) -> Sequence[Value] | None:
    """Subtracting the greatest element first keeps the exponentials from overflowing."""
    source, array_type = op.input, ranked(op.input)
    element, rank = array_type.element, array_type.rank
    in_place = isinstance(array_type, MemRefType)
    if not isinstance(element, FloatType) or in_place == bool(op.results):
        return None
    kept = [axis for axis in range(rank) if axis != op.dimension]
    whole, rows = AffineMap.identity(rank), AffineMap.projection(rank, kept)
    extent, create = (memref.extent, memref.alloc) if in_place else (tensor.extent, tensor.empty)
    scratch = create([extent(source, axis) for axis in kept], element)

    def fold_rows(array: Value, start: float, combine: type[arith.FloatBinary]) -> Value:
        filled = _written(fill(arith.constant(start, element), scratch))
        loops = [PARALLEL if n in kept else REDUCTION for n in range(rank)]
        return _written(
            generic([array], [filled], [whole, rows], loops, lambda x, y: combine(x, y).result)
        )

    def along_rows(array: Value, row_values: Value, body: BodyFunction) -> Value:
        loops = [PARALLEL] * rank
        maps = [whole, rows, whole]
        return _written(generic([array, row_values], [op.output], maps, loops, body))

    maxima = fold_rows(source, float("-inf"), arith.MaxNumF)
    powers = along_rows(source, maxima, lambda x, y, _: math.Exp(arith.SubF(x, y).result).result)
    sums = fold_rows(powers, 0.0, arith.AddF)
    shares = along_rows(powers, sums, lambda x, y, _: arith.DivF(x, y).result)
    if not in_place:
        return [shares]
    memref.Dealloc(scratch)
    return ()


def _tiles(op: Relayout) -> dict[int, Value]:
    """The size of the tiles along each axis that has them."""
    verify_same_element(op, op.source.type, op.dest.type)  # Upstream's verifier lets this pass.
    return dict(zip(op.inner_dims_pos, map(as_value, op.tiles), strict=True))


@RULES.add
def pack(op: Pack, _: Converter) -> Value:
    tiles, type = _tiles(op), ranked(op.source)
    limits = {axis: as_value(tensor.extent(op.source, axis)) for axis in tiles}

    def element(*packed: Value) -> Value:
        place = dict(zip(op.outer_order, packed, strict=False))
        for (axis, tile), within in zip(tiles.items(), packed[type.rank :], strict=True):
            place[axis] = arith.AddI(arith.MulI(place[axis], tile).result, within).result

        def read() -> Value:
            return tensor.Extract(op.source, [place[axis] for axis in range(type.rank)]).result

        padding = op.padding_value
        if padding is None or not tiles:
            return read()
        inside = [arith.CmpI("ult", place[axis], limits[axis]).result for axis in tiles]
        return scf.if_else(Expr.all(inside).value, read, lambda: padding)[0]

    return tensor.cast(tensor.generate(tensor.extents(op.dest), type.element, element), op.out.type)


@RULES.add
def unpack(op: Unpack, _: Converter) -> Value:
    tiles, type = _tiles(op), ranked(op.dest)

    def element(*place: Value) -> Value:
        outer = [
            arith.DivUI(place[axis], tiles[axis]).result if axis in tiles else place[axis]
            for axis in op.outer_order
        ]
        inner = [arith.RemUI(place[axis], tile).result for axis, tile in tiles.items()]
        return tensor.Extract(op.source, outer + inner).result

    return tensor.cast(tensor.generate(tensor.extents(op.dest), type.element, element), type)
