"""The table behind `custom<Name>(...)` in formats. Importing it does not load the parser."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple


class Directive(NamedTuple):
    parse: Callable[..., Any]
    print: Callable[..., None]


directives: dict[str, Directive] = {}


def register_directive(name: str, parse: Callable[..., Any], print: Callable[..., None]) -> None:
    """Give a meaning to `custom<name>($a, type($a), ref($b))` in formats.

    `parse(parser, *refs)` returns what it read for each argument that is not a `ref`, as a tuple
    if there are several: uses for operands, types, regions, blocks, Python values for properties;
    a list where the field has many, and None for one that is absent.
    `print(printer, op, *arguments)` gets every argument, as the op's accessors give them.
    """
    directives[name] = Directive(parse, print)
