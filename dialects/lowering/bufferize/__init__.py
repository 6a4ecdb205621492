"""`one-shot-bufferize`: give each tensor a buffer, writing in place wherever that is safe.

Ops that make new tensors are first split into simpler ones (`decompose`). Then `analysis` finds
the operands that must be copied, and `rewrite` turns the ops into their memref forms.

A function never writes to its tensor arguments, and its results are contiguous buffers that
nothing else refers to. No buffer is freed.
"""

from __future__ import annotations

from dialects import func
from dialects.lowering.bufferize.analysis import plan_copies
from dialects.lowering.bufferize.decompose import decompose
from dialects.lowering.bufferize.rewrite import Rewriter
from dialects.lowering.bufferize.signatures import LAYOUT, convert_signature
from dialects.lowering.bufferize.tensors import mentions_tensors
from ir.core import Op
from ir.errors import IRError
from ir.passes.manager import register_pass

__all__ = ["LAYOUT", "one_shot_bufferize"]

_IS_CONTIGUOUS = {
    "identity-layout-map": True,
    "fully-dynamic-layout-map": False,
    "infer-layout-map": False,
}


@register_pass("one-shot-bufferize")
def one_shot_bufferize(
    root: Op,
    *,
    bufferize_function_boundaries: bool = True,
    function_boundary_type_conversion: str = "fully-dynamic-layout-map",
) -> None:
    """Turn tensors into memrefs, in function signatures too."""
    if not bufferize_function_boundaries:
        raise IRError("'one-shot-bufferize' always converts function boundaries")
    if function_boundary_type_conversion not in _IS_CONTIGUOUS:
        raise IRError(f"function-boundary-type-conversion is one of {', '.join(_IS_CONTIGUOUS)}")
    if not any(map(mentions_tensors, root.walk())):
        return
    decompose(root)
    plan = plan_copies(root)
    for function in root.find(func.Func):
        convert_signature(function, _IS_CONTIGUOUS[function_boundary_type_conversion])
    Rewriter(plan).rewrite_regions(root)
