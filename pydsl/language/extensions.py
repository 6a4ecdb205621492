"""`@implements` and `@intrinsic`: how users teach the compiler new functions."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar

from pydsl.language.annotations import settle
from pydsl.language.kernels import plain_function

F = TypeVar("F", bound=Callable[..., Any])

supplied: dict[Any, Callable[..., Any]] = {}
"""What stands for each target. It is replaced, never changed, so that a guard can watch it."""


def implements(*targets: Any) -> Callable[[F], F]:
    """Compile the decorated function wherever a kernel calls one of `targets`."""
    if not targets or not all(map(callable, targets)):
        raise TypeError("@implements takes the functions to stand for, as in @implements(np.i0)")

    def register(function: F) -> F:
        global supplied
        plain = plain_function(function)
        if not isinstance(plain, FunctionType):
            raise TypeError(f"@implements decorates a Python function, not {type(plain).__name__}")
        supplied = supplied | dict.fromkeys(targets, function)
        return function

    return register


class Intrinsic:
    """A function that runs while a kernel is compiled, and emits the ops of its own call."""

    def __init__(self, emit: Callable[..., Any], plain: Callable[..., Any] | None) -> None:
        functools.update_wrapper(self, emit)
        settle(emit)
        self._emit = emit
        self._plain = plain

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._plain is None:
            name = self._emit.__name__
            raise TypeError(
                f"`{name}` works only in a kernel, unless `@intrinsic` is given `plain=`"
            )
        return self._plain(*args, **kwargs)


def intrinsic(
    emit: Callable[..., Any] | None = None, /, *, plain: Callable[..., Any] | None = None
) -> Any:
    """Let kernels call a function that builds ops. It takes and returns `ir.Value`s.

    A parameter annotated `Const` gets the Python object instead. `plain` is what the function
    does when plain Python calls it. A function or a global that it builds goes into the module.
    """
    return functools.partial(Intrinsic, plain=plain) if emit is None else Intrinsic(emit, plain)
