"""The pass manager, and the passes that know ops only through traits and interfaces."""

from ir.passes.manager import declare_passes

declare_passes(
    {
        "canonicalize": "ir.passes.canonicalize",
        "cse": "ir.passes.cse",
        "inline": "ir.passes.inline",
        "loop-invariant-code-motion": "ir.passes.licm",
        "sccp": "ir.passes.sccp",
        "symbol-dce": "ir.passes.symbol_dce",
    }
)
