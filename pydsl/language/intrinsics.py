"""`@intrinsic`: a way from a kernel down to the builder."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any


class Intrinsic:
    """A function that runs while a kernel is compiled, and emits the ops of its own call."""

    def __init__(self, emit: Callable[..., Any], plain: Callable[..., Any] | None) -> None:
        functools.update_wrapper(self, emit)
        self._emit = emit
        self._plain = plain

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._plain is None:
            name = self._emit.__name__
            raise TypeError(
                f"`{name}` works only in a kernel, unless `@intrinsic` is given `plain=`"
            )
        return self._plain(*args, **kwargs)


def intrinsic(
    emit: Callable[..., Any] | None = None, /, *, plain: Callable[..., Any] | None = None
) -> Any:
    """Let kernels call a function that builds ops. It takes and returns `ir.Value`s.

    A parameter annotated `Const` gets the Python object instead. `plain` is what the function
    does when plain Python calls it.
    """
    return functools.partial(Intrinsic, plain=plain) if emit is None else Intrinsic(emit, plain)
