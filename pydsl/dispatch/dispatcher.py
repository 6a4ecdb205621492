"""The part of a kernel that serves calls: it finds a version, and writes a plan for next time."""

from __future__ import annotations

import contextlib
import functools
import inspect
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import FunctionType
from typing import Any

from pydsl.dispatch.binding import Binder, Binding
from pydsl.dispatch.plans import PlanTable, dispatcher
from pydsl.dispatch.vectorcall import Forwarder
from pydsl.dispatch.versions import Versions
from pydsl.errors import CompileError
from pydsl.language.annotations import declared_types
from pydsl.language.kernels import KernelBase
from pydsl.language.options import Settings
from pydsl.runtime.locking import compiling


class Dispatcher(Forwarder, KernelBase):
    __name__: str
    __qualname__: str

    def __init__(self, function: Callable[..., Any], settings: Settings) -> None:
        assert isinstance(function, FunctionType)
        functools.update_wrapper(self, function)
        self.py_func = function
        self._settings = settings
        self._options = settings.options
        self._versions = Versions(function, settings)
        self._plans: PlanTable | None = None
        self._forward_to(function if os.environ.get("PYDSL_DISABLE") == "1" else self._call_slowly)

    def _bind(
        self, args: Sequence[Any], kwargs: Mapping[str, Any], examples: bool = False
    ) -> Binding:
        function = self.py_func
        signature = inspect.signature(function, follow_wrapped=False)
        try:
            binder = Binder(self.__name__, signature, declared_types(function))
            return binder.bind(args, kwargs, examples)
        except CompileError as error:
            from pydsl.driver import definition_of

            error.location = error.location or definition_of(function)
            raise

    @contextlib.contextmanager
    def _as_caller_sees_it(self) -> Iterator[None]:
        try:
            yield
        except CompileError as error:
            if os.environ.get("PYDSL_VERIFY") != "1":
                error.__traceback__ = error.__context__ = None
            raise

    def _call_slowly(self, /, *args: Any, **kwargs: Any) -> Any:
        """Serve a call that no plan fits, and leave a plan for the next one like it."""
        try:
            return self._prepare(args, kwargs)(*args, **kwargs)
        except CompileError as error:
            if os.environ.get("PYDSL_VERIFY") == "1":
                raise
            raise error.with_traceback(None) from None

    def _prepare(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Callable[..., Any]:
        bound = self._bind(args, kwargs)
        with compiling:
            version, values = self._versions.find(bound.types)
            if self._plans is None:
                self._plans = PlanTable(self._call_slowly)
                self._forward_to_dispatcher(self._plans.function)
            self._plans.add(bound.form(), version.plan(bound, values, guarded=True))
        return dispatcher([version.plan(bound, values, guarded=False)])
