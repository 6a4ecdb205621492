"""From a function and the types of its arguments to a module, and from a module to object code."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from types import FunctionType

from dialects.analysis.aliasing import Aliases
from dialects.analysis.calls import CallGraph
from dialects.llvm.export import to_llvm_ir
from dialects.py import routines
from dialects.py.attributes import COLD, DISJOINT, IN_ORDER, OPTIMIZED, PARALLEL
from ir import IRError
from ir.attributes import UNIT, StringAttr
from ir.builtin import Module
from ir.support.collector import collector_paused
from ir.support.deep import TooDeepError
from ir.types import ContainerType
from pydsl import library  # noqa: F401 (the library registers its rules)
from pydsl.backend.target import Code, CpuTarget, Effort, host, is_profiling
from pydsl.errors import CompileError, InternalError
from pydsl.frontend.source import definition_of
from pydsl.frontend.translation import EntryPoint, Program, translate
from pydsl.language.captures import Varying
from pydsl.language.options import Options, Settings
from pydsl.language.types import ArrayType, BoxType, Type
from pydsl.language.unions import UnionType, VariantType
from pydsl.passes.stages import Observer, Stage
from pydsl.pipeline import LLVM_OPTIMIZER, Pipeline, tidy
from pydsl.runtime.locking import compiling, needs_stack


@dataclass
class Unit:
    """A module as LLVM IR, before LLVM has optimised it."""

    text: str
    effort: Effort
    routines: dict[str, str]
    warnings: Sequence[tuple[str, int, str]] = ()

    @needs_stack
    def optimized(self, target: CpuTarget | None = None) -> str:
        return str((target or host()).optimize(self.text, self.effort))

    @needs_stack
    def assembly(self, target: CpuTarget | None = None) -> str:
        return (target or host()).assembly(self.text, self.effort)

    @needs_stack
    def code(self, target: CpuTarget | None = None) -> Code:
        try:
            image = (target or host()).object_code(self.text, self.effort)
            return Code(image, self.routines, self.warnings)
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
    warnings: list[tuple[str, int, str]] = []

    def take_notes(stage: Stage, module: Module) -> None:
        needed.update(routines.needed_by(module))
        if stage.needs == PARALLEL and pipeline.threaded:
            warnings.extend(_loops_in_order(module))
        if observer is not None:
            observer(stage, module)

    module = pipeline.run(make, take_notes)
    is_final = OPTIMIZED in module.attributes or LLVM_OPTIMIZER in pipeline.without
    effort: Effort = "tidy" if is_final else "full"
    debug = debug or (is_profiling() and pipeline.target is None)
    return Unit(to_llvm_ir(module, debug=debug), effort, needed, warnings)


def _loops_in_order(module: Module) -> Iterator[tuple[str, int, str]]:
    for op in module.walk():
        if (
            isinstance(reason := op.attributes.get(IN_ORDER), StringAttr)
            and COLD not in op.attributes
        ):
            message = f"this `prange` runs in order, since {reason.value}"
            yield op.location.file, op.location.line, message


def build_routine(family: str, name: str) -> Module:
    """Define a routine that some module declares."""
    from dialects.transforms.gemm import config, routine

    if family != config.FAMILY:
        raise IRError(f"@{name} is declared as a routine of the unknown family '{family}'")
    return routine.build_routine(name)


def lower_routine(
    family: str, name: str, target: CpuTarget | None = None, observer: Observer | None = None
) -> Unit:
    return lower(lambda: build_routine(family, name), Pipeline(target=target), observer=observer)


@needs_stack
def tidied_together(entries: Iterable[tuple[FunctionType, tuple[Type, ...], Options]]) -> Module:
    """The module of several public functions, as `mlir()` shows it."""
    with compiling:
        return tidy(
            translate([EntryPoint(*entry) for entry in entries], fixed_results=True).module.clone
        )


class Compilation:
    """Translates when it is made. Each use starts with a module of its own."""

    def __init__(
        self,
        function: FunctionType,
        types: tuple[Type, ...],
        settings: Settings,
        fixed_results: bool = False,
        varying: Varying | None = None,
    ) -> None:
        self.function = function
        self.varying = varying
        self.fixed_results = fixed_results
        self.types = types
        self.settings = settings
        self.pipeline = Pipeline(
            settings.threads != 1, settings.without, schedule=settings.schedule
        )
        self.program = self._translate()
        self._is_spent = False

    @needs_stack
    def _translate(self) -> Program:
        with compiling:
            return translate(
                [EntryPoint(self.function, self.types, self.settings.options)],
                self.fixed_results,
                self.varying,
            )

    def written(self) -> list[bool]:
        """For each array among the arguments, whether it may be written."""
        aliases = Aliases(self.program.module)
        entry = aliases.functions[self.program.entry]
        arrays = [value for value in entry.arguments if isinstance(value.type, ContainerType)]
        return [value.index in aliases.written_arguments(entry) for value in arrays]

    def module(self, overlapping: bool = False, last: bool = False) -> Module:
        """A module that the caller may change. The `last` one asked for saves a copy."""
        if self._is_spent:
            self.program = self._translate()
        self._is_spent = last
        module = self.program.module if last else self.program.module.clone()
        graph = CallGraph(module)
        # A recursive call may pass arguments that overlap.
        if not (overlapping or self._takes_boxed_arrays()) and not graph.is_used(
            self.program.entry
        ):
            graph.functions[self.program.entry].set_attribute(DISJOINT, UNIT)
        return module

    def _takes_boxed_arrays(self) -> bool:
        """Nothing tests whether those overlap the arguments."""
        takes_boxes = any(isinstance(type, BoxType) for _, type in self.program.outside_values)
        leaves = (leaf for form in self.program.forms for leaf in form.leaves())
        return takes_boxes and any(isinstance(leaf, ArrayType) for leaf in leaves)

    @needs_stack
    def on_tensors(self) -> Module:
        """A new module of the front end's ops, on values only.

        The entry's results are the kernel's own, then each array argument that it may write.
        """
        with self.reporting():
            entry = EntryPoint(self.function, self.types, self.settings.options)
            return translate([entry], fixed_results=True, on_tensors=True).module

    def tidied(self) -> Module:
        varies = any(isinstance(p, UnionType | VariantType) for p in self.program.result.walk())
        if (varies and not self.fixed_results) or self.varying is not None:
            return Compilation(
                self.function, self.types, self.settings, fixed_results=True
            ).tidied()
        with self.reporting():
            return tidy(self.module)

    def stages(self, locations: bool = False) -> dict[str, str]:
        with self.reporting():
            return self.pipeline.texts(self.module, locations)

    def lower(
        self,
        overlapping: bool = False,
        last: bool = False,
        debug: bool = False,
        observer: Observer | None = None,
    ) -> Unit:
        with self.reporting():
            make = functools.partial(self.module, overlapping, last)
            return lower(make, self.pipeline, debug, observer)

    @contextlib.contextmanager
    def reporting(self) -> Iterator[None]:
        """Hold the compiler's lock, and give what a pass refuses as a `CompileError`."""
        try:
            with compiling:
                yield
        except IRError as error:
            location = error.location if error.location.line else definition_of(self.function)
            raise CompileError(
                error.message, location, others=[(at, note) for note, at in error.notes if at]
            ) from None
        except TooDeepError as error:
            raise CompileError(str(error), definition_of(self.function)) from None
