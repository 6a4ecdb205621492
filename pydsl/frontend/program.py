"""What the front end hands over: a module, and all that is needed to call it."""

from __future__ import annotations

from dataclasses import dataclass, field

from ir.builtin import Module
from ir.location import Location
from pydsl.frontend.source import Source
from pydsl.language.captures import Captures
from pydsl.language.types import ArrayType, Type


@dataclass
class Program:
    module: Module
    entry: str
    parameters: tuple[Type, ...]
    result: Type
    captures: Captures
    global_arrays: list[tuple[int, ArrayType]]
    """The entry function's trailing arguments: the capture that finds each, and its type."""
    bindings: dict[tuple[Location, str], list[str]] = field(default_factory=dict)
    """The type that each assignment and parameter gave its variable, in words: several, if the
    function was compiled for several sets of types."""
    sources: list[Source] = field(default_factory=list)
    """Of the user's functions that were read, starting with the entry function."""
