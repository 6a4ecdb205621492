"""What a caught exception holds, such as `e.args[0]` and `e.step`. Python reads it on request.

It is a number if every `raise` of the clause's classes puts a number there. Otherwise it is a
`Detail`, which can be shown, or converted by `int` and `float`.
"""

from __future__ import annotations

import ast
import dataclasses
import operator
from collections.abc import Sequence
from functools import partial
from types import FunctionType
from typing import Any

from dialects import py
from ir import builder
from ir.types import i1
from pydsl.errors import CompileError
from pydsl.frontend import flow
from pydsl.frontend.binding import python_function
from pydsl.frontend.context import call, current
from pydsl.frontend.exceptions.caught import Caught, Detail
from pydsl.frontend.frames import innermost
from pydsl.frontend.mlir_types import element_type
from pydsl.frontend.outside import capture
from pydsl.frontend.raising import fail
from pydsl.frontend.registry import fallback_attribute, rule
from pydsl.frontend.values import Number, active_heap
from pydsl.language.annotations import signature_of
from pydsl.language.types import SCALAR_NAMES, SCALARS, Scalar

_ARGUMENTS = ".args"


@fallback_attribute(Caught)
def _attribute(error: Caught, name: str) -> Any:
    return _as_number(Detail(error.value, f".{name}", error.classes), name)


@fallback_attribute(Detail)
def _inner_attribute(holder: Detail, name: str) -> Any:
    inner = Detail(holder.value, f"{holder.path}.{name}")
    is_text = inner.path in (".__class__.__name__", ".__class__.__qualname__")
    return call(str, inner) if is_text and active_heap.get() else inner


@rule(operator.getitem, when=lambda holder, key: isinstance(holder, Detail))
def _item(holder: Detail, key: Any) -> Any:
    if type(key) is not int or key < 0:
        return NotImplemented
    classes = holder.classes if holder.path == _ARGUMENTS else ()
    return _as_number(Detail(holder.value, f"{holder.path}[{key}]", classes), key)


def _converted(cls: type, detail: Detail) -> Number:
    return _inspect(detail, SCALARS[cls], converts=True)[1]


for _cls in (int, float, bool):
    rule(_cls, when=lambda value: isinstance(value, Detail))(partial(_converted, _cls))


@rule(bool, operator.truth, when=lambda value: isinstance(value, Caught))
def _truth(error: Caught) -> Number:
    """Its class may have a `__bool__` or a `__len__`."""
    return _converted(bool, Detail(error.value, ""))


def _inspect(detail: Detail, type: Scalar, converts: bool = False) -> tuple[Any, Number]:
    types = [i1, element_type(type.dtype)]
    found, value = py.Inspect(detail.value, detail.path, str(type), types, converts).results
    return found, Number(value, type)


def _as_number(detail: Detail, key: int | str) -> Any:
    def first_of(types: Sequence[Scalar]) -> Any:
        if not types:
            fail(TypeError, f"{detail.describe()} is not the kind of number that its `raise` gave")
        found, number = _inspect(detail, types[0])
        return flow.choose(innermost.get(), found, lambda: number, partial(first_of, types[1:]))

    types = _types_raised(detail.classes, key)
    return first_of([type for type in types if type]) if types and all(types) else detail


def _types_raised(classes: tuple[type, ...], key: int | str) -> list[Scalar | None]:
    """The types that the `raise` statements so far give an argument or an attribute.

    None stands for what is no number, or is not known.
    """
    point = builder.current.get()
    ops = point.created if point and point.created and classes else ()
    # Python and our own checks raise these too.
    if any(cls.__module__ == "builtins" for cls in classes) or any(
        isinstance(op, py.Call) and not op.isolated for op in ops
    ):
        return []
    types = []
    for op in ops:
        if isinstance(op, py.RaiseUnless) and op.capture is not None:
            cls = current().captures.entries[op.capture].value
            given = [
                SCALAR_NAMES.get(op.types[n]) if isinstance(n, int) else None for n in op.arguments
            ]
            types += [_type_stored(cls, given, key)] if issubclass(cls, classes) else []
    return list(dict.fromkeys(types))


def _type_stored(cls: type, given: list[Scalar | None], key: int | str) -> Scalar | None:
    constructor = capture("member", cls, "__init__")
    is_own = isinstance(constructor, FunctionType)
    is_generated = is_own and constructor.__code__.co_filename.startswith("<")
    is_generated &= dataclasses.is_dataclass(cls) and not hasattr(cls, "__post_init__")
    if isinstance(key, int):
        return given[key] if key < len(given) and (is_generated or not is_own) else None
    if not is_own:
        return None
    names = list(signature_of(constructor).parameters)[1:]
    name = key if is_generated else _parameter_stored(constructor, key)
    if name not in names:
        return None
    default = signature_of(constructor).parameters[name].default
    return given[place] if (place := names.index(name)) < len(given) else SCALARS.get(type(default))


def _parameter_stored(constructor: FunctionType, attribute: str) -> str | None:
    """`name`, if `self.attribute = name` is all that a constructor assigns to either."""
    try:
        definition = python_function(constructor, with_defaults=False).node
    except CompileError:
        return None
    nodes = list(ast.walk(definition))
    stored = [ast.unparse(n) for n in nodes if isinstance(getattr(n, "ctx", None), ast.Store)]
    target = f"{constructor.__code__.co_varnames[0]}.{attribute}"
    for node in nodes:
        match node:
            case ast.Assign([only], ast.Name(name)) | ast.AnnAssign(only, _, ast.Name(name)):
                if ast.unparse(only) == target and stored.count(target) == 1 and name not in stored:
                    return name
    return None
