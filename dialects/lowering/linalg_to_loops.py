"""`convert-linalg-to-loops`: a nest of `scf.for` for each structured op on memrefs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from dialects import arith, linalg, memref
from dialects.analysis.aliasing import Aliases
from dialects.lowering.affine_exprs import expand_map
from dialects.py.attributes import COLD
from dialects.scf.builders import loop_nest
from ir.affine import AffineDim
from ir.analysis.effects import effects_of
from ir.attributes import UNIT
from ir.builder import before, insert
from ir.builtin import Module
from ir.core import Op, Value
from ir.interfaces import Access
from ir.passes.manager import register_pass
from ir.types import MemRefType, index

Values = Sequence[Value]

_COLD_LOOP = {COLD: UNIT}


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
        loop_nest(nest.ranges[:outer], (), nest.update, attributes=nest.attributes)
    op.erase()


class _Nest:
    def __init__(self, op: linalg.Structured) -> None:
        self.op = op
        self.maps = op.indexing_maps
        self.first_output = len(op.inputs)
        self.attributes = _COLD_LOOP if COLD in op.attributes else None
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
            finals = loop_nest(
                inner,
                starts,
                lambda at, *old: self.compute([*counters, *at], old),
                attributes=self.attributes,
            )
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
    aliases = Aliases(op.enclosing(Module) or op)
    for output in op.outputs:
        if any(aliases.may_share(output, other) for other in others):
            return False
        others.append(output)
    return True
