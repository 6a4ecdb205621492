"""`convert-to-llvm`: arith, cf, complex, func, math, memref, ub and vector to the llvm dialect."""

from dialects.lowering.to_llvm.lowering import Lowering
from dialects.lowering.to_llvm.rules import rule
from dialects.lowering.to_llvm.values import Index, Lowered, MemRef, Pair, Unranked
from ir.core import Op
from ir.passes.manager import register_pass

__all__ = ["Index", "Lowered", "Lowering", "MemRef", "Pair", "Unranked", "convert_to_llvm", "rule"]


@register_pass("convert-to-llvm")
def convert_to_llvm(module: Op) -> None:
    """Lower a whole module to the llvm dialect, with upstream's calling conventions."""
    Lowering(module).run()
