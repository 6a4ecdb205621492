"""String arguments as run-time values, so that one version serves all their values.

A *mode* stays a constant, and its branches fold: that is a string which the kernel tests against
constants, and does not otherwise look into. A translation with constants shows which are which.
"""

from __future__ import annotations

import ast
import contextlib
import operator
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from dialects.py.attributes import PARALLEL
from pydsl.errors import CompileError
from pydsl.frontend import registry
from pydsl.frontend.frames import innermost
from pydsl.frontend.values import Bound, Symbolic, parts

if TYPE_CHECKING:
    from pydsl.frontend.translation import Program

MAX_STRINGS = 64
"""If there are more among the arguments, as in a long tuple, they are constants."""
_MAX_MODE = 256
_MAX_SUSPECTS = 6
_TESTS = (operator.eq, operator.ne, operator.contains, "startswith", "endswith")
_NORMALISING = ("lower", "upper", "casefold", "strip", str)
_SHOWING = (print, repr, format, bool, operator.truth, operator.not_)
_IGNORING = (isinstance, type, operator.is_, operator.is_not)


class _IsTextError(CompileError):
    """To go on with a constant would unroll a loop over it, or fold much text, for nothing."""


class StringUses:
    """What a translation does with the arguments' strings, which it knows by their numbers."""

    def __init__(self, strings: dict[int, str]) -> None:
        self._sources: dict[int, tuple[str, set[int]]] = {}
        """By `id`: each string, or one that was made from it, with the numbers behind it."""
        for number, string in strings.items():
            self.inherit(string, {number})
        self._long = {number for number, text in strings.items() if len(text) > _MAX_MODE}
        self.tested: set[int] = set()
        self.shown: set[int] = set()
        self.processed: set[int] = set()

    def _behind(self, *values: Any) -> set[int]:
        found = (self._sources.get(id(part)) for part in parts(values))
        return {number for source in found if source for number in source[1]}

    def show(self, *values: Any) -> None:
        self.shown |= self._behind(*values)

    def note_call(self, callee: Any, args: tuple[Any, ...]) -> set[int]:
        """`args` has the keyword arguments too. Gives the numbers to `inherit` to the result."""
        if isinstance(callee, Bound):
            callee, args = callee.function, (callee.receiver, *args)
        if isinstance(receiver := getattr(callee, "__self__", None), str):
            callee, args = callee.__name__, (receiver, *args)
        if not (numbers := self._behind(*args)) or _is_among(callee, _IGNORING):
            return set()
        if (callee is iter and isinstance(args[0], str)) or numbers & self._long:
            raise _IsTextError("this string argument is needed at run time")
        is_subscript = callee is operator.getitem
        if _is_among(callee, _NORMALISING) or (is_subscript and isinstance(args[0], str)):
            self.shown |= numbers
            return numbers
        if _is_among(callee, _TESTS) and self._has_literal(args):
            self.tested |= numbers
        elif _is_among(callee, _SHOWING) or _is_exception(callee) or _formats(callee, args):
            self.shown |= numbers
        elif isinstance(callee, str) or registry.lookup(callee) or callee in (ord, chr):
            is_key = is_subscript or callee is getattr or isinstance(args[0], dict)
            if is_key or registry.is_numpy(callee) or isinstance(args[0], Symbolic):
                self.tested |= self._behind(*args[is_subscript:])
            elif isinstance(callee, str) or any(
                self._behind(a) for a in args if isinstance(a, str)
            ):
                self.processed |= numbers
        return set()

    def inherit(self, result: Any, numbers: set[int]) -> None:
        if numbers and isinstance(result, str):
            self._sources.setdefault(id(result), (result, set()))[1].update(numbers)

    def _has_literal(self, operands: Iterable[Any]) -> bool:
        """Python may well have made one object of an argument and an equal literal."""
        node = innermost.get().node
        written = (n.value for n in ast.walk(node) if isinstance(n, ast.Constant)) if node else ()
        others = (part for part in parts(tuple(operands)) if id(part) not in self._sources)
        return any(not isinstance(part, int) for part in (*others, *written))

    def texts(self) -> frozenset[int]:
        return frozenset(self.processed | (self.shown - self.tested))


watching: ContextVar[StringUses | None] = ContextVar("uses of strings", default=None)


def _is_among(callee: Any, functions: Sequence[Any]) -> bool:
    return callee in functions if isinstance(callee, str) else any(callee is f for f in functions)


def _is_exception(callee: Any) -> bool:
    return isinstance(callee, type) and issubclass(callee, BaseException)


def _formats(callee: Any, args: tuple[Any, ...]) -> bool:
    """Whether it puts strings into a message."""
    is_template = getattr(callee, "__name__", None) == "format_template"
    return is_template or _is_among(callee, (operator.add, operator.iadd, operator.mod))


def with_fewest_modes(
    strings: dict[int, str],
    as_constants: Callable[[StringUses | None], Program | None],
    with_boxes: Callable[[frozenset[int]], Program],
    is_forced: bool,
) -> Program:
    """Translate, with as run-time values those of the strings that are no modes, and can be.

    `as_constants` gives None if it needs boxes. `is_forced` takes no string for a mode.
    """
    uses, texts, constant = StringUses(strings), frozenset(strings), None
    if not is_forced and (constant := as_constants(uses)) is not None:
        uses.show(*constant.result.objects())
        texts = uses.texts()
        # Threads share no strings, so a constant is worth its versions here.
        if not texts or any(PARALLEL in op.attributes for op in constant.module.walk()):
            return constant
    suspects = sorted(texts)[:_MAX_SUSPECTS]
    choices = [texts, texts - (uses.tested - uses.processed), *(texts - {n} for n in suspects)]
    for chosen in filter(None, dict.fromkeys(choices)):
        with contextlib.suppress(CompileError):
            return with_boxes(chosen)
    return constant or as_constants(None) or with_boxes(frozenset())
