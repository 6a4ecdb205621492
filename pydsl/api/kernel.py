"""`@compile`, and the `Kernel` that it gives."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, Self, TypeVar, overload

from pydsl.api.classes import as_module
from pydsl.api.specialization import Specialization
from pydsl.dispatch.dispatcher import Dispatcher, HiddenFrames
from pydsl.dispatch.vectorcall import with_vectorcall
from pydsl.language.kernels import plain_function
from pydsl.language.options import Options, Settings
from pydsl.language.schedule import Schedule, steps_of
from pydsl.language.types import Type
from pydsl.runtime import pool
from pydsl.runtime.locking import needs_stack

P = ParamSpec("P")
Q = ParamSpec("Q")
R = TypeVar("R")

_FROM_NUMBA = {
    "parallel": "`prange` and large array operations use threads by default; `threads=1` stops it",
    "nogil": "a kernel releases the GIL by itself, once it has run for a moment",
    "locals": "give a variable its type where it is assigned, as in `total = np.float32(0)`",
    "inline": "helpers are inlined where that pays, and need no decorator",
    "nopython": "a kernel is always compiled, or else refused",
    "forceobj": "only a function marked `@pydsl.interpreted` runs in Python",
    "boundscheck": "indices are checked by default; `checks=False` drops the checks",
    "error_model": "each number divides as it does in Python; `checks=False` drops the checks",
}
"""Our spelling of each of Numba's options."""


@with_vectorcall
class Kernel(Dispatcher, Generic[P, R]):
    """A function that compiles itself, once for each combination of argument types."""

    py_func: Callable[P, R]
    """The plain function."""

    if TYPE_CHECKING:

        def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R: ...

    def __repr__(self) -> str:
        return f"<kernel {self.__module__}.{self.__qualname__}>"

    def __reduce__(self) -> str | tuple[Any, ...]:
        from pydsl.api.pickling import reduce_kernel

        return reduce_kernel(self)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Self: ...
    @overload
    def __get__(
        self: Kernel[Concatenate[Any, Q], R], instance: object, owner: type | None = None
    ) -> Callable[Q, R]: ...
    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def mlir(self, *args: Any, **kwargs: Any) -> str:
        """The front end's module, canonicalised, as text.

        The arguments are example values or types. None are needed where annotations are complete.
        """
        with HiddenFrames():
            return self._text(self._bind(args, kwargs, examples=True).types)

    @needs_stack
    def _text(self, types: tuple[Type, ...]) -> str:
        from pydsl.driver import Compilation

        return f"{Compilation(self._function, types, self._settings).tidied()}\n"

    def specialize(self, *args: Any, **kwargs: Any) -> Specialization:
        """Compile the version for arguments like those of `mlir`, and give it."""
        with HiddenFrames():
            return Specialization(self, self._bind(args, kwargs, examples=True).types)

    def check(self, /, *args: P.args, **kwargs: P.kwargs) -> None:
        """Raise `AssertionError` if the kernel and the plain function differ on these arguments.

        Each runs on its own copy. The error names the first optional stage that changes the answer.
        """
        from pydsl.api.check import check

        with HiddenFrames():
            check(self, args, kwargs)


@overload
def compile(function: Callable[P, R], /) -> Kernel[P, R]: ...
@overload
def compile(
    *,
    checks: bool = True,
    fastmath: bool = False,
    threads: int | None = None,
    cache: bool = True,
    schedule: Callable[[Schedule], object] | None = None,
) -> Callable[[Callable[P, R]], Kernel[P, R]]: ...
def compile(
    function: Any = None,
    /,
    *,
    checks: bool = True,
    fastmath: bool = False,
    threads: int | None = None,
    cache: bool = True,
    schedule: Callable[[Schedule], object] | None = None,
    **others: object,
) -> Any:
    """Make a function run as native code, which is compiled when it is first called.

    `checks=False` drops the run-time checks, and `fastmath=True` lets floating-point arithmetic be
    reordered. `threads` fixes how many threads it uses, and `cache=False` keeps it off the disk.
    `schedule` is a function that is given a `Schedule`, and calls its steps.
    """
    for name in others:
        advice = f": {_FROM_NUMBA[name]}" if name in _FROM_NUMBA else ""
        raise TypeError(f"@compile has no option `{name}`{advice}")
    count = None if threads is None else pool.checked_count(threads)
    options, steps = Options(bool(checks), bool(fastmath)), steps_of(schedule)
    decorate = functools.partial(_decorate, Settings(options, count, bool(cache), steps))
    return decorate if function is None else decorate(function)


def _decorate(settings: Settings, function: Any) -> Any:
    function = plain_function(function)
    if isinstance(function, type):
        return as_module(function, functools.partial(_decorate, settings))
    if isinstance(function, staticmethod | classmethod):
        return type(function)(_decorate(settings, function.__func__))
    if isinstance(function, MethodType):
        return MethodType(_decorate(settings, function.__func__), function.__self__)
    if not isinstance(function, FunctionType):
        given = type(function).__name__
        raise TypeError(f"@compile takes a Python function, not {given}{_hint(function)}")
    return Kernel(function, settings)


def _hint(given: object) -> str:
    """What someone may have meant who gives `compile` this."""
    if hasattr(given, "py_func"):
        return "; remove Numba's decorator, or call that function from a kernel"
    is_numbas = type(given).__module__.startswith("numba.") or isinstance(given, list | tuple)
    if is_numbas or (isinstance(given, str) and re.fullmatch(r"[\w\s\[\]:,]*\(.*\)\s*", given)):
        return "; write a signature as annotations, as in `def f(x: Array[f64, None], n: int)`"
    return "; see `pydsl.from_source` and `pydsl.jit`" if isinstance(given, str) else ""
