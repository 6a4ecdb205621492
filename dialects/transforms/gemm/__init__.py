"""Matrix products, as calls of a routine that is generated once for each element type.

`contractions` finds the products, and `design` says which routine suits them. That is built only
if no cache has it: `routine` cuts the matrices into blocks, `packing` lays a block out for the
cache, and `tiles` multiplies in registers. `narrow` does the shortest products without tiles.
"""

from __future__ import annotations

from collections.abc import Sequence

from dialects import arith, func, linalg, memref
from dialects.py import routines
from dialects.py.from_upstream import register_pass
from dialects.shaped.mixed import Index
from dialects.transforms.gemm.contractions import Contraction, contraction_of
from dialects.transforms.gemm.design import FAMILY, Design
from dialects.transforms.vectorize import indices
from ir import builder, traits
from ir.attributes import ArrayAttr, FloatAttr, IntegerAttr
from ir.builtin import Module
from ir.core import Op, Value
from ir.remarks import remark
from ir.types import Type, i1


@register_pass("pydsl-call-products")
def call_products(module: Module, *, isa: str = "host", threads: bool = False) -> None:
    """Replace each product of matrices on buffers by calls of the routine for its elements."""
    for op in module.find(linalg.Structured):
        if (contraction := contraction_of(op)) is None:
            continue
        if (design := Design.choose(contraction.element, isa, threads)) is None:
            continue
        routines.declare(module, FAMILY, design.name, design.signature, read_only=(0, 1))
        fill = None if contraction.has_outer_sum else _zero_fill_before(op)
        with builder.before(op):
            _call(contraction, design, accumulates=fill is None)
        remark(op.location, "vector", f"multiplied in tiles of {design.tile_shape}, in registers")
        if threads:
            remark(op.location, "threads", "runs on threads when it is large")
        op.erase()
        if fill is not None:
            fill.erase()


def _call(contraction: Contraction, design: Design, accumulates: bool) -> None:
    op, element = contraction.op, contraction.element
    extents = op.extents()
    factors = [_converted(factor, element) for factor in op.inputs]
    result = op.outputs[0]
    total = result if _has_dense_rows(result) else _copy_of(result, element)
    layouts = [_Strided(buffer, extents) for buffer in (*factors, total)]

    def multiply(counters: Sequence[Value], _: Sequence[Value]) -> None:
        fixed = dict(zip(contraction.outer, counters, strict=True))
        views = [
            layouts[operand].view(contraction.axes[operand], fixed, loops)
            for operand, loops in contraction.matrices()
        ]
        types = design.signature.inputs
        arguments = [memref.cast(view, type) for view, type in zip(views, types, strict=False)]
        func.Call(design.name, [*arguments, arith.constant(accumulates, i1)])

    indices.loops([indices.Span(0, extents[loop]) for loop in contraction.outer], (), multiply)
    if total is not result:
        linalg.copy(total, result)


class _Strided:
    """A buffer that a nest of loops moves through."""

    def __init__(self, buffer: Value, extents: Sequence[Value]) -> None:
        self.buffer, self.extents = buffer, extents
        _, self.offset, _, self.strides = memref.metadata(buffer)

    def view(
        self, axes: Sequence[int | None], fixed: dict[int, Value], loops: Sequence[int | None]
    ) -> Value:
        """An axis for each of `loops`, with the others `fixed`. None is a loop that runs once."""
        steps: dict[int | None, Index] = {}
        for loop, stride in zip(axes, self.strides, strict=True):
            if loop is not None:
                steps[loop] = indices.add(steps.get(loop, 0), stride)
        offset = self.offset
        for loop, counter in fixed.items():
            offset = indices.add(offset, indices.multiply(counter, steps.get(loop, 0)))
        sizes: list[Index] = [1 if loop is None else self.extents[loop] for loop in loops]
        return memref.reinterpret(self.buffer, offset, sizes, [steps.get(n, 0) for n in loops])


def _has_dense_rows(buffer: Value) -> bool:
    return memref.type_of(buffer).strides_and_offset()[0][-1] == 1


def _copy_of(buffer: Value, element: Type) -> Value:
    copy = memref.alloc(memref.extents(buffer), element)
    linalg.Copy([buffer], [copy])
    return copy


def _converted(buffer: Value, element: Type) -> Value:
    return buffer if memref.type_of(buffer).element is element else _copy_of(buffer, element)


def _zero_fill_before(product: linalg.Structured) -> Op | None:
    """The op that clears a product's result, if nothing can see the zeros but the product."""
    op = product.prev
    while op is not None and (op.has(traits.NO_EFFECTS) or isinstance(op, memref.Allocation)):
        op = op.prev
    if isinstance(op, linalg.Fill) and op.outputs[0] is product.outputs[0]:
        return op if _is_zero(op.inputs[0]) else None
    return None


def _is_zero(value: Value) -> bool:
    match value.constant:
        case IntegerAttr(value=0) | FloatAttr(bits=0):
            return True
        case ArrayAttr(items=parts):
            return all(isinstance(part, FloatAttr) and part.bits == 0 for part in parts)
    return False
