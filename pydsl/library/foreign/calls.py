"""Emitting a call of a foreign function, and reading what belongs to the object that holds it."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Sequence
from typing import Any

from dialects import func
from dialects.analysis.accesses import buffers
from dialects.hints import READ_ONLY
from dialects.py.attributes import FOREIGN, INDIRECT, REACHED, C
from dialects.py.broadcast import NoTensorFormError
from ir import equivalent
from ir.attributes import UNIT, Attribute, StringAttr
from ir.core import Value
from ir.types import FunctionType, Type
from pydsl.frontend.context import current, declared_symbols, location
from pydsl.frontend.outside import capture


def address_in(holder: Any, name: Any) -> Value:
    """The i64 that a family of `runtime.foreign` finds in an object. Each call plan passes it."""
    address: Value = capture("foreign", holder, name).value
    return address


def fact_of(holder: Any, name: Any) -> Any:
    """The literal that a family finds in an object, on which the version then depends."""
    captures = current().captures
    return captures.entries[captures.read("foreign", holder, name)].value


def call_foreign(
    name: str,
    operands: Sequence[Value],
    results: Sequence[Type] = (),
    *,
    address: Value | None = None,
    convention: str = C,
    unwritten: Collection[Value] = (),
    reached: Sequence[Value] = (),
    marks: Sequence[str] = (),
) -> Sequence[Value]:
    """Call the function at `address`, or without one, that which the linker finds for `name`.

    It may write to each memref, except those `unwritten`. It may also use those `reached`, which
    are not passed. `marks` may have `OPAQUE`, `NEEDS_GIL`, `DRAWS` and `RETRIED`.
    """
    if current().on_tensors:
        raise NoTensorFormError(f"a call of `{name}` has no tensor form", location())
    passed = [*([] if address is None else [address]), *operands]
    read = buffers(unwritten)
    roles = [[READ_ONLY] * (value in read) for value in passed] + [[REACHED]] * len(reached)
    arguments: list[dict[str, Attribute]] = [dict.fromkeys(role, UNIT) for role in roles]
    attributes: dict[str, Attribute] = {FOREIGN: StringAttr(name), **dict.fromkeys(marks, UNIT)}
    if address is not None:
        attributes[INDIRECT] = StringAttr(convention)
    type = FunctionType([value.type for value in (*passed, *reached)], results)
    stem = "foreign." + re.sub(r"[^\w.]", "", name, flags=re.ASCII)
    for number in itertools.count():
        symbol = f"{stem}.{number}" if number else stem
        declaration = func.Func.declare(symbol, type)
        declaration.detach().attributes = attributes
        declaration.arg_attrs = arguments if any(arguments) else None
        if equivalent(declared_symbols.get().setdefault(symbol, declaration), declaration):
            break
    return func.Call(symbol, [*passed, *reached], results).results
