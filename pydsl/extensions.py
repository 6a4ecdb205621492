"""How users teach the compiler new functions."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any, TypeVar

from pydsl.frontend import registry
from pydsl.runtime import footprint

F = TypeVar("F", bound=Callable[..., Any])

# The library registers its rules first, so that the user's win.
importlib.import_module("pydsl.library")


def implements(*targets: Any) -> Callable[[F], F]:
    """Compile the decorated function wherever a kernel calls one of `targets`."""

    def register(function: F) -> F:
        footprint.extensions.extend([function, *targets])
        return registry.implements(*targets)(function)

    return register
