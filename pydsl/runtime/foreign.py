"""The table of C functions that compiled code calls in other libraries of this process.

Code holds only a name, such as `numpy.sort.float32`: a family, a dot and a member. The linker looks
it up each time that it loads the code. If the function belongs to an object, such as a ufunc, each
call plan looks it up instead, and passes the address. So none enters the disk cache or a pickle.
"""

from __future__ import annotations

import ctypes
import functools
import re
from typing import Any

import numpy as np

from pydsl.language.captures import FAMILIES, Address, read
from pydsl.runtime.abi import FOREIGN_PREFIX
from pydsl.runtime.cpython import python_function
from pydsl.runtime.words import WORD, Words

_GET_ARRFUNCS = 365
"""The place of `PyDataType_GetArrFuncs` in the table of NumPy's C API."""
_DEFAULT_SORT = 33
"""The word of `PyArray_ArrFuncs` that holds `sort[NPY_QUICKSORT]`."""
_UFUNC_TABLES = {"loop": 2, "data": 3}
"""The words of a `PyUFuncObject`, after its header, that point to an item for each of its loops."""
_FUNCTION_CLASSES = {
    "_ctypes.CFuncPtr",
    "_cffi_backend._CDataBase",
    "_cffi_backend.FFI",
    "_cffi_backend.Lib",
    "numba.core.dispatcher.Dispatcher",
    "pydsl.api.jit.JitFunction",
    "pydsl.api.jit.Executable",
}
"""Compiled code knows their instances only by what it reads from them."""
_SYMBOL = re.escape(FOREIGN_PREFIX).encode() + rb"([\w.]+)\0"


@functools.cache
def numpy_api() -> Words:
    """The table of NumPy's C API, whose places are fixed for all of NumPy 2."""
    pointer_of = python_function(
        "PyCapsule_GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p
    )
    return Words(pointer_of(np._core._multiarray_umath._ARRAY_API, None))  # type: ignore[attr-defined]


def _numpy_sort(_: None, dtype: str) -> int:
    """`int sort(void *data, npy_intp length, void *unused)`, which needs no GIL and cannot fail."""
    if dtype not in ("int32", "int64", "uint32", "uint64", "float32", "float64"):
        return 0
    functions_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object)(numpy_api()[_GET_ARRFUNCS])
    return Words(functions_of(np.dtype(dtype)))[_DEFAULT_SORT]


def _ufunc_item(table: str, function: Any, types: str) -> Address:
    """The inner loop for some types, such as `dd->d`, or the last argument that it needs."""
    ufunc = getattr(function, "ufunc", function)  # Numba wraps those to which it may add loops.
    if not isinstance(ufunc, np.ufunc):
        raise LookupError(types)
    items = Words(id(ufunc) + object.__basicsize__ + WORD * _UFUNC_TABLES[table])[0]
    place = ufunc.types.index(types)
    return Address(items and Words(items)[place])


def _ctypes(pointer: Any, _: str) -> Address:
    """Where a function, or any other pointer, points."""
    return Address(ctypes.cast(pointer, ctypes.c_void_p).value or 0)


FAMILIES.update(
    {
        "numpy.sort": _numpy_sort,
        **{f"ufunc.{table}": functools.partial(_ufunc_item, table) for table in _UFUNC_TABLES},
        "ctypes": _ctypes,
    }
)


def address_of(name: str) -> int:
    """The address of a function that belongs to no object, or 0 if this process has none."""
    found = read("foreign", None, name)
    return found if type(found) is int else 0


def describe(thing: Any) -> list[Any] | None:
    """The fingerprint of an object that holds foreign functions, which leaves out what they do."""
    if isinstance(thing, np.ufunc):
        return ["ufunc", thing.__name__, thing.signature, thing.types, repr(thing.identity)]
    if type(getattr(thing, "__self__", None)).__module__ == "_cffi_backend":
        return ["cffi", getattr(thing, "__name__", "")]
    names = {f"{base.__module__}.{base.__qualname__}" for base in type(thing).__mro__}
    if "numba.np.ufunc.ufunc_base.UfuncBase" in names:
        return ["numba", describe(thing.ufunc)]
    return sorted(names & _FUNCTION_CLASSES) or None


def imports_of(image: bytes) -> dict[str, int]:
    """The address for each symbol by which an object file calls such a function."""
    names = {name.decode() for name in re.findall(_SYMBOL, image)}
    return {FOREIGN_PREFIX + name: address for name in names if (address := address_of(name))}
