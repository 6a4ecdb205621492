"""Loads object code with the routines and the parts of the run-time library that it uses."""

from __future__ import annotations

import contextlib
import ctypes
import dataclasses
import functools
import mmap
import threading
from collections.abc import Iterable, Iterator, Mapping

from pydsl.backend import engine
from pydsl.backend.engine import Loaded
from pydsl.backend.target import Code, host
from pydsl.dispatch import cache
from pydsl.language.captures import FAMILIES
from pydsl.runtime import foreign, layouts, pool
from pydsl.runtime.abi import SYMBOL_PREFIX, VERIFIES_BOXES
from pydsl.runtime.cpython import c_string, leak, python_function, spare_counting
from pydsl.runtime.library.parts import ALLOCATOR, EXPORTS, part_ir
from pydsl.runtime.locking import compiling, large_stacks, needs_stack
from pydsl.runtime.mappings import share_bytes
from pydsl.runtime.steps import DICT_COUNTERS, DictVersion
from pydsl.runtime.words import WORD, Words

_PART_OF = {name: key for key, names in EXPORTS.items() for name in names.split()}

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
_routines: dict[str, Loaded] = {}


@needs_stack
def load(code: Code, exports: Iterable[str], given: Mapping[str, int] = {}) -> Loaded:
    """Load generated code, compiling the routines that it calls if no cache has them."""
    with compiling:
        imports = _library_imports(code.image)
        imports |= foreign.imports_of(code.image) | dict(given)
        for name, family in code.routines.items():
            if name not in _routines:
                _routines[name] = load(_routine_code(family, name), [SYMBOL_PREFIX + name])
            imports |= _routines[name].addresses
        return engine.link(code.image, exports, imports)


def _routine_code(family: str, name: str) -> Code:
    key = f"routine {family} {name}"
    if (entry := cache.read(key, "code")) is not None:
        return Code(entry.image, entry.record["routines"])
    from pydsl import driver

    code = driver.lower_routine(family, name).code()
    cache.write(key, "code", cache.Cached({"name": name, "routines": code.routines}, code.image))
    return code


def address_of(name: str) -> int:
    """The address of one of the library's functions."""
    with compiling:
        key = _PART_OF[name]
        if key not in _parts:
            _parts[key] = _load_part(key)
        return _parts[key].addresses[name]


FAMILIES["library"] = lambda _, name: address_of(name)


def _library_imports(image: bytes, but: str = "") -> dict[str, int]:
    # A name in a string literal loads a part needlessly, to no harm.
    used = [name for name, key in _PART_OF.items() if key != but and name.encode() in image]
    return {name: address_of(name) for name in used}


@functools.cache
def _image(key: str) -> bytes:
    def build() -> bytes:
        # The pool spends its time on atomics and waiting, which better code would not shorten.
        target = dataclasses.replace(host(), level=0) if key == "threads" else host()
        return target.object_code(part_ir(key, target.triple), "tidy")

    return cache.remember(f"library {key}{' verified' * VERIFIES_BOXES}", build)


@contextlib.contextmanager
def meanwhile(*keys: str) -> Iterator[None]:
    """Prepare parts of the library on another thread, since LLVM works without the GIL.

    A part that has not been begun when the block ends is left until something needs it.
    """
    is_over = threading.Event()

    def prepare() -> None:
        # If this fails, so will the attempt that needs it, where the user can see why.
        with contextlib.suppress(Exception):
            for key in keys:
                if not is_over.is_set():
                    _image(key)

    thread = threading.Thread(target=prepare, name="pydsl-library")
    with compiling:
        with contextlib.suppress(RuntimeError), large_stacks():
            thread.start()
        try:
            yield
        finally:
            is_over.set()
            if thread.ident is not None:
                thread.join()


def is_loaded() -> bool:
    return "core" in _parts


@functools.cache
def dict_versions() -> int:
    """The address of the versions that dicts share."""
    versions = ctypes.create_string_buffer(DICT_COUNTERS * DictVersion.SIZE)
    leak(versions)
    return ctypes.addressof(versions)


@needs_stack
def _load_part(key: str) -> Loaded:
    if key == "core":
        layouts.check()
    image = _image(key)
    imports = _library_imports(image, but=key) | foreign.imports_of(image)
    if key == "threads":
        imports["pydsl_pool"] = pool.shared()
    if key == "core":
        handler, capsule = _new_allocator()
        imports["pydsl_dict_versions"] = dict_versions()
        imports |= {"pydsl_allocator": id(capsule), **_numpy_functions()}
        imports |= {"pydsl_mmap": id(mmap.mmap), "pydsl_share_bytes": id(share_bytes)}
        imports["pydsl_error_word"] = c_string("\0" * WORD)
    loaded = engine.link(image, EXPORTS[key].split(), imports)
    leak(loaded)  # Arrays and threads may use it while the interpreter shuts down.
    if key == "core":
        for index, name in enumerate(ALLOCATOR.split(), 1):
            handler[index] = loaded.addresses[name]
    return loaded


def _numpy_functions() -> dict[str, int]:
    return {name: foreign.numpy_api()[index] for name, index in _NUMPY_API.items()}


def _new_allocator() -> tuple[Words, object]:
    """The blank functions of a NumPy `PyDataMem_Handler`, and the capsule that holds it."""
    name = b"pydsl".ljust(_HANDLER_NAME_SIZE - 1, b"\0") + b"\1"
    handler = ctypes.create_string_buffer(name, _HANDLER_NAME_SIZE + 5 * WORD)
    new_capsule = python_function("PyCapsule_New", ctypes.py_object, *[ctypes.c_void_p] * 3)
    capsule = new_capsule(ctypes.addressof(handler), c_string("mem_handler"), None)
    leak((handler, capsule))
    spare_counting(capsule, forever=True)
    return Words(ctypes.addressof(handler) + _HANDLER_NAME_SIZE), capsule
