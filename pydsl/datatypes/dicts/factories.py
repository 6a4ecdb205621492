"""The factory of a `defaultdict`, which may be a lambda or a function that the kernel defines.

Python may be given the dict, and must then make that function again. So the dict holds a tuple of
its `Definition` and the values of the variables that it reads, which must not be assigned again.
"""

from __future__ import annotations

from typing import Any

from pydsl.datatypes.functions import closures
from pydsl.errors import CompileError
from pydsl.frontend.boxes import primitives as box
from pydsl.frontend.context import call
from pydsl.frontend.frames import Closure

_ADVICE = "use `d.setdefault(key, value)` on a plain dict"


@box.step
def stored(factory: Any) -> Any:
    if not isinstance(factory, Closure):
        return factory
    if factory.held():
        raise CompileError("the factory of a defaultdict cannot have defaults", help=_ADVICE)
    captured = closures.captures(factory)
    for cell, value in captured.items():
        if cell.is_boxed or closures.may_change(factory, cell, value):
            raise CompileError(
                f"the factory of this defaultdict reads `{cell.name}`, which may be assigned later",
                help=_ADVICE,
            )
    return closures.definition_of(factory), *captured.values()


@box.step
def produce(factory: Any) -> Any:
    """Call what `stored` gave."""
    if isinstance(factory, tuple):
        return closures.call_capturing(factory[0].closure, factory[1:])
    return call(factory)
