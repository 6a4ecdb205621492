"""Expressions, in Python's order of evaluation."""

from __future__ import annotations

import ast
import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ir.core import Value
from ir.support.deep import deep
from pydsl.errors import CompileError
from pydsl.frontend import stopping, text, variables
from pydsl.frontend.binding import substitute
from pydsl.frontend.context import call
from pydsl.frontend.flow import choose
from pydsl.frontend.frames import Cell, Closure, Frame, packed
from pydsl.frontend.iterables import (
    call_with_list,
    growing,
    has_fixed_count,
    iterate,
    kept,
    unrolled,
)
from pydsl.frontend.numbers import as_bool, as_hashed, opposite, truth
from pydsl.frontend.optionals import assuming, present
from pydsl.frontend.outside import capture, load_attribute
from pydsl.frontend.raising import fail
from pydsl.frontend.scopes import reads, scope_of
from pydsl.frontend.string_arguments import watching
from pydsl.frontend.syntax import OPERATORS, STACKING
from pydsl.frontend.values import BoxValue, InMemory, Record, active_heap, class_of, describe
from pydsl.frontend.walking import EXPRESSIONS, assign, evaluate

on = EXPRESSIONS.on
_IN_TURN, _MAKERS = (sum, min, max), (np.array, np.asarray)
_RECALLED = 8
"""How many earlier operands of an `and` or `or` may tell that a variable is not None."""


@deep
def condition(frame: Frame, node: ast.expr) -> bool | Value:
    """The truth of an expression, whose operands then need not have a type in common."""
    match node:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return opposite(condition(frame, operand))
        case ast.BoolOp(op=op, values=[first, *rest]):
            holds = condition(frame, first)
            for count, operand in enumerate(rest, 1):
                earlier = ast.BoolOp(op, node.values[max(count - _RECALLED, 0) : count])
                holds = _and_or(frame, holds, earlier, operand)
            return holds
    return truth(evaluate(frame, node))


def _and_or(frame: Frame, holds: bool | Value, earlier: ast.BoolOp, node: ast.expr) -> bool | Value:
    is_and = isinstance(earlier.op, ast.And)
    go_on = assuming(frame, earlier, is_and, lambda: as_bool(condition(frame, node)))
    sides = [go_on, lambda: not is_and]
    return truth(choose(frame, holds, *(sides if is_and else sides[::-1])))


@on(ast.Constant)
def _constant(frame: Frame, node: ast.Constant) -> Any:
    return node.value


@on(ast.Name)
def _name(frame: Frame, node: ast.Name) -> Any:
    return variables.load(frame, node.id)


@on(ast.NamedExpr)
def _walrus(frame: Frame, node: ast.NamedExpr) -> Any:
    value = evaluate(frame, node.value)
    assign(frame, node.target, value)
    return value


@on(ast.Attribute)
def _attribute(frame: Frame, node: ast.Attribute) -> Any:
    return load_attribute(present(evaluate(frame, node.value), AttributeError), node.attr)


@on(ast.Subscript)
def _subscript(frame: Frame, node: ast.Subscript) -> Any:
    return call(operator.getitem, evaluate(frame, node.value), evaluate(frame, node.slice))


@on(ast.Slice)
def _slice(frame: Frame, node: ast.Slice) -> slice:
    bounds = node.lower, node.upper, node.step
    return slice(*[None if bound is None else evaluate(frame, bound) for bound in bounds])


@on(ast.Tuple, ast.List)
def _sequence(frame: Frame, node: ast.Tuple | ast.List) -> Any:
    cls = tuple if isinstance(node, ast.Tuple) else list
    items: Any = []
    for element in node.elts:
        is_starred = isinstance(element, ast.Starred)
        value = evaluate(frame, element.value if isinstance(element, ast.Starred) else element)
        value = value if is_starred or frame.is_ours or cls is tuple else kept(value)
        if is_starred and isinstance(value, InMemory):
            value = iterate(value)  # `+=` would be NumPy's.
        if not isinstance(items, list):
            items = call(operator.iadd, items, value if is_starred else (value,))
        elif not is_starred or has_fixed_count(value):
            items += unrolled(value) if is_starred else [value]
        else:
            items = call(operator.iadd, call(growing, tuple(items)), value)
    return cls(items) if isinstance(items, list) else items if cls is list else call(tuple, items)


def _spread(frame: Frame, nodes: Sequence[ast.expr]) -> list[Any]:
    items: list[Any] = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            items += unrolled(evaluate(frame, node.value))
        else:
            items.append(evaluate(frame, node))
    return items


