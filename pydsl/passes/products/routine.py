"""The matrix routine: it cuts a batch of products into blocks that fit the caches.

A *task* is a slab of rows of one block of columns of one result. Tasks with consecutive numbers
share the block of the right factor, which is packed once for each run of them that a thread takes.
The terms of a sum are grouped by its length alone, so no sharing of tasks changes a result.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence

from dialects import arith, func, memref, scf
from ir import builder
from ir.attributes import UNIT
from ir.builtin import Module, UnrealizedCast
from ir.core import Value
from ir.location import UNKNOWN
from ir.types import FunctionType, MemRefType, Type, index
from pydsl.conventions import FORK, MAX_EXTENT, OPTIMIZED
from pydsl.passes.products.design import DEPTH, TILE_ROWS, Design
from pydsl.passes.products.matrices import Matrix, Size, choose, steps
from pydsl.passes.products.packing import MAX_SQUARE, Panels, pack
from pydsl.passes.products.tiles import Blocks

SLAB = 8 * TILE_ROWS
THREADED_WORK = 1 << 18
"""The multiplications of vectors from which a product is worth sharing among threads."""
SMALL_BYTES = 1 << 15
"""A right block that spans no more is in the first cache already."""
CACHE_LINE = 64


def build_routine(name: str) -> Module:
    return _Routine(Design.named(name)).module


class _Shape:
    """The extents of a batch of products, and how they are cut. Columns count scalars."""

    def __init__(self, design: Design, left: Value, result: Value) -> None:
        batches, self.rows, columns = map(Size, memref.extents(result))
        self.columns = columns * design.parts
        self.depth = Size(memref.extent(left, 2))
        self.column_blocks = self.columns.pieces(design.block_columns)
        self.slabs = self.rows.pieces(SLAB)
        self.tasks = batches * self.column_blocks * self.slabs
        self.work = batches * self.rows * self.columns.pieces(design.lanes) * self.depth


class _Routine:
    def __init__(self, design: Design) -> None:
        self.design = design
        self.module = Module()
        self.module.set_attribute(OPTIMIZED, UNIT)
        self.scalars = MemRefType((None,), design.scalar)
        inputs = design.signature.inputs
        matrix = [self.scalars, index, index, index]
        with self._function("pack", [*matrix, index, index, *matrix]) as values:
            panels = Panels(values[6], *map(Size, values[7:]))
            pack(design, Matrix.of(values[:4]), Size(values[4]), Size(values[5]), panels)
        with self._function("tasks", [index, index, *inputs]) as (first, last, *arguments):
            self._run_tasks(Size(first), Size(last), *arguments)
        with self._function(design.name, inputs) as arguments:
            self._share_tasks(arguments)

    @contextlib.contextmanager
    def _function(self, name: str, inputs: Sequence[Type]) -> Iterator[Sequence[Value]]:
        visibility = None if name == self.design.name else "private"
        with builder.at_end(self.module.body.entry, UNKNOWN):
            function = func.Func(name, FunctionType(inputs, ()), visibility, no_inline=True)
            with function.body as block:
                yield block.arguments
                func.Return(())

    def _share_tasks(self, arguments: Sequence[Value]) -> None:
        shape = _Shape(self.design, arguments[0], arguments[2])
        operands = [Size(0).value, shape.tasks.value, *arguments]

        def run_here() -> None:
            func.Call("tasks", operands)

        def fork() -> None:
            func.Call("tasks", operands).set_attribute(FORK, UNIT)

        def run() -> None:
            if self.design.is_threaded:
                scf.if_else(shape.work.test("sge", THREADED_WORK), fork, run_here)
            else:
                run_here()

        scf.if_else(shape.tasks.test("sgt", 0), run)

    def _run_tasks(
        self, first: Size, last: Size, a: Value, b: Value, c: Value, adds: Value
    ) -> None:
        design, shape = self.design, _Shape(self.design, a, c)
        width = _even_length(shape.columns, shape.column_blocks, design.panel)
        # With no terms at all, one block still has to write the zeros.
        terms = shape.depth.at_least(1)
        depth = _even_length(terms, terms.pieces(DEPTH), MAX_SQUARE)
        room = memref.alloc([(depth * (width + self._slab_stride)).value], design.scalar)

        for group in steps(first // shape.slabs, last.pieces(shape.slabs)):
            batch = group // shape.column_blocks
            column = (group - batch * shape.column_blocks) * width
            columns = (shape.columns - column).at_most(width)
            top = (first - group * shape.slabs).at_least(0) * SLAB
            rows = ((last - group * shape.slabs) * SLAB).at_most(shape.rows) - top
            left = self._matrix(a, batch).starting_at(top)
            right = self._matrix(b, batch).starting_at(0, column // design.parts)
            result = self._matrix(c, batch).starting_at(top, column // design.parts)
            for term in steps(0, terms, depth):
                count = (shape.depth - term).at_most(depth)
                panels = self._right_block(right.starting_at(term), rows, count, columns, room)
                accumulates = arith.OrI(adds, term.test("sgt", 0)).result
                part = left.starting_at(0, term)
                blocks = Blocks(design, part, panels, result, rows, columns, count, accumulates)
                self._multiply(blocks, room, depth * width)

    def _matrix(self, batches: Value, number: Size) -> Matrix:
        """One matrix of a batch. With a negative stride, positions may be negative."""
        base, offset, _, strides = memref.metadata(batches)
        batch, row, column = map(Size, strides)
        parts = self.design.parts
        if parts > 1:
            base = UnrealizedCast([base], [MemRefType((), self.design.scalar)]).result
        scalars = memref.reinterpret(base, 0, [Size(MAX_EXTENT).value], [1])
        start = (batch * number + Size(offset)) * parts
        return Matrix(memref.cast(scalars, self.scalars), start, row * parts, column * parts)

    def _right_block(
        self, block: Matrix, rows: Size, depth: Size, columns: Size, room: Value
    ) -> Panels:
        """The block, packed unless its rows are dense and it is small or will be read but twice."""
        design = self.design
        span = Size(arith.MaxSI(block.row_stride.value, (Size(0) - block.row_stride).value).result)
        is_small = (span * depth).test("sle", SMALL_BYTES // design.scalar_bytes)
        is_brief = arith.OrI(is_small, rows.test("sle", 2 * TILE_ROWS)).result
        stays = arith.AndI(block.column_stride.test("eq", design.parts), is_brief).result
        as_it_is = Matrix(block.scalars, block.offset, block.row_stride, Size(design.panel))

        def packed() -> list[Value]:
            target = Matrix(room, Size(0), Size(design.panel), depth * design.panel).values
            func.Call(
                "pack", [*block.values, depth.value, (columns // design.parts).value, *target]
            )
            return target

        return Panels(*Matrix.of(scf.if_else(stays, lambda: as_it_is.values, packed)))

    @property
    def _slab_stride(self) -> int:
        """The scalars in a column of a packed slab: an odd number of lines, to use every set."""
        line = CACHE_LINE // self.design.scalar_bytes
        return (-(-SLAB * self.design.parts // line) | 1) * line

    def _multiply(self, blocks: Blocks, room: Value, free: Size) -> None:
        """Left blocks with dense rows are read in place. Others are packed slab by slab."""
        design, left, result, rows = self.design, blocks.left, blocks.result, blocks.rows
        has_dense_rows = left.column_stride.test("eq", design.parts)
        for top in steps(0, rows, height := choose(has_dense_rows, rows, SLAB)):
            slab, blocks.rows = left.starting_at(top), (rows - top).at_most(height)

            def packed(slab: Matrix = slab) -> list[Value]:
                stride = Size(self._slab_stride)
                target = Matrix(room, free, stride, Size(design.panel)).values
                extents = blocks.depth.value, blocks.rows.value
                func.Call("pack", [*slab.transposed.values, *extents, *target])
                return Matrix(room, free, Size(design.parts), stride).values

            blocks.left = Matrix.of(
                scf.if_else(has_dense_rows, lambda slab=slab: slab.values, packed)
            )
            blocks.result = result.starting_at(top)
            blocks.multiply()


def _even_length(total: Size, count: Size, unit: int) -> Size:
    """The length, in whole units, of each of `count` pieces that are as equal as they can be."""
    return total.pieces(count).rounded_up(unit)
