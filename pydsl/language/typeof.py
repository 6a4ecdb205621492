"""The types of Python objects, as arguments of a kernel."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np

from pydsl import lazy
from pydsl.errors import CompileError
from pydsl.language.annotations import CONST, Declared
from pydsl.language.captures import MISSING, is_container, is_instance
from pydsl.language.types import (
    DTYPES,
    INT,
    NOT_PASSED,
    SCALARS,
    ArrayType,
    Bundle,
    Constant,
    Layout,
    Scalar,
    Type,
    datatype_of,
)

MAX_NESTING = 32
"""How deeply tuples and dataclass instances may nest in an argument."""

_BY_CODE = {(dtype.kind, dtype.itemsize): dtype for dtype in DTYPES.values()}
NUMBERS = (int, float, complex, np.number, np.bool_)


class _Bare:
    """Has just the members that every class gets."""


def _is_plain_map(cls: type) -> bool:
    """Whether it is `memmap`, or a subclass that changes nothing but how it is made."""
    own = {name for base in cls.__mro__ if base not in np.memmap.__mro__ for name in vars(base)}
    own -= {*vars(_Bare), "__new__", "__init__"}
    return issubclass(cls, np.memmap) and own.isdisjoint(dir(np.memmap))


def is_structured(value: Any) -> bool:
    """Whether it is a structured array or a record, of a class whose behaviour is known."""
    cls = type(value)
    is_known = cls in (np.ndarray, np.recarray, np.void, np.record)
    return (is_known or (isinstance(value, np.memmap) and _is_plain_map(cls))) and bool(
        value.dtype.names
    )


def has_memory(value: object) -> bool:
    """Whether it is an array or a record, which a kernel uses in place."""
    return isinstance(value, np.ndarray) or is_structured(value)


def array_type_of(array: np.ndarray[Any, Any]) -> ArrayType:
    """The type of an array, or a `CompileError` that says why it has none."""
    if is_structured(array):
        found: ArrayType = lazy.load(lazy.RECORDS).StructuredType.of(array)
        return found
    if type(array) is not np.ndarray and not _is_plain_map(type(array)):
        masked = sys.modules.get("numpy.ma")
        if masked is not None and isinstance(array, masked.MaskedArray):
            raise CompileError(
                "a masked array is not supported, since its mask would be ignored",
                help="pass `.filled(value)`, or `.data` and `.mask` apart",
            )
        raise CompileError(
            f"`{type(array).__name__}` is a subclass of ndarray, whose behaviour may differ",
            help="pass `np.asarray(...)` of it",
        )
    dtype = _BY_CODE.get((array.dtype.kind, array.itemsize))
    if dtype is None:
        raise CompileError(
            f"arrays of dtype {array.dtype} are not supported",
            help="convert it to a bool, integer, float or complex dtype with `.astype(...)`",
        )
    if not array.dtype.isnative:
        raise CompileError(
            f"a byte-swapped array (dtype {array.dtype}) is not supported",
            help=f"convert it with `.astype(np.{dtype})`",
        )
    steps = [step for step, extent in zip(array.strides, array.shape, strict=True) if extent > 1]
    # The start may be anywhere, as it is in arrays that come off a network: processors allow that.
    if array.size and any(step % dtype.itemsize for step in steps):
        raise CompileError(
            "an array with unaligned strides is not supported", help="pass a `.copy()` of it"
        )
    shape = tuple([1 if extent == 1 else None for extent in array.shape])
    # `flags.writeable` warns about the results of `np.broadcast_arrays`.
    return ArrayType(dtype, shape, _layout(array), bool(array.flags.num & 0x400))


def _layout(array: np.ndarray[Any, Any]) -> Layout:
    if array.flags.c_contiguous:
        return "C"
    if array.flags.f_contiguous:
        return "F"
    return "R" if array.strides[-1] == array.itemsize else "A"


def array_viewer(value: object) -> Callable[[Any], np.ndarray[Any, Any]] | None:
    """What makes an `ndarray` that shares the memory of a DLPack or buffer object."""
    if isinstance(value, type | np.generic):
        return None
    if hasattr(value, "__dlpack__"):
        return np.from_dlpack
    if callable(value):  # A ctypes function is a buffer too, of its own address.
        return None
    try:
        memoryview(value).release()  # type: ignore[arg-type]
    except (TypeError, ValueError, BufferError):
        return None
    return lambda buffer: np.asarray(memoryview(buffer))


def as_array(value: Any) -> np.ndarray[Any, Any] | None:
    if isinstance(value, np.ndarray):
        return value
    viewer = array_viewer(value)
    try:
        return None if viewer is None else viewer(value)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise CompileError(
            f"this `{type(value).__name__}` cannot be viewed as an array: {error}"
        ) from None


def field_names(value: object) -> tuple[str, ...] | None:
    """The names of the items of a NamedTuple or dataclass instance; `()` for a plain tuple."""
    if isinstance(value, tuple):
        return () if type(value) is tuple else getattr(value, "_fields", None)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return tuple(field.name for field in dataclasses.fields(value))
    return None


def items_of(value: Any) -> Sequence[Any]:
    """The items of a list, or of what `field_names` accepts."""
    if isinstance(value, tuple | list):
        return value
    return [getattr(value, field.name) for field in dataclasses.fields(value)]


def type_of(value: Any, outer: tuple[type, ...] = ()) -> Type:
    """The type of an argument that has no annotation, or of an item inside the `outer` classes."""
    cls = type(value)
    if cls in SCALARS:
        return _scalar_type(value, SCALARS[cls])
    if datatype := datatype_of(cls):
        return datatype.of(value)
    if (names := field_names(value)) is not None:
        if not is_instance(value) or not all(issubclass(each, tuple) for each in outer):
            return _bundle(value, names, outer)
        # What cannot be passed item by item is an instance like any other.
        with contextlib.suppress(CompileError, OverflowError, AttributeError):
            if not any(map(is_container, (bundle := _bundle(value, names, outer)).objects())):
                return bundle
        return Constant(value)
    if isinstance(value, str | range) or is_container(value):
        return Constant(value)
    if (array := value if has_memory(value) else as_array(value)) is not None:
        return array_type_of(array)
    if isinstance(value, Sequence | Set | Mapping):
        way_out = "`dict(...)` of it" if isinstance(value, Mapping) else "`np.array(...)`"
        raise CompileError(
            f"a {cls.__name__} cannot be passed to compiled code",
            help=f"pass {way_out}, or a tuple",
        )
    if isinstance(value, (*NUMBERS, np.generic)) or hasattr(cls, "__array__"):
        raise CompileError(
            f"values of type `{cls.__name__}` are not supported",
            help="pass a plain number, or `np.asarray(...)` of it",
        )
    return Constant(value)


def _bundle(value: Any, names: tuple[str, ...], outer: tuple[type, ...]) -> Bundle:
    if len(outer) >= MAX_NESTING or (type(value) in outer and is_instance(value)):
        raise CompileError(f"its items nest more than {MAX_NESTING} deep")
    check_iterates_plainly(cls := type(value))
    items = [type_of(item, (*outer, cls)) for item in items_of(value)]
    if isinstance(value, tuple):
        check_hides_nothing(cls, getattr(value, "__dict__", ()))
        return Bundle(tuple(items), cls, names)
    others = _other_attributes(value, names)
    argument = value if is_instance(value) else None
    return Bundle((*items, *others.values()), cls, (*names, *others), argument=argument)


def check_hides_nothing(cls: type, own: Iterable[str]) -> None:
    """Compiled code has only the items of a tuple or list, so it would read the class's member."""
    for name in own:
        if _hides(cls, name):
            raise CompileError(
                f"this `{cls.__name__}` has its own `.{name}`, which hides that of its class",
                help="use a dataclass",
            )


