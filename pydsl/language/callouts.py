"""Calls from compiled code into Python: their signatures, and the check of their results."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pydsl.errors import CompileError
from pydsl.language import typeof
from pydsl.language.strings import StringType
from pydsl.language.types import (
    ANY,
    BOOL,
    SCALARS,
    ArrayType,
    Bundle,
    Constant,
    Marshaller,
    Scalar,
    Type,
)
from pydsl.language.unions import TAG, VariantType

Extents = dict[str, int]
NEVER = VariantType(())
"""The result of a function that can only raise."""
interludes: list[Callable[[], AbstractContextManager[None]]] = []
"""Each gives Python back what a datatype has borrowed, for a call that is not isolated."""


@dataclass(frozen=True, slots=True)
class CalloutType(Type):
    """The signature of a call into Python."""

    name: str
    arguments: Bundle
    """The function, and then its arguments. The last of them are given by `keywords`."""
    keywords: tuple[str, ...]
    result: Type
    isolated: bool
    errstate: tuple[tuple[str, str], ...]
    """NumPy's actions for the call. A worker lacks the caller's, and Python the kernel's."""

    @property
    def function(self) -> Any:
        return next(self.arguments.items[0].objects())


@dataclass(frozen=True, slots=True)
class ExceptionType(Type):
    """A caught exception, as an argument of such a call."""

    def box(self, plan: Marshaller) -> None:
        plan.make_exception()


def as_plain_data(result: Type) -> Type:
    """The type of what `checker` gives. It has the same leaves, but only tuples hold them."""
    if isinstance(result, ArrayType) and result.writable is None:
        return Bundle((replace(result, writable=False), BOOL))
    return Bundle(tuple(map(as_plain_data, result.children()))) if result.children() else result


def placeholder(type: Type) -> Any:
    """A value of a type that `as_plain_data` gave."""
    if isinstance(type, ArrayType):
        return np.empty(
            [extent if isinstance(extent, int) else 0 for extent in type.shape], type.dtype
        )
    if isinstance(type, Bundle):
        return tuple(map(placeholder, type.items))
    return type.value if isinstance(type, Constant) else type.cls()  # type: ignore[attr-defined]


def checker(name: str, result: Type) -> Callable[[Any], Any]:
    """What gives a function's result as plain data, or raises `TypeError`."""
    read = _reader(result)

    def check(value: Any) -> Any:
        if (data := read(value, {})) is _MISFIT:
            if result == NEVER:
                raise CompileError(f"cannot tell at compile time what `{name}` returns here")
            raise TypeError(f"`{name}` must return {spelled(result)}, not {_describe(value)}")
        return data

    return check


_MISFIT: Any = object()
_Reader = Callable[[Any, Extents], Any]


def _reader(expected: Type) -> _Reader:
    """Each call runs one of these, so all that the type alone decides is done beforehand."""
    match expected:
        case Scalar():
            return _number_reader(expected)
        case ArrayType():
            return _array_reader(expected)
        case Bundle():
            return _tuple_reader(expected)
        case VariantType():
            return _variant_reader(expected)
        case StringType(cls=cls):
            return lambda value, _: value if type(value) is cls else _MISFIT
        case Constant(value=only):
            return lambda value, _: value if value is only else _MISFIT
    raise NotImplementedError(f"Python cannot return {expected} to compiled code")


def _number_reader(expected: Scalar) -> _Reader:
    cls = expected.cls

    def read(value: Any, _: Extents) -> Any:
        if type(value) is not cls:
            return cls(value) if SCALARS.get(type(value)) == expected else _MISFIT
        if cls is int:
            typeof.type_of(value)  # It may not fit.
        return value

    return read


def _array_reader(expected: ArrayType) -> _Reader:
    dtype, rank, is_new = expected.dtype, expected.ndim, expected.layout == "C"
    stated = [(axis, extent) for axis, extent in enumerate(expected.shape) if extent != ANY]

    def read(value: Any, named: Extents) -> Any:
        if type(value) is not np.ndarray or value.dtype != dtype or value.ndim != rank:
            return _MISFIT
        for axis, extent in stated:
            found = value.shape[axis]
            if found != (extent if isinstance(extent, int) else named.setdefault(extent, found)):
                return _MISFIT
        flags = value.flags
        if is_new:
            return value if flags.carray else np.array(value, order="C")
        steps = (step for step, n in zip(value.strides, value.shape, strict=True) if n > 1)
        if any(step % dtype.itemsize for step in steps):
            return _MISFIT
        return value, bool(flags.num & _WRITABLE)

    return read


_WRITABLE = 0x400
"""`flags.writeable` warns about the results of `np.broadcast_arrays`."""


def _tuple_reader(expected: Bundle) -> _Reader:
    readers = list(map(_reader, expected.items))
    # A named tuple is a tuple, though its names are then out of the kernel's reach.
    fits = isinstance if expected.cls is tuple else lambda value, cls: type(value) is cls

    def read(value: Any, named: Extents) -> Any:
        if not fits(value, expected.cls) or len(value) != len(readers):
            return _MISFIT
        items = tuple([each(item, named) for each, item in zip(readers, value, strict=True)])
        return _MISFIT if any(item is _MISFIT for item in items) else items

    return read


def _variant_reader(expected: VariantType) -> _Reader:
    absent = [placeholder(as_plain_data(member)) for member in expected.members]
    cases = [
        (_reader(member), (TAG.cls(tag), *absent[:tag]), absent[tag + 1 :])
        for tag, member in enumerate(expected.members)
    ]

    def read(value: Any, named: Extents) -> Any:
        for member, before, after in cases:
            if (data := member(value, found := dict(named))) is not _MISFIT:
                named.update(found)
                return (*before, data, *after)
        return _MISFIT

    return read


def spelled(type: Type) -> str:
    """A type with the names of its extents."""
    if isinstance(type, ArrayType):
        extents = (str(extent).removeprefix(ANY) or ":" for extent in type.shape)
        return f"{type.dtype.name}[{', '.join(extents) or '()'}]"
    if isinstance(type, VariantType):
        return " or ".join(map(spelled, type.members))
    return (
        _listed(type.cls, list(map(spelled, type.items))) if isinstance(type, Bundle) else str(type)
    )


def _describe(value: Any) -> str:
    if type(value) is np.ndarray:
        unaligned = "" if value.flags.aligned else " with unaligned strides"
        return f"{value.dtype}[{', '.join(map(str, value.shape)) or '()'}]{unaligned}"
    if isinstance(value, tuple):
        return _listed(type(value), list(map(_describe, value)))
    return "None" if value is None else str(SCALARS.get(type(value), type(value).__name__))


def _listed(cls: type, items: list[str]) -> str:
    return f"{'' if cls is tuple else cls.__name__}({', '.join(items)})"
