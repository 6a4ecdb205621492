"""The one exception that bad IR or bad IR text raises."""

from __future__ import annotations

from collections.abc import Iterable

from ir.location import UNKNOWN, Location

#: Characters of a long source line shown on each side of the caret.
_CONTEXT = 120


#: What an op's own parser or verifier may raise if the op is not of the form that it assumes.
HOOK_ERRORS = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    LookupError,
    TypeError,
    ValueError,
)


class IRError(Exception):
    """A `message` about a `location`, with `notes`: pairs of a message and a location.

    `sources` maps file names to their text; where it has the file, the line is shown with a caret.
    """

    def __init__(
        self,
        message: str,
        location: Location | None = None,
        notes: Iterable[tuple[str, Location | None]] = (),
    ) -> None:
        super().__init__(message)
        self.message = message
        self.location = location or UNKNOWN
        self.notes = [(note, place or UNKNOWN) for note, place in notes]
        self.sources: dict[str, str] = {}

    def __str__(self) -> str:
        parts = [self._render("error", self.message, self.location)]
        parts += [self._render("note", note, place) for note, place in self.notes]
        return "\n".join(parts)

    def _render(self, severity: str, message: str, location: Location) -> str:
        place = location.find_file()
        if place is None:
            return f"{severity}: {message}"
        heading = f"{place}: {severity}: {message}"
        lines = self.sources[place.file].split("\n") if place.file in self.sources else []
        if not 1 <= place.line <= len(lines):
            return heading
        line = lines[place.line - 1].rstrip("\r")
        column = min(max(place.column - 1, 0), len(line))
        start = max(column - _CONTEXT, 0)
        margin = "".join(c if c == "\t" else " " for c in line[start:column])
        shown = "".join(
            c if c.isprintable() or c == "\t" else "?" for c in line[start : column + _CONTEXT]
        )
        return f"{heading}\n{shown}\n{margin}^"


def malformed(name: str, location: Location, cause: Exception) -> IRError:
    """The error for an op whose own parser or verifier raised one of `HOOK_ERRORS`."""
    return IRError(f"'{name}' op is malformed ({type(cause).__name__}: {cause})", location)
