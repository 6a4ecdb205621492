"""Functions of ctypes, with its numbers and pointers.

While compiling, a pointer is an `Opaque` address. So is a number such as `c_int(3)`, since it lives
in memory: there it holds a buffer. Whether an argument suits its type is asked of ctypes itself.
"""

from __future__ import annotations

import ctypes
import gc
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ir.core import Value
from pydsl.errors import CompileError
from pydsl.frontend import optionals, registry
from pydsl.frontend.context import call
from pydsl.frontend.numbers import as_bool, cast, convert, materialize, nonzero
from pydsl.frontend.outside import capture
from pydsl.frontend.raising import fail, require
from pydsl.frontend.registry import attribute, caller, method, rule
from pydsl.frontend.values import (
    ArrayValue,
    Number,
    Opaque,
    OrNone,
    class_of,
    describe,
    is_number,
    scalar_type,
)
from pydsl.language.types import BOOL, FLOAT, INT, Scalar
from pydsl.library.arrays import extents, storage
from pydsl.library.arrays.arguments import known
from pydsl.library.arrays.reshaping import flags
from pydsl.library.foreign import pointers
from pydsl.library.foreign.calls import address_in

_Function: Any = ctypes._CFuncPtr  # type: ignore[attr-defined]
_Reference: type = type(ctypes.byref(ctypes.c_int()))
_ArrayPointer: Any = np.ctypeslib.ndpointer().__base__
_NUMBER_CODES = "bBhHiIlLqQfd?"
_NEEDS_GIL, _SWAPS_ERRNO = 4, 8 | 16
_FLAGS = {1: "c_contiguous", 2: "f_contiguous", 0x400: "writeable"}
_ALIGNED = 0x100


@caller(lambda callee: isinstance(callee, _Function))
def call_ctypes(function: Any, /, *args: Any) -> Any:
    name = getattr(function, "__name__", "a C function")
    options, takes, gives = (
        capture("attribute", function, part) for part in ("_flags_", "argtypes", "restype")
    )
    _check_is_plain(name, function, options)
    takes = takes or ()
    if len(args) < len(takes):
        plural = "s" * (len(takes) > 1)
        count = f"{len(takes)} argument{plural} ({len(args)} given)"
        fail(TypeError, f"this function takes at least {count}")
    types: Sequence[Any] = [*takes, *[None] * (len(args) - len(takes))]
    arguments = list(map(_argument, range(1, len(args) + 1), args, types))
    address = address_in(function, "ctypes.address")
    require(nonzero(address, INT.dtype), ValueError, "NULL pointer access")
    dtype = None if gives is None else _dtype(gives)
    result = pointers.call_c(name, address, arguments, dtype, bool(options & _NEEDS_GIL))
    if result is None:
        return None
    return _opaque(result, gives) if issubclass(gives, ctypes._Pointer) else _number(result, gives)


optionals.TAKING_NONE.add(call_ctypes)


def _check_is_plain(name: str, function: Any, options: int) -> None:
    # ctypes does not show a function's `paramflags`, which is its only tuple of tuples.
    held = [item for item in gc.get_referents(function) if type(item) is tuple]
    extras = {
        "`errcheck`": capture("attribute", function, "errcheck") is not None,
        "`use_errno`": options & _SWAPS_ERRNO,
        "`paramflags`": any(type(part) is tuple for item in held for part in item),
    }
    for extra in filter(extras.get, extras):
        raise CompileError(
            f"`{name}` has {extra}, which is not supported",
            help="call one without it, and test the result in the kernel",
        )


def _code(cls: Any) -> str:
    """The letter of one of ctypes' own simple types, which a subclass does not have."""
    is_own = isinstance(cls, type) and cls.__base__ is ctypes._SimpleCData
    return cls._type_ if is_own else "-"


def _is_pointer(cls: Any) -> bool:
    return _code(cls) == "P" or (isinstance(cls, type) and issubclass(cls, ctypes._Pointer))


def _dtype(cls: Any) -> np.dtype[Any]:
    """How a type is passed to C."""
    if _is_pointer(cls):
        return INT.dtype
    if _code(cls) not in _NUMBER_CODES:
        raise CompileError(
            f"the C type `{registry.name_of(cls)}` is not supported here",
            help="use integers, `c_float`, `c_double`, `c_bool`, `c_void_p` or a `POINTER`",
        )
    dtype: np.dtype[Any] = np.dtype(np.dtype(cls).str)
    return dtype


def _opaque(value: Value, cls: type) -> Opaque:
    return Opaque(value, cls, cls.__name__)


def _number(value: Value, cls: Any) -> Any:
    number = pointers.python_number(value, _dtype(cls))
    return OrNone(Number(nonzero(value, INT.dtype), BOOL), number) if _is_pointer(cls) else number


def _example(value: Any) -> Any:
    """A Python object of the same kind."""
    if (scalar := scalar_type(value)) is not None:
        return scalar.cls(1)
    if isinstance(value, Opaque) and value.cls is _Reference:
        return ctypes.byref(value.detail())
    if isinstance(value, Opaque) and issubclass(value.cls, ctypes._SimpleCData | ctypes._Pointer):
        return value.cls()
    if class_of(value) is pointers.ArrayInterface:
        return np.empty(2).ctypes
    if isinstance(value, ArrayValue):
        return np.empty((2,) * value.ndim, value.dtype)
    if value is None or isinstance(value, bytes | ctypes._SimpleCData | _Function):
        return value
    raise CompileError(
        f"{describe(value)} cannot be passed to a C function",
        help="pass numbers, bytes, `a.ctypes.data`, `a.ctypes.data_as(...)` or `byref(...)`",
    )


