"""A `StopIteration` that leaves a call: an error in a generator, and the end of a `map`."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from types import FunctionType, MethodType
from typing import Any

from pydsl.frontend.context import current
from pydsl.frontend.frames import Closure, Frame, innermost
from pydsl.frontend.iterables import kept
from pydsl.frontend.registry import keeps_classes, primitive, takes_as_given
from pydsl.frontend.scopes import reads
from pydsl.frontend.source import nested_codes
from pydsl.frontend.values import Bound, Variant, parts


def _mentions(function: Any) -> tuple[set[str], list[Any]]:
    """The names that a function reads, and the values of those that are its globals or cells."""
    if isinstance(function, Closure):
        names, outer = set(reads(function.node)), function.outermost
        variables = innermost.get().variables
        cells = [variables.get(cell) for name, cell in function.cells.items() if name in names]
    else:
        codes = nested_codes(function.__code__)
        names, outer, cells = {name for code in codes for name in code.co_names}, function, []
    return names, [*cells, *(outer.__globals__.get(name) for name in names)]


def _functions_in(value: Any) -> Iterator[Any]:
    for part in parts(value.members if isinstance(value, Variant) else value):
        part = part.__func__ if isinstance(part, MethodType) else getattr(part, "closure", part)
        if part is next or isinstance(part, Closure | FunctionType):
            yield part


def may_stop(value: Any) -> bool:
    """Whether a function, or one that it names, uses `next` or `StopIteration`."""
    pending = list(_functions_in(value))
    for function in pending:
        if function is next:
            return True
        names, values = _mentions(function)
        if names & {"next", "StopIteration"}:
            return True
        called = (each for each in values if isinstance(each, Closure | FunctionType))
        pending += [each for each in dict.fromkeys(called) if each not in pending]
    return False


def leaves_generator(frame: Frame, node: ast.Call, function: Any) -> bool:
    """Whether a call may raise a `StopIteration` for which its generator has no handler."""
    if frame.is_ours or not (frame.is_generator and current().can_catch):
        return False
    function = function.function if isinstance(function, Bound) else function
    if not (len(node.args) == 1 if function is next else may_stop(function)):
        return False
    tries = (each for each in frame.scope.live_in_handlers if each.handlers)
    return not any(node in ast.walk(statement) for each in tries for statement in each.body)


_kept = primitive(lambda value: kept(value))
takes_as_given(_kept)


@keeps_classes
def within_generator(function: Any, args: Any, kwargs: Any) -> Any:
    try:
        return _kept(function(*args, **kwargs))
    except StopIteration as error:
        raise RuntimeError("generator raised StopIteration") from error
