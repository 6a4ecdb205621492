"""`convert-linalg-to-loops`: a nest of `scf.for` for each structured op on memrefs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from dialects import arith, linalg, memref
from dialects.analysis.accesses import origin
from dialects.hints import NOALIAS
from dialects.lowering.affine_exprs import expand_map
from dialects.scf.builders import loop_nest
from ir.affine import AffineDim
from ir.analysis.effects import effects_of
from ir.builder import before, insert
from ir.core import Op, Value
from ir.interfaces import Access, Effect, MemoryEffects
from ir.passes.manager import register_pass
from ir.traits import ISOLATED
from ir.types import MemRefType, index

Values = Sequence[Value]


@register_pass("convert-linalg-to-loops")
def convert_linalg_to_loops(root: Op) -> None:
    """Lower structured ops on memrefs to loops that load, compute and store."""
    # Inner ops go first, since lowering an op copies its body.
    for op in reversed(root.find(linalg.Structured)):
        if not op.on_tensors:
            lower_to_loops(op)


def lower_to_loops(op: linalg.Structured, may_carry: bool = True) -> None:
    """Replace one structured op on memrefs by its loops, which may carry an accumulator."""
    with before(op):
        nest = _Nest(op)
        outer = op.loop_count - (_accumulating_loops(op) if may_carry else 0)
        loop_nest(nest.ranges[:outer], (), nest.update)
    op.erase()


class _Nest:
    def __init__(self, op: linalg.Structured) -> None:
        self.op = op
        self.maps = op.indexing_maps
        self.first_output = len(op.inputs)
        extents = op.extents()
        zero, one = arith.constant(0, index), arith.constant(1, index)
        self.ranges = [(zero, extent, one) for extent in extents]

    def update(self, counters: Values) -> None:
        """Load an element of each output, run the remaining loops on those, and store them."""
        op = self.op
        positions = range(self.first_output, len(op.operands))
        places = [expand_map(self.maps[position], counters) for position in positions]
        if len(counters) < op.loop_count:
            pairs = zip(op.outputs, places, strict=True)
            starts: Values = [memref.Load(*pair).result for pair in pairs]
            inner = self.ranges[len(counters) :]
            finals = loop_nest(inner, starts, lambda at, *old: self.compute([*counters, *at], old))
        else:
            finals = self.compute(counters, ())
        for value, output, place in zip(finals, op.outputs, places, strict=True):
            memref.Store(value, output, place)

    def compute(self, counters: Values, carried: Values) -> Values:
        """Copy the body. It loads the elements that it uses, unless they are among `carried`."""
        op = self.op
        mapping: dict[Any, Any] = dict(zip(op.output_arguments, carried, strict=False))
        for argument, value, indexing_map in zip(
            op.body.arguments, op.operands, self.maps, strict=True
        ):
            if not isinstance(value.type, MemRefType):
                mapping[argument] = value
            elif argument.is_used and argument not in mapping:
                mapping[argument] = memref.Load(value, expand_map(indexing_map, counters)).result
        for inner in op.body:
            if isinstance(inner, linalg.Index):
                mapping[inner.result] = counters[inner.dim]
            elif inner is not op.body.last:
                insert(inner.clone(mapping))
        return [mapping.get(value, value) for value in op.yielded]


def _accumulating_loops(op: linalg.Structured) -> int:
    """How many of the innermost loops can carry the outputs' elements, rather than store them."""
    indexing = [
        part.position
        for output_map in op.output_maps
        for expr in output_map.results
        for part in expr.walk()
        if isinstance(part, AffineDim)
    ]
    count = op.loop_count - 1 - max(indexing, default=-1)
    return count if count and _outputs_are_private(op) else 0


def _outputs_are_private(op: linalg.Structured) -> bool:
    """Whether nothing can see an output while the op runs, except through its own argument."""
    others = [value for value in op.inputs if isinstance(value.type, MemRefType)]
    for inner in op.body:
        for access, buffer in effects_of(inner):
            if access is not Access.READ or buffer is None:
                return False
            others.append(buffer)
    for output in op.outputs:
        if not all(_are_distinct(origin(output), origin(other)) for other in others):
            return False
        others.append(output)
    return True


def _are_distinct(first: Value, second: Value) -> bool:
    if first is second:
        return False
    if _is_allocation(first) and _is_allocation(second):
        return True
    return _is_newer(first, second) or _is_newer(second, first) or _are_restricted(first, second)


def _is_allocation(buffer: Value) -> bool:
    producer = MemoryEffects.of(buffer.owner)
    return producer is not None and Effect(Access.ALLOCATE, buffer) in producer.effects()


def _is_newer(buffer: Value, other: Value) -> bool:
    """Whether `buffer` is allocated once `other` exists. Both are visible at one op."""
    allocation, earlier = buffer.owner, other.owner
    if not isinstance(allocation, Op) or not _is_allocation(buffer):
        return False
    for op in (allocation, *allocation.ancestors()):
        if op.parent is other.block:
            return not isinstance(earlier, Op) or earlier.is_before(op)
    return False


def _are_restricted(first: Value, second: Value) -> bool:
    """Whether both are arguments of a function, which marks one of them `llvm.noalias`."""
    block = first.owner
    if isinstance(block, Op) or block is not second.owner:
        return False
    function = block.parent_op
    if function is None or not function.has(ISOLATED) or block is not function.regions[0].entry:
        return False
    marks = getattr(function, "arg_attrs", None)
    return marks is not None and any(NOALIAS in marks[value.index] for value in (first, second))
