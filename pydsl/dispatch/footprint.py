"""What a compilation read from outside, in a form that can be checked again, here or elsewhere.

The reads are replayed from the kernel's function and its constant arguments. If they find objects
with the same descriptions as before, the front end would make the same module.
"""

from __future__ import annotations

import dataclasses
import enum
import functools
import operator
import sys
import types
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from pydsl.dispatch import cache
from pydsl.dispatch.plans import PlanWriter
from pydsl.errors import CompileError
from pydsl.language import typeof
from pydsl.language.annotations import declared_types
from pydsl.language.captures import MISSING, Captures, read
from pydsl.language.intrinsics import Intrinsic
from pydsl.language.kernels import KernelBase
from pydsl.language.types import SCALARS, ArrayType, Bundle, Constant, EnumType, Scalar, Type

_LOCAL = "local object"
"""Describes what is known only by its identity, and so means nothing to another process."""
_MAX_DEPTH = 32
_BY_REPR = (str, bytes, range, type(None), type(Ellipsis), np.dtype)
_FUNCTION_MEMBERS = ("__code__", "__defaults__", "__kwdefaults__")
_UNCHANGING = (tuple, enum.Enum, np.dtype, np.generic, np.ufunc, np.finfo, np.iinfo, str, range)

_MAX_DICT = 64
_GETTERS: dict[str, Any] = {
    "attribute": operator.attrgetter,
    "item": operator.itemgetter,
    "length": lambda key: len,
}

extensions: list[Any] = []
"""The rules that users have added to the compiler. Any kernel may depend on them."""
_newest: dict[str, Any] = {}
"""The last of them, in a place that a plan can watch."""


def add_extension(function: Any, targets: Sequence[Any]) -> None:
    extensions.extend([function, *targets])
    _newest["extension"] = [function]


class Read(NamedTuple):
    """Like a capture. Two more kinds: `import` finds a module's member, and `fixed` is `key`."""

    kind: Any
    holder: int
    key: Any


def roots_of(function: object, parameters: Sequence[Type]) -> list[Any]:
    """The objects from which all reads start."""
    return [function, *extensions, *(found for type in parameters for found in objects_in(type))]


def objects_in(type: Type) -> Iterator[Any]:
    """The constants and classes that a type refers to."""
    match type:
        case Constant(value):
            yield value
        case EnumType(cls):
            yield cls
        case Bundle(items, cls):
            yield cls
            for item in items:
                yield from objects_in(item)


def replay(roots: Sequence[Any], reads: Sequence[Read]) -> list[Any]:
    """The roots, followed by what each read finds now."""
    values = list(roots)
    for kind, holder, key in reads:
        if kind == "fixed":
            values.append(key)
        elif kind == "import":
            values.append(imported(*key))
        else:
            try:
                values.append(read(kind, values[holder], key))
            except TypeError:
                values.append(MISSING)
    return values


class Recorder:
    """Picks, from a compilation's captures, the reads that start at the user's own objects."""

    def __init__(self, roots: Sequence[Any], captures: Captures) -> None:
        self.values = list(roots)
        self.reads: list[Read] = []
        self._made: set[tuple[Any, int, Any]] = set()
        self._places: dict[int, int] = {}
        self._waiting: dict[int, list[Any]] = {}
        self._expanded = 0
        for entry in captures.entries:
            if entry.kind != "root":
                holder = captures.entries[entry.holder].value
                self._waiting.setdefault(id(holder), []).append(entry)
        self._expand()
        for entry in captures.entries:
            if entry.kind == "root" and not _is_ours(entry.value) and not _is_plain(entry.value):
                self.place(entry.value)

    def place(self, value: object) -> int:
        """Where among `values` an object is. One that no read leads to is added."""
        if id(value) not in self._places:
            name = importable_name(value)
            self._add(Read("import", -1, name) if name else Read("fixed", -1, value), value)
            self._expand()
        return self._places[id(value)]

    def _add(self, made: Read, value: object) -> None:
        if made.holder < 0 or made not in self._made:
            self._made.update([made] if made.holder >= 0 else [])
            self.reads.append(made)
            self.values.append(value)

    def _expand(self) -> None:
        while self._expanded < len(self.values):
            place, value = self._expanded, self.values[self._expanded]
            self._expanded += 1
            if self._places.setdefault(id(value), place) != place or _is_ours(value):
                continue
            for entry in self._waiting.get(id(value), ()):
                self._add(Read(entry.kind, place, entry.key), entry.value)
            for kind, key in _implied_reads(value):
                self._add(Read(kind, place, key), read(kind, value, key))


