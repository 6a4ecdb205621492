"""Compiles a call into Python, which runs when the kernel does."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from dialects import py
from ir.core import Op, Value
from pydsl.errors import CompileError
from pydsl.frontend import lattice, models, registry
from pydsl.frontend.context import current
from pydsl.frontend.frames import innermost
from pydsl.frontend.placeholders import boxable
from pydsl.frontend.raising import Unreachable
from pydsl.frontend.unions.splitting import replaced, split
from pydsl.frontend.values import Bound, MlirType, Symbolic, Variant, active_heap, describe, type_of
from pydsl.language.callouts import NEVER, CalloutType, ExceptionType
from pydsl.language.kernels import InterpretedBase
from pydsl.language.strings import StringType
from pydsl.language.types import ANY, NOT_PASSED, ArrayType, BoxType, Bundle, Constant, Type


def call_python(
    function: Any,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    result: Type | None,
    *,
    isolated: bool = False,
    name: str | None = None,
) -> Any:
    """Call a Python function with these values of the front end. Arrays are passed in place.

    `result` is made of numbers, strings, arrays, tuples, `Constant(None)` and variants, and is
    checked. An array's extent is an int, a name (equal wherever it occurs), None, or one of the
    front end's, which is trusted. Without a `result`, the function is expected to raise.

    An `isolated` function only reads its arguments, keeps none, changes nothing that the kernel
    can see, and returns new arrays. Any other may do what it likes, which costs optimisations.
    """
    name = name or registry.name_of(function)
    given = (function, *args, *kwargs.values())
    for value in given:
        _check_passable(name, value, isolated)
    arguments = lattice.map_extents(type_of(given), _unknown)
    assert isinstance(arguments, Bundle)
    result = (result or NEVER).map(lambda part: _as_received(part, isolated))
    if not active_heap.get() and any(isinstance(part, StringType) for part in result.walk()):
        raise CompileError(f"`{name}` returns a string, which has no tensor form")
    checked = lattice.map_extents(result, lambda e: ANY if isinstance(e, Value) else e)
    options, callouts = current().options, current().captures.callouts
    current().captures.note_errstate()
    errstate = (*options.raises, *options.quiet)
    passed = Bundle(tuple(item.map(_as_passed) for item in arguments.items))
    signature = CalloutType(name, passed, tuple(kwargs), checked, isolated, errstate)
    if signature not in callouts:
        callouts.append(signature)
    operands = boxable(arguments, models.flatten(given, arguments))
    op = py.Call(name, callouts.index(signature), operands, models.leaf_types(result), isolated)
    if result == NEVER:
        raise Unreachable
    value = models.unflatten(result, iter(op.results), {})
    return replaced(value, _joined) if innermost.get().has_unions else value


def _as_passed(part: Type) -> Type:
    return ExceptionType() if isinstance(part, MlirType) and part.inner is py.EXCEPTION else part


def _unknown(extent: Any) -> int | str:
    return extent if isinstance(extent, int) else ANY


def _as_received(part: Type, isolated: bool) -> Type:
    """A new array is made contiguous if it is not. Any other must stay the view that it is."""
    if not isinstance(part, ArrayType):
        return part
    shape = tuple(
        ANY + (extent or "").removeprefix(ANY) if isinstance(extent, str | None) else extent
        for extent in part.shape
    )
    return ArrayType(part.dtype, shape) if isolated else ArrayType(part.dtype, shape, "A", None)


def _joined(value: Any) -> Any:
    """Numbers become a union, and a value or None becomes an optional, as where paths meet."""
    return (
        split(value, lambda each: replaced(each, _joined)) if isinstance(value, Variant) else value
    )


def _check_passable(name: str, value: Any, isolated: bool) -> None:
    for part in type_of(value).map(_as_passed).walk():
        cls = part.cls if isinstance(part, Bundle) else tuple
        is_only_compiled = isinstance(part, Constant) and isinstance(part.value, Symbolic)
        if (
            is_only_compiled
            or isinstance(part, MlirType | BoxType)
            or cls is Bound
            or part == NOT_PASSED
        ):
            raise CompileError(
                f"{describe(value)} cannot be passed to `{name}`, which runs in Python",
                help="pass numbers, strings, arrays, tuples, or objects from outside the kernel",
            )
        is_frozen = dataclasses.is_dataclass(cls) and cls.__dataclass_params__.frozen  # type: ignore[attr-defined]
        if not (isolated or is_frozen or issubclass(cls, tuple | slice | range)):
            raise CompileError(
                f"`{name}` would get a copy of this {cls.__name__}, so changes would be lost",
                help="pass a tuple or an array, or let the function read it from outside",
            )


def check_no_copies(module: Op, outside_values: Mapping[int, Type]) -> None:
    """A global or an attribute that is copied into a box is not the one that Python sees."""
    captures = current().captures
    copied = [
        index
        for index, type in outside_values.items()
        if isinstance(type, BoxType) and captures.entries[index].kind != "root"
    ]
    for op in module.find(py.Call) if copied else ():
        if isinstance(captures.callouts[op.signature].function, InterpretedBase):
            name = captures.path(copied[0]).rpartition(".")[2]
            raise CompileError(
                f"the kernel works on a copy of `{name}`, which `{op.function}` would not see",
                op.location,
                help=f"pass `{name}` to the kernel as an argument, if only the kernel uses it",
            )
