"""Digests of the objects that a compilation read, for cache keys and tests of staleness."""

from __future__ import annotations

import dataclasses
import types
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pydsl.dispatch import cache
from pydsl.dispatch.reads import Read, implied_reads, importable_name, is_internal, is_literal
from pydsl.errors import CompileError
from pydsl.language import typeof
from pydsl.language.annotations import declared_types
from pydsl.language.captures import MISSING, Address, can_vary, is_container
from pydsl.language.extensions import Intrinsic
from pydsl.language.kernels import InterpretedBase, KernelBase
from pydsl.language.types import SCALARS, ArrayType, Scalar, datatype_of
from pydsl.runtime import foreign

_LOCAL = "local object"
"""Describes what is known only by its identity, and so means nothing to another process."""
_BUILT_IN_METHODS = (
    types.WrapperDescriptorType,
    types.MethodDescriptorType,
    types.MemberDescriptorType,
)


class Fingerprint(NamedTuple):
    digest: str
    is_portable: bool
    local: list[Any]
    """What the digest knows by its address, which must therefore not be reused."""


def fingerprint(
    values: Sequence[Any], loose: Sequence[int] = (), reads: Sequence[Read] = ()
) -> Fingerprint:
    """Of what is at the `loose` places, only the classes count, and the lengths of tuples."""
    places = set(loose)
    opened = {id(values[place]) for place in places if isinstance(values[place], tuple)}
    firsts: dict[int, int] = {}
    descriptions: list[Any] = []
    for place, value in enumerate(values):
        has_identity = id(value) in opened or not is_literal(value)
        first = firsts.setdefault(id(value), place) if has_identity else place
        describe = _describe_loosely if place in places else _describe
        descriptions.append(describe(value) if first == place else first)
    pairs = zip(values, descriptions, strict=True)
    local = [value for value, item in pairs if isinstance(item, list) and item[0] is _LOCAL]
    portable = not local
    for kind, _, key in reads:
        portable &= kind == "import" or (kind != "fixed" and type(key) in (str, int, type(None)))
    return Fingerprint(cache.digest(descriptions), portable, local)


def _describe_loosely(value: Any) -> object:
    if can_vary(value):
        return ["number", str(SCALARS[type(value)])]
    if is_container(value) or type(value) is str:
        return ["container", type(value).__qualname__]
    return ["tuple", len(value)] if type(value) is tuple else _describe(value)


def _spell(value: Any) -> str:
    """A plain value, exactly."""
    if type(value) is tuple:
        return f"({','.join(map(_spell, value))})"
    if type(value) is int:
        return hex(value)
    if type(value) in SCALARS:
        digits = np.asarray(value).tobytes().hex()
        return f"{type(value).__module__}.{SCALARS[type(value)]}:{digits}"
    return repr(value)


def _describe(value: Any) -> object:
    if is_literal(value):
        return _spell(value)
    if value is MISSING:
        return "missing"
    if type(value) is Address:
        return "address"
    if typeof.has_memory(value):
        try:
            return repr(typeof.array_type_of(value))
        except CompileError:
            return "unsupported array"
    if isinstance(value, types.FunctionType) and not is_internal(value):
        return ["function", value.__qualname__, _describe_code(value.__code__), _declared(value)]
    if isinstance(value, types.CodeType):
        return _describe_code(value)
    if isinstance(value, type):
        return _describe_class(value)
    if datatype := datatype_of(type(value)):
        return [datatype.__name__, datatype.fingerprint(value)]
    if isinstance(value, tuple | list):
        return [type(value).__name__, len(value)]
    if isinstance(value, dict):
        return ["dict", type(value).__name__]
    if isinstance(value, set | frozenset) and all(map(is_literal, value)):
        return [type(value).__name__, sorted(map(_spell, value))]
    if isinstance(value, KernelBase):
        return ["kernel", repr(value._options)]
    if isinstance(value, InterpretedBase):
        # Each plan holds the function itself, so the code depends only on its name and result.
        return ["interpreted", getattr(value, "__qualname__", ""), _result_of(value)]
    if isinstance(value, Intrinsic):
        # It may run any Python, and use dialects that no key covers.
        return [_LOCAL, id(value)]
    if isinstance(value, (Scalar, ArrayType, np.finfo, np.iinfo, *_BUILT_IN_METHODS)):
        return repr(value)
    if next(implied_reads(value), None) and not isinstance(value, types.FunctionType):
        return ["instance", type(value).__qualname__]
    name = importable_name(value) if callable(value) or type(value) is types.ModuleType else None
    return ["named", *name] if name else foreign.describe(value) or [_LOCAL, id(value)]


def _declared(function: Any) -> str:
    try:
        return repr(declared_types(function))
    except CompileError as error:
        return error.message


def _result_of(function: InterpretedBase) -> str:
    try:
        return repr(function.result)
    except CompileError as error:
        return error.message


def _describe_class(cls: type) -> object:
    names = [f"{base.__module__}.{base.__qualname__}" for base in cls.__mro__]
    if datatype := datatype_of(cls):
        return [datatype.__name__, names, datatype.fingerprint(cls)]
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
