"""Writes the steps by which running code calls Python: those of a kernel's call, in reverse."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from types import FunctionType, ModuleType
from typing import Any, TypeGuard

import numpy as np

from pydsl.dispatch.plans import PlanWriter
from pydsl.dispatch.reads import Read, is_literal
from pydsl.language.callouts import CalloutType, as_plain_data, checker, interludes, placeholder
from pydsl.language.captures import read
from pydsl.language.strings import STR
from pydsl.language.types import ANY, BOOL, FLOAT, ArrayType, Bundle, Constant, Type

Invoke = Callable[[tuple[Any, ...]], Any]


def write_callout(
    plan: PlanWriter, signature: CalloutType, reads: Sequence[Read], values: Sequence[Any]
) -> None:
    """The call itself is the last step in boxing its arguments."""
    invoke, arguments = _invoker(signature), signature.arguments
    if signature.errstate:
        invoke = np.errstate(**dict[str, Any](signature.errstate))(invoke)
    if not signature.isolated and (watched := _watched(reads, values)):
        holders = Bundle(tuple(Constant(values[each.holder]) for each in watched))
        invoke, arguments = _watching(signature.name, invoke, watched), Bundle((holders, arguments))
    for interlude in () if signature.isolated else interludes:
        invoke = functools.partial(_within, interlude, invoke)
    with plan.callout():
        plan.make_through(invoke)
        arguments.box(plan)
        _expect(plan, as_plain_data(signature.result))


def _within(interlude: Callable[[], Any], invoke: Invoke, items: tuple[Any, ...]) -> Any:
    with interlude():
        return invoke(items)


def _invoker(signature: CalloutType) -> Invoke:
    check, keywords = checker(signature.name, signature.result), signature.keywords
    if not keywords and _is_any_new_array(result := signature.result):
        dtype, rank = result.dtype, result.ndim

        def invoke(items: tuple[Any, ...]) -> Any:
            """The commonest call, in one frame: each costs 1% of an FFT of 4,096 points."""
            value = items[0](*items[1:])
            fits = type(value) is np.ndarray and value.dtype == dtype and value.ndim == rank
            return value if fits and value.flags.carray else check(value)

        return invoke
    if not keywords and signature.result in (STR, FLOAT, BOOL):
        cls = signature.result.cls
        return lambda items: x if type(x := items[0](*items[1:])) is cls else check(x)
    if not keywords:
        return lambda items: check(items[0](*items[1:]))
    first = -len(keywords)
    return lambda items: check(
        items[0](*items[1:first], **dict(zip(keywords, items[first:], strict=True)))
    )


def _is_any_new_array(result: Type) -> TypeGuard[ArrayType]:
    return isinstance(result, ArrayType) and result.layout == "C" and {*result.shape} <= {ANY}


def _expect(plan: PlanWriter, data: Type) -> None:
    if isinstance(data, ArrayType):
        plan.read_any_array(data)
    elif isinstance(data, Bundle):
        plan.read_tuple((None,) * len(data.items))
        for item in data.items:
            _expect(plan, item)
    else:
        data.unbox(plan, placeholder(data))


def _watched(reads: Sequence[Read], values: Sequence[Any]) -> list[Read]:
    """The reads of data that the kernel made as it started, and that Python could make stale."""
    found = zip(map(Read._make, reads), values[len(values) - len(reads) :], strict=True)
    return [
        each
        for each, value in found
        if each.kind in ("global", "cell", "attribute", "item", "length", "contents")
        and not (callable(value) or isinstance(value, ModuleType))
        and not isinstance(values[each.holder], tuple)
        and not (each.kind == "attribute" and isinstance(values[each.holder], FunctionType))
    ]


def _watching(name: str, invoke: Invoke, watched: list[Read]) -> Invoke:
    def look(holders: tuple[Any, ...]) -> list[Any]:
        return [read(kind, at, key) for (kind, _, key), at in zip(watched, holders, strict=True)]

    def watch(items: tuple[Any, ...]) -> Any:
        before = look(holders := items[0])
        result = invoke(items[1])
        for each, holder, old, new in zip(watched, holders, before, look(holders), strict=True):
            if old is not new and not (is_literal(old) and repr(old) == repr(new)):
                raise RuntimeError(
                    f"`{name}` changed {_subject(each, holder)}, which the kernel reads only as it "
                    "starts: return the new value, or keep it in an array"
                )
        return result

    return watch


def _subject(watched: Read, holder: Any) -> str:
    if watched.kind == "cell":
        return f"`{holder.__code__.co_freevars[watched.key]}`"
    if watched.kind in ("global", "attribute"):
        return f"`{'.' * (watched.kind == 'attribute')}{watched.key}`"
    return f"a {type(holder).__name__}"
