"""`@implements`: how users teach the compiler new functions."""

from __future__ import annotations

from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar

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
