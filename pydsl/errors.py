"""The error that says why a function cannot be compiled, and the warning that it will be slow."""

from __future__ import annotations

import linecache
import os
import unicodedata
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ir.location import Location
NESTED = "{=}"
"""It starts an exception's argument that is no template, but JSON for None or for a tuple."""


class CompileError(Exception):
    """Code that pydsl refuses. `location` has `.file`, `.line` and `.column`.

    The front end fills in the location of an error that is raised without one. `label` stands
    under the caret, and `others` are further places to show, each with a label of its own.
    """

    def __init__(
        self,
        message: str,
        location: Location | None = None,
        *,
        help: str = "",
        label: str = "",
        others: Iterable[tuple[Location, str]] = (),
        notes: Iterable[str] = (),
    ) -> None:
        super().__init__(message)
        self.message = message
        self.location = location
        self.help = help
        self.label = label
        self.others = list(others)
        self.notes = list(notes)

    def __str__(self) -> str:
        location = self.location
        if location is None or not location.line:
            lines = [f"error: {self.message}"]
        else:
            place = f"{short_path(location.file)}:{location.line}:{location.column}"
            marks = [(other, "-", label) for other, label in self.others]
            lines = [f"{place}: error: {self.message}"]
            lines += _excerpt([*marks, (location, "^", self.label)])
        if self.help:
            lines.append(f"help: {self.help}")
        return "\n".join(lines + [f"note: {note}" for note in self.notes])


class PerformanceWarning(UserWarning):
    """Code that gives the right result, but not in the way that its writer asked for."""


class UsageError(Exception):
    """Something wrong with what a command was given."""


class InternalError(Exception):
    """A fault in the compiler itself."""


def short_path(file: str) -> str:
    """A path relative to the working directory, if it lies inside it."""
    try:
        return file.removeprefix(os.getcwd() + os.sep)
    except OSError:
        return file


def _excerpt(marks: list[tuple[Location, str, str]]) -> list[str]:
    places = [(place, sign, label) for at, sign, label in marks if (place := at.find_file())]
    places.sort(key=lambda mark: (mark[0].file, mark[0].line))
    gutter = max(len(str(place.line)) for place, _, _ in places)
    lines: list[str] = []
    shown = None
    for place, sign, label in places:
        text = linecache.getline(place.file, place.line).rstrip()
        if not text:
            continue
        if shown != (place.file, place.line):
            lines.append(f"{place.line:>{gutter}} | {text.expandtabs(4)}")
        shown = (place.file, place.line)
        on_one_line = place.end_line == place.line and place.end_column is not None
        start = _width(text[: place.column - 1])
        stop = _width(text[: (place.end_column or 1) - 1] if on_one_line else text)
        lines.append(
            f"{'':>{gutter}} | {' ' * start}{sign * max(stop - start, 1)} {label}".rstrip()
        )
    return lines


def _width(text: str) -> int:
    """How many columns of a terminal the text takes."""
    return sum(
        0 if unicodedata.combining(char) else 2 if unicodedata.east_asian_width(char) in "WF" else 1
        for char in text.expandtabs(4)
    )
