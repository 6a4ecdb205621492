"""Generator functions, whose bodies are compiled into the loops that consume them.

At each `yield` the consumer's body is compiled in place. The variables that its loop carries pass
through the generator's own loops as cells, and its jumps leave those loops as exits of their own.
"""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from typing_extensions import override

from ir.support.records import frozen_record
from pydsl.errors import CompileError
from pydsl.frontend import flow, loops
from pydsl.frontend.context import call
from pydsl.frontend.flow import NEXT, RETURN, Outcome, Path
from pydsl.frontend.frames import Cell, Closure, Frame, Variables, innermost
from pydsl.frontend.iterables import Generated, iterate, suspended, unknown_count
from pydsl.frontend.scopes import NOTHING, scope_of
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
    def unrolled(self) -> tuple[Any, ...]:
        raise unknown_count()

    @override
    def unpacked(self, count: int) -> tuple[Any, ...]:
        items: Any = iterate(call(suspended, self))
        found: tuple[Any, ...] = items.unpacked(count)
        return found

    @override
    def run(self, frame: Frame, loop: loops.LoopSyntax, body: loops.Body) -> Outcome:
        if _count_yields(self.function) > MAX_YIELDS and loop.name != SUSPENDING:
            return loops.for_each(frame, loop, call(suspended, self), body)
        own, entry = Frame.start(self.function), frame.variables
        _check_yields(own)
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
                outcome = flow.attempt(lambda: body(item))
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
            loop.may_jump_out,
        )
        own.caller = frame
        with _inside(own), self.running(own, self.arguments):
            outcome = flow.land(
                own, _without_result(run_block(own, own.scope.body, NOTHING)), RETURN
            )
        return {
            NEXT if exit == NEXT else exit[1]: Path(to_consumer(path.variables), path.taken)  # type: ignore[index]
            if exit == NEXT
            else path
            for exit, path in outcome.items()
        }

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


def _without_result(outcome: Outcome) -> Outcome:
    if RETURN in outcome:
        outcome[RETURN].variables.pop(flow.RESULT, None)
    return outcome


def _count_yields(function: Closure) -> int:
    return len(scope_of(function.node).yields)


def _check_yields(frame: Frame) -> None:
    """A handler around a `yield` would catch the consumer's exceptions, or run on `close`."""
    for statement in (inner for top in frame.scope.body for inner in ast.walk(top)):
        if isinstance(statement, ast.Try | ast.With):
            is_open = isinstance(statement, ast.Try) and not statement.finalbody
            guarded = [*statement.body, *statement.handlers] if is_open else [statement]  # type: ignore[union-attr]
            for inner in frame.scope.yields & {n for top in guarded for n in ast.walk(top)}:
                raise CompileError(
                    "a `yield` inside `try` or `with` cannot be compiled",
                    frame.location(inner),
                    help="compute the item inside, and yield it after",
                )
