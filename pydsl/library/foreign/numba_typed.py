"""Numba's `typed.List` and `typed.Dict`, made in a kernel.

Each is a record of a plain list or dict, which holds what Python would read from the typed one: so
only a write converts anything. It becomes a real one if it is returned.
"""

from __future__ import annotations

import functools
import operator
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import types
from numba.np.numpy_support import as_dtype
from numba.typed import Dict, List

from pydsl.errors import CompileError
from pydsl.frontend import registry
from pydsl.frontend.boxes import primitives as box
from pydsl.frontend.context import call
from pydsl.frontend.numbers import cast, literal, materialize, some, truth
from pydsl.frontend.outside import capture, load_attribute
from pydsl.frontend.raising import require
from pydsl.frontend.registry import keeps_classes, method, primitive, rule
from pydsl.frontend.unions.splitting import split
from pydsl.frontend.values import (
    ArrayValue,
    Record,
    UnionValue,
    class_of,
    describe,
    is_number,
    scalar_type,
)
from pydsl.language.types import INT, make_sequence
from pydsl.library.arrays import storage
from pydsl.library.foreign.numba_abi import NUMBERS
from pydsl.library.foreign.pointers import python_number

registry.modules.add("numba")

KEY, VALUE, DEFAULT = 0, -1, 1
"""Places among a container's types. A list's one type is both key and value."""
_MIXED = (
    "Numba would convert this item to the type of the first, which a kernel cannot: "
    "state the type, with `List.empty_list(type)` or `Dict.empty(key_type, value_type)`"
)


def _is_typed(value: Any = None, *_: Any) -> bool:
    return isinstance(value, Record) and value.cls in (List, Dict)


def _new(cls: type, stated: tuple[Any, ...]) -> Record:
    """If no types are stated, `first` has a code for the kind of each item that came first."""
    for type in stated:
        if not isinstance(type, types.Type):
            raise CompileError(f"`{cls.__name__}` needs a Numba type, not {describe(type)}")
        capture("attribute", type, "name")
    contents = box.new(list if cls is List else dict)
    first = None if stated else call(np.zeros, 2, np.int64)
    return Record(cls, {"contents": contents, "types": stated, "first": first})


@rule(List)
def _list(iterable: Any = ()) -> Any:
    made = _new(List, ())
    call(_extend, made, iterable)
    return made


@rule(List.empty_list.__func__)
def _empty_list(cls: type, item_type: Any, allocated: Any = 0) -> Record:
    return _new(List, (item_type,))


@rule(Dict)
def _dict() -> Record:
    return _new(Dict, ())


@rule(Dict.empty.__func__)
def _empty_dict(cls: type, key_type: Any, value_type: Any, n_keys: Any = 0) -> Record:
    return _new(Dict, (key_type, value_type))


# Items


@primitive
def _item(container: Record, place: int, value: Any, is_stored: bool = True) -> Any:
    """A key or a value as Numba would hold it, and give it back."""
    stated = container.fields["types"]
    if place == DEFAULT:
        # Numba gives it the type that it has in common with the values.
        is_promoted = stated and isinstance(stated[place], types.Float) and is_number(value)
        return call(float, value) if is_promoted else value
    if stated:
        is_float = (scalar := scalar_type(value)) is not None and scalar.kind == "f"
        if place == KEY and is_float and isinstance(stated[KEY], types.Integer):
            raise CompileError(f"a key of {stated[KEY]} cannot be a float", help="use `int(...)`")
        return _converted(value, stated[place])
    first, slot = container.fields["first"], place % (1 + (container.cls is Dict))

    def checked(member: Any) -> Any:
        code, earlier = zlib.crc32(_kind(member).encode()) + 1, storage.load(first, [slot])
        is_alike = some(truth(call(operator.eq, earlier, each)) for each in (0, code))
        require(is_alike, CompileError, _MIXED)
        if is_stored:
            storage.store(first, [slot], literal(code, INT.dtype))
        return _converted(member, None)

    return split(value, checked) if isinstance(value, UnionValue) else checked(value)


