"""The linalg vectoriser: it turns each structured op on buffers into vector loops and chunks.

`vectorizer` takes an op through two phases. The first analyses it and decides:

- `body` copies its scalar body, and `nest` describes its loops and orders them by `strides`.
- `accumulators` recognises reductions, and `fills` folds their initial values in.
- `plan` chooses the number of lanes, an access pattern for each operand, and the tail's handling.

The second builds the code, from the outside in:

- `emit` and `chunks`: the safepoint poll, and the chunks that threads share.
- `elementwise` or `reductions`: the outer loops, over the `ranges` of a chunk.
- `search`: the rows of an arg-reduction that does little else.
- `versions`: the inner loop, once for whole vectors and again for the tail and for odd strides.
- `access`: its loads and stores. `lanes` and `division`: its body, widened to vectors.

Apart from these, `masks` rebuilds the loops that visit the true elements of a mask.
"""

from __future__ import annotations

from dialects import arith, func, scf, vector
from dialects.analysis.calls import CallGraph
from dialects.py.attributes import COLD, FORK, GENERATED, OPTIMIZED, ROWS
from dialects.py.from_upstream import register_pass
from dialects.transforms.machine import Machine, machine_named
from dialects.transforms.vectorize.chunks import parallelize_rows
from dialects.transforms.vectorize.masks import scan_masks
from dialects.transforms.vectorize.vectorizer import TINY, Vectorizer
from ir.attributes import UNIT
from ir.builtin import Module
from ir.core import Op


@register_pass("pydsl-vectorize")
def vectorize(module: Module, *, isa: str = "host", threads: bool = False) -> None:
    """Lower structured ops to vector loops. With `threads`, large ones become `scf.parallel`."""
    vectorizer = Vectorizer(module, machine_named(isa), threads=threads)
    if vectorizer.machine.bits:
        scan_masks(module, vectorizer.aliases)
    for loop in module.find(scf.For) if threads else ():
        if ROWS in loop.attributes and vectorizer.may_split(loop):
            parallelize_rows(loop)
    for op in vectorizer.candidates():
        if COLD not in op.attributes:
            vectorizer.lower(op)
    _hoist_broadcasts(module)


@register_pass("pydsl-block-sums")
def block_sums(module: Module) -> None:
    """Lower sums of floats to scalar loops that are as accurate as pairwise summation."""
    vectorizer = Vectorizer(module, Machine(), threads=False)
    for op in vectorizer.candidates():
        if not op.is_parallel and any(map(_is_addition, op.body)):
            vectorizer.lower(op)


@register_pass("pydsl-mark-optimized")
def mark_optimized(module: Module) -> None:
    """Mark a module whose innermost loops were all built here, so that LLVM only tidies it."""
    loops = [op for op in module.walk() if isinstance(op, scf.For | scf.While)]
    built = [op for op in loops if GENERATED in op.attributes]
    forks = [call for call in module.find(func.Call) if FORK in call.attributes]
    outer = {holder for op in (*built, *forks) for holder in op.ancestors()}
    others = [op for op in loops if op not in outer and {GENERATED, COLD}.isdisjoint(op.attributes)]
    if built and all(map(_is_tiny, others)) and not CallGraph(module).cycle_heads:
        module.set_attribute(OPTIMIZED, UNIT)


def _hoist_broadcasts(module: Module) -> None:
    """Take them out of inner loops, which LLVM does not when it only tidies."""
    for op in module.find(vector.Broadcast):
        loop = op.parent_op
        if loop is not None and GENERATED in loop.attributes and not loop.contains(op.operands[0]):
            op.move_before(loop)


def _is_addition(op: Op) -> bool:
    return isinstance(op, arith.AddF) or op.name == "complex.add"


def _is_tiny(loop: Op) -> bool:
    return isinstance(loop, scf.For) and loop.trip_count is not None and loop.trip_count <= TINY
