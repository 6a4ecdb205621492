"""The lock under which one thread at a time compiles and loads code, and a stack for that work."""

from __future__ import annotations

import contextlib
import contextvars
import functools
import threading
from collections.abc import Callable, Iterator
from typing import Any, ParamSpec, TypeVar

from pydsl import system

P = ParamSpec("P")
R = TypeVar("R")

MIN_STACK = 1 << 20
"""Enough for the compiler and LLVM, which seldom use a tenth of it."""
LARGE_STACK = 1 << 23


class _Compiling(threading.local):
    lock = threading.RLock()
    """A thread that works for the lock's holder has one of its own in place of this."""
    stack_size = 0

    # As properties these add no Python frame, in which a Ctrl-C could leave the lock held.
    @property
    def __enter__(self) -> Any:
        return self.lock.__enter__

    @property
    def __exit__(self) -> Callable[..., None]:
        return self.lock.__exit__


compiling = _Compiling()

# A child must not inherit a compiler that another thread is in the middle of using.
system.at_fork(
    before=lambda: compiling.lock.acquire(),
    after_in_parent=lambda: compiling.lock.release(),
    after_in_child=lambda: compiling.lock.release(),
)


@contextlib.contextmanager
def large_stacks() -> Iterator[None]:
    """Threads that start in this block get the stack that we need, whatever the user's get."""
    setting = threading.stack_size(LARGE_STACK)
    try:
        yield
    finally:
        threading.stack_size(setting)


def needs_stack(function: Callable[P, R]) -> Callable[P, R]:
    """If the calling thread's stack is small, run the function on another thread."""

    @functools.wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        if not compiling.stack_size:
            compiling.stack_size = len(system.stack_bounds()) or MIN_STACK
        if compiling.stack_size >= MIN_STACK:
            return function(*args, **kwargs)
        return _on_large_stack(functools.partial(function, *args, **kwargs))

    return run


def _on_large_stack(work: Callable[[], R]) -> R:
    context, is_restored = contextvars.copy_context(), threading.Event()
    results: list[R] = []
    errors: list[BaseException] = []

    def serve() -> None:
        is_restored.wait()  # Or a thread that this one starts could restore our setting.
        compiling.lock, compiling.stack_size = threading.RLock(), LARGE_STACK
        try:
            results.append(context.run(work))
        except BaseException as error:
            errors.append(error)

    thread = threading.Thread(target=serve, name="pydsl-compiler", daemon=True)
    with compiling:
        with large_stacks():
            thread.start()
        is_restored.set()
        thread.join()
    if errors:
        raise errors.pop()
    return results[0]
