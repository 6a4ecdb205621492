"""`functools.cache` and `lru_cache`, whose memo is an `OrderedDict`.

On a function that the kernel defines they are exact. Python's cache of a function from outside
outlives the call, and ours does not. So that function must be one for which this cannot matter.
"""

from __future__ import annotations

import functools
from collections import OrderedDict
from collections.abc import Iterable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from dialects import func, py
from ir.core import Block, Op
from pydsl.datatypes.caches import FUNCTION, HAS_MEMO, MEMO, TYPED, WRAPPER
from pydsl.datatypes.dicts import VALUE, Buckets, table
from pydsl.errors import CompileError
from pydsl.frontend import flow, registry
from pydsl.frontend.boxes import primitives as box
from pydsl.frontend.boxes.heap import Heap, the_heap
from pydsl.frontend.context import call, current, inside
from pydsl.frontend.frames import Closure
from pydsl.frontend.numbers import truth
from pydsl.frontend.registry import rule
from pydsl.frontend.text import is_plain
from pydsl.frontend.unions.splitting import split
from pydsl.frontend.values import Bound, OrNone, Record, UnionValue, Variant, class_of, type_of
from pydsl.language.strings import StringType
from pydsl.language.types import SCALARS, ArrayType, BoxType, Bundle, Scalar, Type

_IMMUTABLE = (str, bytes, tuple, frozenset, Buckets, WRAPPER)
_CLASSES = (*SCALARS, str)
_faults: WeakKeyDictionary[Heap, dict[Any, str]] = WeakKeyDictionary()
"""A refusal stands, although another attempt takes a number that has changed as a constant."""
_first_reads: WeakKeyDictionary[Any, dict[str, Any]] = WeakKeyDictionary()


class Cached:
    """The class of the `Record` for a function that the kernel has decorated."""


@rule(functools.lru_cache)
def _lru_cache(maxsize: Any = 128, typed: Any = False) -> Any:
    if isinstance(maxsize, Closure) or callable(maxsize):
        return _decorate((128, typed), maxsize)
    return Bound(_decorate, (maxsize, typed))


@box.step
def _decorate(options: tuple[Any, Any], function: Any) -> Record:
    """`typed` is None unless it is set, since None stays a constant wherever it is passed."""
    maxsize, typed = options[0], truth(options[1])
    if not isinstance(typed, bool):
        raise CompileError("`typed` must be known at compile time", help="use a literal")
    return Record(Cached, {"_state": (function, box.new(OrderedDict), maxsize, typed or None)})


rule(functools.cache)(functools.partial(_decorate, (None, False)))


@box.step
def _class_number(value: Any) -> Any:
    if isinstance(value, OrNone | Variant | UnionValue):
        return split(value, _class_number)
    cls = class_of(value)
    return np.int8(_CLASSES.index(cls) if cls in _CLASSES else -1)


def _key(args: Any, typed: Any) -> Any:
    """A lone `int` is never the same key as another number, even without `typed`."""
    if typed is not None:
        return args, tuple([_class_number(each) for each in args])
    return (
        (args[0], isinstance(args[0], int) and not isinstance(args[0], bool))
        if len(args) == 1
        else args
    )


def _call(function: Any, memo: Any, maxsize: Any, typed: Any, args: Any) -> Any:
    key = _key(args, typed)
    position = table.search(memo, key)[0]
    if position >= 0:
        result = box.get(memo, VALUE, position)
        if maxsize is not None:
            table.move(memo, position, True)
        return result
    result = function(*args)
    if maxsize is None:
        memo[key] = result
    elif key not in memo:
        memo[key] = result
        if len(memo) > maxsize:
            memo.popitem(last=False)
    return result


@registry.caller(lambda callee: class_of(callee) is Cached)
def _call_cached(cached: Record, /, *args: Any, **kwargs: Any) -> Any:
    _check_positional(kwargs)
    return call(_call, *cached.fields["_state"], args)


