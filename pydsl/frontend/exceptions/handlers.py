"""`try` with its clauses, and `contextlib.suppress`."""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Any

from dialects import py
from ir import builder
from pydsl.frontend import flow, variables
from pydsl.frontend.exceptions.caught import Caught, flattened, is_instance
from pydsl.frontend.exceptions.protection import protect
from pydsl.frontend.flow import NEXT, RESULT, Code, Outcome, Path
from pydsl.frontend.frames import Frame
from pydsl.frontend.scopes import NOTHING, Names
from pydsl.frontend.values import UNBOUND
from pydsl.frontend.walking import evaluate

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
            handler = partial(_handle, frame, error, partial(_naming, frame, clause, error, body))
            otherwise = partial(from_clause, position + 1, error)
            return flow.branch(frame, is_instance(error, classes), handler, otherwise)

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
        return flow.branch(
            frame, is_instance(error, flattened(classes)), go_on, partial(_reraise, error)
        )

    return protect(frame, body, dispatch, needed=_keys(frame, after))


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


def _finally(frame: Frame, body: Code, final: Code, reads: Names) -> Outcome:
    """The `finally` clause is compiled for each way in which the rest can end."""

    # A `return` drops the counters of the loops around it, which the clause may yet continue.
    counters = {key: value for key, value in frame.variables.items() if isinstance(key, tuple)}

    def pinned_body() -> Outcome:
        with _pinning(frame, reads):
            return body()

    def on_failure(error: Caught) -> Outcome:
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
