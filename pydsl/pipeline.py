"""The way from the front end's module to the llvm dialect, as a table of named stages."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace

import ir
from dialects.hints import LIKELY
from dialects.py.attributes import (
    COLD,
    DISJOINT,
    DRAWS,
    FOREIGN,
    FORM,
    GENERATED,
    LANES,
    MASKED,
    PARALLEL,
)
from dialects.py.to_upstream import drop_implicit_checks, in_upstream_form
from ir.builtin import Module
from pydsl import passes  # noqa: F401 (it declares the passes)
from pydsl.backend.target import CpuTarget, host
from pydsl.passes.stages import OWN_DIALECT, SCALAR_LOOP, Observer, Stage, run_stages

FRONTEND = "frontend"
_TASKS = "pydsl-outline-parallel,pydsl-mark-noalias"
_OUTLINE = "pydsl-outline-parallel,canonicalize,cse,pydsl-mark-noalias"
_FUSE = "pydsl-mark-noalias,pydsl-fuse,pydsl-fuse-rows,pydsl-reuse-temporaries,canonicalize,cse"
_BOXES = "pydsl-hoist-box-loads,canonicalize,cse"
_COUNT = "loop-invariant-code-motion,pydsl-count-loops,canonicalize"
_HOIST = "loop-invariant-code-motion,cse,pydsl-hoist-loads,pydsl-hoist-checks,canonicalize"
_OVERFLOWS = "py.check_overflow py.raise_unless"
_CONTIGUOUS = "function-boundary-type-conversion=identity-layout-map"


_SCHEDULE = Stage("schedule", "pydsl-schedule", optional=True)
_FOREIGN = Stage("foreign", "pydsl-bind-foreign,symbol-dce", needs=FOREIGN)

STAGES = [
    _FOREIGN,
    Stage("affine", "lower-affine", needs="affine"),
    Stage("checks", "convert-upstream-to-py"),
    Stage("decompose", "linalg-decompose", needs="linalg.softmax linalg.pack linalg.unpack"),
    Stage("inline", "inline,symbol-dce", needs="func.call", optional=True),
    Stage("dialects", "pydsl-lower-dialects,convert-upstream-to-py", needs=OWN_DIALECT),
    _SCHEDULE,
    Stage("canonicalize", "canonicalize,cse", optional=True),
    Stage("bufferize", f"one-shot-bufferize{{{_CONTIGUOUS}}},canonicalize,cse", needs="tensor"),
    Stage("clones", "convert-bufferization-to-memref", needs="bufferization"),
    Stage(
        "forward", "pydsl-forward-copies", needs="linalg.matmul linalg.batch_matmul", optional=True
    ),
    Stage("boxes", _BOXES, needs="py.load", optional=True),
    Stage("count", _COUNT, needs="scf.while", optional=True),
    Stage("peel", "pydsl-peel-tags", needs="scf.for", optional=True),
    Stage("products", "pydsl-call-products", needs="linalg", optional=True, tuned=True),
    Stage("fuse", _FUSE, needs="linalg", optional=True),
    Stage("hoist-checks", _HOIST, needs="scf.for scf.while", optional=True),
    Stage("recurrences", "pydsl-shorten-recurrences", needs=SCALAR_LOOP, optional=True),
    Stage("squeeze", "pydsl-squeeze-exponentials", needs=DRAWS, optional=True),
    Stage("split", "pydsl-split-functions", optional=True),
    Stage("noalias", "pydsl-mark-noalias", optional=True),
    Stage("borrow", "pydsl-borrow-loads", needs="py.load", optional=True),
    Stage("prange", _OUTLINE, needs=PARALLEL, optional=True),
    Stage("nests", "pydsl-restructure-nests", needs=SCALAR_LOOP, optional=True, tuned=True),
    Stage("plan-loops", "pydsl-plan-loops", needs=SCALAR_LOOP, optional=True, tuned=True),
    Stage("lanes", "pydsl-vectorize-loops", needs=LANES, optional=True),
    Stage("ranges", "pydsl-split-ranges", needs=SCALAR_LOOP, optional=True),
    Stage("speculate", "pydsl-speculate-checks", needs=_OVERFLOWS, optional=True),
    Stage("promote", "pydsl-promote-elements", needs=SCALAR_LOOP, optional=True),
    Stage("tile", "pydsl-tile-for-cache", needs="linalg", optional=True, tuned=True),
    Stage("zeros", "pydsl-clear-buffers", needs="linalg.fill", optional=True),
    Stage("vectorize", "pydsl-vectorize", needs="linalg", optional=True, tuned=True),
    Stage("sums", "pydsl-block-sums", needs="linalg"),
    Stage("loops", "convert-linalg-to-loops", needs="linalg"),
    Stage("lower-vector", "lower-vector", needs="vector"),
    Stage(
        "elementary",
        "math-polynomial-approximation{scalars}",
        needs="math arith.remf",
        optional=True,
        needs_fma=True,
    ),
    Stage("tasks", _TASKS, needs="scf.parallel scf.forall", optional=True),
    Stage("buffers", "pydsl-place-buffers", needs="memref.alloc", optional=True),
    Stage("frames", "pydsl-bound-frames", needs="memref.alloca"),
    Stage("effort", "pydsl-mark-optimized", needs=GENERATED, optional=True),
    Stage("scatters", "pydsl-avoid-scatters", needs="memref.view", optional=True),
    Stage("wraps", "pydsl-branch-wraps", needs="py.wrap_index", optional=True),
    Stage("polls", "pydsl-insert-polls"),
    Stage("cf", "convert-scf-to-cf", needs="scf"),
    Stage("edges", "pydsl-lower-try", needs="py.try"),
    Stage("ownership", "pydsl-free-buffers"),
    Stage("llvm", "pydsl-convert-to-llvm"),
]

LLVM_OPTIMIZER = "llvm-O2"
"""What `Pipeline.without` calls LLVM's own optimisations, as if they were a last stage."""
OPTIONAL = (*(stage.name for stage in STAGES if stage.optional), LLVM_OPTIMIZER)