def _kind(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({' '.join(map(_kind, value))})"
    return str(scalar.dtype) if (scalar := scalar_type(value)) else describe(value)


def _converted(value: Any, type: Any) -> Any:
    """Without a type, only a number's class changes."""
    if isinstance(value, UnionValue):
        return split(value, lambda member: _converted(member, type))
    if is_number(value) and (type is None or isinstance(type, NUMBERS)):
        number = materialize(value)
        dtype = number.type.dtype if type is None else as_dtype(type)
        if number.type.kind != "c" or dtype.kind == "c":
            return python_number(cast(number.value, number.type.dtype, dtype), dtype)
    elif isinstance(value, tuple):
        if type is None or (isinstance(type, types.BaseTuple) and len(type) == len(value)):
            items = map(_converted, value, [None] * len(value) if type is None else type)
            return make_sequence(value.__class__, items)
    elif _is_of(value, type):
        return value
    raise CompileError(
        f"a typed container{'' if type is None else f' of {type}'} cannot hold {describe(value)}",
        help="use a plain list or dict",
    )


def _is_of(value: Any, type: Any) -> bool:
    if isinstance(value, ArrayValue) and isinstance(type, types.Array):
        return (as_dtype(type.dtype), type.ndim) == (value.dtype, value.ndim)
    held = {np.ndarray: (), str: types.UnicodeType, List: types.ListType, Dict: types.DictType}
    return class_of(value) in held and (type is None or isinstance(type, held[class_of(value)]))


# Operations, which the plain container does


def _forward(operation: Any, *places: int | None, stores: bool = False) -> Callable[..., Any]:
    """`places` says which arguments are keys and which are values."""

    def forwarded(container: Record, /, *args: Any, **kwargs: Any) -> Any:
        contents, items = container.fields["contents"], list(args)
        for position, place in enumerate(places[: len(args)]):
            if place is not None:
                items[position] = _item(container, place, args[position], stores)
        if isinstance(operation, str):
            return call(load_attribute(contents, operation), *items, **kwargs)
        return call(operation, contents, *items, **kwargs)

    return forwarded


def _add(cls: type, operations: Any, *places: int | None, stores: bool = False) -> None:
    def applies(container: Any = None, *rest: Any) -> bool:
        is_slice = any(isinstance(each, slice) for each in rest)
        return _is_typed(container) and container.cls is cls and not is_slice

    for operation in operations:
        forwarded = _forward(operation, *places, stores=stores)
        if isinstance(operation, str):
            method(cls, operation, primitive(forwarded))
        else:
            rule(operation, when=applies)(forwarded)


_add(List, [len, iter, bool, operator.truth, operator.getitem, operator.delitem])
_add(List, [np.array, np.asarray, "pop", "clear", "reverse", "sort"])
_add(List, [operator.contains, "count", "index", "remove"], VALUE)
_add(List, ["append"], VALUE, stores=True)
_add(List, [operator.setitem, "insert"], None, VALUE, stores=True)
_add(Dict, [len, iter, bool, operator.truth, "keys", "values", "items", "clear", "popitem"])
_add(Dict, [operator.getitem, operator.delitem, operator.contains, "pop"], KEY)
_add(Dict, ["get"], KEY, DEFAULT)
_add(Dict, [operator.setitem, "setdefault"], KEY, VALUE, stores=True)


def _unwrapping(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    return call(function, *(x.fields["contents"] if _is_typed(x) else x for x in args), **kwargs)


for _function in (zip, reversed):
    rule(_function, when=lambda *args: any(map(_is_typed, args)))(
        functools.partial(_unwrapping, _function)
    )


@rule(operator.getitem, when=lambda items, key: _is_typed(items) and isinstance(key, slice))
def _slice(items: Record, key: slice) -> Any:
    made = _new(List, items.fields["types"])
    call(_extend, made, _unwrapping(operator.getitem, items, key))
    return made


method(List, "copy", primitive(lambda items: _slice(items, slice(None))))


@keeps_classes
def _extend(items: Any, iterable: Any) -> None:
    for item in list(iterable):
        items.append(item)


method(List, "extend", _extend)
