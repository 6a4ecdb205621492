"""`try` with its clauses, and the context managers that may see an exception."""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Any

from dialects import py
from ir import builder
from ir.core import Value
from pydsl.errors import CompileError
from pydsl.frontend import flow, variables
from pydsl.frontend.context import call
from pydsl.frontend.exceptions.caught import Caught, flattened, is_instance
from pydsl.frontend.exceptions.protection import protect
from pydsl.frontend.flow import NEXT, RESULT, Code, Outcome, Path
from pydsl.frontend.frames import Cell, Frame
from pydsl.frontend.numbers import every, opposite, truth
from pydsl.frontend.outside import class_member, load_attribute
from pydsl.frontend.raising import fail
from pydsl.frontend.scopes import NOTHING, Names
from pydsl.frontend.syntax import unknown_manager
from pydsl.frontend.values import UNBOUND, class_of
from pydsl.frontend.walking import assign, evaluate
from pydsl.language.captures import MISSING, has_plain_instances

RunBlock = Callable[[Frame, Sequence[ast.stmt], Names], Outcome]
"""`statements.run_block`, whose module imports this one."""


def compile_try(frame: Frame, node: ast.Try, run: RunBlock) -> Outcome:
    scope = frame.scope
    after = scope.live_after[node]

    def from_clause(position: int, error: Caught) -> Outcome:
        if position == len(node.handlers):
            return _reraise(error)
        clause = node.handlers[position]
        with builder.located(frame.location(clause)):
            classes = BaseException if clause.type is None else evaluate(frame, clause.type)
            body = partial(run, frame, clause.body, after)
            named = Caught(error.value, classes=flattened(classes))
            handler = partial(_handle, frame, error, partial(_naming, frame, clause, named, body))
            otherwise = partial(from_clause, position + 1, error)
            return flow.branch(frame, _catches(error, classes), handler, otherwise)

    def with_handlers() -> Outcome:
        body = partial(run, frame, node.body, scope.live_after[node.body[-1]])
        if not node.handlers:
            return body()
        go_on = partial(flow.proceed, frame, code=partial(run, frame, node.orelse, after))
        needed = _keys(frame, scope.live_in_handlers[node])
        return protect(frame, body, partial(from_clause, 0), go_on, needed)

    if not node.finalbody:
        return with_handlers()
    final = partial(run, frame, node.finalbody, after)
    return _finally(frame, with_handlers, final, scope.live_in_finally[node])


def suppressing(frame: Frame, classes: tuple[Any, ...], body: Code, after: Names) -> Outcome:
    """`with contextlib.suppress(*classes)`."""

    def dispatch(error: Caught) -> Outcome:
        go_on = partial(_surviving, frame, after)
        is_caught = _catches(error, flattened(classes))
        return flow.branch(frame, is_caught, go_on, partial(_reraise, error))

    return protect(frame, body, dispatch, needed=_keys(frame, after))


def managing(frame: Frame, item: ast.withitem, body: Code, after: Names) -> Outcome:
    """`with` on an instance of a Python class."""
    try:
        manager = evaluate(frame, item.context_expr)
    except CompileError as error:
        raise error if error.notes else unknown_manager() from None
    if not has_plain_instances(cls := class_of(manager)):
        raise unknown_manager()
    enter, leave = (class_member(manager, name) for name in ("__enter__", "__exit__"))
    if enter is MISSING or leave is MISSING:
        fail(TypeError, f"'{cls.__name__}' object does not support the context manager protocol")
    entered = call(enter, manager)

    def managed() -> Outcome:
        if item.optional_vars is not None:
            assign(frame, item.optional_vars, entered)
        return body()

    def final() -> Outcome:
        call(leave, manager, None, None, None)
        return flow.fall_through(frame)

    def swallow(error: Caught) -> Outcome:
        details = call(type, error), error, load_attribute(error, "__traceback__")
        go_on, give_up = partial(_surviving, frame, after), partial(_reraise, error)
        return flow.branch(frame, truth(call(leave, manager, *details)), go_on, give_up)

    return _finally(frame, managed, partial(flow.attempt, final), after, swallow)


def _catches(error: Caught, classes: Any) -> bool | Value:
    """A refusal that comes only at run time is no exception of the program's."""
    matches = is_instance(error, classes)
    if {Exception, BaseException}.isdisjoint(flattened(classes)):
        return matches
    return every([matches, opposite(is_instance(error, CompileError))])


def _surviving(frame: Frame, live: Names) -> Outcome:
    return {NEXT: Path(frame.surviving(live))}


def _keys(frame: Frame, live: Names) -> set[Hashable]:
    """Those of the live variables, and of all that other functions may read."""
    return {*live, *frame.pinned, *frame.cells.values(), *frame.shared()}


def _reraise(error: Caught) -> Outcome:
    py.Reraise(error.value)
    return {}


def _handle(frame: Frame, error: Caught, code: Code) -> Outcome:
    frame.handling.append(error)
    try:
        return protect(frame, code, _reraise, handling=error)
    finally:
        frame.handling.pop()


def _naming(frame: Frame, clause: ast.ExceptHandler, error: Caught, body: Code) -> Outcome:
    """The name after `as` is unbound again however the clause ends."""
    if clause.name is None:
        return body()
    key = frame.key(clause.name)
    if isinstance(key, Cell) and key.is_boxed:
        raise CompileError(f"`{clause.name}` is shared with a closure", help="use another name")
    variables.store(frame, clause.name, UNBOUND)
    frame.variables[key] = error
    return {
        exit: path._replace(variables=path.variables | {key: UNBOUND})
        for exit, path in body().items()
    }


@contextlib.contextmanager
def _pinning(frame: Frame, names: Names) -> Iterator[None]:
    outer = frame.pinned
    frame.pinned = outer | names
    try:
        yield
    finally:
        frame.pinned = outer


def _finally(
    frame: Frame,
    body: Code,
    final: Code,
    reads: Names,
    handler: Callable[[Caught], Outcome] | None = None,
) -> Outcome:
    """The `finally` clause is compiled for each way in which the rest can end.

    A `handler` takes its place after an exception.
    """

    # A `return` drops the counters of the loops around it, which the clause may yet continue.
    counters = {key: value for key, value in frame.variables.items() if isinstance(key, tuple)}

    def pinned_body() -> Outcome:
        with _pinning(frame, reads):
            return body()

    def on_failure(error: Caught) -> Outcome:
        if handler is not None:
            return _handle(frame, error, partial(handler, error))
        return flow.proceed(frame, _handle(frame, error, final), partial(_reraise, error))

    def finish(exit: Hashable) -> Outcome:
        # An expression in the clause would overwrite the result.
        result = {RESULT: frame.variables.pop(RESULT)} if RESULT in frame.variables else {}
        frame.variables = counters | frame.variables
        names = frozenset(key for key in frame.variables if isinstance(key, str))
        with _pinning(frame, NOTHING if exit == NEXT else names):
            outcome = final()
        return flow.proceed(frame, outcome, lambda: {exit: Path(frame.variables | result)})

    def on_success(outcome: Outcome) -> Outcome:
        pending: Outcome = {("before_finally", exit): path for exit, path in outcome.items()}
        for exit in outcome:
            pending = flow.proceed(frame, pending, partial(finish, exit), ("before_finally", exit))
        return pending

    return protect(frame, pinned_body, on_failure, on_success, _keys(frame, reads))
