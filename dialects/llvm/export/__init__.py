"""Translation of the llvm dialect to the text of LLVM IR."""

from dialects.llvm.export.module import to_llvm_ir

__all__ = ["to_llvm_ir"]
