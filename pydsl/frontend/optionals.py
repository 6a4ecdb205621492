"""Values that are None on some paths. A test against None gives each side the plain value."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

from pydsl.errors import CompileError
from pydsl.frontend import flow, syntax
from pydsl.frontend.context import call
from pydsl.frontend.frames import Frame, innermost
from pydsl.frontend.numbers import truth
from pydsl.frontend.raising import require
from pydsl.frontend.values import describe, is_optional, parts

T = TypeVar("T")

_TAKING_NONE = (
    *(operator.is_, operator.is_not, operator.eq, operator.ne, operator.truth, operator.not_),
    *(bool, isinstance, print),
)
_REJECTING_NONE = (
    *(operator.lt, operator.le, operator.gt, operator.ge, operator.index),
    *(operator.pos, operator.neg, operator.invert, abs, int, float, len, iter, range),
    *syntax.WITHOUT_ASSIGNMENT,
    *syntax.WITHOUT_ASSIGNMENT.values(),
)


def present(optional: Any, exception: type[Exception] = TypeError) -> Any:
    """An optional's value, for a use that raises on None. Anything else, as it is."""
    if not is_optional(optional):
        return optional
    message = f"expected {describe(optional.value)}, but got None"
    require(truth(optional.is_present), exception, message)
    return optional.value


def call_with_optionals(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Call a library function, whose rules know only plain values. `NotImplemented` if all are."""
    is_subscript = function is operator.getitem or function is operator.setitem
    only_holds = bool(args) and isinstance(args[0], tuple | list)
    skipped = int(only_holds and (is_subscript or function is len))
    if not any(map(is_optional, parts((args[skipped:], list(kwargs.values())), is_optional))):
        return NotImplemented

    def call_with(place: int, value: Any) -> Any:
        return call(function, *args[:place], value, *args[place + 1 :], **kwargs)

    for place, argument in enumerate(args):
        if not is_optional(argument):
            continue
        if function in _TAKING_NONE:
            sides = partial(call_with, place, argument.value), partial(call_with, place, None)
            return flow.choose(innermost.get(), truth(argument.is_present), *sides)
        is_text = isinstance(args[0], str)
        if (function in _REJECTING_NONE and not is_text) or (is_subscript and place == 0):
            return call_with(place, present(argument))
    raise CompileError(
        "a value that may be None cannot be used here",
        help="hold it in a variable, and test that with `is not None` first",
    )


def assuming(frame: Frame, test: ast.expr, holds: bool, code: Callable[[], T]) -> Callable[[], T]:
    """Wrap `code` so that it sees optionals narrowed by this outcome of the test."""

    def narrowed() -> T:
        for name, is_present in _implied(test, holds):
            value = frame.variables.get(name)
            if is_optional(value) and frame.key(name) == name and not _assigns(test):
                frame.variables[name] = value.value if is_present else None
        return code()

    return narrowed


def _assigns(test: ast.expr) -> bool:
    return any(isinstance(node, ast.NamedExpr) for node in ast.walk(test))


def _implied(test: ast.expr, holds: bool) -> Iterator[tuple[str, bool]]:
    """The variables that are then known to hold a value, or to be None."""
    pending = [(test, holds)]
    for node, is_true in pending:
        match node:
            case ast.Name(id=name) if is_true:
                yield name, True
            case ast.Compare(
                ast.Name(id=name), [ast.Is() | ast.IsNot() as op], [ast.Constant(None)]
            ):
                yield name, is_true == isinstance(op, ast.IsNot)
            case ast.UnaryOp(ast.Not(), operand):
                pending.append((operand, not is_true))
            case ast.BoolOp(op, operands) if is_true == isinstance(op, ast.And):
                pending += [(operand, is_true) for operand in operands]
