"""Puts object code into this process with LLVM's ORC linker."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from pydsl import system
from pydsl.backend import elf
from pydsl.backend.target import host, is_profiling, llvm
from pydsl.errors import InternalError
from pydsl.runtime.cpython import leak

_numbers = itertools.count()
_LINKS_PER_JIT = 64
"""A JIT keeps 9 KB of all that it ever loaded, until it is freed with the last of its code."""


class Loaded(NamedTuple):
    """Code in memory, which stays there for as long as `owner` lives."""

    addresses: dict[str, int]
    owner: object


@functools.lru_cache(maxsize=1)
def _jit(generation: int) -> Any:
    # In llvmlite only the older linker tells debuggers what it loads.
    is_newer = system.HAS_JITLINK and not is_profiling()
    return llvm().create_lljit_compiler(host().machine, use_jit_link=is_newer, suppress_errors=True)


def _c_functions(image: bytes, given: Mapping[str, int]) -> dict[str, int]:
    """LLVM's own search of the process misses libgcc, and on Windows may take any DLL's."""
    wanted = (s.name for s in elf.symbols(image) if not s.section and s.name not in given)
    return {name: address for name in wanted if (address := system.c_function(name))}


def link(image: bytes, exports: Iterable[str], imports: Mapping[str, int]) -> Loaded:
    """Load an object file. What `imports` lacks is looked up in the process."""
    names = list(exports)
    builder = llvm().JITLibraryBuilder().add_object_img(image).add_current_process()
    for name, address in (_c_functions(image, imports) | dict(imports)).items():
        builder.import_symbol(name, address)
    for name in names:
        builder.export_symbol(name)
    number = next(_numbers)
    try:
        tracker = builder.link(_jit(number // _LINKS_PER_JIT), f"pydsl.{number}")
    except RuntimeError as error:
        raise InternalError(f"the generated code does not link: {error}") from None
    loaded = Loaded({name: tracker[name] for name in names}, tracker)
    if is_profiling() and system.HAS_PERF:
        from pydsl.backend import perf_map

        perf_map.record(image, loaded.addresses)
        leak(loaded)  # The map cannot say that other code has taken its place.
    return loaded
