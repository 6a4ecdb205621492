"""`pydsl-lower-dialects`: run the lowerings that dialects from outside have registered."""

from __future__ import annotations

from ir.core import Op
from ir.passes.manager import register_pass, run_passes
from ir.registry import lowerings


@register_pass("pydsl-lower-dialects")
def lower_dialects(module: Op) -> None:
    """Lower each such dialect, and then any that its lowering brought in."""
    pipelines = {**lowerings, "affine": "lower-affine"}
    for _ in range(len(pipelines) + 1):
        remaining = {op.dialect: op for op in module.walk() if op.dialect in pipelines}
        if not remaining:
            return
        for dialect in remaining:
            run_passes(module, pipelines[dialect])
    dialect, op = remaining.popitem()
    raise op.error(f"is still there after `{pipelines[dialect]}`, the lowering of its dialect")
