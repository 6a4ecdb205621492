"""Loads object code with the routines that it calls, compiling those that no cache has."""

from __future__ import annotations

from collections.abc import Iterable

from pydsl.backend.engine import Loaded
from pydsl.backend.target import Code
from pydsl.dispatch import cache, linker
from pydsl.runtime.abi import SYMBOL_PREFIX
from pydsl.runtime.locking import compiling

_routines: dict[str, Loaded] = {}


def load(code: Code, exports: Iterable[str]) -> Loaded:
    with compiling:
        imports: dict[str, int] = {}
        for name, family in code.routines.items():
            if name not in _routines:
                _routines[name] = load(_routine_code(family, name), [SYMBOL_PREFIX + name])
            imports |= _routines[name].addresses
        return linker.load(code.image, exports, imports)


def _routine_code(family: str, name: str) -> Code:
    key = f"routine {family} {name}"
    if (entry := cache.read(key, "code")) is not None:
        return Code(entry.image, entry.record["routines"])
    from pydsl import driver

    code = driver.lower_routine(family, name).code()
    cache.write(key, "code", cache.Cached({"name": name, "routines": code.routines}, code.image))
    return code
