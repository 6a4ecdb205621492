"""What the compiler knows of a decorated function that a kernel calls."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pydsl.language.options import Options
from pydsl.language.types import Type


class KernelBase:
    __slots__ = ()

    py_func: Callable[..., Any]
    _options: Options


class InterpretedBase:
    """A function that a kernel calls in Python; see `interpreted`."""

    result: Type


def plain_function(thing: Any) -> Any:
    """A kernel's Python function; anything else as it is."""
    return thing.py_func if isinstance(thing, KernelBase) else thing


class JitFunctionBase:
    """A function of a `pydsl.jit` module."""

    __slots__ = ()
