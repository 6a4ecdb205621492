"""The discardable attributes by which earlier passes advise the lowering to LLVM."""

PURE = "llvm.readnone"
"""On a function: it only computes. It keeps the conventions of C, and is inlined."""

NOALIAS = "llvm.noalias"
"""On an argument: no other argument reaches its memory, if either is written."""

READ_ONLY = "llvm.readonly"
"""On an argument of a function without a body: it is not written."""

LOOP_HINTS = "llvm.loop_annotation"
"""On a loop, and then on its branch back: what `llvm.loop_hints` gives."""

LIKELY = "llvm.likely"
"""On an `scf.if`: its condition nearly always holds."""

LIKELY_WEIGHTS = (2000, 1)
"""The weights of a branch's two ways when the first is all but certain."""

ALIAS_CLASS = "llvm.alias_class"
"""On a load or a store: it reaches no memory that one of another class does (LLVM's TBAA)."""
