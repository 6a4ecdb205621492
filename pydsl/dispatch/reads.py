"""What a compilation read from outside, in a form that can be checked again, here or elsewhere.

The reads are replayed from the kernel's function and its constant arguments. If they find objects
with the same fingerprint as before, the front end would make the same module.
"""

from __future__ import annotations

import functools
import sys
import types
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pydsl import lazy
from pydsl.language import extensions
from pydsl.language.captures import MISSING, Capture, Captures, is_container, is_instance, read
from pydsl.language.kernels import KernelBase
from pydsl.language.types import SCALARS, Bundle, Constant, Type, datatype_of, has_stateful_datatype

_MAX_DEPTH = 32
_BY_REPR = (str, bytes, range, type(None), type(Ellipsis), np.dtype)
FUNCTION_MEMBERS = ("__code__", "__defaults__", "__kwdefaults__")


class Read(NamedTuple):
    """Like a capture. Two more kinds: `import` finds a module's member, and `fixed` is `key`."""

    kind: Any
    holder: int
    key: Any


@dataclass(frozen=True, slots=True)
class AnyInstance(Type):
    """Stands for the `Constant` of an interchangeable argument, in what outlives a call."""

    cls: type

    def __str__(self) -> str:
        return self.cls.__name__


def is_interchangeable(argument: object) -> bool:
    """Whether reads say all that a version assumes of an argument, besides its class."""
    owner = argument.__self__ if type(argument) is types.MethodType else argument
    return is_instance(owner) or is_container(argument)


def generalized(parameters: Sequence[Type]) -> tuple[Type, ...]:
    def generalize(part: Type) -> Type:
        is_any = isinstance(part, Constant) and is_interchangeable(part.value)
        return AnyInstance(type(*part.objects())) if is_any else part

    return tuple([_without_arguments(parameter).map(generalize) for parameter in parameters])


def _without_arguments(type: Type) -> Type:
    if not isinstance(type, Bundle):
        return type
    return Bundle(tuple(map(_without_arguments, type.items)), type.cls, type.names)


def roots_of(function: object, parameters: Sequence[Type]) -> list[Any]:
    """The objects from which all reads start."""
    supplied = [thing for pair in extensions.supplied.items() for thing in pair]
    return [function, *supplied, *(found for type in parameters for found in type.objects())]


def replay(
    roots: Sequence[Any], reads: Sequence[Read], captured: Sequence[Capture] = ()
) -> list[Any]:
    """The roots, followed by what each read finds now, or found when it was `captured`."""
    values = list(roots)
    known = {(c.kind, id(captured[c.holder].value), c.key): c.value for c in captured}
    for kind, holder, key in reads:
        if kind == "fixed":
            values.append(key)
        elif kind == "import":
            values.append(imported(*key))
        elif known and (place := (kind, id(values[holder]), key)) in known:
            values.append(known[place])
        else:
            try:
                values.append(read(kind, values[holder], key))
            except TypeError:
                values.append(MISSING)
    return values


class Recorder:
    """Picks, from a compilation's captures, the reads that start at the user's own objects."""

    def __init__(
        self, roots: Sequence[Any], captures: Captures, varying: Sequence[int] = ()
    ) -> None:
        self.values = list(roots)
        self._captures = captures
        self._found_by: dict[tuple[Any, int, Any], int] = {}
        self._opened: set[int] = set()
        """The `id` of each tuple that holds a varying number, and so is read item by item."""
        for index in varying:
            while isinstance(self._holder(index), tuple):
                self._opened.add(id(self._holder(index)))
                index = captures.entries[index].holder
        self.reads: list[Read] = []
        self._places: dict[int, int] = {}
        self._captured: dict[int, dict[tuple[Any, Any], Any]] = {}
        """For the `id` of each object, what each read from it found."""
        self._expanded = 0
        for kind, holder, key, value in captures.entries:
            if kind != "root":
                self._captured.setdefault(id(captures.entries[holder].value), {})[kind, key] = value
        self._expand()
        for kind, _, _, value in captures.entries:
            if kind == "root" and not is_internal(value) and not is_literal(value):
                self.place(value)

    def place(self, value: object) -> int:
        """Where among `values` an object is. One that no read leads to is added."""
        if id(value) not in self._places:
            name = importable_name(value)
            self.reads.append(Read("import", -1, name) if name else Read("fixed", -1, value))
            self.values.append(value)
            self._expand()
        return self._places[id(value)]

    def place_of_capture(self, index: int) -> int | None:
        """Where a read is repeated, if it is. Equal numbers may well be one object."""
        kind, _, key, _ = self._captures.entries[index]
        return self._found_by.get((kind, id(self._holder(index)), key))

    def opened_tuples(self) -> list[int]:
        return [place for place, value in enumerate(self.values) if id(value) in self._opened]

    def _holder(self, index: int) -> Any:
        kind, holder, _, _ = self._captures.entries[index]
        return None if kind == "root" else self._captures.entries[holder].value

    def _expand(self) -> None:
        while self._expanded < len(self.values):
            place, value = self._expanded, self.values[self._expanded]
            self._expanded += 1
            if self._places.setdefault(id(value), place) != place or is_internal(value):
                continue
            found = self._captured.get(id(value), {})
            for kind, key in implied_reads(value, id(value) in self._opened):
                found.setdefault((kind, key), read(kind, value, key))
            for new, (kind, key) in enumerate(found, len(self.values)):
                self._found_by[kind, id(value), key] = new
            self.reads += [Read(kind, place, key) for kind, key in found]
            self.values += found.values()


