"""The passes of our own pipeline. Importing this package declares them; each loads on first use."""

from ir.passes.manager import declare_passes

PASSES: dict[str, str] = {
    # A pass's name, and the module below this package that registers it.
    "pydsl-insert-checks": "insert_checks",
    "pydsl-forward-copies": "fusion",
    "pydsl-call-products": "products",
    "pydsl-fuse": "fusion",
    "pydsl-fuse-rows": "fusion",
    "pydsl-place-buffers": "place_buffers",
    "pydsl-reuse-temporaries": "fusion",
    "pydsl-hoist-checks": "hoist_checks",
    "pydsl-branch-wraps": "branch_wraps",
    "pydsl-lower-dialects": "lower_dialects",
    "pydsl-schedule": "schedule",
    "pydsl-shorten-recurrences": "shorten_recurrences",
    "pydsl-split-functions": "split_functions",
    "pydsl-count-loops": "count_loops",
    "pydsl-mark-noalias": "mark_noalias",
    "pydsl-vectorize": "vectorize",
    "pydsl-mark-optimized": "vectorize",
    "pydsl-block-sums": "vectorize",
    "pydsl-outline-parallel": "outline_parallel",
    "pydsl-insert-polls": "insert_polls",
    "pydsl-free-buffers": "free_buffers",
    "pydsl-convert-to-llvm": "convert_to_llvm",
}

declare_passes({name: f"{__name__}.{module}" for name, module in PASSES.items()})