def _implied_reads(value: Any) -> Iterator[tuple[Any, Any]]:
    """The parts of an object that the front end may look at without saying so."""
    if isinstance(value, property | staticmethod | classmethod):
        yield "attribute", "fget" if isinstance(value, property) else "__func__"
    elif isinstance(value, types.FunctionType):
        yield from (("attribute", name) for name in _FUNCTION_MEMBERS[1:] if getattr(value, name))
    elif isinstance(value, types.MethodType):
        yield from [("attribute", "__func__"), ("attribute", "__self__")]
    elif isinstance(value, functools.partial):
        yield from (("attribute", name) for name in ("func", "args", "keywords"))
    elif isinstance(value, KernelBase):
        yield "attribute", "py_func"
    elif isinstance(value, enum.Enum):
        yield "attribute", "__class__"
    elif isinstance(value, tuple) and not _is_plain(value):
        yield "attribute", "__class__"
        yield from (("item", position) for position in range(len(value)))
    elif isinstance(value, dict) and len(value) <= _MAX_DICT:
        yield "length", None
        yield from (("item", key) for key in value)
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        yield from (
            ("attribute", name) for name in ("__class__", *(typeof.field_names(value) or ()))
        )


def _is_ours(value: object) -> bool:
    """The library's own functions and modules change only with the cache's whole environment."""
    if not isinstance(value, types.FunctionType | types.ModuleType):
        return False
    module = value.__name__ if isinstance(value, types.ModuleType) else value.__module__
    return str(module).startswith("pydsl.")


def _is_plain(value: object, depth: int = 0) -> bool:
    """Whether the object cannot change, and its `repr` says all there is to it."""
    if type(value) is tuple:
        return depth < _MAX_DEPTH and all(_is_plain(item, depth + 1) for item in value)
    if type(value) is slice:
        return _is_plain((value.start, value.stop, value.step), depth + 1)
    return type(value) in SCALARS or type(value) in _BY_REPR or isinstance(value, np.dtype)


def imported(module: str, path: str) -> Any:
    found = sys.modules.get(module, MISSING)
    for name in filter(None, path.split(".")):
        found = getattr(found, name, MISSING)
    return found


def importable_name(value: Any) -> tuple[str, str] | None:
    if isinstance(value, types.ModuleType):
        name = (value.__name__, "")
    else:
        module = getattr(value, "__module__", "numpy")
        name = (str(module), str(getattr(value, "__qualname__", getattr(value, "__name__", "?"))))
    return name if imported(*name) is value else None


# Descriptions


class Fingerprint(NamedTuple):
    digest: str
    is_portable: bool


def fingerprint(values: Sequence[Any], reads: Sequence[Read] = ()) -> Fingerprint:
    firsts: dict[int, int] = {}
    descriptions = []
    for place, value in enumerate(values):
        first = place if _is_plain(value) else firsts.setdefault(id(value), place)
        descriptions.append(_describe(value) if first == place else first)
    portable = not any(isinstance(item, list) and item[0] is _LOCAL for item in descriptions)
    for kind, _, key in reads:
        portable &= kind == "import" or (kind != "fixed" and type(key) in (str, int, type(None)))
    return Fingerprint(cache.digest(descriptions), portable)


def _spell(value: Any) -> str:
    """A plain value, exactly."""
    if type(value) is tuple:
        return f"({','.join(map(_spell, value))})"
    if type(value) is int:
        return hex(value)
    if type(value) in SCALARS:
        return (
            f"{type(value).__module__}.{SCALARS[type(value)]}:{np.asarray(value).tobytes().hex()}"
        )
    return repr(value)


