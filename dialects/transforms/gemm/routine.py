"""The matrix routine: it cuts a batch of products into blocks that fit the caches.

A *task* is a slab of rows of one block of columns of one result. Tasks with consecutive numbers
share the block of the right factor, which is packed once for each run of them that a thread takes.
The terms of a sum are grouped by its length alone, so no sharing of tasks changes a result.
Of `a.T @ a`, the blocks below the diagonal are not computed but mirrored from those above.
"""

from __future__ import annotations

from functools import partial

from dialects import arith, memref, py, scf
from dialects.py.attributes import FORK, OPTIMIZED, PY_FORM, ROUTINE
from dialects.transforms.gemm import narrow
from dialects.transforms.gemm.design import FAMILY, TILE_ROWS, Design
from dialects.transforms.gemm.functions import Functions, either
from dialects.transforms.gemm.matrices import Matrix, Size, choose, onwards, steps, when
from dialects.transforms.gemm.packing import MAX_SQUARE, Panels, pack
from dialects.transforms.gemm.tiles import Blocks, multiply_tiles, stretches
from dialects.transforms.vectorize import indices
from ir.attributes import UNIT, StringAttr
from ir.builtin import Module, UnrealizedCast
from ir.core import Value
from ir.symbols import symbols_of
from ir.types import MemRefType, i1

SLAB = 8 * TILE_ROWS
NARROW_SLAB = 1 << 12
"""The rows of a narrow product between two polls."""
THREADED_WORK = 1 << 18
"""The multiplications of vectors from which a product is worth sharing among threads."""
CACHE_LINE = 64


def build_routine(name: str) -> Module:
    module = Module()
    module.attributes = {OPTIMIZED: UNIT, PY_FORM: UNIT}
    design, functions = Design.named(name), Functions(module)
    with functions.define(name, design.signature.inputs) as arguments:
        _Routine(design, functions).share_tasks(*arguments)
    symbols_of(module)[name].set_attribute(ROUTINE, StringAttr(FAMILY))
    return module


class _Shape:
    """The extents of a batch of products, and how they are cut. Columns count scalars."""

    def __init__(self, design: Design, left: Value, result: Value) -> None:
        self.batches, self.rows, columns = map(Size, memref.extents(result))
        self.columns = columns * design.parts
        self.depth = Size(memref.extent(left, 2))
        self.column_blocks = self.columns.pieces(design.block_columns)
        self.slabs = self.rows.pieces(SLAB)


