"""A function with the types of its arguments: what the front end turns into a module."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterable, Iterator
from types import FunctionType
from typing import TYPE_CHECKING, Any

from dialects import func
from ir import IRError
from ir.attributes import UNIT
from ir.builtin import Module
from ir.deep import TooDeepError
from ir.location import FileLocation
from ir.symbols import symbols_of
from ir.types import ContainerType
from pydsl import codegen, pipeline
from pydsl.analysis.aliasing import Aliases
from pydsl.analysis.calls import CallGraph
from pydsl.conventions import DISJOINT
from pydsl.errors import CompileError
from pydsl.frontend import translate
from pydsl.frontend.translation import Entry, translate_all
from pydsl.program import Options, Program
from pydsl.runtime.locking import compiling
from pydsl.types import Type

if TYPE_CHECKING:
    from pydsl.settings import Settings


def written_arrays(module: Module, function: func.Func) -> list[bool]:
    """For each array among a function's arguments, whether it may be written."""
    written = Aliases(module).written_arguments(function)
    arrays = [value for value in function.arguments if isinstance(value.type, ContainerType)]
    return [value.index in written for value in arrays]


def definition_of(function: Any) -> FileLocation:
    return FileLocation(function.__code__.co_filename, function.__code__.co_firstlineno, 1)


def tidied_together(entries: Iterable[tuple[FunctionType, tuple[Type, ...], Options]]) -> Module:
    """The module of several public functions, as `mlir()` shows it."""
    with compiling:
        return pipeline.tidy(translate_all([Entry(*entry) for entry in entries]).module.clone)


class Source:
    """Translates when it is made. Every road from here starts with a module of its own."""

    def __init__(self, function: FunctionType, types: tuple[Type, ...], settings: Settings) -> None:
        self.function = function
        self.types = types
        self.settings = settings
        self.pipeline = pipeline.Pipeline(
            settings.threads != 1, settings.without, schedule=settings.schedule
        )
        self.program = self._translate()
        self._is_spent = False

    def _translate(self) -> Program:
        with compiling:
            return translate(self.function, self.types, self.settings.options)

    def written(self) -> list[bool]:
        entry = symbols_of(self.program.module)[self.program.entry]
        assert isinstance(entry, func.Func)
        return written_arrays(self.program.module, entry)

    def module(self, overlapping: bool = False, last: bool = False) -> Module:
        """A module that the caller may change. The `last` one asked for saves a copy."""
        if self._is_spent:
            self.program = self._translate()
        self._is_spent = last
        module = self.program.module if last else self.program.module.clone()
        graph = CallGraph(module)
        # A recursive call may pass arguments that overlap.
        if not overlapping and not graph.is_used(self.program.entry):
            graph.functions[self.program.entry].set_attribute(DISJOINT, UNIT)
        return module

    def tidied(self) -> Module:
        with self._compiling():
            return pipeline.tidy(self.module)

    def stages(self, locations: bool = False) -> dict[str, str]:
        with self._compiling():
            return self.pipeline.texts(self.module, locations)

    def lower(
        self,
        overlapping: bool = False,
        last: bool = False,
        debug: bool = False,
        observer: pipeline.Observer | None = None,
    ) -> codegen.Unit:
        with self._compiling():
            make = functools.partial(self.module, overlapping, last)
            return codegen.lower(make, self.pipeline, debug, observer)

    @contextlib.contextmanager
    def _compiling(self) -> Iterator[None]:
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
