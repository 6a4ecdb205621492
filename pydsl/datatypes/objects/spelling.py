"""`str`, `repr` and `format` of the instances of users' classes."""

from __future__ import annotations

import dataclasses
from types import FunctionType
from typing import Any

from pydsl.datatypes.objects.attributes import is_generated
from pydsl.datatypes.objects.values import is_object
from pydsl.errors import CompileError
from pydsl.frontend import registry
from pydsl.frontend.context import call
from pydsl.frontend.outside import class_member
from pydsl.frontend.raising import fail
from pydsl.frontend.registry import rule
from pydsl.frontend.text import has_own_text, spelled_sequence, written
from pydsl.frontend.values import active_heap, class_of


def _is_spelled_here(value: Any = None, *_: Any) -> bool:
    return is_object(value) or (active_heap.get() is not None and has_own_text(value))


def _method(value: Any, name: str) -> FunctionType | None:
    member = class_member(value, name)
    return member if isinstance(member, FunctionType) else None


def _text_from(method: FunctionType, value: Any, *args: Any) -> Any:
    if not issubclass(cls := class_of(text := call(method, value, *args)), str):
        fail(TypeError, f"{method.__name__} returned non-string (type {cls.__name__})")
    return text


@rule(repr, when=_is_spelled_here)
def _repr(value: Any) -> Any:
    method, cls = _method(value, "__repr__"), class_of(value)
    if isinstance(value, tuple) and (method is None or method.__module__ == "collections"):
        return spelled_sequence(value)
    if method is None:
        raise CompileError(
            f"the text of a `{cls.__name__}` would show its address",
            help="give the class a `__repr__`, or make it a dataclass",
        )
    if not is_generated(getattr(method, "__wrapped__", method)):
        return _text_from(method, value)
    owner = next(base for base in cls.__mro__ if "__repr__" in vars(base))
    names = tuple(field.name for field in dataclasses.fields(owner) if field.repr)
    return call(_with_fields, value, cls.__qualname__, names)


@registry.recursive
def _with_fields(instance: Any, title: str, names: tuple[str, ...]) -> Any:
    text = written(title + "(")
    for position, name in enumerate(names):
        text += f"{', ' if position else ''}{name}={getattr(instance, name)!r}"
    return text + ")"


@rule(str, when=_is_spelled_here)
def _str(value: Any) -> Any:
    return _text_from(method, value) if (method := _method(value, "__str__")) else _repr(value)


@rule(format, when=_is_spelled_here)
def _format(value: Any, spec: Any = "") -> Any:
    if method := _method(value, "__format__"):
        return _text_from(method, value, spec)
    return call(_without_spec, value, spec)


def _without_spec(value: Any, spec: Any) -> Any:
    if spec:
        raise TypeError(f"unsupported format string passed to {type(value).__name__}.__format__")
    return str(value)
