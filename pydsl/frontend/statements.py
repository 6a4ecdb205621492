"""Blocks and control-flow statements. A handler gives an outcome, or None to go on."""

from __future__ import annotations

import ast
import contextlib
import dataclasses
import sys
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np

from dialects import py
from ir.support.deep import deep
from pydsl.errors import CompileError
from pydsl.frontend import flow, lattice, loops, variables
from pydsl.frontend.context import call, current, location
from pydsl.frontend.expressions import condition, nested_function
from pydsl.frontend.flow import NEXT, RESULT, RETURN, Outcome, Path
from pydsl.frontend.frames import Cell, Frame
from pydsl.frontend.iterables import Generated, kept, no_result
from pydsl.frontend.numbers import as_bool, truth
from pydsl.frontend.optionals import assuming, present
from pydsl.frontend.outside import load_attribute
from pydsl.frontend.patterns import matches
from pydsl.frontend.raising import Unreachable, fail
from pydsl.frontend.scopes import NOTHING, Names, reads
from pydsl.frontend.syntax import unknown_manager
from pydsl.frontend.text import Thrown
from pydsl.frontend.unions.output import throw
from pydsl.frontend.values import UNBOUND, Conflict, active_heap, class_of, is_optional
from pydsl.frontend.walking import STATEMENTS, assign, evaluate

on = STATEMENTS.on
Statements = Sequence[ast.stmt]


def run_function(frame: Frame) -> Any:
    """Compile the body, and give the value that it returns."""
    outcome = run_block(frame, frame.scope.body, NOTHING)
    outcome = flow.proceed(frame, outcome, lambda: _returning(frame, None))
    if not outcome:
        raise Unreachable
    frame.variables = outcome[RETURN].variables
    result = frame.variables.pop(RESULT)
    if isinstance(result, Conflict):
        raise variables.conflict_error(frame, RESULT, result)
    return result


@deep
def run_block(frame: Frame, statements: Statements, live: Names, is_tail: bool = False) -> Outcome:
    """`live` is what is live after the block; `is_tail` says that a loop's body ends with it."""
    try:
        return _run_statements(frame, statements, live, is_tail)
    except CompileError:
        if frame.is_ours or not ((heap := active_heap.get()) and heap.is_lenient):
            raise
        return {}


def _run_statements(frame: Frame, statements: Statements, live: Names, is_tail: bool) -> Outcome:
    for position, statement in enumerate(statements):
        if is_tail and isinstance(statement, ast.Continue):
            break
        is_last = position == len(statements) - 1
        if isinstance(statement, ast.If) and (is_last or _ends_in_jump(statement.body)):
            # What follows is really the `else`, and as such needs no flag to guard it.
            orelse = [*statement.orelse, *statements[position + 1 :]]
            return flow.attempt(partial(STATEMENTS.visit, frame, statement, orelse, live, is_tail))
        try:
            outcome = STATEMENTS.visit(frame, statement)
        except Unreachable as end:
            end.emit()
            return {}
        if outcome is None:
            continue
        if list(outcome) != [NEXT]:
            rest = partial(run_block, frame, statements[position + 1 :], live, is_tail)
            return flow.proceed(frame, outcome, rest)
        frame.variables = outcome[NEXT].variables
    return {NEXT: Path(frame.surviving(live))}


def _ends_in_jump(statements: Statements) -> bool:
    return isinstance(statements[-1], ast.Return | ast.Break | ast.Continue)


@on(ast.Pass, ast.Global, ast.Nonlocal)
def _nothing(frame: Frame, node: ast.stmt) -> None:
    pass


@on(ast.Expr)
def _expression(frame: Frame, node: ast.Expr) -> Outcome | None:
    given, at_yield = node.value, frame.at_yield
    if at_yield and isinstance(given, ast.NamedExpr) and isinstance(given.value, ast.YieldFrom):
        return _delegation(frame, node, given.target, given.value.value)
    if at_yield is None or not isinstance(given, ast.Yield | ast.YieldFrom):
        evaluate(frame, given)
        return None
    value = None if given.value is None else evaluate(frame, given.value)
    if isinstance(given, ast.Yield):
        outcome: Outcome = at_yield(value)
        return outcome
    loop = loops.LoopSyntax(node, _carried(frame, NOTHING, NOTHING), frame.may_be_left)
    return loops.for_each(frame, loop, value, at_yield)


def _delegation(frame: Frame, node: ast.Expr, target: ast.Name, source: ast.expr) -> Outcome:
    """`(target := (yield from source))`, which `scopes.py` makes of other uses of that value."""
    if not isinstance(items := evaluate(frame, source), Generated):
        raise no_result()

    def use_result() -> Outcome:
        assign(frame, target, lattice.single(frame.variables.pop(RESULT)))
        return flow.fall_through(frame)

    loop = loops.LoopSyntax(node, _carried(frame, NOTHING, NOTHING), frame.may_be_left)
    return flow.proceed(frame, items.delegate(frame, loop, frame.at_yield), use_result)


