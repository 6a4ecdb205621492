"""`print`, and the ways of making text for it and for `raise`."""

from __future__ import annotations

import functools
import operator
import re
import string
from typing import Any

from pydsl.errors import CompileError
from pydsl.frontend import text
from pydsl.frontend.context import call
from pydsl.frontend.raising import fail
from pydsl.frontend.registry import attributes, foldable, hands_on, primitive, rule
from pydsl.frontend.text import Text, concatenate, formatted
from pydsl.frontend.unions.output import write
from pydsl.frontend.values import Bound, active_heap, class_of

foldable(ord, chr)

_PERCENT = re.compile(r"%([%sr]|\+?\d*[di]|\+?\d*(?:\.\d+)?[efg])")
"""The conversions that `format` spells alike."""


@rule(print)
def _print(*values: Any, sep: Any = None, end: Any = None, flush: Any = False) -> None:
    if not all(part is None or issubclass(class_of(part), str) for part in (sep, end)):
        fail(TypeError, "sep and end must be None or a string")
    line = text.separated([text.formatted_at_once(x, "s") for x in values], _or(sep, " "))
    write(concatenate([line, _or(end, "\n")]))


def _or(given: Any, default: str) -> str | Text:
    return default if given is None else formatted(given, "s")


rule(str)(lambda value="": formatted(value, "s"))
rule(repr)(lambda value: formatted(value, "r"))
rule(format)(lambda value, spec="": formatted(value, "", spec))


@rule(operator.add, when=lambda a, b: isinstance(a, str | Text) and isinstance(b, str | Text))
def _concatenate(first: str | Text, second: str | Text) -> str | Text:
    return concatenate([first, second])


@rule(operator.mod, when=lambda template, _: isinstance(template, str))
def _percent_format(template: str, values: Any) -> str | Text:
    literals, specs = _PERCENT.split(template)[::2], _PERCENT.split(template)[1::2]
    remaining = list(values if isinstance(values, tuple) else [values])
    used = [spec for spec in specs if spec != "%"]
    is_plain = "%" not in "".join(literals) and len(remaining) == len(used)
    is_plain = is_plain and (isinstance(values, tuple) or class_of(values) is not tuple)
    pairs = zip(used, remaining, strict=False)
    if not is_plain or any(spec not in "sr" and class_of(x) is str for spec, x in pairs):
        return _in_cpython(str.__mod__, template, values)
    pieces: list[str | Text] = [literals[0]]
    for spec, literal in zip(specs, literals[1:], strict=True):
        if spec == "%":
            pieces.append("%")
        elif spec in ("s", "r"):
            pieces.append(formatted(remaining.pop(0), spec))
        else:
            number = call(int if spec[-1] in "di" else float, remaining.pop(0))
            pieces.append(formatted(number, "", spec.replace("i", "d")))
        pieces.append(literal)
    return concatenate(pieces)


def _in_cpython(method: Any, /, *args: Any, **kwargs: Any) -> str | Text:
    if not active_heap.get():
        raise CompileError("this format cannot be compiled", help="use an f-string")
    return formatted(call(method, *args, **kwargs))


@primitive
def format_template(template: str, /, *args: Any, **kwargs: Any) -> str | Text:
    """`template.format(...)`."""
    fields = {**{str(position): value for position, value in enumerate(args)}, **kwargs}
    unnumbered = map(str, range(len(template)))
    pieces: list[str | Text] = []
    for literal, name, spec, conversion in string.Formatter().parse(template):
        pieces.append(literal)
        if name is None:
            continue
        if (name := name or next(unnumbered)) not in fields or "{" in (spec or ""):
            return _in_cpython(str.format, template, *args, **kwargs)
        pieces.append(formatted(fields[name], conversion or "", spec or ""))
    return concatenate(pieces)


attributes[str, "format"] = functools.partial(Bound, format_template)
hands_on(print, str, repr, format, format_template)
