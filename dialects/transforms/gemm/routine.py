"""The outer loops of a GEMM routine, which cut a batch of products into blocks for the caches.

A *task* is one block of rows of one block of columns of one result. Tasks with consecutive numbers
share the block of the right factor, which is packed once for each run of them that a thread takes.
The terms of a sum are grouped by its length alone, so no sharing of tasks changes a result.
Of `a.T @ a`, the blocks below the diagonal are not computed but mirrored from those above.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from dialects import func, memref, py
from dialects.arith.expr import Expr
from dialects.py.attributes import FORK, OPTIMIZED, PY_FORM, ROUTINE
from dialects.scf.builders import flatten, for_range, if_else, unflatten, when
from dialects.transforms.gemm import microkernels
from dialects.transforms.gemm.config import BLOCK_ROWS, FAMILY, TILE_ROWS, GemmConfig
from dialects.transforms.gemm.microkernels import NARROW_DEPTH, SMALL_SIDE, BlockProduct
from dialects.transforms.gemm.packing import Matrix, Panels, flat_view, pack
from dialects.transforms.simd import CACHE_LINE, MAX_SQUARE
from ir import builder
from ir.attributes import UNIT, StringAttr
from ir.builtin import Module, UnrealizedCast
from ir.core import Op, Value
from ir.location import UNKNOWN
from ir.types import FunctionType, MemRefType, Type

NARROW_ROWS = 1 << 12
"""The rows of a narrow product between two safepoint polls."""
THREADED_WORK = 1 << 18
"""A product of at least this many vector multiplications is shared among threads."""


def build_routine(name: str) -> Module:
    """The module that defines a routine: `c = a @ b`, or `+=` if `adds`, on batches of matrices."""
    routine = _RoutineBuilder(GemmConfig.named(name))
    entry = routine.define(name, routine.config.signature.inputs, routine.entry)
    entry.set_attribute(ROUTINE, StringAttr(FAMILY))
    routine.module.attributes = {OPTIMIZED: UNIT, PY_FORM: UNIT}
    return routine.module


def _ceil_div(count: Expr, length: Expr | int) -> Expr:
    """Cheaper than `arith.ceildivui`, which has to avoid an overflow."""
    return (count + (length - 1)).udiv(length)


def _round_up(count: Expr, power_of_two: int) -> Expr:
    return (count + (power_of_two - 1)) & -power_of_two


class _Batch:
    """The routine's arguments, their extents, and how they are cut. Columns count scalars."""

    def __init__(self, config: GemmConfig, a: Value, b: Value, c: Value, adds: Value) -> None:
        self.config, self.operands, self.adds = config, (a, b, c), Expr(adds)
        self.size, self.rows, columns = map(Expr, memref.extents(c))
        self.columns = columns * config.parts
        self.depth = Expr(memref.extent(a, 2))
        self.column_blocks = _ceil_div(self.columns, config.block_columns)
        self.row_blocks = _ceil_div(self.rows, BLOCK_ROWS)

    def runs(self, first: Expr, last: Expr) -> Iterator[tuple[Expr, Expr, Expr]]:
        """Build a loop over the blocks of columns that the tasks from `first` to `last` cover.

        Gives the block's number, its tasks' first row, and a bound on their rows.
        """
        for number in for_range(first.udiv(self.row_blocks), _ceil_div(last, self.row_blocks)):
            skipped = number * self.row_blocks
            yield number, (first - skipped).max(0) * BLOCK_ROWS, (last - skipped) * BLOCK_ROWS

    def matrices(self, number: Expr) -> Iterator[Matrix]:
        """The two factors and the result of one product."""
        for operand in self.operands:
            base, offset, _, strides = memref.metadata(operand)
            batch, row, column = map(Expr, strides)
            if (parts := self.config.parts) > 1:
                base = UnrealizedCast([base], [MemRefType((), self.config.scalar)]).result
            start = (batch * number + offset) * parts
            yield Matrix(flat_view(base), start, row * parts, column * parts)