TIDYING = [
    Stage("canonicalize", "canonicalize,cse,symbol-dce"),
    Stage("fuse", "pydsl-fuse,canonicalize,cse", needs="linalg"),
    Stage("upstream", "convert-py-to-upstream"),
    Stage("canonicalize", "canonicalize,cse", needs="arith.select memref.reinterpret_cast"),
]
"""What makes the side copy that `kernel.mlir()` shows."""


@dataclass(frozen=True)
class Pipeline:
    """A choice among the stages."""

    threaded: bool = True
    without: Collection[str] = ()
    """The names of optional stages to leave out."""
    target: CpuTarget | None = None
    """The processor to compile for, if the code is not for this process."""
    schedule: str = ""

    def unoptimized(self) -> Pipeline:
        """One whose code reads and writes memory in the program's order."""
        return replace(self, without=OPTIONAL)

    def stages(self) -> Iterator[Stage]:
        target = self.target or host()
        options = f"{{isa={target.isa} threads={str(self.threaded).lower()}}}"
        for stage in STAGES:
            if stage is _SCHEDULE:
                if not self.schedule:
                    continue
                stage = replace(stage, passes=f"{stage.passes}{{steps={self.schedule}}}")
            if stage is _FOREIGN and self.target is not None:
                continue
            if stage.needs_fma and not target.has_fma:
                continue
            if stage.name not in self.without:
                yield replace(stage, passes=stage.passes + options) if stage.tuned else stage

    def run(self, make: Callable[[], Module], observer: Observer | None = None) -> Module:
        """Lower the module that `make` gives. After an internal error it is asked for another."""
        return run_stages(make, list(self.stages()), observer)

    def texts(self, make: Callable[[], Module], locations: bool = False) -> dict[str, str]:
        """The text of the module at first, and after each stage that had something to do."""
        texts = {FRONTEND: ir.to_text(in_upstream_form(make()), locations=locations)}

        def keep(stage: Stage, module: Module) -> None:
            texts[stage.name] = ir.to_text(in_upstream_form(module), locations=locations)

        self.run(make, keep)
        return texts


def tidy(make: Callable[[], Module]) -> Module:
    """The front end's module as a reader wants it: canonicalised, fused and in upstream ops."""

    def unchecked() -> Module:
        drop_implicit_checks(module := make())
        return without_marks({PARALLEL}, module)

    return without_marks(
        {COLD, DISJOINT, FORM, LIKELY, MASKED}, run_stages(unchecked, TIDYING, None)
    )


def without_marks(marks: set[str], module: Module) -> Module:
    for op in module.walk():
        for mark in marks.intersection(op.attributes):
            op.set_attribute(mark, None)
    return module
