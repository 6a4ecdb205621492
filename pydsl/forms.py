"""The ways from the front end's module to the forms that `pydsl.emit` offers other compilers."""

from __future__ import annotations

from dataclasses import replace

from dialects import py
from dialects.hints import LIKELY
from dialects.py.attributes import (
    COLD,
    DISJOINT,
    MASKED,
    PARALLEL,
    SCHEDULED,
)
from dialects.py.to_upstream import drop_checks, drop_implicit_checks
from ir.builtin import Module
from pydsl.driver import Compilation
from pydsl.errors import CompileError
from pydsl.passes.stages import Stage, run_stages
from pydsl.pipeline import TIDYING, Pipeline, without_marks

FORMS = ("memref", "tensor", "affine")

_CANONICALIZE, _FUSE, *_UPSTREAM = TIDYING
_TIDY = "canonicalize,cse"
_INLINE = Stage("inline", "inline,symbol-dce", needs="func.call")
_INDICES = Stage("indices", f"{_TIDY},pydsl-simplify-indices,{_TIDY}")
_ASSERTS = Stage("asserts", "pydsl-inline-checks", needs="py")
_RAISE = f"loop-invariant-code-motion,cse,pydsl-raise-to-affine,{_TIDY}"

_AFFINE = [
    _INLINE,
    _CANONICALIZE,
    _FUSE,
    Stage("loops", "convert-linalg-to-loops", needs="linalg"),
    _INDICES,
    Stage("affine", _RAISE),
    *_UPSTREAM,
]

_TENSOR = [
    _INLINE,
    _INDICES,
    Stage("softmax", f"linalg-drop-unit-axes,{_TIDY},linalg-raise-softmax", needs="linalg"),
    Stage("gathers", "linalg-raise-gathers", needs="linalg.index"),
    Stage("fuse", f"{_TIDY},linalg-fuse-elementwise-ops,{_TIDY}", needs="linalg"),
    Stage("windows", f"linalg-raise-loops,{_TIDY}", needs="scf.for"),
    Stage("names", f"linalg-specialize-generic-ops,{_TIDY}", needs="linalg.generic"),
    _ASSERTS,
    *_UPSTREAM,
    Stage("poison", "pydsl-replace-poison,cse", needs="ub.poison"),
]


def in_form(source: Compilation, form: str, checks: bool | None) -> Module:
    """A module of upstream ops. If `checks` is None, it has the checks that `mlir()` shows."""

    def make() -> Module:
        module = source.on_tensors() if form == "tensor" else source.module()
        for op in module.find(py.Try) if form == "affine" else ():
            raise CompileError("catching an exception has no affine form", op.location)
        if checks is None:
            drop_implicit_checks(module)
        elif not checks:
            drop_checks(module)
        return module

    stages = {"tensor": _TENSOR, "affine": _AFFINE}.get(form) or _memref_stages(source.pipeline)
    with source.reporting():
        module = run_stages(make, stages, None)
    marks = {COLD, DISJOINT, LIKELY, MASKED, PARALLEL, SCHEDULED}
    return without_marks(marks, module)


def _memref_stages(pipeline: Pipeline) -> list[Stage]:
    """Without a schedule or a parallel loop, these give the text of `mlir()`."""
    # A schedule names the loops as they are at its place in our own pipeline.
    names = ("affine", "inline", "schedule") if pipeline.schedule else ()
    first = [stage for stage in pipeline.stages() if stage.name in names]
    parallel = [_INLINE, _INDICES, Stage("prange", f"pydsl-prange-to-parallel,{_TIDY}")]
    parallel = [replace(stage, needs=PARALLEL) for stage in parallel if pipeline.threaded]
    guards = Stage("guards", "pydsl-guard-asserts", needs="cf.assert")
    return [*first, _CANONICALIZE, _FUSE, *parallel, _ASSERTS, *_UPSTREAM, guards]