def implied_reads(value: Any, is_opened: bool = False) -> Iterator[tuple[Any, Any]]:
    """The parts of an object that the front end may use without recording a capture."""
    if isinstance(value, property | staticmethod | classmethod):
        yield "attribute", "fget" if isinstance(value, property) else "__func__"
    elif isinstance(value, types.FunctionType):
        yield from (("attribute", name) for name in FUNCTION_MEMBERS[1:] if getattr(value, name))
    elif isinstance(value, types.MethodType):
        yield from [("attribute", "__func__"), ("attribute", "__self__")]
    elif isinstance(value, types.BuiltinMethodType) and has_stateful_datatype(value.__self__):
        yield from [("attribute", "__name__"), ("attribute", "__self__")]
    elif isinstance(value, functools.partial):
        yield from (("attribute", name) for name in ("func", "args", "keywords"))
    elif type(value) is functools._lru_cache_wrapper:
        yield "attribute", "__wrapped__"
    elif isinstance(value, KernelBase):
        yield "attribute", "py_func"
    elif datatype_of(type(value)) or is_instance(value):
        yield "attribute", "__class__"
    elif isinstance(value, tuple) and (is_opened or not is_literal(value)):
        yield "attribute", "__class__"
        yield from (("item", position) for position in range(len(value)))


def is_internal(value: object) -> bool:
    """The library's own functions and modules change only with the cache's whole environment."""
    if not isinstance(value, types.FunctionType | types.ModuleType):
        return False
    # `functools.wraps` copies `__module__`, but not the globals.
    scope = vars(value) if isinstance(value, types.ModuleType) else value.__globals__
    return str(scope.get("__name__")).startswith("pydsl.")


def is_literal(value: object, depth: int = 0) -> bool:
    """Whether the object cannot change, and its `repr` says all there is to it."""
    if type(value) is tuple:
        return depth < _MAX_DEPTH and all(is_literal(item, depth + 1) for item in value)
    if type(value) is slice:
        return is_literal((value.start, value.stop, value.step), depth + 1)
    return type(value) in SCALARS or type(value) in _BY_REPR or isinstance(value, np.dtype)


def imported(module: str, path: str) -> Any:
    if module not in sys.modules and module.startswith("numpy."):
        module, path = f"{module}.{path}".split(".", 1)  # NumPy loads `fft` on first use.
    if (own := module.removeprefix("pydsl.")) in (*lazy.FAMILIES, *lazy.DATATYPES.values()):
        lazy.load(own)
    found = sys.modules.get(module, MISSING)
    for name in filter(None, path.split(".")):
        found = getattr(found, name, MISSING)
    return found


def importable_name(value: Any) -> tuple[str, str] | None:
    if isinstance(value, types.ModuleType):
        name = (value.__name__, "")
    elif datatype_of(cls := type(value)):
        name = (cls.__module__, f"{cls.__qualname__}.{getattr(value, 'name', '?')}")
    else:
        module = getattr(value, "__module__", "numpy")
        name = (str(module), str(getattr(value, "__qualname__", getattr(value, "__name__", "?"))))
    return name if imported(*name) is value else None
