"""How users teach the compiler new functions."""

from __future__ import annotations

from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar

from pydsl.dispatch import footprint
from pydsl.language import extensions

F = TypeVar("F", bound=Callable[..., Any])


def implements(*targets: Any) -> Callable[[F], F]:
    """Compile the decorated function wherever a kernel calls one of `targets`."""
    if not targets or not all(map(callable, targets)):
        raise TypeError("@implements takes the functions to stand for, as in @implements(np.i0)")

    def register(function: F) -> F:
        plain = getattr(function, "py_func", function)
        if not isinstance(plain, FunctionType):
            raise TypeError(f"@implements decorates a Python function, not {type(plain).__name__}")
        footprint.add_extension(function, targets)
        extensions.supplied.update(dict.fromkeys(targets, function))
        return function

    return register