@on(ast.FunctionDef)
def _definition(frame: Frame, node: ast.FunctionDef) -> None:
    decorators = [evaluate(frame, decorator) for decorator in node.decorator_list]
    function = nested_function(frame, node)
    for decorator in reversed(decorators):
        function = call(decorator, function)
    variables.store(frame, node.name, function)


@on(ast.Import, ast.ImportFrom)
def _import(frame: Frame, node: ast.Import | ast.ImportFrom) -> None:
    """It happens while compiling, so it is accepted only for modules that are loaded already."""
    origin = "." * node.level + (node.module or "") if isinstance(node, ast.ImportFrom) else None
    for alias in node.names:
        path, top = origin or alias.name, alias.name.partition(".")[0]
        if path not in sys.modules:
            raise CompileError(
                f"a kernel cannot be the first to import `{path}`",
                help="import it at the top of the file",
            )
        module = sys.modules[path if origin or alias.asname else top]
        value = load_attribute(module, top) if origin else module
        variables.store(frame, alias.asname or top, value)


@on(ast.If)
def _if(
    frame: Frame,
    node: ast.If,
    orelse: Statements | None = None,
    live: Names | None = None,
    is_tail: bool = False,
) -> Outcome:
    after = frame.scope.live_after[node] if live is None else live

    def side(holds: bool, statements: Statements) -> flow.Code:
        code = partial(run_block, frame, statements, after, is_tail)
        return assuming(frame, node.test, holds, code)

    otherwise = side(False, node.orelse if orelse is None else orelse)
    return flow.branch(frame, condition(frame, node.test), side(True, node.body), otherwise)


@on(ast.Match)
def _match(frame: Frame, node: ast.Match) -> Outcome:
    subject = evaluate(frame, node.subject)
    live = frame.scope.live_after[node]

    @deep
    def from_case(position: int) -> Outcome:
        if position == len(node.cases):
            return run_block(frame, [], live)
        case = node.cases[position]
        bindings: dict[str, Any] = {}

        def bind_and_test() -> Any:
            for name, value in bindings.items():
                variables.store(frame, name, value)
            return case.guard is None or as_bool(condition(frame, case.guard))

        chosen = matches(frame, case.pattern, subject, bindings)
        if bindings or case.guard is not None:
            chosen = truth(flow.choose(frame, chosen, bind_and_test, lambda: False))
        body = partial(run_block, frame, case.body, live)
        return flow.branch(frame, chosen, body, lambda: from_case(position + 1))

    return from_case(0)


@on(ast.With)
def _with(frame: Frame, node: ast.With, start: int = 0) -> Outcome:
    """Kernels issue no floating-point warnings, so `np.errstate` only keeps them from raising."""
    context, quiet, suppressed = current(), dict[Any, str](), list[Any]()
    after = frame.scope.live_after[node]
    body = partial(run_block, frame, node.body, after)
    for position, item in enumerate(node.items[start:], start):
        made = item.context_expr if isinstance(item.context_expr, ast.Call) else None
        manager = made and item.optional_vars is None and evaluate(frame, made.func)
        if made and manager is contextlib.suppress and not made.keywords:
            suppressed += evaluate(frame, ast.copy_location(ast.Tuple(made.args), made))
        elif made and manager is np.errstate and _ignores(frame, made):
            given = {each.arg: evaluate(frame, each.value) for each in made.keywords}
            quiet |= (
                dict.fromkeys(np.geterr() if "all" in given else (), given.pop("all", "")) | given
            )
        elif manager is np.errstate or manager is contextlib.suppress:
            raise unknown_manager()
        else:
            from pydsl.frontend.exceptions import managing

            body = partial(managing, frame, item, partial(_with, frame, node, position + 1), after)
            break
    if suppressed:
        from pydsl.frontend.exceptions import suppressing

        body = partial(suppressing, frame, tuple(suppressed), body, after)
    outer = context.options
    raises = tuple(pair for pair in outer.raises if pair[0] not in quiet)
    context.options = dataclasses.replace(
        outer, raises=raises, quiet=(*(dict(outer.quiet) | quiet).items(),)
    )
    try:
        return body()
    finally:
        context.options = outer


def _ignores(frame: Frame, errstate: ast.Call) -> bool:
    return all(evaluate(frame, each.value) in ("ignore", "warn") for each in errstate.keywords)


