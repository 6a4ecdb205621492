"""Runs stages of passes, skipping those with nothing to do, and finds the one that fails."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass

import ir
from dialects.py.attributes import OPTIMIZED
from ir.builtin import Module
from ir.registry import lowerings
from ir.types import TensorType, UnrankedTensorType
from pydsl.errors import InternalError
from pydsl.runtime.locking import needs_stack

OWN_DIALECT = "<own>"
"""What a stage needs that lowers the dialects of users."""
SCALAR_LOOP = "<scalar-loop>"
"""What a stage needs that has nothing to gain on a loop around whole-array operations."""


@dataclass(frozen=True)
class Stage:
    name: str
    passes: str
    """A pipeline, as `pydsl opt` reads it."""
    needs: str = ""
    """Ops, dialects and attributes: the stage runs only on a module that holds one of them."""
    optional: bool = False
    """Whether the stage changes only the speed."""
    needs_fma: bool = False
    """Whether it is left out for a processor without fused multiply-add."""
    tuned: bool = False
    """Whether its last pass takes the options `isa` and `threads`, which the pipeline fills in."""


Observer = Callable[[Stage, Module], None]


def _contents(module: Module) -> set[str]:
    """The ops, dialects and attributes in a module. A value of tensor type counts as `tensor`."""
    names = set()
    for op in module.walk():
        names.add(op.name)
        names.update(op.attributes)
        if op.name == "scf.for" and SCALAR_LOOP not in names and not any(map(_is_whole, op.walk())):
            names.add(SCALAR_LOOP)
        values = op.regions[0].entry.arguments if op.regions and op.regions[0].blocks else ()
        for value in (*op.results, *values):
            if isinstance(value.type, TensorType | UnrankedTensorType):
                names.add("tensor")
    names |= {name.partition(".")[0] for name in names}
    return names if names.isdisjoint(lowerings) else names | {OWN_DIALECT}


def _is_whole(op: ir.Op) -> bool:
    return op.dialect == "linalg" and op.name not in ("linalg.fill", "linalg.copy", "linalg.yield")


@needs_stack
def run_stages(
    make: Callable[[], Module], stages: list[Stage], observer: Observer | None
) -> Module:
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
