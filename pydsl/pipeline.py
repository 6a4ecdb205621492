"""The way from the front end's module to the llvm dialect, as a table of named stages."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace

import ir
from dialects.hints import LIKELY
from dialects.py.conventions import CHECKED, COLD, DISJOINT, MASKED, OPTIMIZED, PAID, PARALLEL
from ir.builtin import Module
from ir.registry import lowerings
from ir.types import TensorType, UnrankedTensorType
from pydsl import passes  # noqa: F401 (it declares the passes)
from pydsl.backend.target import Target, host
from pydsl.errors import InternalError

FRONTEND = "frontend"
_TASKS = "pydsl-outline-parallel,pydsl-mark-noalias"
_OUTLINE = "pydsl-outline-parallel,canonicalize,cse,pydsl-mark-noalias"
_FUSE = "pydsl-mark-noalias,pydsl-fuse,pydsl-fuse-rows,pydsl-reuse-temporaries,canonicalize,cse"
_COUNT = "loop-invariant-code-motion,pydsl-count-loops,canonicalize"
_CONTIGUOUS = "function-boundary-type-conversion=identity-layout-map"


@dataclass(frozen=True)
class Stage:
    name: str
    passes: str
    """A pipeline, as `pydsl opt` reads it."""
    needs: str = ""
    """If given: ops, dialects and marks, of which the module must hold one for the stage to run."""
    optional: bool = False
    """Whether the stage changes only the speed."""
    needs_fma: bool = False
    """Whether it is left out for a processor without fused multiply-add."""
    tuned: bool = False
    """Whether its last pass takes the options `isa` and `threads`, which the pipeline fills in."""


_OWN_DIALECT = "<own>"
_SCHEDULE = Stage("schedule", "pydsl-schedule", optional=True)

STAGES = [
    Stage("affine", "lower-affine", needs="affine"),
    Stage("checks", "pydsl-insert-checks"),
    Stage("decompose", "linalg-decompose", needs="linalg.softmax linalg.pack linalg.unpack"),
    Stage("inline", "inline,symbol-dce", needs="func.call", optional=True),
    Stage("dialects", "pydsl-lower-dialects", needs=_OWN_DIALECT),
    _SCHEDULE,
    Stage("canonicalize", "canonicalize,cse", optional=True),
    Stage("bufferize", f"one-shot-bufferize{{{_CONTIGUOUS}}},canonicalize,cse", needs="tensor"),
    Stage(
        "forward", "pydsl-forward-copies", needs="linalg.matmul linalg.batch_matmul", optional=True
    ),
    Stage("count", _COUNT, needs="scf.while", optional=True),
    Stage("products", "pydsl-call-products", needs="linalg", optional=True, tuned=True),
    Stage("fuse", _FUSE, needs="linalg", optional=True),
    Stage(
        "hoist-checks",
        "loop-invariant-code-motion,cse,pydsl-hoist-checks,canonicalize",
        needs="scf.for",
        optional=True,
    ),
    Stage("recurrences", "pydsl-shorten-recurrences", needs="scf.for", optional=True),
    Stage("split", "pydsl-split-functions", optional=True),
    Stage("noalias", "pydsl-mark-noalias", optional=True),
    Stage("prange", _OUTLINE, needs=PARALLEL, optional=True),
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
    Stage("effort", "pydsl-mark-optimized", needs=PAID, optional=True),
    Stage("wraps", "pydsl-branch-wraps", needs="arith.select", optional=True),
    Stage("polls", "pydsl-insert-polls"),
    Stage("cf", "convert-scf-to-cf", needs="scf"),
    Stage("ownership", "pydsl-free-buffers"),
    Stage("llvm", "pydsl-convert-to-llvm"),
]

TIDYING = [
    Stage("canonicalize", "canonicalize,cse,symbol-dce"),
    Stage("fuse", "pydsl-fuse,canonicalize,cse", needs="linalg"),
]
"""What makes the side copy that `kernel.mlir()` shows."""

Observer = Callable[[Stage, Module], None]


@dataclass(frozen=True)
class Pipeline:
    """A choice among the stages."""

    threaded: bool = True
    without: Collection[str] = ()
    """The names of optional stages to leave out."""
    target: Target | None = None
    """The processor to compile for, if not this one."""
    schedule: str = ""

    def stages(self) -> Iterator[Stage]:
        target = self.target or host()
        options = f"{{isa={target.isa} threads={str(self.threaded).lower()}}}"
        for stage in STAGES:
            if stage is _SCHEDULE:
                if not self.schedule:
                    continue
                stage = replace(stage, passes=f"{stage.passes}{{steps={self.schedule}}}")
            if stage.needs_fma and not target.has_fma:
                continue
            if stage.name not in self.without:
                yield replace(stage, passes=stage.passes + options) if stage.tuned else stage

    def run(self, make: Callable[[], Module], observer: Observer | None = None) -> Module:
        """Lower the module that `make` gives. After an internal error it is asked for another."""
        return _run(make, list(self.stages()), observer)

    def texts(self, make: Callable[[], Module], locations: bool = False) -> dict[str, str]:
        """The text of the module at first, and after each stage that had something to do."""
        texts = {FRONTEND: ir.to_text(make(), locations=locations)}

        def keep(stage: Stage, module: Module) -> None:
            texts[stage.name] = ir.to_text(module, locations=locations)

        self.run(make, keep)
        return texts


def tidy(make: Callable[[], Module]) -> Module:
    """The front end's module as a reader wants it: canonicalised, fused and without our marks."""
    module = _run(lambda: _without({CHECKED, PARALLEL}, make()), TIDYING, None)
    return _without({COLD, DISJOINT, LIKELY, MASKED}, module)