@on(ast.For, ast.While)
def _loop(frame: Frame, node: ast.For | ast.While) -> Outcome:
    facts = frame.scope.loop_facts(node)
    head = frame.scope.live_at_head[node]
    name = getattr(node.target, "id", None) if isinstance(node, ast.For) else None
    iterable = evaluate(frame, node.iter) if isinstance(node, ast.For) else None
    carried = _carried(frame, facts.assigned, head | frame.pinned)
    is_left = frame.may_be_left and not frame.scope.yields.isdisjoint(ast.walk(node))
    loop = loops.LoopSyntax(node, carried, facts.may_break or facts.may_return or is_left, name)

    def body(item: Any = None) -> Outcome:
        frame.loops.append(node)
        try:
            if isinstance(node, ast.For):
                assign(frame, node.target, item)
            outcome = run_block(frame, node.body, head, is_tail=True)
            return flow.land(frame, outcome, ("continue", node))
        finally:
            frame.loops.pop()

    if isinstance(node, ast.While):
        step = assuming(frame, node.test, True, body)
        outcome = loops.while_true(frame, loop, lambda: condition(frame, node.test), step)
    else:
        _check_generator(frame, node, iterable, facts.assigned)
        outcome = loops.for_each(frame, loop, iterable, body)
    after = frame.scope.live_after[node]
    if node.orelse or facts.may_break:
        outcome = flow.proceed(frame, outcome, lambda: run_block(frame, node.orelse, after))
    return flow.land(frame, outcome, ("break", node))


def _carried(frame: Frame, assigned: Names, live: Names) -> list[Hashable]:
    keys = [frame.key(name) for name in sorted(assigned)]
    carried = [key for key in keys if key in live or isinstance(key, Cell)]
    cells = [*frame.cells.values(), *frame.shared()]
    volatile = [cell for cell in cells if isinstance(cell, Cell) and cell.volatile]
    return list(dict.fromkeys([*carried, *volatile]))


def _check_generator(frame: Frame, node: ast.For, iterable: Any, assigned: Names) -> None:
    if isinstance(iterable, Generated) and not frame.is_ours:
        generators = [n for n in ast.walk(node.iter) if isinstance(n, ast.comprehension)]
        own = {n.id for g in generators for n in ast.walk(g.target) if isinstance(n, ast.Name)}
        # An expression's first iterable, like a call's arguments, is evaluated before the loop.
        lazy = [n for n in ast.walk(node.iter) if isinstance(n, ast.GeneratorExp)]
        later = [x for n in lazy for x in (n.elt, *n.generators[0].ifs, *n.generators[1:])]
        if changed := assigned & (reads(*later) - own):
            raise CompileError(
                f"the loop assigns `{min(changed)}`, which its generator expression reads",
                help="write the generator's loops out",
            )


@on(ast.Break, ast.Continue)
def _jump(frame: Frame, node: ast.Break | ast.Continue) -> Outcome:
    loop = frame.loops[-1]
    if isinstance(node, ast.Break):
        return {("break", loop): Path(frame.surviving(frame.scope.live_after[loop]))}
    return {("continue", loop): Path(frame.surviving(frame.scope.live_at_head[loop]))}


@on(ast.Return)
def _return(frame: Frame, node: ast.Return) -> Outcome:
    value = None if node.value is None else evaluate(frame, node.value)
    value = value if frame.is_ours else kept(value, is_last_use=True)
    frame.assignments.setdefault(RESULT, []).append((location(), value))
    return _returning(frame, value)


def _returning(frame: Frame, value: Any) -> Outcome:
    pinned = {name: frame.variables.get(name, UNBOUND) for name in sorted(frame.pinned)}
    return {RETURN: Path(frame.shared() | pinned | {RESULT: value})}


@on(ast.Raise)
def _raise(frame: Frame, node: ast.Raise) -> Outcome:
    if node.exc is None:
        if not frame.handling:
            raise CompileError(
                "a bare `raise` can be compiled only in an `except` clause",
                help="name the exception",
            )
        py.Reraise(frame.handling[-1].value)
        return {}
    exception = present(evaluate(frame, node.exc))
    cause = UNBOUND if node.cause is None else evaluate(frame, node.cause)
    exception = _instance(exception)
    if frame.is_generator and issubclass(class_of(exception), StopIteration):
        raise CompileError("a generator cannot raise `StopIteration`", help="use `return`")
    cause = cause if cause is None or cause is UNBOUND else _instance(cause)
    if isinstance(exception, Thrown) and (
        cause is UNBOUND or (cause is None and not frame.handling)
    ):
        throw(exception)
    else:
        from pydsl.frontend.exceptions import raise_chained

        raise_chained(exception, cause)
    return {}


def _instance(exception: Any) -> Any:
    if isinstance(exception, type):
        exception = call(exception)
    if isinstance(exception, BaseException):
        raise CompileError(
            "an exception made outside the kernel cannot be raised", help="make it in the `raise`"
        )
    if not (is_optional(exception) or issubclass(class_of(exception), BaseException)):
        fail(TypeError, "exceptions must derive from BaseException")
    return exception


@on(ast.Try)
def _try(frame: Frame, node: ast.Try) -> Outcome:
    from pydsl.frontend.exceptions import compile_try

    return compile_try(frame, node, run_block)


@on(ast.Assert)
def _assert(frame: Frame, node: ast.Assert) -> Outcome | None:
    if not __debug__:
        return None

    def complain() -> Outcome:
        message = () if node.msg is None else (evaluate(frame, node.msg),)
        throw(Thrown(AssertionError, message))
        return {}

    holds = condition(frame, node.test)
    go_on = assuming(frame, node.test, True, lambda: flow.fall_through(frame))
    return flow.branch(frame, holds, go_on, complain)
