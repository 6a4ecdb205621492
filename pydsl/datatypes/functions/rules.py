"""Making and calling closures that are kept, and `functools.partial`."""

from __future__ import annotations

import functools
import operator
from types import FunctionType, MethodType
from typing import Any

from pydsl.datatypes.functions import closures
from pydsl.datatypes.hashing import key_hash
from pydsl.frontend import registry
from pydsl.frontend.context import call
from pydsl.frontend.frames import packed
from pydsl.frontend.iterables import kept
from pydsl.frontend.numbers import truth
from pydsl.frontend.raising import fail, require
from pydsl.frontend.registry import rule
from pydsl.frontend.special_methods import is_users
from pydsl.frontend.values import Bound, InMemory, Record, is_function

_ORDERS = (operator.lt, operator.le, operator.gt, operator.ge)

rule(packed)(closures.pack)
registry.caller(closures.is_packed)(closures.call_packed)
rule(key_hash, when=closures.is_packed)(closures.identity)


def _are_functions(*pair: Any) -> bool:
    """Whether they are compared by identity, and that of one is known only at run time."""
    is_made = any(closures.is_packed(each) or isinstance(each, Bound) for each in pair)
    return is_made and not any(
        is_users(each) or isinstance(each, MethodType | InMemory) for each in pair
    )


@rule(operator.eq, when=_are_functions)
def _are_equal(first: Any, second: Any) -> Any:
    """Methods are equal if they are one function of one object."""
    if not (isinstance(first, Bound) and isinstance(second, Bound)):
        return call(operator.is_, first, second)
    if not all(isinstance(each.function, FunctionType) for each in (first, second)):
        return NotImplemented
    return first.function is second.function and call(operator.is_, first.receiver, second.receiver)


@rule(operator.is_, when=lambda a, b: closures.is_packed(a) or closures.is_packed(b))
def _is_same(first: Any, second: Any) -> Any:
    are_packed = closures.is_packed(first) and closures.is_packed(second)
    return are_packed and call(operator.eq, closures.identity(first), closures.identity(second))


rule(operator.ne, when=_are_functions)(lambda a, b: call(operator.not_, call(operator.eq, a, b)))


@rule(*_ORDERS, when=lambda a, b: is_function(a) and is_function(b))
def _order(first: Any, second: Any) -> Any:
    """Tuples that hold functions get here only if their earlier items are equal."""
    fail(TypeError, "functions have no order")


@rule(functools.partial)
def _partial(function: Any, /, *args: Any, **kwargs: Any) -> Record:
    require(truth(call(callable, function)), TypeError, "the first argument must be callable")
    keywords = Record(closures.Keywords, {name: kept(value) for name, value in kwargs.items()})
    return Record(functools.partial, {"func": function, "args": kept(args), "(keywords)": keywords})


def _is_partial(value: Any) -> bool:
    return isinstance(value, Record) and value.cls is functools.partial


@registry.caller(_is_partial)
def _call_partial(partial: Record, /, *args: Any, **kwargs: Any) -> Any:
    function, leading, keywords = partial.held()
    return call(function, *leading, *args, **keywords.fields | kwargs)


registry.takes_as_given(functools.partial, _call_partial, closures.call_packed)