class _Routine:
    def __init__(self, design: Design, functions: Functions) -> None:
        self.design, self.call = design, functions.call
        line = CACHE_LINE // design.scalar_bytes
        self.slab_stride = (-(-SLAB * design.parts // line) | 1) * line
        """The scalars in a column of a packed slab: an odd number of lines, to use every set."""

    def share_tasks(self, a: Value, b: Value, c: Value, adds: Value) -> None:
        shape = _Shape(self.design, a, c)
        count = shape.batches * shape.column_blocks * shape.slabs
        run = partial(self.call, "tasks", self._run_tasks, Size(0), count, a, b, c, adds)
        with when(count.test("sgt", 0)):
            if not self.design.is_threaded:
                run()
                return
            work = (
                shape.batches * shape.rows * shape.depth * shape.columns.pieces(self.design.lanes)
            )
            with when(work.test("slt", THREADED_WORK)):
                run()
            with when(work.test("sge", THREADED_WORK)):
                run().set_attribute(FORK, UNIT)

    def _run_tasks(
        self, first: Size, last: Size, a: Value, b: Value, c: Value, adds: Value
    ) -> None:
        in_blocks = partial(self._run_blocks, first, last, a, b, c, adds)
        if self.design.parts > 1:
            in_blocks()
            return
        shape = _Shape(self.design, a, c)
        is_narrow = [
            arith.XOrI(adds, arith.constant(True, i1)).result,
            shape.columns.test("sle", self.design.lanes),
            (shape.depth - 1).test("ult", narrow.MAX_DEPTH),
            Size(memref.metadata(b).strides[2]).test("eq", 1),
        ]
        by_rows = partial(self._run_narrow, first, last, a, b, c, adds)
        scf.if_else(indices.all_of(is_narrow), by_rows, in_blocks)

    def _run_narrow(
        self, first: Size, last: Size, a: Value, b: Value, c: Value, adds: Value
    ) -> None:
        shape = _Shape(self.design, a, c)
        for batch in steps(first // shape.slabs, last.pieces(shape.slabs)):
            top = (first - batch * shape.slabs).at_least(0) * SLAB
            bottom = ((last - batch * shape.slabs) * SLAB).at_most(shape.rows)
            left, right, result = (self._matrix(each, batch) for each in (a, b, c))
            panels = Panels(right.scalars, right.offset, right.row_stride, Size(self.design.panel))
            whole = Blocks(left, panels, result, bottom, shape.columns, shape.depth, adds)
            for row in steps(top, bottom, NARROW_SLAB):
                slab = whole.part(row, NARROW_SLAB)
                py.Poll((slab.rows * slab.depth).value)
                narrow.multiply_rows(self.design, slab)

    def _run_blocks(
        self, first: Size, last: Size, a: Value, b: Value, c: Value, adds: Value
    ) -> None:
        design, shape = self.design, _Shape(self.design, a, c)
        width = shape.columns.pieces(shape.column_blocks).rounded_up(design.panel)
        # With no terms at all, one block still has to write the zeros.
        terms = shape.depth.at_least(1)
        depth = terms.pieces(terms.pieces(design.depth)).rounded_up(MAX_SQUARE)
        room = memref.alloc([(depth * (width + self.slab_stride)).value], design.scalar)
        room = onwards(room, Size(0))
        is_square = shape.columns.test("eq", shape.rows * design.parts)
        overwrites = arith.XOrI(adds, arith.constant(True, i1)).result

        for group in steps(first // shape.slabs, last.pieces(shape.slabs)):
            batch = group // shape.column_blocks
            start = (group - batch * shape.column_blocks) * width
            columns = (shape.columns - start).at_most(width)
            column, across = start // design.parts, columns // design.parts
            left, right, result = (self._matrix(batches, batch) for batches in (a, b, c))
            is_symmetric = indices.all_of([is_square, overwrites, *_transposes(left, right)])
            top = (first - group * shape.slabs).at_least(0) * SLAB
            bottom = choose(is_symmetric, column + across, shape.rows)
            rows = ((last - group * shape.slabs) * SLAB).at_most(bottom) - top
            corner = result.starting_at(top, column)

            for term in steps(0, choose(rows.test("sgt", 0), terms, 0), depth):
                count = (shape.depth - term).at_most(depth)
                block = right.starting_at(term, column)
                panels = self._right_block(block, rows, count, columns, room)
                accumulates = arith.OrI(adds, term.test("sgt", 0)).result
                part = left.starting_at(top, term)
                blocks = Blocks(part, panels, corner, rows, columns, count, accumulates)
                self.call("blocks", self._multiply, blocks, room, depth * width)

            above_diagonal = rows.at_most(column - top)
            with when(indices.all_of([is_symmetric, above_diagonal.test("sgt", 0)])):
                place, panel = result.position(column, top), Size(design.panel)
                mirror = Panels(result.scalars, place, result.row_stride, panel)
                self._pack(corner.transposed, across, above_diagonal, mirror)

    def _matrix(self, batches: Value, number: Size) -> Matrix:
        base, offset, _, strides = memref.metadata(batches)
        batch, row, column = map(Size, strides)
        scalar, parts = self.design.scalar, self.design.parts
        if parts > 1:
            base = UnrealizedCast([base], [MemRefType((), scalar)]).result
        start = (batch * number + Size(offset)) * parts
        return Matrix(onwards(base, Size(0)), start, row * parts, column * parts)

    def _pack(self, source: Matrix, rows: Size, columns: Size, target: Panels) -> Panels:
        self.call("pack", partial(pack, self.design), source, rows, columns, target)
        return target

    def _right_block(
        self, block: Matrix, rows: Size, depth: Size, columns: Size, room: Value
    ) -> Panels:
        """The block, packed unless its rows are dense and it is small or will be read but twice."""
        design, panel = self.design, Size(self.design.panel)
        span = block.row_stride.at_least(Size(0) - block.row_stride) * depth
        is_small = span.test("sle", design.depth * design.block_columns // 4)
        is_cheap = arith.OrI(is_small, rows.test("sle", 2 * TILE_ROWS)).result
        return either(
            arith.AndI(block.column_stride.test("eq", design.parts), is_cheap).result,
            Panels(block.scalars, block.offset, block.row_stride, panel),
            lambda: self._pack(
                block, depth, columns // design.parts, Panels(room, Size(0), panel, depth * panel)
            ),
        )

    def _multiply(self, blocks: Blocks, room: Value, free: Size) -> None:
        """Left blocks with dense rows are read in place. Others are packed slab by slab."""
        has_dense_rows = blocks.left.column_stride.test("eq", self.design.parts)
        kinds = stretches(self.design, blocks.columns)
        for top in steps(0, blocks.rows, SLAB):
            slab = blocks.part(top, SLAB)
            py.Poll((slab.rows * slab.depth * slab.columns // self.design.lanes).value)
            left = either(has_dense_rows, slab.left, partial(self._packed_slab, slab, room, free))
            for width, start, stop in kinds:
                with when(start.test("slt", stop)):
                    body = partial(multiply_tiles, self.design, width)
                    self.call(f"tiles{width}", body, slab._replace(left=left), start, stop)

    def _packed_slab(self, slab: Blocks, room: Value, free: Size) -> Matrix:
        stride = Size(self.slab_stride)
        target = Panels(room, free, stride, Size(self.design.panel))
        self._pack(slab.left.transposed, slab.depth, slab.rows, target)
        return Matrix(room, free, Size(self.design.parts), stride)


def _transposes(left: Matrix, right: Matrix) -> list[Value]:
    """The conditions for each of two matrices, of fitting extents, to be the other transposed."""
    here, there = (
        Size(memref.ExtractAlignedPointerAsIndex(matrix.scalars).result) for matrix in (left, right)
    )
    pairs = zip((here, *left[1:]), (there, *right.transposed[1:]), strict=True)
    return [first.test("eq", second) for first, second in pairs]
