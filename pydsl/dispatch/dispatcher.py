"""The part of a kernel that serves calls: it finds a version, and writes a plan for next time."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import os
from collections.abc import Callable, Mapping, Sequence
from types import FunctionType
from typing import Any, Self, TypeVar

from pydsl.dispatch.binding import Binder, Binding
from pydsl.dispatch.plans import PlanTable, dispatcher
from pydsl.dispatch.reads import generalized, replay
from pydsl.dispatch.vectorcall import Forwarder
from pydsl.dispatch.versions import OutdatedError, Request, Version
from pydsl.errors import CompileError
from pydsl.language.annotations import declared_types, settle, signature_of
from pydsl.language.kernels import KernelBase
from pydsl.language.options import Settings
from pydsl.language.strings import loosened, strings_in
from pydsl.language.types import Type
from pydsl.runtime.locking import compiling

T = TypeVar("T")

MAX_VERSIONS = 256
"""For one function. Beyond this, the version that was used longest ago is dropped."""

MAX_MODES = 16
"""The values of a string argument that get a version each, if it need not be a constant."""


class HiddenFrames:
    """Drops the compiler's frames from the traceback of a `CompileError` that leaves the block."""

    def __enter__(self) -> None: ...

    def __exit__(self, cls: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, CompileError) and os.environ.get("PYDSL_VERIFY") != "1":
            error.__traceback__ = error.__cause__ = error.__context__ = None


class Dispatcher(Forwarder, KernelBase):
    __name__: str
    __qualname__: str

    def __init__(self, function: Callable[..., Any], settings: Settings) -> None:
        assert isinstance(function, FunctionType)
        functools.update_wrapper(self, function)
        settle(function)
        self.py_func = self._function = function
        self._settings = settings
        self._options = settings.options
        self._versions: list[Version] = []
        """The most recently used first."""
        self._plans: PlanTable | None = None
        self._forward_to(function if os.environ.get("PYDSL_DISABLE") == "1" else self._call_slowly)

    def _with_settings(self, **changes: Any) -> Self:
        return type(self)(self.py_func, dataclasses.replace(self._settings, **changes))

    def _bind(
        self, args: Sequence[Any], kwargs: Mapping[str, Any], examples: bool = False
    ) -> Binding:
        function = self.py_func
        try:
            binder = Binder(self.__name__, declared_types(function), examples)
            return binder.bind(signature_of(function, follow_wrapped=False), args, kwargs)
        except CompileError as error:
            from pydsl.frontend.source import definition_of

            error.location = error.location or definition_of(function)
            raise

    def _request(self, types: tuple[Type, ...]) -> Request:
        return Request(self._function, types, self._settings)

    def _with_version(self, request: Request, use: Callable[[Version, list[Any]], T]) -> T:
        """Use the version for a request and for the present globals, and what its reads find."""
        afresh = False
        while True:
            with contextlib.suppress(OutdatedError):
                return use(*self._find(request, afresh))
            afresh = True  # A new version keeps its translation, so no change can outrun it.

    def _find(self, request: Request, afresh: bool = False) -> tuple[Version, list[Any]]:
        with compiling:
            choices = {tuple(version.manifest.strings) for version in self._versions}
            requests = {strings: request.taking(strings) for strings in choices}
            types = {strings: generalized(each.types) for strings, each in requests.items()}
            changed = set[str]()
            for version in self._versions:
                if version.types != types[strings := tuple(version.manifest.strings)]:
                    continue
                values = replay(requests[strings].roots, version.manifest.reads)
                if not afresh and version.is_current(values) and version.takes(values):
                    break
                changed |= version.changed_numbers(values) | version.varying
            else:
                stored = None if afresh else request.from_disk()
                version, values = stored or request.from_source(changed, self._no_modes(request))
            others = [other for other in self._versions if other is not version]
            self._versions = [version, *others[: MAX_VERSIONS - 1]]
            return version, values

    def _no_modes(self, request: Request) -> range:
        """The numbers of the string arguments, once too many versions differ only in those."""
        if not (numbers := range(len(strings_in(request.types)))):
            return numbers
        wanted = generalized(loosened(request.types, numbers))
        alike = {v.types for v in self._versions if loosened(v.types, numbers) == wanted}
        return numbers if len(alike) >= MAX_MODES else range(0)

    def _call_slowly(self, /, *args: Any, **kwargs: Any) -> Any:
        """Serve a call that no plan fits, and leave a plan for the next one like it."""
        with HiddenFrames():
            bound = self._bind(args, kwargs)
            request = self._request(bound.types)

            def call(version: Version, values: list[Any]) -> Any:
                with compiling:
                    if self._plans is None:
                        self._plans = PlanTable(self._call_slowly)
                        self._forward_to_dispatcher(self._plans.function)
                    self._plans.add(*version.lasting_plan(request, bound, values))
                return dispatcher([version.single_plan(request, bound, values)])(*args, **kwargs)

            return self._with_version(request, call)
