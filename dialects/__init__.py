"""The upstream dialects. Importing this package registers them; each loads on first use."""

from ir.passes.manager import declare_passes
from ir.registry import declare_dialect

_PROJECT = "pydsl"
"""pydsl looks for this line, to notice when another project has overwritten this file."""

DIALECTS = (
    "affine",
    "arith",
    "bufferization",
    "cf",
    "complex",
    "func",
    "index",
    "linalg",
    "llvm",
    "math",
    "memref",
    "scf",
    "tensor",
    "ub",
    "vector",
)

PASSES = {
    # A pass's name, and the module below this package that registers it.
    "convert-linalg-to-loops": "lowering.linalg_to_loops",
    "linalg-decompose": "linalg.decompose",
    "linalg-tile": "transforms.fusion.linalg_tiling",
    "linalg-fuse-elementwise-ops": "transforms.fusion.elementwise",
    "linalg-drop-unit-axes": "transforms.raising.unit_axes",
    "linalg-raise-gathers": "transforms.raising.gathers",
    "linalg-raise-loops": "transforms.raising.windows",
    "linalg-raise-softmax": "transforms.raising.softmax",
    "linalg-specialize-generic-ops": "transforms.raising.named_ops",
    "pydsl-guard-asserts": "transforms.raising.portability",
    "pydsl-inline-checks": "transforms.raising.portability",
    "pydsl-raise-to-affine": "transforms.raising.affine_loops",
    "pydsl-replace-poison": "transforms.raising.portability",
    "pydsl-simplify-indices": "transforms.raising.indices",
    "convert-index-to-arith": "index",
    "convert-bufferization-to-memref": "bufferization",
    "lower-vector": "lowering.vector",
    "linalg-generalize-named-ops": "linalg.generalize",
    "convert-complex-to-standard": "lowering.complex_to_standard",
    "convert-to-llvm": "lowering.to_llvm",
    "math-polynomial-approximation": "lowering.elementary",
    "reconcile-unrealized-casts": "lowering.reconcile_casts",
    "arith-expand": "arith.expand",
    "lower-affine": "lowering.affine_to_scf",
    "one-shot-bufferize": "lowering.bufferize",
    "pydsl-tensorize": "lowering.tensorize",
    "convert-scf-to-cf": "lowering.scf_to_cf",
    "convert-py-to-upstream": "py.to_upstream",
    "convert-upstream-to-py": "py.from_upstream",
    "pydsl-insert-checks": "py.from_upstream",
    "pydsl-lower-dialects": "lowering.registered",
    "pydsl-forward-copies": "transforms.fusion",
    "pydsl-fuse": "transforms.fusion",
    "pydsl-fuse-rows": "transforms.fusion",
    "pydsl-reuse-temporaries": "transforms.fusion",
    "pydsl-tile-for-cache": "transforms.fusion",
    "pydsl-call-products": "transforms.gemm",
    "pydsl-clear-buffers": "transforms.clear_buffers",
    "pydsl-count-loops": "transforms.loops.count_loops",
    "pydsl-borrow-loads": "transforms.boxes",
    "pydsl-hoist-box-loads": "transforms.boxes",
    "pydsl-hoist-loads": "transforms.loops.hoist_loads",
    "pydsl-peel-tags": "transforms.loops.peel_tags",
    "pydsl-promote-elements": "transforms.loops.promote",
    "pydsl-restructure-nests": "transforms.nests",
    "pydsl-shorten-recurrences": "transforms.loops.shorten_recurrences",
    "pydsl-mark-noalias": "transforms.mark_noalias",
    "pydsl-bound-frames": "transforms.bound_frames",
    "pydsl-place-buffers": "transforms.place_buffers",
    "pydsl-speculate-checks": "transforms.loops.speculate_checks",
    "pydsl-squeeze-exponentials": "transforms.squeeze",
    "pydsl-split-ranges": "transforms.split_ranges",
    "pydsl-split-functions": "transforms.split_functions",
    "pydsl-plan-loops": "transforms.spmd",
    "pydsl-vectorize-loops": "transforms.spmd",
    "pydsl-block-sums": "transforms.vectorize",
    "pydsl-mark-optimized": "transforms.vectorize",
    "pydsl-vectorize": "transforms.vectorize",
}

for _name in (*DIALECTS, "py"):
    declare_dialect(_name, f"{__name__}.{_name}")
# The package itself loads only the ops that compiled kernels use.
declare_dialect("linalg", f"{__name__}.linalg.catalog")
declare_passes({name: f"{__name__}.{module}" for name, module in PASSES.items()})
