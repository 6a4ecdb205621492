"""Generator functions, whose bodies are compiled into the loops that consume them.

At each `yield` the consumer's body is compiled in place. The variables that its loop carries pass
through the generator's own loops as cells, and its jumps leave those loops as exits of their own.
So do its exceptions, if the generator has handlers that must not see them.
"""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from typing_extensions import override

from dialects import py, ub
from ir.core import Value
from ir.support.records import frozen_record
from pydsl.errors import CompileError
from pydsl.frontend import flow, loops
from pydsl.frontend.context import call, current
from pydsl.frontend.flow import NEXT, RESULT, RETURN, Code, Outcome, Path
from pydsl.frontend.frames import Cell, Closure, Frame, Variables, innermost
from pydsl.frontend.iterables import Generated, iterate, suspended
from pydsl.frontend.scopes import NOTHING, scope_of, sees_closing
from pydsl.frontend.source import is_ours
from pydsl.frontend.statements import run_block
from pydsl.frontend.values import UNBOUND

MAX_YIELDS = 8
"""A generator with more is suspended, since each would need a copy of the consumer's body."""

Running = Callable[[Frame, dict[str, Any]], contextlib.AbstractContextManager[None]]


@frozen_record
class GeneratorCall(Generated):
    """What calling a generator function gives. Nothing of its body has been compiled yet."""

    function: Closure
    arguments: dict[str, Any]
    running: Running
    """Binds the arguments in a frame, and keeps the function on the stack of calls."""
    stack: list[Closure]

    def held(self) -> tuple[Any, ...]:
        return tuple(self.arguments.values())

    @override
    def is_users(self) -> bool:
        return not is_ours(self.function.outermost)

    @override
    def unpacked(self, count: int) -> tuple[Any, ...]:
        items: Any = iterate(call(suspended, self))
        found: tuple[Any, ...] = items.unpacked(count)
        return found

    @override
    def run(self, frame: Frame, loop: loops.LoopSyntax, body: loops.Body) -> Outcome:
        if _count_yields(self.function) > MAX_YIELDS and loop.name != SUSPENDING:
            return loops.for_each(frame, loop, call(suspended, self), body)
        return self._inline(frame, loop, body, wants_result=False)

    @override
    def delegate(self, frame: Frame, loop: loops.LoopSyntax, body: loops.Body) -> Outcome:
        return self._inline(frame, loop, body, wants_result=True)

    def _inline(
        self, frame: Frame, loop: loops.LoopSyntax, body: loops.Body, wants_result: bool
    ) -> Outcome:
        own, entry = Frame.start(self.function), frame.variables
        is_guarded = _has_guarded_yields(own)
        outer_handled = _handled() if is_guarded else None
        carriers = {
            key: Cell(str(getattr(key, "name", key)), True)
            for key in loop.carried
            if not isinstance(key, Cell)
        }

        def from_consumer(variables: Variables) -> Variables:
            shared = {key: value for key, value in variables.items() if isinstance(key, Cell)}
            return shared | {cell: variables.get(key, UNBOUND) for key, cell in carriers.items()}

        def to_consumer(variables: Variables) -> Variables:
            private = {
                *carriers.values(),
                *set(own.cells.values()) - set(self.function.cells.values()),
            }
            shared = {
                k: v for k, v in variables.items() if isinstance(k, Cell) and k not in private
            }
            return entry | shared | {key: variables[cell] for key, cell in carriers.items()}

        def at_yield(item: Any) -> Outcome:
            before = own.variables
            frame.variables = to_consumer(before)
            with self._paused(frame):
                code = partial(flow.attempt, partial(body, item))
                outcome = code() if outer_handled is None else _apart(frame, code, outer_handled)
            if NEXT in outcome:
                # A handler of the generator's must find these as the consumer has left them.
                for key, cell in carriers.items():
                    for watch in current().watchers:
                        watch(own, cell, outcome[NEXT].variables.get(key, UNBOUND))
            return {
                NEXT if exit == NEXT else (self, exit): path._replace(
                    variables=before | from_consumer(path.variables)
                    if exit == NEXT
                    else path.variables
                )
                for exit, path in outcome.items()
            }

        own.variables, own.at_yield, own.may_be_left = (
            from_consumer(entry),
            at_yield,
            loop.may_jump_out or is_guarded,
        )
        own.caller = frame
        with _inside(own), self.running(own, self.arguments):
            outcome = run_block(own, own.scope.body, NOTHING)
            for exit in {NEXT, RETURN} & outcome.keys():
                variables = dict(outcome[exit].variables)
                result = variables.pop(RESULT, None)
                variables |= {RESULT: result} if wants_result else {}
                outcome[exit] = Path(variables, outcome[exit].taken)
            outcome = flow.land(own, outcome, RETURN)
        if NEXT in outcome:
            variables, taken = outcome[NEXT]
            result = {RESULT: variables[RESULT]} if wants_result else {}
            outcome[NEXT] = Path(to_consumer(variables) | result, taken)
        outcome = {NEXT if exit == NEXT else exit[1]: path for exit, path in outcome.items()}  # type: ignore[index]
        return flow.proceed(frame, outcome, partial(_raise_again, frame), _RAISED)

    @contextlib.contextmanager
    def _paused(self, consumer: Frame) -> Iterator[None]:
        """A call of the same function in the consumer's body is no recursion."""
        place = max(k for k, each in enumerate(self.stack) if each is self.function)
        inner, self.stack[place:] = self.stack[place:], []
        try:
            with _inside(consumer):
                yield
        finally:
            self.stack[place:] = inner


SUSPENDING = "yielded"
"""The variable of the loop that drains an iterator which is being suspended."""


@contextlib.contextmanager
def _inside(frame: Frame) -> Iterator[None]:
    token = innermost.set(frame)
    try:
        yield
    finally:
        innermost.reset(token)


def _count_yields(function: Closure) -> int:
    return len(scope_of(function.node).yields)


def _has_guarded_yields(frame: Frame) -> bool:
    """Whether a `try` holds a `yield`. Code that would run when it is closed is refused."""
    found = False
    for statement in (inner for top in frame.scope.body for inner in ast.walk(top)):
        if isinstance(statement, ast.Try | ast.With):
            is_open = isinstance(statement, ast.Try) and not statement.finalbody
            guarded = [*statement.body, *statement.handlers] if is_open else [statement]  # type: ignore[union-attr]
            for inner in frame.scope.yields & {n for top in guarded for n in ast.walk(top)}:
                found = True
                if not is_open or sees_closing(statement.handlers):  # type: ignore[union-attr]
                    raise CompileError(
                        "a `yield` cannot be compiled under `with`, `finally`, or an `except` "
                        "that would catch `GeneratorExit`",
                        frame.location(inner),
                        help="compute the item inside, and yield it after",
                    )
    return found


_RAISED = ("raised",)
"""The exit, and the variable, by which a consumer's exception passes its generator's handlers."""


def _handled() -> Value:
    """The exception that is being handled here, if any."""
    found = py.Handle(ub.Poison(py.EXCEPTION).result).result
    py.Handle(found)
    return found


def _apart(frame: Frame, body: Code, handled: Value) -> Outcome:
    from pydsl.frontend.exceptions import Caught, protect

    def leave(error: Caught) -> Outcome:
        return {_RAISED: Path({_RAISED: error})}

    return protect(frame, body, leave, handling=Caught(handled))


def _raise_again(frame: Frame) -> Outcome:
    py.Reraise(frame.variables[_RAISED].value)
    return {}
