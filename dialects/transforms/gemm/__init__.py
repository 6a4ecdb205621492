"""Matrix multiplication (GEMM), as calls of a routine generated once for each element type.

The routine follows Goto's algorithm, as BLIS and OpenBLAS do: it cuts the matrices into blocks that
fit the caches, packs them, and computes each small tile of the result in registers. Read in order:

- `contractions` recognises the products, and this file replaces them with calls.
- `config` names the routine and derives its blocking parameters.
- `routine` builds it, if no cache has it: the loops over blocks, and the tasks for threads.
- `packing` copies a block into panels, and `microkernels` multiplies in registers.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from dialects import arith, func, linalg, memref
from dialects.arith.expr import Expr
from dialects.py import routines
from dialects.py.from_upstream import register_pass
from dialects.scf.builders import loop_nest
from dialects.transforms.clear_buffers import is_zero_fill
from dialects.transforms.gemm.config import FAMILY, GemmConfig
from dialects.transforms.gemm.contractions import Contraction, contraction_of
from dialects.transforms.simd import AS_WRITTEN
from ir import builder, traits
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
        if (config := GemmConfig.choose(contraction.element, isa, threads)) is None:
            continue
        routines.declare(module, FAMILY, config.name, config.signature, read_only=(0, 1))
        fill = None if contraction.has_outer_sum else _zero_fill_before(op)
        with builder.before(op):
            _call(contraction, config, accumulates=fill is None)
        remark(op.location, "vector", f"multiplied in tiles of {config.tile_shape}, in registers")
        if threads:
            remark(op.location, "threads", "runs on threads when it is large")
        op.erase()
        if fill is not None:
            fill.erase()


def _call(contraction: Contraction, config: GemmConfig, accumulates: bool) -> None:
    """Call the routine on 3-D views of the operands, inside the loops that it does not cover."""
    op, element = contraction.op, contraction.element
    extents = op.extents()
    factors = [_converted(factor, element) for factor in op.inputs]
    result = op.outputs[0]
    target = result if _has_dense_rows(result) else _copy_of(result, element)
    buffers = [*factors, target]
    layouts = [memref.metadata(buffer) for buffer in buffers]

    def multiply(counters: Sequence[Value]) -> None:
        arguments = []
        for (n, loops), type in zip(contraction.matrices(), config.signature.inputs, strict=False):
            # The stride along each loop. None stands for a loop that runs once.
            strides: dict[int | None, Expr] = defaultdict(lambda: Expr(0))
            for loop, stride in zip(contraction.axes[n], layouts[n].strides, strict=True):
                if loop is not None:
                    strides[loop] += stride
            skips = [i * strides[loop] for loop, i in zip(contraction.outer, counters, strict=True)]
            sizes = [1 if loop is None else extents[loop] for loop in loops]
            offset = Expr.sum([layouts[n].offset, *skips]).folded
            view = memref.reinterpret(buffers[n], offset, sizes, [strides[x].folded for x in loops])
            arguments.append(memref.cast(view, type))
        func.Call(config.name, [*arguments, arith.constant(accumulates, i1)])

    outer = [(0, extents[loop]) for loop in contraction.outer]
    loop_nest(outer, (), multiply, attributes=AS_WRITTEN)
    if target is not result:
        linalg.copy(target, result)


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
        return op if is_zero_fill(op) else None
    return None
