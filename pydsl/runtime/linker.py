"""Loads object code together with the parts of the run-time library that it uses."""

from __future__ import annotations

import ctypes
import importlib
import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from pydsl.runtime import cache, engine, pool
from pydsl.runtime.engine import Loaded
from pydsl.runtime.locking import compiling
from pydsl.runtime.target import host
from pydsl.runtime.words import WORD, Words


class Code(NamedTuple):
    """An object file, and the family of each routine that it calls."""

    image: bytes
    routines: dict[str, str]


class Part(NamedTuple):
    """Modules of `library` that are compiled together, and the functions that others may use."""

    modules: str
    exports: str


_ALLOCATOR = "pydsl_array_malloc pydsl_array_calloc pydsl_array_realloc pydsl_array_free"

PARTS = {
    "core": Part(
        "host memory arrays calls",
        "pydsl_allocate pydsl_retain pydsl_release pydsl_sweep pydsl_report pydsl_trace pydsl_poll "
        f"pydsl_begin pydsl_unlock pydsl_dispatch {_ALLOCATOR}",
    ),
    "threads": Part("threads", "pydsl_parallel pydsl_serve"),
    "half": Part("half", "__extendhfsf2 __truncsfhf2 __truncdfhf2 __truncsfbf2 __truncdfbf2"),
}

_PART_OF = {name: key for key, part in PARTS.items() for name in part.exports.split()}

_NUMPY_API = {
    "PyArray_Type": 2,
    "PyArray_Scalar": 60,
    "PyArray_NewCopy": 85,
    "PyArray_NewFromDescr": 94,
    "PyArray_SetBaseObject": 282,
}
"""Places in the table of NumPy's C API, which are fixed for all of NumPy 2."""

_HANDLER_NAME_SIZE = 128

_parts: dict[str, Loaded] = {}


def load(image: bytes, exports: Iterable[str], imports: Mapping[str, int] | None = None) -> Loaded:
    """Load generated code."""
    with compiling:
        return engine.link(image, exports, {**_library_imports(image), **(imports or {})})


def address_of(name: str) -> int:
    """The address of one of the library's functions."""
    with compiling:
        key = _PART_OF[name]
        if key not in _parts:
            _parts[key] = _load_part(key)
        return _parts[key].addresses[name]


def part_ir(key: str, triple: str) -> str:
    """The LLVM IR of a part of the library."""
    package = "pydsl.runtime.library"
    if key == "half":
        with open(os.path.join(os.path.dirname(__file__), "library", "half.ll"), "rb") as file:
            return file.read().decode()
    from pydsl.runtime.library.translate import translate

    modules = [importlib.import_module(f"{package}.{name}") for name in PARTS[key].modules.split()]
    return translate(modules, triple)


def _library_imports(image: bytes, but: str = "") -> dict[str, int]:
    # A name in a string literal loads a part needlessly, to no harm.
    used = [name for name, key in _PART_OF.items() if key != but and name.encode() in image]
    return {name: address_of(name) for name in used}


def _load_part(key: str) -> Loaded:
    image = cache.remember(
        f"library {key}", lambda: host().object_code(part_ir(key, host().triple), "tidy")
    )
    imports = _library_imports(image, but=key)
    exports = PARTS[key].exports.split()
    if key == "threads":
        imports["pydsl_pool"] = pool.shared()
    if key != "core":
        return immortal(engine.link(image, exports, imports))
    handler, capsule = _new_allocator()
    imports |= {"pydsl_allocator": id(capsule), **_numpy_functions()}
    loaded = immortal(engine.link(image, exports, imports))
    for index, name in enumerate(_ALLOCATOR.split(), 1):
        handler[index] = loaded.addresses[name]
    return loaded


def immortal(loaded: Loaded) -> Loaded:
    """Keep code for ever: arrays and threads may use it while the interpreter shuts down."""
    leak(loaded)
    return loaded


def leak(thing: object) -> None:
    python_function("Py_IncRef", None, ctypes.py_object)(thing)


def python_function(name: str, returns: type | None, *takes: type) -> ctypes._CFunctionType:
    """A function of CPython, with a prototype that no other user of ctypes shares."""
    return ctypes.PYFUNCTYPE(returns, *takes)((name, ctypes.pythonapi))


def _numpy_functions() -> dict[str, int]:
    pointer_of = python_function(
        "PyCapsule_GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p
    )
    table = Words(pointer_of(np._core._multiarray_umath._ARRAY_API, None))  # type: ignore[attr-defined]
    return {name: table[index] for name, index in _NUMPY_API.items()}


def _new_allocator() -> tuple[Words, object]:
    """The blank functions of a NumPy `PyDataMem_Handler`, and the capsule that holds it."""
    name = b"pydsl".ljust(_HANDLER_NAME_SIZE - 1, b"\0") + b"\1"
    handler = ctypes.create_string_buffer(name, _HANDLER_NAME_SIZE + 5 * WORD)
    label = b"mem_handler"
    new_capsule = python_function(
        "PyCapsule_New", ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
    )
    capsule = new_capsule(ctypes.addressof(handler), label, None)
    leak((handler, label, capsule))
    return Words(ctypes.addressof(handler) + _HANDLER_NAME_SIZE), capsule
