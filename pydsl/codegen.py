"""From a module to object code."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from dialects.llvm.export import to_llvm_ir
from ir.builtin import Module
from ir.collector import collector_paused
from pydsl.backend import routines
from pydsl.conventions import OPTIMIZED
from pydsl.errors import InternalError
from pydsl.pipeline import Observer, Pipeline, Stage
from pydsl.runtime.linker import Code
from pydsl.runtime.target import Effort, Target, host

LLVM_OPTIMIZER = "llvm-O2"
"""What `Pipeline.without` calls LLVM's own optimisations, as if they were a last stage."""


@dataclass
class Unit:
    """A module as LLVM IR, before LLVM has optimised it."""

    text: str
    effort: Effort
    routines: dict[str, str]

    def optimized(self, target: Target | None = None) -> str:
        return str((target or host()).optimize(self.text, self.effort))

    def assembly(self, target: Target | None = None) -> str:
        return (target or host()).assembly(self.text, self.effort)

    def code(self, target: Target | None = None) -> Code:
        try:
            return Code((target or host()).object_code(self.text, self.effort), self.routines)
        except RuntimeError as error:
            raise InternalError(f"LLVM refused the generated code: {error}") from None


@collector_paused()
def lower(
    make: Callable[[], Module],
    pipeline: Pipeline,
    debug: bool = False,
    observer: Observer | None = None,
) -> Unit:
    """With `debug`, the IR says which line of the source each instruction comes from."""
    needed: dict[str, str] = {}

    def note_routines(stage: Stage, module: Module) -> None:
        needed.update(routines.needed_by(module))
        if observer is not None:
            observer(stage, module)

    module = pipeline.run(make, note_routines)
    is_final = OPTIMIZED in module.attributes or LLVM_OPTIMIZER in pipeline.without
    effort: Effort = "tidy" if is_final else "full"
    return Unit(to_llvm_ir(module, debug=debug), effort, needed)


def lower_routine(
    family: str, name: str, target: Target | None = None, observer: Observer | None = None
) -> Unit:
    return lower(lambda: routines.build(family, name), Pipeline(target=target), observer=observer)
