"""Functions of cffi, in ABI and API mode, and the pointers that `ffi` makes of arrays."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import _cffi_backend as backend
import cffi
import numpy as np

from ir.core import Value
from pydsl.errors import CompileError
from pydsl.frontend import optionals
from pydsl.frontend.context import call
from pydsl.frontend.numbers import as_bool, cast, convert, materialize, nonzero, truth
from pydsl.frontend.raising import fail, require
from pydsl.frontend.registry import caller, method, primitive, rule
from pydsl.frontend.values import ArrayValue, Number, Opaque, describe, scalar_type
from pydsl.language.captures import MISSING
from pydsl.language.types import DTYPES, FLOAT, INT, Scalar
from pydsl.library.arrays.arguments import known
from pydsl.library.arrays.reshaping import flags
from pydsl.library.foreign import pointers
from pydsl.library.foreign.calls import address_in, fact_of
from pydsl.runtime.foreign_cffi import CType, type_of

_CData = backend.FFI.CData
_NUMBERS = {dtype.name: dtype for dtype in DTYPES.values()}
_UNTYPED = ("void", "char")
"""A pointer to one of these stands for any other."""


def _type(thing: Any, spelling: str = "") -> CType:
    if fact_of(thing, f"cffi.type {spelling}") is MISSING:
        raise CompileError(f"cffi does not know the type `{spelling}`")
    return type_of(thing, spelling)


def _is_function(callee: Any) -> bool:
    return isinstance(callee, _CData) or type(getattr(callee, "__self__", None)) is backend.Lib


@caller(_is_function)
def call_cffi(function: Any, /, *args: Any) -> Any:
    signature = _type(function)
    name = getattr(function, "__name__", "<cdata>").replace("<cdata>", signature.name)
    if signature.kind != "function":
        raise CompileError(f"`{name}` is no C function with a fixed number of parameters")
    gives, *takes = signature.parts
    if len(args) != len(takes):
        fail(TypeError, f"'{signature.name}' expects {len(takes)} arguments, got {len(args)}")
    arguments = [
        Number(_to_c(value, type), Scalar(_dtype(type)))
        for value, type in zip(args, takes, strict=True)
    ]
    address = address_in(function, "cffi.address")
    require(nonzero(address, INT.dtype), RuntimeError, "cannot call null pointer")
    result = pointers.call_c(
        name, address, arguments, None if gives.kind == "void" else _dtype(gives)
    )
    if result is None:
        return None
    if gives.kind in _NUMBERS:
        return pointers.python_number(result, _dtype(gives))
    return Opaque(result, _CData, gives)


optionals.TAKING_NONE.add(call_cffi)


def _dtype(type: CType) -> np.dtype[Any]:
    if type.kind in ("pointer", "function"):
        return INT.dtype
    if type.kind not in _NUMBERS:
        raise CompileError(
            f"the C type `{type.name}` is not supported here",
            help="use integers, `float`, `double`, `_Bool` or a pointer",
        )
    return _NUMBERS[type.kind]


def _pointer(value: Any) -> Opaque | None:
    """A pointer that the kernel has made, or one from outside."""
    if isinstance(value, _CData):
        if (type := _type(value)).kind not in ("pointer", "function"):
            raise CompileError(f"a `{type.name}` of cffi is not supported", help="pass a number")
        return Opaque(address_in(value, "cffi.address"), _CData, type)
    return value if isinstance(value, Opaque) and value.cls is _CData else None


def _to_c(value: Any, type: CType) -> Value:
    dtype, scalar = _dtype(type), scalar_type(value)
    if isinstance(value, bytes) and type.kind == "pointer":
        item = type.parts[0]
        if item.name in _UNTYPED or item.kind in ("int8", "uint8"):
            return pointers.c_string(value)
    elif (pointer := _pointer(value)) is not None:
        if type.kind not in _NUMBERS and _are_compatible(pointer.detail, type):
            return pointer.value
    elif scalar is None:
        if value is not None and not (isinstance(value, ArrayValue) and value.ndim):
            raise CompileError(
                f"{describe(value)} cannot be passed to a C function",
                help="pass numbers, bytes, `ffi.from_buffer(a)` or `ffi.cast(...)`",
            )
    elif dtype.kind == "f":
        return cast(convert(call(float, value), FLOAT.dtype), FLOAT.dtype, dtype)
    elif type.kind in _NUMBERS and not issubclass(scalar.cls, float | complex):
        return _integer(value, type)
    return fail(TypeError, f"cannot pass {describe(value)} as '{type.name}'")


def _are_compatible(given: CType, wanted: CType) -> bool:
    items = [type.parts[0].name for type in (given, wanted) if type.kind == "pointer"]
    is_same = given == wanted or (len(items) == 2 and items[0] == items[1])
    return is_same or any(item in _UNTYPED for item in items)


def _integer(value: Any, type: CType) -> Value:
    """Unlike ctypes, cffi checks that it fits."""
    dtype = _dtype(type)
    number = value if scalar_type(value) == Scalar(dtype) else call(int, value)
    if dtype.kind != "b":
        return convert(number, dtype)
    fits = call(operator.contains, (0, 1), number)
    require(truth(fits), OverflowError, "integer {} does not fit '_Bool'", number)
    return convert(call(bool, number), dtype)


def _ffi_method(function: Callable[..., Any]) -> None:
    for cls in (cffi.FFI, backend.FFI):
        method(cls, function.__name__.lstrip("_"), primitive(function))


@_ffi_method
def _from_buffer(
    ffi: Any, cdecl: Any, python_buffer: Any = None, require_writable: Any = False
) -> Opaque:
    spelling, array = ("char[]", cdecl) if python_buffer is None else (cdecl, python_buffer)
    type = _type(ffi, known(spelling, "cdecl"))
    if not isinstance(array, ArrayValue) or type.kind != "pointer":
        raise CompileError("`from_buffer` needs an array, and the type of a pointer or an array")
    found = flags(array).fields
    require(truth(found["c_contiguous"]), ValueError, "ndarray is not C-contiguous")
    if known(require_writable, "require_writable"):
        require(truth(found["writeable"]), ValueError, "buffer source array is read-only")
    return Opaque(pointers.address_of(array), _CData, type)


@_ffi_method
def _cast(ffi: Any, cdecl: Any, source: Any) -> Opaque:
    type, scalar = _type(ffi, known(cdecl, "cdecl")), scalar_type(source)
    if scalar is not None and scalar.kind in "iu":
        source = Opaque(cast(materialize(source).value, scalar.dtype, INT.dtype), _CData)
    if type.kind != "pointer" or (pointer := _pointer(source)) is None:
        raise CompileError("`ffi.cast` can only make a pointer, of an address or another pointer")
    return Opaque(pointer.value, _CData, type)


@rule(operator.eq, operator.ne, when=lambda *sides: any(map(_is_made, sides)))
def _no_comparison(*sides: Any) -> Any:
    raise CompileError("pointers cannot be compared", help="`if pointer:` tests for NULL")


@rule(operator.truth, bool, when=lambda value: _is_made(value))
def _is_not_null(pointer: Opaque) -> Any:
    return as_bool(nonzero(pointer.value, INT.dtype))


def _is_made(value: Any) -> bool:
    return isinstance(value, Opaque) and value.cls is _CData
