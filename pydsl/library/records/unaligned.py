"""Fields whose strides are no whole elements, which no memref can state.

NumPy's functions are compiled for a copy. It is written back if they write to it, and the call is
refused if a view of it would outlive them.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

from dialects import func, py
from dialects.analysis.accesses import accesses_of, accessors, origin
from ir import types as mlir
from ir.builtin import UnrealizedCast
from ir.core import Op, Value
from pydsl.errors import CompileError
from pydsl.frontend import registry
from pydsl.frontend.context import current
from pydsl.frontend.frames import Closure
from pydsl.frontend.iterables import OneShot
from pydsl.frontend.models import as_flag
from pydsl.frontend.unions.splitting import Arguments, Keywords, found_in, replaced, with_each
from pydsl.frontend.values import ArrayValue, BoxValue, Number, StringValue, Symbolic, parts
from pydsl.library.arrays import storage
from pydsl.library.arrays.assignment import require_writable
from pydsl.library.arrays.control import loop_nest
from pydsl.library.records.values import Structured, element_at


def gathered(array: Structured) -> ArrayValue:
    def step(at: Sequence[Value], made: ArrayValue) -> list[ArrayValue]:
        return [storage.store(made, at, storage.load(element_at(array, at)).value)]

    return loop_nest(array.shape, [storage.allocate(array.shape, array.dtype)], step)[0]


def scatter(array: Structured, source: ArrayValue) -> None:
    """Copy from an array of the same shape and dtype, which does not overlap it."""

    def step(at: Sequence[Value], source: ArrayValue) -> list[ArrayValue]:
        storage.store(element_at(array, at), [], storage.load(source, at).value)
        return [source]

    loop_nest(array.shape, [source], step)


def call_on_copies(callee: Any, args: Arguments, kwargs: Keywords, fields: list[Structured]) -> Any:
    name = registry.name_of(callee)
    given = args, list(kwargs.values())
    if found_in(given, Closure | OneShot) or name.rpartition(".")[2] in _SEEING_MEMORY:
        raise _refusal(name)
    # Each copy has a flag of its own for being writable, which its views inherit.
    flags = [UnrealizedCast([as_flag(each.writable)], [mlir.i1]).result for each in fields]
    copies = {
        each: dataclasses.replace(gathered(each), writable=flag)
        for each, flag in zip(fields, flags, strict=True)
    }
    filling = [op for made in copies.values() for op in accessors(made.value)]
    earlier = len(written := current().written)
    result = with_each(
        lambda x: copies[x] if isinstance(x, Structured) else x, callee, args, kwargs
    )
    others = found_in(given, ArrayValue)
    if {*written[earlier:]} - {True, *flags, *(each.writable for each in others)}:
        raise _refusal(name)
    for each, made in copies.items():
        if any(map(py.reaches_any_memory, accessors(made.value))):
            raise _refusal(name)
        is_written = made.writable in written[earlier:] or _is_written(made.value, {*filling})
        if is_written:
            require_writable(each.bytes)
            scatter(each, made)
        if is_written or name in _HANDING_BACK:
            result = replaced(result, functools.partial(_swapped, made, each))
    for each in parts(result):
        is_apart = isinstance(each, ArrayValue) and (each.writable is True or each in others)
        if isinstance(each, Symbolic) and not (is_apart or isinstance(each, _APART)):
            raise _refusal(name)
    return result


def _is_written(buffer: Value, seen: set[Op]) -> bool:
    """Whether an op that has not been seen, or a function that one calls, writes to a buffer."""
    for op in set(accessors(buffer)) - seen:
        own = [it for it in accesses_of(op) if it.buffer and origin(it.buffer) is buffer]
        if isinstance(op, func.Call) and (body := current().body_of(op.callee)) is not None:
            pairs = zip(op.operands, body.arguments, strict=True)
            inner = [argument for given, argument in pairs if origin(given) is buffer]
            if any(_is_written(argument, seen | {op}) for argument in inner):
                return True
        elif any(access.writes for access in own):
            return True
    return False


def _swapped(old: Any, new: Any, value: Any) -> Any:
    return new if value is old else value


_HANDING_BACK = ("np.astype", "np.asanyarray", "np.atleast_1d", "np.atleast_2d", "np.real")
"""These may return their argument itself, whatever its strides."""
_SEEING_MEMORY = ("shares_memory", "may_share_memory", "as_strided", "frombuffer", "require")
_APART = (Number, Structured, BoxValue, StringValue)


def _refusal(name: str) -> CompileError:
    return CompileError(
        f"`{name}` needs a view of this field, whose strides are no whole elements",
        help="give it a `.copy()` of the field, or make the dtype with `align=True`",
    )