@on(ast.Dict)
def _dict(frame: Frame, node: ast.Dict) -> Any:
    """It is a fixed value for as long as its keys are constant strings."""
    made: Any = Record(dict, {})
    for key, value in zip(node.keys, node.values, strict=True):
        name, item = key and evaluate(frame, key), evaluate(frame, value)
        if key is None and not issubclass(class_of(item), dict):
            raise _not_a_mapping(item)
        if isinstance(made, Record) and key is None and isinstance(item, Record):
            made.fields.update(item.fields)
        elif isinstance(made, Record) and isinstance(name, str):
            made.fields[name] = item
        elif (heap := active_heap.get()) is None:
            raise CompileError("the keys of a dict must be constant strings in the tensor form")
        elif key is None:
            made = call(operator.ior, heap.boxed(made), item)
        else:
            call(operator.setitem, made := heap.boxed(made), name, item)
    return made


@on(ast.Set)
def _set(frame: Frame, node: ast.Set) -> Any:
    made = call(set)
    for item in node.elts:
        if isinstance(item, ast.Starred):
            call(load_attribute(made, "update"), evaluate(frame, item.value))
        else:
            call(load_attribute(made, "add"), evaluate(frame, item))
    return made


def _keywords_in(mapping: Any) -> dict[str, Any]:
    if isinstance(mapping, Record) and mapping.cls is dict:
        return mapping.fields
    if type(mapping) is dict and all(type(name) is str for name in mapping):
        return {name: capture("item", mapping, name) for name in capture("contents", mapping)}
    raise _not_a_mapping(mapping)


def _not_a_mapping(value: Any) -> CompileError:
    return CompileError(f"`**` cannot unpack this {describe(value)}", help="name each keyword")


@on(ast.BinOp)
def _binary(frame: Frame, node: ast.BinOp) -> Any:
    function = OPERATORS[type(node.op)].function
    return call(function, evaluate(frame, node.left), evaluate(frame, node.right))


@on(ast.UnaryOp)
def _unary(frame: Frame, node: ast.UnaryOp) -> Any:
    if isinstance(node.op, ast.Not):
        return as_bool(condition(frame, node))
    return call(OPERATORS[type(node.op)].function, evaluate(frame, node.operand))


@on(ast.BoolOp)
def _boolean(frame: Frame, node: ast.BoolOp, start: int = 0) -> Any:
    value = evaluate(frame, node.values[start])
    if start == len(node.values) - 1:
        return value
    is_and = isinstance(node.op, ast.And)
    go_on = assuming(frame, node.values[start], is_and, lambda: evaluate(frame, node, start + 1))
    sides = [go_on, lambda: value if is_and else present(value)]
    return choose(frame, truth(value), *(sides if is_and else sides[::-1]))


@on(ast.Compare)
def _comparison(frame: Frame, node: ast.Compare, start: int = 0, left: Any = None) -> Any:
    if start == 0:
        left = evaluate(frame, node.left)
    op, operand = node.ops[start], node.comparators[start]
    is_lookup = isinstance(op, ast.In | ast.NotIn) and start == len(node.ops) - 1
    if is_lookup and isinstance(operand, ast.Set):
        right: Any = tuple(map(as_hashed, _spread(frame, operand.elts)))
        left = as_hashed(left)
    else:
        right = evaluate(frame, operand)
    if isinstance(op, ast.In | ast.NotIn):
        found = truth(call(operator.contains, right, left))
        answer: Any = as_bool(found if isinstance(op, ast.In) else opposite(found))
    else:
        answer = call(OPERATORS[type(op)].function, left, right)
    if start == len(node.ops) - 1:
        return answer
    return choose(
        frame, truth(answer), lambda: evaluate(frame, node, start + 1, right), lambda: answer
    )


@on(ast.IfExp)
def _conditional(frame: Frame, node: ast.IfExp) -> Any:
    test = condition(frame, node.test)

    def side(part: ast.expr) -> Any:
        """Only suspended iterators can stand in for each other."""
        value = evaluate(frame, part)
        return value if frame.is_ours or isinstance(test, bool) else kept(value)

    return choose(
        frame,
        test,
        assuming(frame, node.test, True, lambda: side(node.body)),
        assuming(frame, node.test, False, lambda: side(node.orelse)),
    )


