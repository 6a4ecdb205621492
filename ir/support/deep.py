"""Recursion that does not exhaust Python's stack.

Python counts frames for each thread, so a recursion that has gone deep carries on in a fresh
thread while the old one waits. The process's recursion limit is never touched.
"""

from __future__ import annotations

import contextvars
import functools
import threading
from collections.abc import Callable
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

# One level takes up to a dozen frames, which leaves most of the default 1,000 to the caller.
LEVELS_PER_THREAD = 32
MAX_LEVELS = 20_000
STACK_SIZE = 1 << 23
"""Of a fresh thread, however little the program gives its own."""


class TooDeepError(Exception):
    """A recursion passed `MAX_LEVELS`. Entry points turn this into their own located error."""


class _Depth(threading.local):
    here = 0
    above = 0


_depth = _Depth()


def deep(function: Callable[P, R]) -> Callable[P, R]:
    """Let a recursive function nest up to `MAX_LEVELS` deep."""

    @functools.wraps(function)
    def descend(*args: P.args, **kwargs: P.kwargs) -> R:
        here = _depth.here
        if here >= LEVELS_PER_THREAD:
            return _on_fresh_stack(
                functools.partial(function, *args, **kwargs), _depth.above + here
            )
        _depth.here = here + 1
        try:
            return function(*args, **kwargs)
        finally:
            _depth.here = here

    return descend


def _on_fresh_stack(work: Callable[[], R], above: int) -> R:
    if above >= MAX_LEVELS:
        raise TooDeepError(f"nesting is deeper than {MAX_LEVELS:,} levels")
    context = contextvars.copy_context()
    answer: list[R] = []
    failure: list[BaseException] = []

    is_restored = threading.Event()

    def run() -> None:
        is_restored.wait()
        _depth.above = above
        try:
            answer.append(context.run(work))
        except BaseException as error:
            failure.append(error)

    thread = threading.Thread(target=run, name="ir-deep", daemon=True)
    setting = threading.stack_size(STACK_SIZE)
    try:
        thread.start()
    except RuntimeError:
        raise TooDeepError(f"there is no room for more than {above:,} levels of nesting") from None
    finally:
        threading.stack_size(setting)
        is_restored.set()
    thread.join()
    if failure:
        raise failure.pop()
    return answer[0]
