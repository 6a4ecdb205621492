"""Calls with `*items`, where the number of items is known only at run time."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from types import FunctionType
from typing import Any

from pydsl.datatypes.lists import ITEM
from pydsl.frontend import text
from pydsl.frontend.boxes import primitives as box
from pydsl.frontend.context import call
from pydsl.frontend.frames import Closure
from pydsl.frontend.iterables import UNEVEN, call_with_list, unknown_count
from pydsl.frontend.members import members_of
from pydsl.frontend.numbers import truth
from pydsl.frontend.raising import require
from pydsl.frontend.registry import rule, takes_as_given, variadics
from pydsl.frontend.values import Bound, Record
from pydsl.language.annotations import signature_of
from pydsl.language.types import INT


def _transposed(rows: Any, *, strict: Any = False) -> Any:
    """`zip(*rows)`."""
    listed = [row if isinstance(row, (list, tuple)) else list(row) for row in rows]
    count = min((len(row) for row in listed), default=0)
    columns = [tuple(row[position] for row in listed) for position in range(count)]
    return _ending(columns, strict and any(len(row) > count for row in listed))


def _ending(columns: Any, is_ragged: Any) -> Any:
    yield from columns
    if is_ragged:
        raise ValueError(UNEVEN)


def _padded(rows: Any, *, fillvalue: Any = None) -> Any:
    """`zip_longest(*rows)`."""
    listed = [list(row) for row in rows]
    count = max((len(row) for row in listed), default=0)
    return iter(
        [tuple(row[k] if k < len(row) else fillvalue for row in listed) for k in range(count)]
    )


def _product(factors: Any, *, repeat: Any = 1) -> Any:
    if repeat < 0:
        raise ValueError("repeat argument cannot be negative")
    return _odometer([list(factor) for factor in factors] * repeat)


def _odometer(pools: Any) -> Any:
    positions = [0 for _ in pools]
    turned = 0 if all(pools) else -1
    while turned >= 0:
        yield tuple(pools[k][positions[k]] for k in range(len(pools)))
        turned = len(pools) - 1
        while turned >= 0 and positions[turned] == len(pools[turned]) - 1:
            positions[turned], turned = 0, turned - 1
        if turned >= 0:
            positions[turned] += 1


def _reduced(function: Any, start: Any, numbers: Any) -> Any:
    return functools.reduce(function, numbers, start)


variadics.update({zip: _transposed, itertools.zip_longest: _padded, itertools.product: _product})
for _function, _start in ((math.gcd, 0), (math.lcm, 1)):
    variadics[_function] = Bound(Bound(_reduced, _function), _start)


def _best(function: Any, items: Any, keywords: Any) -> Any:
    if len(items) < 2:
        raise TypeError("expected several numbers")
    return function(items, **keywords)


@rule(call_with_list)
def _spread(function: Any, items: Any, /, **keywords: Any) -> Any:
    if function is print:
        return call(text.print_all, items, **keywords)
    if function is itertools.chain:
        return call(itertools.chain.from_iterable, items, **keywords)
    if (whole := _variadic(function)) is not None:
        return call(whole, items, **keywords)
    if (function is min or function is max) and members_of(items.shape.held_in(ITEM) or INT):
        return call(_best, function, items, Record(dict, keywords))
    if (count := _parameter_count(function, keywords)) is None:
        raise unknown_count()
    fits = truth(call(operator.eq, box.length(items), count))
    require(fits, TypeError, f"expected {count} arguments, got {{}}", box.length(items))
    return call(function, *(call(operator.getitem, items, k) for k in range(count)), **keywords)


def _variadic(function: Any) -> Any:
    """What compiles `function(*items)` for any number of items, given them as one argument."""
    if isinstance(function, Bound):
        whole = _variadic(function.function)
        return None if whole is None else Bound(whole, function.receiver)
    return next((whole for each, whole in variadics.items() if each is function), None)


def _parameter_count(function: Any, keywords: dict[str, Any]) -> int | None:
    """How many arguments a function must be given by position, if it can take no more."""
    if isinstance(function, Bound):
        count = _parameter_count(function.function, keywords)
        return None if count is None else count - 1
    if isinstance(function, Closure):
        given = function.node.args
        names = [each.arg for each in (*given.posonlyargs, *given.args) if each.arg not in keywords]
        return None if given.defaults or given.vararg else len(names)
    if not isinstance(function, FunctionType | type) or function.__module__ == "builtins":
        return None
    try:
        signature = signature_of(function)
    except ValueError:  # A class that is written in C may have none.
        return None
    parameters = [p for p in signature.parameters.values() if p.name not in keywords]
    is_fixed = all(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)
    return len(parameters) if is_fixed else None


takes_as_given(call_with_list)
