"""The table of C functions that compiled code calls in other libraries of this process.

Code holds only a name, such as `numpy.sort.float32`: a family, a dot and a member. The linker looks
it up each time that it loads the code. If the function belongs to an object, such as a ufunc, each
call plan looks it up instead, and passes the address. So none enters the disk cache or a pickle.
"""

from __future__ import annotations

import ctypes
import functools
import re
from collections.abc import Callable
from types import BuiltinFunctionType
from typing import Any

import numpy as np

from pydsl.language.captures import FAMILIES, MISSING, Address, read
from pydsl.runtime.abi import FOREIGN_PREFIX
from pydsl.runtime.cpython import leak, python_function
from pydsl.runtime.words import WORD, Words

_GET_ARRFUNCS = 365
"""The place of `PyDataType_GetArrFuncs` in the table of NumPy's C API."""
_DEFAULT_SORT = 33
"""The word of `PyArray_ArrFuncs` that holds `sort[NPY_QUICKSORT]`."""
_LOOPS, _LOOP_DATA = 2, 3
"""The words of a `PyUFuncObject`, after its header, that point to an item for each of its loops."""
_CLASSES = {
    "_cffi_backend.FFI": "cffi",
    "_cffi_backend.Lib": "cffi",
    "_cffi_backend._CDataBase": "cffi",
    "_ctypes.CFuncPtr": "ctypes",
    "cffi.api.FFI": "cffi",
    "numba.core.dispatcher.Dispatcher": "numba",
    "numba.np.ufunc.ufunc_base.UfuncBase": "ufunc",
    "numpy.ufunc": "ufunc",
    "numpy.vectorize": "vectorize",
    "pydsl.api.jit.Executable": "module",
    "pydsl.api.jit.JitFunction": "jit",
}
"""The kind of each class whose instances compiled code knows only by what it reads from them."""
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


def unwrapped(function: Any) -> Any:
    """Numba wraps the ufuncs to which it may add loops."""
    return function if isinstance(function, np.ufunc) else function.ufunc


def _ufunc_item(table: int, function: Any, types: str) -> Address:
    """The inner loop for some types, such as `dd->d`, or the last argument that it needs."""
    ufunc = unwrapped(function)
    items = Words(id(ufunc) + object.__basicsize__ + WORD * table)[0]
    place = ufunc.types.index(types)
    return Address(items and Words(items)[place])


@functools.cache
def _complex_loop(_: None, name: str) -> int:
    """The address of two words: a ufunc's loop for complex128, and its last argument."""
    items = (_ufunc_item(table, getattr(np, name), "D->D") for table in (_LOOPS, _LOOP_DATA))
    leak(words := (ctypes.c_uint64 * 2)(*items))
    return ctypes.addressof(words)


def _unicode(_: None, name: str) -> int:
    """`int test(Py_UCS4)`, a look-up in CPython's tables that needs no GIL."""
    function = getattr(ctypes.pythonapi, f"_PyUnicode_Is{name}")
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def _numpy_random(_: None, name: str) -> int:
    from pydsl.runtime.foreign_random import find

    return find(name)


def _ctypes(pointer: Any, _: str) -> Address:
    """Where a function's code is."""
    return Address(ctypes.cast(pointer, ctypes.c_void_p).value or 0)


def _cffi(pointer: Any, member: str) -> Any:
    from pydsl.runtime.foreign_cffi import find

    return find(pointer, member)


def _numba(function: Any, member: Any) -> Any:
    from pydsl.runtime.foreign_numba import find

    return find(function, member)


def _kind(thing: object) -> str | None:
    owner = thing.__self__ if type(thing) is BuiltinFunctionType else None
    is_cffi = type(owner).__module__ == "_cffi_backend"
    bases = type(owner if is_cffi else thing).__mro__
    return next(filter(None, (_CLASSES.get(f"{c.__module__}.{c.__name__}") for c in bases)), None)


def _only(kind: str, find: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """A read is replayed on whatever has taken its object's place."""
    return lambda thing, member: find(thing, member) if _kind(thing) == kind else MISSING


FAMILIES.update(
    {
        "numpy.sort": _numpy_sort,
        "numpy.complex": _complex_loop,
        "numpy.random": _numpy_random,
        "unicode": _unicode,
        "ufunc.loop": _only("ufunc", functools.partial(_ufunc_item, _LOOPS)),
        "ufunc.data": _only("ufunc", functools.partial(_ufunc_item, _LOOP_DATA)),
        "ctypes": _only("ctypes", _ctypes),
        "cffi": _only("cffi", _cffi),
        "numba": _only("numba", _numba),
        "jit": _only("jit", lambda function, member: getattr(function, f"_{member}")()),
    }
)


def address_of(name: str) -> int:
    """The address of a function that belongs to no object, or 0 if this process has none."""
    found = read("foreign", None, name)
    return found if type(found) is int else 0


def describe(thing: Any) -> list[Any] | None:
    """The fingerprint of an object that holds foreign functions, which leaves out what they do."""
    if (kind := _kind(thing)) != "ufunc":
        return [kind, type(thing).__name__] if kind else None
    ufunc = unwrapped(thing)
    return [
        type(thing).__name__,
        ufunc.__name__,
        ufunc.signature,
        ufunc.types,
        repr(ufunc.identity),
    ]


def imports_of(image: bytes) -> dict[str, int]:
    """The address for each symbol by which an object file calls such a function."""
    names = {name.decode() for name in re.findall(_SYMBOL, image)}
    return {FOREIGN_PREFIX + name: address for name in names if (address := address_of(name))}
