"""Products with vectors that share a matrix take turns on a few of its rows, which are read once.

This is row tiling in which some ops also sum over the rows, as `t @ a` does in `(a @ x) @ a`. Each
chunk of rows has partial sums of its own. The chunks depend on the extents alone, and their sums
are added in order, so the number of threads changes no bit.
"""

from __future__ import annotations

import functools

from typing_extensions import override

from dialects import arith, linalg, memref
from dialects.analysis.cost import total_cost
from dialects.analysis.effects import summarize
from dialects.analysis.order import in_order
from dialects.arith.expr import Expr
from dialects.py.attributes import GENERATED
from dialects.scf.builders import for_range
from dialects.shaped.extents import declared_extents
from dialects.transforms.fusion.code_motion import Motion
from dialects.transforms.fusion.locality.layouts import in_memory_order
from dialects.transforms.fusion.locality.tasks import Tasks
from dialects.transforms.fusion.nests import FUSIBLE, OpNest, OutputRef
from dialects.transforms.fusion.row_tiling import Chain
from dialects.transforms.fusion.speculation import Speculation
from dialects.transforms.fusion.tiles import Tile, widest_item
from dialects.transforms.machine import Machine
from dialects.transforms.vectorize.chunks import Chunks
from dialects.transforms.vectorize.reductions import BLOCK
from ir import builder
from ir.attributes import UNIT
from ir.core import Block, Op, Value
from ir.remarks import remark
from ir.types import IntegerType, f32, f64

PRODUCTS = (linalg.Matvec, linalg.Vecmat)
CHUNK_ROWS = 64
"""The fewest rows in a chunk, so that its partial sums are small beside them."""


def share_matrices(module: Op, blocks: list[Block], machine: Machine, threads: bool) -> bool:
    """Tile the chains that the products of these blocks are in, and say whether there were any."""
    is_changed = False
    for block in blocks:
        while (chain := _find_chain(block, Speculation(module))) is not None:
            _tile(chain, machine, Tasks(chain.seed.op, threads=threads))
            is_changed = True
    return is_changed


def _find_chain(block: Block, motion: Motion) -> Chain | None:
    plain = [nest for op in block if (nest := OpNest.of(op, (*FUSIBLE, *PRODUCTS, linalg.Dot)))]
    _sink_loads(plain, motion)
    ordered = (in_memory_order(nest) for nest in plain if nest.rank in (1, 2))
    nests = [nest for nest in ordered if nest is not None and not nest.inside.events]
    for seed in nests:
        chain = _SummingChain(seed, 1, motion)
        if isinstance(seed.op, PRODUCTS) and seed.rank == 2 and chain.can_cut(seed):
            chain.extend(nests)
            if chain.is_worthwhile():
                return chain
    return None


def _sink_loads(nests: list[OpNest], motion: Motion) -> None:
    """A sum such as `r @ r` between two products is not complete until after the second."""
    last = next((nest.op for nest in reversed(nests) if isinstance(nest.op, PRODUCTS)), None)
    for op in (nest.op for nest in nests if nest.rank == 1 and not nest.is_parallel):
        loads = motion.followers(op, last) if last is not None and op.is_before(last) else None
        if not loads or last is None or last.next is None:
            continue
        if motion.can_delay(summarize(loads), op, last.next, loads):
            for load in reversed(loads):
                load.move_after(last)


class _SummingChain(Chain):
    @override
    def can_cut(self, nest: OpNest) -> bool:
        return all(0 in write.operand.loops or _is_sum(write) for write in nest.writes)


def _is_sum(write: OutputRef) -> bool:
    type, op = write.new.type, write.new.owner
    is_exact = isinstance(type, IntegerType) and type.width > 1
    if not isinstance(op, arith.AddF | arith.AddI) or not (is_exact or type in (f32, f64)):
        return False
    is_once = write.old.only_user is op and op.lhs is not op.rhs
    return is_once and write.new.only_user is write.old.owner.last


def _tile(chain: Chain, machine: Machine, tasks: Tasks) -> None:
    seed, nests = chain.seed, [chain.members[op] for op in in_order(chain.members)]
    sums = [x.operand.buffer for nest in nests for x in nest.writes if 0 not in x.operand.loops]
    wide = (nest for nest in nests if nest.rank == 2)
    cost = sum(len(nest.operands) + total_cost(nest.statements()) for nest in wide)
    temporaries = {x.buffer for nest in nests for x in nest.arrays if chain.is_temporary(x.buffer)}
    chain.motion.delay([nest.op for nest in nests], chain.last)

    def run(number: Expr) -> None:
        start = (number * chunks.length).min(rows)
        stop = (start + chunks.length).min(rows)
        own = {total: _row_of(parts, number) for total, parts in partials.items()}
        for partial in own.values():
            linalg.fill(arith.constant(0, memref.type_of(partial).element), partial)
        for top in for_range(start, stop, height):
            tile = Tile([top], [height.min(stop - top)], temporaries.__contains__)
            for nest in nests:
                tile.copy(nest, own)

    def run_chunks(first: Expr, last: Expr) -> None:
        for number in for_range(first, last, attributes={GENERATED: UNIT}):
            tasks.call(functools.partial(run, number))

    with builder.before(chain.last, seed.op.location):
        rows, columns = (Expr(seed.extent(loop)) for loop in range(2))
        row_bytes = (columns * widest_item(seed)).max(1)
        height = (Expr(machine.cache_bytes // 4).udiv(row_bytes) & -BLOCK).max(BLOCK)
        chunks = Chunks.of(rows, rows * columns * cost, CHUNK_ROWS)
        count = chunks.numbers.stop
        partials = {total: _stacked(total, count) for total in sums}
        tasks.share(count, run_chunks)
        for total, parts in partials.items():
            linalg.reduce([parts], [total], [0], lambda part, old: (Expr(old) + part).value)
    for nest in nests:
        remark(nest.op.location, "fusion", "done a few rows at a time, to read the matrix once")
        nest.op.erase()


def _stacked(model: Value, count: Expr) -> Value:
    sizes = [count.value, *declared_extents(memref.Dim, model)]
    return memref.alloc(sizes, memref.type_of(model).element)


def _row_of(stack: Value, number: Expr) -> Value:
    _, *sizes = declared_extents(memref.Dim, stack)
    return memref.subview(stack, [number.value, *[0] * len(sizes)], [1, *sizes], drop=[0])