def _without(marks: set[str], module: Module) -> Module:
    for op in module.walk():
        for mark in marks.intersection(op.attributes):
            op.set_attribute(mark, None)
    return module


def _contents(module: Module) -> set[str]:
    """The ops, dialects and marks in a module. A value of tensor type counts as `tensor`."""
    names = set()
    for op in module.walk():
        names.add(op.name)
        names.update(op.attributes)
        values = op.regions[0].entry.arguments if op.regions and op.regions[0].blocks else ()
        for value in (*op.results, *values):
            if isinstance(value.type, TensorType | UnrankedTensorType):
                names.add("tensor")
    names |= {name.partition(".")[0] for name in names}
    return names if names.isdisjoint(lowerings) else names | {_OWN_DIALECT}


def _run(make: Callable[[], Module], stages: list[Stage], observer: Observer | None) -> Module:
    module = make()
    done: list[Stage] = []
    contents = None
    verifies = os.environ.get("PYDSL_VERIFY") == "1"
    for stage in stages:
        if stage.optional and OPTIMIZED in module.attributes:
            continue
        if stage.needs:
            contents = contents or _contents(module)
            if contents.isdisjoint(stage.needs.split()):
                continue
        done.append(stage)
        contents = None
        try:
            ir.run_passes(module, stage.passes, verify=verifies)
        except MemoryError:
            raise
        except Exception as error:
            _raise_for(error, make(), done)
        if observer is not None:
            observer(stage, module)
    return module


def _raise_for(error: Exception, module: Module, stages: list[Stage]) -> None:
    """Go through the stages again with the verifier on, to find the first that goes wrong."""
    try:
        ir.verify(module)
    except ir.IRError as fault:
        raise InternalError(f"the front end made an invalid module: {fault}") from error
    for stage in stages:
        text = ir.to_text(module, locations=True)
        try:
            ir.run_passes(module, stage.passes, verify=False)
        except ir.IRError:
            # This is how a pass refuses valid input, such as an op that has no lowering.
            raise error from None
        except Exception as fault:
            raise _internal_error(stage, text, fault) from fault
        try:
            ir.verify(module)
        except ir.IRError as fault:
            raise _internal_error(stage, text, fault) from None
    raise error


def _internal_error(stage: Stage, text: str, fault: Exception) -> InternalError:
    import shlex
    import tempfile

    message = f"stage '{stage.name}' failed: {type(fault).__name__}: {fault}"
    try:
        handle, path = tempfile.mkstemp(".mlir", f"pydsl-{stage.name}-")
        with open(handle, "w", encoding="utf-8", errors="surrogateescape") as file:
            file.write(text)
    except OSError:
        return InternalError(message)
    command = shlex.join(["pydsl", "opt", path, f"--pass-pipeline={stage.passes}"])
    return InternalError(f"{message}\nThis is a fault in pydsl. To reproduce it: {command}")