def _check_positional(kwargs: dict[str, Any]) -> None:
    if kwargs:
        raise CompileError(
            "a cached function cannot be called with keywords", help="pass them by position"
        )


def _memo_of(wrapper: Any) -> Any:
    if not box.get(wrapper, HAS_MEMO):
        box.init(wrapper, MEMO, box.new(OrderedDict))
        box.init(wrapper, HAS_MEMO, True)
    return box.get(wrapper, MEMO)


@registry.caller(lambda callee: class_of(callee) is WRAPPER)
def _call_from_outside(wrapper: Any, /, *args: Any, **kwargs: Any) -> Any:
    _check_positional(kwargs)
    wrapper, context = box.boxed(wrapper), current()
    function, memo = box.get(wrapper, FUNCTION), call(_memo_of, wrapper)
    outside_value, read = context.outside_value, list[Any]()

    def watched(index: int) -> Any:
        read.append(outside_value(index))
        return read[-1]

    context.outside_value, block = watched, Block()
    try:
        with inside(block):
            # The result of such a function does not depend on what has been evicted.
            result = call(_call, function, memo, None, box.get(wrapper, TYPED), args)
            fault = _fault(block, list(map(type_of, read)), type_of(args), type_of(result))
    finally:
        context.outside_value = outside_value
        flow.splice(block)
    if _has_seen_rebinding(function):
        fault = fault or "reads something from outside that has changed"
    faults = _faults.setdefault(the_heap(), {})
    faults[function] = fault = fault or faults.get(function, "")
    if fault:
        raise CompileError(
            f"`{registry.name_of(function)}` {fault}, so its cache could matter in a later call",
            help="define it inside the kernel, where its cache lasts for one call",
        )
    return result


def _has_seen_rebinding(function: Any) -> bool:
    """Whether a function, or one that it calls, reads other constants than when first compiled."""
    captures, first = current().captures, _first_reads.setdefault(function, {})
    holders = {id(function)}
    for index, (kind, holder, _, value) in enumerate(captures.entries):
        if kind != "root" and id(captures.entries[holder].value) in holders:
            holders.add(id(value))
            found = repr(value) if is_plain(value) else getattr(value, "__code__", None)
            if first.setdefault(captures.path(index), found) != found:
                return True
    return False


def _fault(block: Block, read: list[Type], arguments: Type, result: Type) -> str:
    calls = (op for op in _reached(block, set()) if isinstance(op, py.Print | py.Call))
    if not all(isinstance(op, py.Call) and op.isolated for op in calls):
        return "prints or calls Python"
    if any(isinstance(type, Scalar | StringType) or _may_change(type) for type in read):
        return "reads something from outside that may change"
    if _may_change(arguments) or _may_change(result):
        return "takes or returns something that may change"
    return ""


def _reached(block: Block | None, seen: set[str]) -> Iterable[Op]:
    """A function that is still being compiled is checked by the outermost call of it."""
    for op in (inner for top in block or () for inner in top.walk()):
        yield op
        if isinstance(op, func.Call) and op.callee not in seen:
            seen.add(op.callee)
            yield from _reached(current().body_of(op.callee), seen)


def _may_change(type: Type) -> bool:
    types = [type, *the_heap().forms(type)] if getattr(type, "cls", None) is not WRAPPER else []
    return any(_is_mutable(part) for each in types for part in each.walk())


def _is_mutable(part: Type) -> bool:
    if isinstance(part, ArrayType):
        return part.writable is not False
    if not isinstance(part, BoxType | Bundle) or issubclass(part.cls, _IMMUTABLE):
        return False
    return not getattr(getattr(part.cls, "__dataclass_params__", None), "frozen", False)


registry.takes_as_given(_call_cached, _call_from_outside)
registry.attribute(Cached, "cache_clear")(lambda it: Bound(table.clear, it.fields["_state"][1]))
registry.attribute(WRAPPER, "cache_clear")(
    lambda it: Bound(table.clear, call(_memo_of, box.boxed(it)))
)
