"""`linalg-tile`: run each structured op on one tile at a time, in a nest of `scf.for`."""

from __future__ import annotations

from collections.abc import Sequence

from dialects import linalg, memref, tensor
from dialects.arith.expr import Expr
from dialects.linalg.generalize import generalize
from dialects.linalg.structured import shape_of
from dialects.scf.builders import loop_nest
from dialects.shaped.extents import declared_extents
from dialects.shaped.mixed import Index
from dialects.transforms.fusion.tiles import shift_counter
from ir import builder
from ir.affine import AffineBinary, AffineConstant, AffineDim, AffineExpr, AffineMap
from ir.core import Op, Value
from ir.errors import IRError
from ir.passes.manager import register_pass
from ir.types import TensorType


@register_pass("linalg-tile")
def tile_ops(root: Op, *, tile_sizes: str = "") -> None:
    """Tile the leading loops of each structured op, as in `tile-sizes=32,0,8`. 0 skips a loop."""
    words = tile_sizes.split(",")
    if not all(word.isdecimal() and len(word) < 10 for word in words):
        raise IRError("'linalg-tile' needs a size for each loop to tile, as in tile-sizes=32,0,8")
    for op in root.find(linalg.Structured):
        extents, rigid = op.static_extents(), _unsliceable_loops(op)
        sizes = {
            loop: size
            for loop, (size, extent) in enumerate(zip(map(int, words), extents, strict=False))
            if size and loop not in rigid and (extent is None or size < extent)
        }
        if sizes and 0 not in extents:
            _tile(generalize(op) if op.index_ops() else op, sizes)


def _loops_in(expr: AffineExpr) -> set[int]:
    return {part.position for part in expr.walk() if isinstance(part, AffineDim)}


def _unsliceable_loops(op: linalg.Structured) -> set[int]:
    """The loops in an index that is not a sum of multiples, or that counts down."""

    def is_rising(part: AffineExpr) -> bool:
        if isinstance(part, AffineBinary):
            return part.kind in ("+", "*")
        return not isinstance(part, AffineConstant) or part.value >= 0

    exprs = (expr for _, _, expr in op.axes() if not all(map(is_rising, expr.walk())))
    return set().union(*map(_loops_in, exprs))


def _tile(op: linalg.Structured, sizes: dict[int, int]) -> None:
    count = len(op.inputs)

    def run_tile(variables: list[Value], *carried: Value) -> Sequence[Value]:
        starts = dict(zip(sizes, variables, strict=True))
        lengths = list(extents)
        for loop, size in sizes.items():
            whole = extents[loop]
            divides = isinstance(whole, int) and whole % size == 0
            lengths[loop] = size if divides else (Expr(whole) - starts[loop]).min(size).value
        wholes = [*op.inputs, *(carried or op.outputs)]
        windows = [
            _window(whole, map, starts, lengths)
            for whole, map in zip(wholes, op.indexing_maps, strict=True)
        ]
        cut = tensor.extract_slice if op.on_tensors else memref.subview
        parts = [cut(v, *w) if w else v for v, w in zip(wholes, windows, strict=True)]
        types = [part.type for part in parts[count:]] if op.on_tensors else []
        new = op.recreate(parts, types, [op.regions[0].take()])
        builder.insert(new)
        for counter in new.index_ops():
            if counter.dim in starts:
                shift_counter(counter.result, starts[counter.dim])
        return [
            tensor.insert_slice(part, whole, *window) if window else part
            for part, whole, window in zip(new.results, carried, windows[count:], strict=False)
        ]

    with builder.before(op):
        known = zip(op.static_extents(), op.extents(), strict=True)
        extents: list[Index] = [value if number is None else number for number, value in known]
        ranges = [(0, extents[loop], size) for loop, size in sizes.items()]
        results = loop_nest(ranges, op.outputs if op.on_tensors else (), run_tile)
    op.replace(results)


def _window(
    whole: Value, map: AffineMap, starts: dict[int, Value], lengths: Sequence[Index]
) -> tuple[list[Index], list[Index]] | None:
    """Build the offsets and sizes of what a tile uses of an operand. None stands for all of it."""
    if not shape_of(whole) or all(_loops_in(expr).isdisjoint(starts) for expr in map.results):
        return None
    dim = tensor.Dim if isinstance(whole.type, TensorType) else memref.Dim
    offsets: list[Index] = [0] * len(map.results)
    sizes = declared_extents(dim, whole)
    origin = [0] * map.dim_count
    for axis, expr in enumerate(map.results):
        loops = sorted(_loops_in(expr))
        if starts.keys().isdisjoint(loops):
            continue
        if isinstance(expr, AffineDim):
            offsets[axis], sizes[axis] = starts[expr.position], lengths[expr.position]
            continue
        first = expr.evaluate(origin) or 0
        steps = {n: (expr.evaluate([*origin[:n], 1, *origin[n + 1 :]]) or 0) - first for n in loops}
        offsets[axis] = Expr.sum(Expr(starts[n]) * steps[n] for n in loops if n in starts).folded
        last = Expr.sum((Expr(lengths[n]) - 1) * steps[n] for n in loops) + first
        # A loop that is not tiled may turn out to be empty, and then nothing is read.
        is_empty = Expr.any(Expr(lengths[n]) == 0 for n in loops if n not in starts)
        sizes[axis] = is_empty.select(Expr(0), last + 1).folded
    return offsets, sizes