@functools.lru_cache(maxsize=1024)
def _unbuilt(node: ast.ListComp) -> ast.GeneratorExp:
    """Each pass must meet the same nodes, since they identify sites."""
    return ast.copy_location(ast.GeneratorExp(node.elt, node.generators), node)


@on(ast.Call)
def _call(frame: Frame, node: ast.Call) -> Any:
    function = evaluate(frame, node.func)
    # The library's own calls keep their meaning, whatever users supply.
    function = function if frame.is_ours else substitute(function)
    match node.args:
        case [ast.ListComp() as listed, *others] if _needs_no_list(function, node):
            arguments = [_unbuilt_list(frame, function, listed, node), *_spread(frame, others)]
        case nodes if active_heap.get() and not frame.is_ours and ast.Starred in map(type, nodes):
            arguments = evaluate(frame, _listed_arguments(node))
            if not isinstance(arguments, list):
                function, arguments = call_with_list, [function, arguments]
        case _:
            arguments = _spread(frame, node.args)
    keywords: dict[str, Any] = {}
    for keyword in node.keywords:
        value = evaluate(frame, keyword.value)
        given = _keywords_in(value) if keyword.arg is None else {keyword.arg: value}
        for name in given.keys() & keywords.keys():
            fail(TypeError, f"got multiple values for keyword argument '{name}'")
        keywords |= given
    if stopping.leaves_generator(frame, node, function):
        return call(stopping.within_generator, function, tuple(arguments), Record(dict, keywords))
    return call(function, *arguments, **keywords)


def _needs_no_list(function: Any, node: ast.Call) -> bool:
    """Python calls a `key` only once it has all the items."""
    has_key = active_heap.get() and any(keyword.arg == "key" for keyword in node.keywords)
    if any(function is f for f in _IN_TURN):
        return len(node.args) == 1 and not has_key
    return any(function is f for f in (*_MAKERS, *STACKING))


def _unbuilt_list(frame: Frame, function: Any, listed: ast.ListComp, node: ast.Call) -> Any:
    """A comprehension whose items are computed as the function takes them, if that can be."""
    generator = evaluate(frame, _unbuilt(listed), False)
    if not generator.can_follow([*node.args[1:], *(each.value for each in node.keywords)]):
        return call(list, generator)
    if function in _IN_TURN:
        return generator.in_turn()
    items = generator.listed()
    is_ready = function in _MAKERS or isinstance(items, list | BoxValue)
    return items if is_ready else call(np.array, items)


@functools.lru_cache(maxsize=1024)
def _listed_arguments(node: ast.Call) -> ast.List:
    return ast.copy_location(ast.List(node.args, ast.Load()), node)


@on(ast.Lambda)
def nested_function(frame: Frame, node: ast.Lambda | ast.FunctionDef) -> Any:
    cells = frame.cells
    if captured := frame.shadowed & (reads(*scope_of(node).body) - scope_of(node).locals):
        if not _is_key(frame, node):
            raise CompileError(
                f"a lambda cannot use the comprehension's variable `{min(captured)}`",
                help="pass it as an argument",
            )
        own = {name: Cell(name, False) for name in sorted(captured)}
        frame.variables.update({cell: frame.variables[name] for name, cell in own.items()})
        cells = cells | own
    defaults = tuple(evaluate(frame, default) for default in node.args.defaults)
    keyword_defaults = {
        parameter.arg: evaluate(frame, default)
        for parameter, default in zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)
        if default is not None
    }
    outer = frame.function
    made = Closure(node, outer.source, outer.outermost, defaults, keyword_defaults, cells)
    heap = active_heap.get()
    return call(packed, made) if heap and heap.is_marked(node) else made


def _is_key(frame: Frame, node: ast.AST) -> bool:
    """Whether a lambda is the `key=` of a call, and so is not used after it."""
    nodes = (inner for statement in frame.scope.body for inner in ast.walk(statement))
    keys = (each for each in nodes if isinstance(each, ast.keyword) and each.arg == "key")
    return any(each.value is node for each in keys)


@on(ast.JoinedStr)
def _f_string(frame: Frame, node: ast.JoinedStr) -> str | text.Text:
    return text.concatenate([evaluate(frame, piece) for piece in node.values])


@on(ast.FormattedValue)
def _field(frame: Frame, node: ast.FormattedValue) -> str | text.Text:
    value = evaluate(frame, node.value)
    spec = "" if node.format_spec is None else evaluate(frame, node.format_spec)
    if uses := watching.get():
        uses.show(value)
    return text.formatted(value, "" if node.conversion < 0 else chr(node.conversion), spec)
