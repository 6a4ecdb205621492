"""`pydsl-convert-to-llvm`: `convert-to-llvm` with the conventions of our run-time library."""

from __future__ import annotations

from ir.core import Op
from ir.passes.manager import register_pass
from pydsl.backend.lowering import NativeLowering


@register_pass("pydsl-convert-to-llvm")
def convert_to_llvm(module: Op) -> None:
    """Lower to the llvm dialect, with a context argument, a status and counted buffers."""
    NativeLowering(module).run()
