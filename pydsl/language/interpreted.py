"""`@interpreted`: a function that kernels call in Python, instead of compiling it."""

from __future__ import annotations

import contextlib
import functools
import inspect
import sys
import typing
from collections.abc import Callable
from types import FunctionType, MethodType, NoneType, UnionType
from typing import Any, ParamSpec, TypeVar, overload

import numpy as np

from pydsl.errors import CompileError
from pydsl.language.annotations import evaluate, meaning, unaliased, written_annotations
from pydsl.language.kernels import InterpretedBase
from pydsl.language.strings import STRINGS
from pydsl.language.types import SCALARS, ArrayType, Bundle, Constant, Scalar, Type
from pydsl.language.unions import VariantType

P = ParamSpec("P")
R = TypeVar("R")

_ANNOTATED: Any = ...
_SUBCLASSES: dict[type, type] = {float: np.float64, complex: np.complex128}


class Interpreted(InterpretedBase):
    """A function with the type of its result. In plain Python it is the function."""

    __name__: str
    __qualname__: str

    def __init__(self, function: Callable[..., Any], returns: object) -> None:
        self.__name__ = self.__qualname__ = type(function).__name__
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._returns = returns
        with contextlib.suppress(Exception):
            self.result  # noqa: B018 (what an annotation names may change before the first use)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._function(*args, **kwargs)

    def __get__(self, instance: object, owner: object = None) -> Any:
        is_method = instance is not None and isinstance(self._function, FunctionType)
        return MethodType(self, instance) if is_method else self

    def __reduce__(self) -> str | tuple[Any, ...]:
        """By name if it has replaced the function under that name, which pickle would miss."""
        home = sys.modules.get(self.__module__)
        found = functools.reduce(
            lambda at, n: getattr(at, n, None), self.__qualname__.split("."), home
        )
        is_named = found is self and self.__module__ != "__main__"  # type: ignore[comparison-overlap]
        return self.__qualname__ if is_named else (Interpreted, (self._function, self._returns))

    @functools.cached_property
    def result(self) -> Type:  # type: ignore[override]
        """Found on first use, if an annotation names what was not defined at first."""
        stated = self._returns
        if stated is _ANNOTATED:
            stated = written_annotations(self._function)["return"]
            with contextlib.suppress(Exception):
                stated = evaluate(self._function, stated)
        if (found := _type(stated)) is None:
            raise CompileError(
                f"`{self.__name__}` cannot return {inspect.formatannotation(stated)} to a kernel",
                help="state a number's class, `str`, an `Array[...]`, None, or a tuple or union",
            )
        return found


def _type(stated: Any) -> Type | None:
    stated = unaliased(stated)
    origin, arguments = typing.get_origin(stated), typing.get_args(stated)
    if stated is None or stated is NoneType:
        return Constant(None)
    if stated is str or stated is bytes:
        return STRINGS[stated]
    if isinstance(declared := meaning(stated), ArrayType):
        return declared
    if isinstance(declared, Scalar):
        # NumPy's scalar is a float too, but not in how it promotes or divides by zero.
        other = _SUBCLASSES.get(declared.cls)
        return declared if other is None else VariantType((declared, SCALARS[other]))
    if origin in (typing.Union, UnionType):
        cases = [case for part in map(_type, arguments) for case in _cases(part)]
        members = tuple(dict.fromkeys(filter(None, cases)))
        return None if None in cases else VariantType(members)
    cls: type = tuple
    names = getattr(stated, "_fields", ())
    if names and isinstance(stated, type):
        cls, hints = stated, typing.get_type_hints(stated, include_extras=True)
        arguments = tuple(hints.get(name, object) for name in names)
    elif origin is not tuple:
        if type(stated) is not tuple:
            return None
        arguments = stated
    items = tuple(filter(None, map(_type, arguments)))
    return Bundle(items, cls, names) if len(items) == len(arguments) else None


def _cases(type: Type | None) -> tuple[Type | None, ...]:
    return type.members if isinstance(type, VariantType) else (type,)


@overload
def interpreted(function: Callable[P, R], /, *, returns: object = ...) -> Callable[P, R]: ...
@overload
def interpreted(*, returns: object = ...) -> Callable[[Callable[P, R]], Callable[P, R]]: ...
def interpreted(function: Any = None, /, *, returns: object = _ANNOTATED) -> Any:
    """Have kernels call a function in Python. It may be any callable, and do anything.

    `returns`, or else the function's annotation, states the type of its result, which each call
    from a kernel checks: a number's class, `str`, `bytes`, an `Array[...]`, None, or a tuple or
    union of these.
    """
    if function is None:
        return functools.partial(interpreted, returns=returns)
    if not callable(function):
        raise TypeError(f"@interpreted takes a function, not {type(function).__name__}")
    is_annotated = isinstance(function, FunctionType) and "return" in written_annotations(function)
    if returns is _ANNOTATED and not is_annotated:
        raise TypeError("@interpreted needs the result's type, as in `-> float` or `returns=float`")
    return Interpreted(function, returns)
