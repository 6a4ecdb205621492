"""`linalg-generalize-named-ops`: write out the maps, loops and body of each named op."""

from __future__ import annotations

from dialects.linalg.ops import Generic
from dialects.linalg.structured import Structured
from dialects.linalg.syntax import MEMOIZED_MAPS
from ir.builder import before
from ir.core import Op
from ir.passes.manager import register_pass


def generalize(op: Structured) -> Generic:
    """Replace any structured op by the `linalg.generic` that it stands for."""
    if isinstance(op, Generic):
        return op
    with before(op):
        body = op.regions[0].take()
        generic = Generic(op.inputs, op.outputs, op.indexing_maps, op.iterator_types, body)
    generic.attributes = op.attributes
    generic.set_attribute(MEMOIZED_MAPS, None)
    op.replace(generic.results)
    return generic


@register_pass("linalg-generalize-named-ops")
def generalize_named_ops(root: Op) -> None:
    """Turn each structured op into a `linalg.generic`."""
    for op in root.find(Structured):
        generalize(op)
