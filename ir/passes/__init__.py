"""The pass manager, and the passes that know ops only through traits and interfaces."""

from ir.passes.manager import declare_passes

declare_passes(
    {
        "canonicalize": "ir.passes.canonicalize",
        "cse": "ir.passes.cse",
    }
)
