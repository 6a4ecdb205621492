"""`linalg-raise-gathers`: what a generic reads at sums of its loop indices becomes an input."""

from __future__ import annotations

from dialects import linalg, tensor
from dialects.analysis.linear_forms import LinearForms
from dialects.linalg.structured import shape_of
from ir.affine import AffineDim, AffineExpr, AffineMap
from ir.analysis.polynomials import to_affine
from ir.core import Op, Value
from ir.passes.manager import register_pass


@register_pass("linalg-raise-gathers")
def raise_gathers(root: Op) -> None:
    """Give an indexing map to each such `tensor.extract`, as a sliding window makes them."""
    for read in root.find(tensor.Extract):
        op = read.parent_op
        if not isinstance(op, linalg.Generic) or not op.on_tensors or op.contains(read.source):
            continue
        pairs = zip(read.indices, shape_of(read.source), strict=True)
        places = [place for pair in pairs if (place := _place(op, *pair)) is not None]
        if places and len(places) == len(read.indices):
            inputs, outputs = op.input_arguments, op.output_arguments
            maps = [*op.input_maps, AffineMap(op.loop_count, 0, places), *op.output_maps]
            element = op.body.add_argument(read.result.type)
            op.body.set_arguments([*inputs, element, *outputs])
            op.inputs, op.indexing_maps = [*op.inputs, read.source], maps
            read.replace([element])


def _place(op: linalg.Generic, position: Value, extent: int | None) -> AffineExpr | None:
    """A position in terms of the op's loops, if it only rises with them and stays in bounds."""
    form, counts = LinearForms().form(position), op.static_extents()
    loops: dict[Value, AffineExpr] = {}
    last = form.offset
    for term, factor in form.terms.items():
        if not term:
            continue
        counter = term[0].owner
        if len(term) > 1 or not isinstance(counter, linalg.Index) or counter.parent_op is not op:
            return None
        if factor < 0 or not (count := counts[counter.dim]):
            return None
        loops[term[0]] = AffineDim(counter.dim)
        last += factor * (count - 1)
    if extent is None or form.offset < 0 or last >= extent or len({*loops.values()}) < len(loops):
        return None
    place = to_affine(form.renamed(loops))
    # An axis that one loop indexes alone must be as long as that loop.
    return None if isinstance(place, AffineDim) and last + 1 < extent else place
