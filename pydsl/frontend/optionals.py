"""Values that are None on some paths. A test against None gives each side the plain value."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from pydsl.frontend import syntax
from pydsl.frontend.frames import Frame
from pydsl.frontend.numbers import truth
from pydsl.frontend.raising import require
from pydsl.frontend.values import class_of, describe, is_optional

T = TypeVar("T")

TAKING_NONE: set[Any] = {
    *(operator.is_, operator.is_not, operator.eq, operator.ne, operator.truth, operator.not_),
    *(bool, isinstance, print),
}
REJECTING_NONE = (
    *(operator.lt, operator.le, operator.gt, operator.ge, operator.index),
    *(operator.pos, operator.neg, operator.invert, abs, int, float, len, iter, range),
    *syntax.WITHOUT_ASSIGNMENT,
    *syntax.WITHOUT_ASSIGNMENT.values(),
)


def rejects_none(function: Any, args: tuple[Any, ...]) -> bool:
    """Whether Python raises `TypeError` for this call, because of an operand that is None."""
    if any(function is each for each in (operator.getitem, operator.setitem, operator.contains)):
        return args[0] is None
    is_strict = any(function is each for each in REJECTING_NONE) and class_of(args[0]) is not str
    return is_strict and any(arg is None for arg in args)


def present(optional: Any, exception: type[Exception] = TypeError) -> Any:
    """An optional's value, for a use that raises on None. Anything else, as it is."""
    if not is_optional(optional):
        return optional
    message = f"expected {describe(optional.value)}, but got None"
    require(truth(optional.is_present), exception, "{}", message)
    return optional.value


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
