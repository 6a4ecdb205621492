"""The part of a kernel that serves calls: it finds a version, and writes a plan for next time."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from types import FunctionType
from typing import Any, Self

from pydsl.dispatch.binding import Binder, Binding
from pydsl.dispatch.plans import PlanTable, dispatcher
from pydsl.dispatch.reads import roots_of
from pydsl.dispatch.vectorcall import Forwarder
from pydsl.dispatch.versions import Request, Version
from pydsl.dispatch.weak import is_alive, on_death, weak_instances, weakened
from pydsl.errors import CompileError
from pydsl.language.annotations import declared_types
from pydsl.language.kernels import KernelBase
from pydsl.language.options import Settings
from pydsl.language.types import Type
from pydsl.runtime.locking import compiling

MAX_VERSIONS = 256
"""For one function. Beyond this, the version that was used longest ago is dropped."""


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
            return binder.bind(inspect.signature(function, follow_wrapped=False), args, kwargs)
        except CompileError as error:
            from pydsl.frontend.source import definition_of

            error.location = error.location or definition_of(function)
            raise

    def _find(self, types: tuple[Type, ...]) -> tuple[Version, list[Any]]:
        """The version for these types and for the present globals, with what its reads find."""
        with compiling:
            roots, weak = roots_of(self._function, types), weakened(types)
            for version in self._versions:
                if version.request.weak_types == weak and (values := version.current_values(roots)):
                    break
            else:
                request = Request(self._function, types, self._settings)
                version, values = request.from_disk() or request.from_source()
                version.watchers = on_death(weak_instances(types), self._drop_dead_versions)
            others = [other for other in self._versions if other is not version]
            self._versions = [version, *others[: MAX_VERSIONS - 1]]
            return version, values

    def _drop_dead_versions(self) -> None:
        self._versions = [v for v in self._versions if is_alive(v.request.weak_types)]

    def _call_slowly(self, /, *args: Any, **kwargs: Any) -> Any:
        """Serve a call that no plan fits, and leave a plan for the next one like it."""
        with HiddenFrames():
            bound = self._bind(args, kwargs)
            with compiling:
                version, values = self._find(bound.types)
                if self._plans is None:
                    self._plans = PlanTable(self._call_slowly)
                    self._forward_to_dispatcher(self._plans.function)
                plan = version.plan(bound, values, guarded=True)
                self._plans.add(bound.form(), plan, bound.borrowed())
            return dispatcher([version.plan(bound, values, guarded=False)])(*args, **kwargs)