def _argument(position: int, value: Any, cls: Any) -> Number:
    """What C receives for an argument, whose type may not have been declared."""
    example, subject = _example(value), f"argument {position}: TypeError:"
    if cls is None:
        if isinstance(example, float | complex | np.generic | np.ndarray):
            fail(ctypes.ArgumentError, f"{subject} Don't know how to convert parameter {position}")
        cls = ctypes.c_int if isinstance(example, int) else type(example)
        cls = cls if _code(cls) in _NUMBER_CODES else ctypes.c_void_p
    if isinstance(cls, type) and issubclass(cls, _ArrayPointer):
        return Number(_array_pointer(value, cls, subject), Scalar(INT.dtype))
    is_address = _code(cls) == "z" or (isinstance(cls, type) and issubclass(cls, _Function))
    dtype = INT.dtype if is_address else _dtype(cls)
    try:
        cls.from_param(example)
    except (TypeError, ValueError) as error:
        fail(ctypes.ArgumentError, f"{subject} {error}")
    if issubclass(cls, ctypes._Pointer) and type(example) is cls._type_:
        value = _byref(value)
    return Number(_to_c(value, dtype), Scalar(dtype))


def _to_c(value: Any, dtype: np.dtype[Any]) -> Value:
    """A value that ctypes has accepted. As there, an integer wraps."""
    if isinstance(value, ctypes._SimpleCData):
        return _to_c(capture("attribute", value, "value"), dtype)
    if isinstance(value, _Function):
        return address_in(value, "ctypes.address")
    if isinstance(value, ArrayValue):
        value = call(float if dtype.kind == "f" else operator.index, value)
    if class_of(value) is pointers.ArrayInterface:
        return pointers.address_of(value.fields["_arr"])
    if isinstance(value, Opaque):
        is_number_in_memory = issubclass(value.cls, ctypes._SimpleCData)
        return storage.load(_cell(value)).value if is_number_in_memory else value.value
    if isinstance(value, bytes):
        return pointers.c_string(value)
    if dtype.kind == "f":
        return cast(convert(value, FLOAT.dtype), FLOAT.dtype, dtype)
    if isinstance(value, int) and dtype.kind != "b":
        value = np.uint64(value % 2**64)
    number = materialize(0 if value is None else value)
    return cast(number.value, number.type.dtype, dtype)


def _array_pointer(array: Any, cls: Any, subject: str) -> Value:
    """The checks of `np.ctypeslib.ndpointer`."""
    dtype, ndim, shape, wanted = (
        capture("attribute", cls, f"_{part}_") for part in ("dtype", "ndim", "shape", "flags")
    )
    if (wanted or 0) & ~(sum(_FLAGS) | _ALIGNED):
        raise CompileError("an `ndpointer` can ask only for contiguity, alignment and writability")
    if not isinstance(array, ArrayValue):
        fail(ctypes.ArgumentError, f"{subject} argument must be an ndarray")
    address, found = pointers.address_of(array), flags(array).fields
    remainder = call(operator.mod, Number(address, INT), array.dtype.alignment)
    tests = {
        f"data type {dtype}": dtype is None or dtype == array.dtype,
        f"{ndim} dimension(s)": ndim in (None, array.ndim),
        f"shape {shape}": shape is None or as_bool(extents.equal_shapes(array.shape, shape)),
        **{f"flags {n.upper()}": found[n] for bit, n in _FLAGS.items() if bit & (wanted or 0)},
        "flags ALIGNED": not _ALIGNED & (wanted or 0) or call(operator.not_, remainder),
    }
    for need, ok in tests.items():
        message = f"{subject} array must have {need}"
        require(ok.value if isinstance(ok, Number) else ok, ctypes.ArgumentError, message)
    return address


# Numbers and pointers that a kernel makes


def _cell(number: Opaque) -> ArrayValue:
    return ArrayValue(number.value, _dtype(number.cls), ())


def _new_number(cls: Any, value: Any = 0) -> Opaque:
    dtype = _dtype(cls)
    if not (is_number(value) or (value is None and _is_pointer(cls))):
        raise CompileError(f"`{cls.__name__}` needs a number, not {describe(value)}")
    try:
        cls(_example(value))
    except TypeError as error:
        fail(TypeError, str(error))
    return _opaque(storage.store(storage.allocate([], dtype), [], _to_c(value, dtype)).value, cls)


registry.constructors[ctypes._SimpleCData] = _new_number


@attribute(ctypes._SimpleCData, "value")
def _value(number: Any) -> Any:
    if not isinstance(number, Opaque):
        return capture("attribute", number, "value")
    return _number(storage.load(_cell(number)).value, number.cls)


@rule(ctypes.byref)
def _byref(number: Any) -> Opaque:
    if not (isinstance(number, Opaque) and issubclass(number.cls, ctypes._SimpleCData)):
        raise CompileError(
            "`byref` needs a number that the kernel has made, such as `c_int()`",
            help="or pass the address of an array",
        )
    return Opaque(pointers.address_of(_cell(number)), _Reference, number.cls)


@rule(ctypes.POINTER)
def _pointer_type(cls: Any) -> Any:
    return ctypes.POINTER(known(cls, "type"))


@rule(ctypes.sizeof)
def _size_of(cls: Any) -> int:
    return _dtype(cls if isinstance(cls, type) else class_of(cls)).itemsize


@rule(ctypes.cast)
def _cast(obj: Any, typ: Any) -> Opaque:
    if not _is_pointer(typ):
        raise CompileError("an address can be cast only to `c_void_p` or to a `POINTER`")
    address = _argument(1, obj, ctypes.c_void_p).value
    return _new_number(typ, Number(address, INT)) if _code(typ) == "P" else _opaque(address, typ)


method(pointers.ArrayInterface, "data_as", ctypes.cast)