def _describe(value: Any) -> object:
    if _is_plain(value):
        return _spell(value)
    if value is MISSING:
        return "missing"
    if isinstance(value, np.ndarray):
        try:
            return repr(typeof.array_type_of(value))
        except CompileError:
            return "unsupported array"
    if isinstance(value, types.FunctionType) and not _is_ours(value):
        return ["function", value.__qualname__, _describe_code(value.__code__), _declared(value)]
    if isinstance(value, types.CodeType):
        return _describe_code(value)
    if isinstance(value, type):
        return _describe_class(value)
    if isinstance(value, enum.Enum):
        return ["member", value.name, repr(value.value)]
    if isinstance(value, tuple | list):
        return [type(value).__name__, len(value)]
    if isinstance(value, dict | set | frozenset) and all(map(_is_plain, value)):
        keys = list(map(_spell, value))
        return [type(value).__name__, keys if isinstance(value, dict) else sorted(keys)]
    if isinstance(value, KernelBase):
        return ["kernel", repr(value._options)]
    if isinstance(value, Intrinsic):
        # It may run any Python, and use dialects that no key covers.
        return [_LOCAL, id(value)]
    if isinstance(value, Scalar | ArrayType | np.finfo | np.iinfo):
        return repr(value)
    if next(_implied_reads(value), None) and not isinstance(value, dict | types.FunctionType):
        return ["instance", type(value).__qualname__]
    name = importable_name(value) if callable(value) or type(value) is types.ModuleType else None
    return ["named", *name] if name else [_LOCAL, id(value)]


def _declared(function: Any) -> str:
    try:
        return repr(declared_types(function))
    except CompileError as error:
        return error.message


def _describe_class(cls: type) -> object:
    names = [f"{base.__module__}.{base.__qualname__}" for base in cls.__mro__]
    if issubclass(cls, enum.Enum):
        return ["enum", names, [(name, repr(m.value)) for name, m in cls.__members__.items()]]
    if dataclasses.is_dataclass(cls):
        fields = [field.name for field in dataclasses.fields(cls)]
        return ["dataclass", names, fields, hasattr(cls, "__post_init__")]
    return ["class", names, repr(getattr(cls, "_fields", ()))]


def _describe_code(code: types.CodeType) -> object:
    constants = list(map(_describe, code.co_consts))
    names = [code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars]
    counts = [code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags]
    tables = [table.hex() for table in (code.co_code, code.co_linetable, code.co_exceptiontable)]
    return [code.co_filename, code.co_firstlineno, names, counts, tables, constants]


# Guards


def write_guards(plan: PlanWriter, values: Sequence[Any], reads: Sequence[Read]) -> None:
    """Have a plan apply only while each read still finds what it finds now."""
    plan.guard_item(_newest, "extension")
    for value in values:
        if isinstance(value, types.FunctionType) and not _is_ours(value):
            for name in _FUNCTION_MEMBERS:
                plan.guard_member(value, name)
    for (kind, place, key), found in zip(reads, values[len(values) - len(reads) :], strict=True):
        holder = values[place]
        if place < 0 or isinstance(holder, (*_UNCHANGING, KernelBase)):
            continue
        if kind == "global":
            plan.guard_item(holder.__globals__, key)
            if key not in holder.__globals__:
                plan.guard_item(holder.__builtins__, key)
        elif kind == "cell":
            plan.guard_member(holder.__closure__[key], "cell_contents")
        elif kind == "attribute" and type(holder) is types.ModuleType and key in vars(holder):
            plan.guard_item(vars(holder), key)
        elif kind == "item" and type(holder) is dict:
            plan.guard_item(holder, key)
        elif not isinstance(holder, types.FunctionType) or key not in _FUNCTION_MEMBERS:
            patient = functools.partial(read, kind, key=key)
            plan.guard_read(holder, patient if found is MISSING else _GETTERS[kind](key))
