"""An exception that was caught, as a value. Its class is known only when the code runs."""

from __future__ import annotations

import functools
import operator
import types
import typing
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NoReturn

from dialects import arith, py
from ir.core import Value
from ir.support.records import frozen_record
from pydsl.errors import CompileError
from pydsl.frontend.context import pure
from pydsl.frontend.models import Extents, OpaqueModel
from pydsl.frontend.numbers import as_bool, opposite
from pydsl.frontend.raising import Shown, UnknownClassError, fail, name_class
from pydsl.frontend.registry import rule
from pydsl.frontend.values import MlirType, Opaque, Symbolic, describe
from pydsl.language.types import Type


@dataclass(frozen=True)
class CaughtType(MlirType):
    pass


@frozen_record
class Caught(Opaque, Shown):
    cls: type = BaseException
    classes: tuple[type, ...] = ()
    """Those of the clause that named it."""

    def static_type(self) -> Type:
        return CaughtType(py.EXCEPTION, BaseException, "exception")


class CaughtModel(OpaqueModel, of=CaughtType):
    def unflatten(self, type: MlirType, leaves: Iterator[Value], named: Extents) -> Any:
        return Caught(next(leaves))


@frozen_record
class Detail(Shown):
    """Something of an exception's, such as `e.args[0]`. Only Python knows what it is."""

    value: Value
    path: str
    classes: tuple[type, ...] = ()
    needs_inlining = True

    @property
    def cls(self) -> NoReturn:
        raise UnknownClassError(
            f"{self.describe()} has a type that only Python knows",
            help="print it, or convert it with `str(...)`, `int(...)` or `float(...)`",
        )

    def describe(self) -> str:
        return f"`{self.path}` of an exception"


_CLASS = ".__class__"


def _matches(exception: Value, cls: type[BaseException], exact: bool = False) -> Value:
    return pure(py.Matches(exception, *name_class(cls), exact=exact))


def _is_exception_class(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, BaseException)


def is_instance(error: Caught, classes: Any) -> bool | Value:
    """The test that `except classes` makes."""
    listed = classes if isinstance(classes, tuple) else (classes,)
    if any(isinstance(each, Symbolic) for each in listed):
        raise CompileError(
            f"`except` needs classes that are known at compile time, not {describe(classes)}",
            help="name the classes",
        )
    if not all(map(_is_exception_class, listed)):
        fail(TypeError, "catching classes that do not inherit from BaseException is not allowed")
    tests = [_matches(error.value, cls) for cls in listed]
    return bool(tests) and functools.reduce(lambda a, b: pure(arith.OrI(a, b)), tests)


def flattened(classes: Any) -> tuple[Any, ...]:
    """The classes in nested tuples and unions, which `isinstance` takes and `except` does not."""
    if isinstance(classes, types.UnionType) or typing.get_origin(classes) is typing.Union:
        classes = typing.get_args(classes)
    if not isinstance(classes, tuple):
        return (classes,)
    return tuple(cls for each in classes for cls in flattened(each))


@rule(isinstance, when=lambda value, classes: isinstance(value, Caught))
def _isinstance(error: Caught, classes: Any) -> Any:
    listed = flattened(classes)
    for cls in listed:
        if not (_is_exception_class(cls) or getattr(cls, "__module__", None) == "builtins"):
            raise CompileError(
                "an exception can be tested only for classes of exceptions",
                help="name the classes that derive from this one",
            )
    return object in listed or as_bool(is_instance(error, (*filter(_is_exception_class, listed),)))


def _is_class(value: Any) -> bool:
    return isinstance(value, Detail) and value.path == _CLASS


def _compares_class(first: Any, second: Any) -> bool:
    return any(_is_class(a) and isinstance(b, type) for a, b in [(first, second), (second, first)])


def _has_class(first: Any, second: Any) -> bool | Value:
    detail, cls = (first, second) if _is_class(first) else (second, first)
    return _is_exception_class(cls) and _matches(detail.value, cls, exact=True)


rule(type, when=lambda value: isinstance(value, Caught))(lambda error: Detail(error.value, _CLASS))
rule(operator.is_, operator.eq, when=_compares_class)(lambda a, b: as_bool(_has_class(a, b)))
rule(operator.is_not, operator.ne, when=_compares_class)(
    lambda a, b: as_bool(opposite(_has_class(a, b)))
)
rule(issubclass, when=lambda value, classes: _is_class(value))(
    lambda detail, classes: _isinstance(Caught(detail.value), classes)
)
rule(operator.is_, when=lambda a, b: _is_class(a) and b is None)(lambda a, b: False)
rule(operator.truth, when=_is_class)(lambda detail: True)
