"""The tables of syntax: what each operator calls, and what is refused, with the way out."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pydsl.errors import CompileError


class Operator(NamedTuple):
    symbol: str
    function: Callable[..., Any]
    in_place: Callable[..., Any] | None = None


OPERATORS: dict[type[ast.AST], Operator] = {
    ast.Add: Operator("+", operator.add, operator.iadd),
    ast.Sub: Operator("-", operator.sub, operator.isub),
    ast.Mult: Operator("*", operator.mul, operator.imul),
    ast.MatMult: Operator("@", operator.matmul, operator.imatmul),
    ast.Div: Operator("/", operator.truediv, operator.itruediv),
    ast.FloorDiv: Operator("//", operator.floordiv, operator.ifloordiv),
    ast.Mod: Operator("%", operator.mod, operator.imod),
    ast.Pow: Operator("**", operator.pow, operator.ipow),
    ast.LShift: Operator("<<", operator.lshift, operator.ilshift),
    ast.RShift: Operator(">>", operator.rshift, operator.irshift),
    ast.BitAnd: Operator("&", operator.and_, operator.iand),
    ast.BitOr: Operator("|", operator.or_, operator.ior),
    ast.BitXor: Operator("^", operator.xor, operator.ixor),
    ast.UAdd: Operator("+", operator.pos),
    ast.USub: Operator("-", operator.neg),
    ast.Invert: Operator("~", operator.invert),
    ast.Not: Operator("not", operator.not_),
    ast.Eq: Operator("==", operator.eq),
    ast.NotEq: Operator("!=", operator.ne),
    ast.Lt: Operator("<", operator.lt),
    ast.LtE: Operator("<=", operator.le),
    ast.Gt: Operator(">", operator.gt),
    ast.GtE: Operator(">=", operator.ge),
    ast.Is: Operator("is", operator.is_),
    ast.IsNot: Operator("is not", operator.is_not),
    ast.In: Operator("in", operator.contains),
    ast.NotIn: Operator("not in", operator.contains),
}

WITHOUT_ASSIGNMENT = {op.in_place: op.function for op in OPERATORS.values() if op.in_place}
SPELLINGS: dict[Any, str] = {
    **{op.function: f"`{op.symbol}`" for op in reversed(OPERATORS.values())},
    **{op.in_place: f"`{op.symbol}=`" for op in OPERATORS.values() if op.in_place},
    operator.getitem: "indexing",
    operator.setitem: "assigning an item",
    operator.delitem: "`del` of an item",
    operator.truth: "a test for truth",
    operator.index: "use as an index",
    iter: "iteration",
}

_NO_SENDING = "write it as a statement of its own"
_NO_ASYNC = "await outside the kernel"
_SIMPLE_PATTERNS = "match on literals, enum members and tuples, or use `if`"

REFUSED: dict[str, tuple[str, str]] = {
    "AsyncFunctionDef": ("`async def`", _NO_ASYNC),
    "AsyncFor": ("`async for`", _NO_ASYNC),
    "AsyncWith": ("`async with`", _NO_ASYNC),
    "Await": ("`await`", _NO_ASYNC),
    "Yield": ("the value of a `yield`", _NO_SENDING),
    "YieldFrom": ("the value of a `yield from`", _NO_SENDING),
    "TryStar": ("`except*`", "use `except`, or catch the group outside the kernel"),
    "ClassDef": ("a `class` statement", "define the class outside the kernel"),
    "TypeAlias": ("a `type` statement", "define the alias outside the kernel"),
    "Starred": ("`*` in this place", "unpack into a tuple, a list or a call"),
    "TemplateStr": ("a t-string", "use an f-string"),
    "Interpolation": ("a t-string", "use an f-string"),
}


def refuse(node: ast.AST) -> CompileError:
    kind = type(node).__name__
    spelling, advice = REFUSED.get(kind, (f"`{kind}` syntax", ""))
    return CompileError(f"{spelling} cannot be compiled", help=advice)


def unknown_manager() -> CompileError:
    return CompileError(
        "`with` cannot be compiled, except for an instance of a Python class, "
        "`contextlib.suppress` and an `np.errstate` that ignores or warns",
        help="put the `with` around the call of the kernel",
    )


STACKING = (
    *(np.stack, np.sum, np.prod, np.mean, np.var, np.std, np.median),
    *(np.min, np.max, np.argmin, np.argmax, np.sort, np.argsort, np.cumsum),
)
"""Functions that do the same with a list as with the array made of it."""