class _RoutineBuilder:
    """Builds a routine's functions. None is inlined, so LLVM allocates registers for each alone."""

    def __init__(self, config: GemmConfig) -> None:
        self.config, self.module = config, Module()
        self._defined: set[str] = set()
        line = CACHE_LINE // config.scalar_bytes
        self.left_stride = (-(-BLOCK_ROWS * config.parts // line) | 1) * line
        """Between the columns of a packed left block: an odd number of lines, to use every set."""

    def define(
        self, name: str, types: Sequence[Type], body: Callable[..., None], scope: str | None = None
    ) -> Op:
        self._defined.add(name)
        with builder.at_end(self.module.body.entry, UNKNOWN):
            function = func.Func(name, FunctionType(types, ()), scope, no_inline=True)
            with function.body as block:
                body(*block.arguments)
                func.Return(())
        return function

    def call(self, name: str, body: Callable[..., None], *arguments: object) -> Op:
        """Call a private function, which `body` defines the first time."""
        values = flatten(arguments)
        if name not in self._defined:
            types = [value.type for value in values]
            self.define(name, types, lambda *xs: body(*unflatten(arguments, iter(xs))), "private")
        return func.Call(name, values)

    def entry(self, *arguments: Value) -> None:
        """Run all the tasks, on threads if there is enough work."""
        batch = _Batch(self.config, *arguments)
        count = batch.size * batch.column_blocks * batch.row_blocks
        run = partial(self.call, "tasks", self._run_tasks, Expr(0), count, *arguments)
        with when(count > 0):
            if not self.config.is_threaded:
                run()
                return
            vectors = _ceil_div(batch.columns, self.config.lanes)
            work = batch.size * batch.rows * batch.depth * vectors
            with when(work < THREADED_WORK):
                run()
            with when(work >= THREADED_WORK):
                run().set_attribute(FORK, UNIT)

    def _run_tasks(self, first: Expr, last: Expr, *arguments: Value) -> None:
        batch = _Batch(self.config, *arguments)
        blocked = partial(self._run_blocked, batch, first, last)
        if self.config.parts > 1:
            blocked()
            return
        config, has_dense_rows = self.config, Expr(memref.metadata(arguments[1]).strides[2]) == 1
        is_plain = ~batch.adds & has_dense_rows
        is_narrow = (batch.columns <= config.lanes) & (batch.depth - 1).compare("ult", NARROW_DEPTH)
        is_small = batch.rows.max(batch.depth) <= SMALL_SIDE
        is_small &= batch.columns <= max(2 * config.lanes, SMALL_SIDE // 2)
        small = partial(self.call, "small", self._run_small, first, last, *arguments)
        if_else(
            is_plain & is_narrow,
            partial(self._run_narrow, batch, first, last),
            lambda: if_else(is_plain & is_small, small, blocked),
        )

    def _run_small(self, first: Expr, last: Expr, *arguments: Value) -> None:
        """Each product is one task."""
        config, batch = self.config, _Batch(self.config, *arguments)

        def run(is_masked: bool) -> None:
            for number in for_range(first, last):
                py.Poll((batch.rows * (batch.depth + 1)).value)
                left, right, result = batch.matrices(number)
                sizes = batch.rows, batch.columns, batch.depth
                product = BlockProduct(left, right.as_panels(config), result, *sizes, batch.adds)
                microkernels.multiply_small(config, product, is_masked=is_masked)

        if_else(batch.columns < config.lanes, partial(run, True), partial(run, False))

    def _run_narrow(self, batch: _Batch, first: Expr, last: Expr) -> None:
        """Each product has only one block of columns, and nothing is packed."""
        for number, top, limit in batch.runs(first, last):
            left, right, result = batch.matrices(number)
            panels, rows = right.as_panels(self.config), limit.min(batch.rows)
            whole = BlockProduct(left, panels, result, rows, batch.columns, batch.depth, batch.adds)
            for row in for_range(top, rows, NARROW_ROWS):
                part = whole.part(row, NARROW_ROWS)
                py.Poll((part.rows * part.depth).value)
                microkernels.multiply_narrow(self.config, part)

    def _run_blocked(self, batch: _Batch, first: Expr, last: Expr) -> None:
        config = self.config
        width = _round_up(_ceil_div(batch.columns, batch.column_blocks), config.panel)
        # With no terms at all, one block still has to write the zeros.
        terms = batch.depth.max(1)
        depth = _round_up(_ceil_div(terms, _ceil_div(terms, config.block_depth)), MAX_SQUARE)
        # The workspace holds a packed right block, and after it a packed left block.
        workspace = memref.alloc([(depth * (width + self.left_stride)).value], config.scalar)
        workspace = flat_view(workspace)
        may_mirror = (batch.columns == batch.rows * config.parts) & ~batch.adds

        for run, top, limit in batch.runs(first, last):
            number = run.udiv(batch.column_blocks)
            start = (run - number * batch.column_blocks) * width
            columns = (batch.columns - start).min(width)
            column, across = start.udiv(config.parts), columns.udiv(config.parts)
            left, right, result = batch.matrices(number)
            is_symmetric = Expr.all([may_mirror, *_are_transposes(left, right)])
            rows = limit.min(is_symmetric.select(column + across, batch.rows)) - top
            corner = result.starting_at(top, column)

            for term in for_range(0, (rows > 0).select(terms, 0), depth):
                count = (batch.depth - term).min(depth)
                block = right.starting_at(term, column)
                panels = self._right_panels(block, rows, count, columns, workspace)
                part, accumulates = left.starting_at(top, term), batch.adds | (term > 0)
                product = BlockProduct(part, panels, corner, rows, columns, count, accumulates)
                self.call("blocks", self._multiply, product, workspace, depth * width)

            above_diagonal = rows.min(column - top)
            with when(is_symmetric & (above_diagonal > 0)):
                mirror = result.starting_at(column, top).as_panels(config)
                self._pack(corner.transposed, across, above_diagonal, mirror)

    def _pack(self, source: Matrix, rows: Expr, columns: Expr, target: Panels) -> Panels:
        self.call("pack", partial(pack, self.config), source, rows, columns, target)
        return target

    def _right_panels(
        self, block: Matrix, rows: Expr, depth: Expr, columns: Expr, workspace: Value
    ) -> Panels:
        """Pack a block, unless its rows are contiguous and it is small or read at most twice."""
        config, panel = self.config, Expr(self.config.panel)
        extent = block.row_stride.max(-block.row_stride) * depth
        is_small = extent <= config.block_depth * config.block_columns // 4
        in_place = (is_small | (rows <= 2 * TILE_ROWS)) & (block.column_stride == config.parts)

        def packed() -> list[Panels]:
            target = Panels(workspace, Expr(0), panel, depth * panel)
            return [self._pack(block, depth, columns.udiv(config.parts), target)]

        return if_else(in_place, lambda: [block.as_panels(config)], packed)[0]

    def _multiply(self, product: BlockProduct, workspace: Value, free: Expr) -> None:
        """The macro-kernel: run the micro-kernel of each width on each block of rows."""
        config = self.config
        in_place = product.left.column_stride == config.parts
        ranges = microkernels.column_ranges(config, product.columns)
        for top in for_range(0, product.rows, BLOCK_ROWS):
            part = product.part(top, BLOCK_ROWS)
            py.Poll((part.rows * part.depth * part.columns).udiv(config.lanes).value)
            part = part._replace(left=self._left_block(part, in_place, workspace, free))
            for width, start, stop in ranges:
                with when(start < stop):
                    body = partial(microkernels.multiply_tiles, config, width)
                    self.call(f"tiles{width}", body, part, start, stop)

    def _left_block(self, part: BlockProduct, in_place: Expr, buffer: Value, free: Expr) -> Matrix:
        """The left factor where it is, or else packed by columns from `buffer[free]` on."""

        def packed() -> list[Matrix]:
            target = Matrix(buffer, free, Expr(self.left_stride), Expr(self.config.parts))
            self._pack(part.left.transposed, part.depth, part.rows, target.as_panels(self.config))
            return [target.transposed]

        return if_else(in_place, lambda: [part.left], packed)[0]


def _are_transposes(left: Matrix, right: Matrix) -> list[Expr]:
    """The conditions for each of two matrices, of fitting extents, to be the other transposed."""
    here, there = (Expr(memref.ExtractAlignedPointerAsIndex(x.scalars)) for x in (left, right))
    pairs = zip((here, *left[1:]), (there, *right.transposed[1:]), strict=True)
    return [first == second for first, second in pairs]