def check_iterates_plainly(cls: type) -> None:
    if issubclass(cls, tuple) and cls.__iter__ is not tuple.__iter__:
        raise CompileError(
            f"`{cls.__name__}` is a tuple with its own `__iter__`, which is not supported",
            help="use a dataclass, or give the method another name",
        )


def _hides(cls: type, name: str) -> bool:
    hidden = getattr(cls, name, MISSING)
    return hidden is not MISSING and not isinstance(hidden, functools.cached_property)


def _other_attributes(instance: object, fields: tuple[str, ...]) -> dict[str, Type]:
    """The types of a dataclass instance's attributes that are not fields.

    One is passed only if it hides a constant or a method of the class, and is not a container.
    """
    types: dict[str, Type] = {}
    for name in sorted(getattr(instance, "__dict__", {}).keys() - fields):
        value = vars(instance)[name]
        types[name] = NOT_PASSED
        if _hides(type(instance), name) and field_names(value) is None:
            with contextlib.suppress(CompileError, OverflowError):
                types[name] = type_of(value)
    return types


def _scalar_type(value: Any, scalar: Scalar) -> Scalar:
    if scalar == INT and not -(1 << 63) <= value < 1 << 63:
        raise OverflowError("Python int too large for the 64 bits that it has in compiled code")
    return scalar


def conform(name: str, value: Any, declared: Declared, extents: dict[str, tuple[int, str]]) -> Type:
    """The type of an annotated argument. `extents` gathers each name's value and first holder."""
    if declared is CONST or value is None:
        return Constant(value)
    if isinstance(declared, Scalar):
        if not isinstance(value, NUMBERS) and getattr(value, "shape", None) != ():
            raise TypeError(f"`{name}` must be a number ({declared}), not {type(value).__name__}")
        return _scalar_type(declared.cls(value), declared)
    array = as_array(value)
    if array is None:
        raise TypeError(f"`{name}` must be an array, {declared}, not {type(value).__name__}")
    found = array_type_of(array) if array.dtype == declared.dtype else None
    fixed = zip(declared.shape, array.shape, strict=False)
    misfit = any(isinstance(wanted, int) and wanted != extent for wanted, extent in fixed)
    if found is None or found.ndim != declared.ndim or misfit:
        raise TypeError(f"`{name}` must be {declared}, not {array.dtype} of shape {array.shape}")
    for wanted, extent in zip(declared.shape, array.shape, strict=True):
        if isinstance(wanted, str):
            first, holder = extents.setdefault(wanted, (extent, name))
            if first != extent:
                raise TypeError(f"{wanted} is {first} in `{holder}`, but {extent} in `{name}`")
    if declared.tensor:
        return declared
    pairs = zip(found.shape, declared.shape, strict=True)
    return dataclasses.replace(found, shape=tuple(one or wanted for one, wanted in pairs))
