"""Python's side of the exceptions that compiled code catches: their classes, and their chains."""

from __future__ import annotations

import builtins
import sys
from collections.abc import Iterator, Mapping
from types import FunctionType
from typing import Any

_BUILTINS = sorted(
    {
        cls
        for cls in vars(builtins).values()
        if isinstance(cls, type) and issubclass(cls, BaseException) and cls.__module__ == "builtins"
    },
    key=lambda cls: cls.__name__,
)
_NUMBERS = {cls.__name__: number for number, cls in enumerate(_BUILTINS, 1)}
_READ_ARGUMENTS = (OSError, UnicodeError, SyntaxError, BaseExceptionGroup)
"""Making one of these may fail, or give a subclass."""


def class_number(name: str | int) -> int:
    """The place in `ExceptionClasses` of a builtin, by its name, or of a capture. 0 is no class."""
    return _NUMBERS.get(name, 0) if isinstance(name, str) else 1 + len(_BUILTINS) + name


def _if_plain(cls: Any) -> Any:
    """A class, if nobody can tell when an instance is made; or else None."""
    if cls is None or issubclass(cls, _READ_ARGUMENTS):
        return None
    makers = cls.__new__, cls.__init__, type(cls).__call__
    return None if any(isinstance(maker, FunctionType) for maker in makers) else cls


_PLAIN_BUILTINS = tuple(map(_if_plain, _BUILTINS))


class ExceptionClasses:
    """The classes that code knows by number. The run-time library reads these slots."""

    __slots__ = ("classes", "plain")

    def __init__(self, captured: Mapping[int, Any]) -> None:
        own = [captured.get(index) for index in range(max(captured, default=-1) + 1)]
        self.classes = (None, *_BUILTINS, *own)
        self.plain = (None, *_PLAIN_BUILTINS, *map(_if_plain, own))


def _contexts(error: BaseException | None) -> Iterator[BaseException]:
    """An exception, its context and so on, short of the one that the kernel's caller handles."""
    seen = {id(None), id(sys.exception())}
    while id(error) not in seen:
        assert error is not None
        seen.add(id(error))
        yield error
        error = error.__context__


def add_context(error: BaseException, handled: BaseException) -> None:
    """Note that Python raised an exception, perhaps with a chain of its own, during a handler."""
    chain = list(_contexts(error))
    if chain and not any(each is handled for each in chain):
        set_context(chain[-1], handled)


def set_context(error: BaseException, handled: BaseException) -> None:
    """What `raise error` does while another is handled. Like Python, it breaks any cycle."""
    if error is not handled:
        for each in _contexts(handled):
            if each.__context__ is error:
                each.__context__ = None
        error.__context__ = handled
