"""Checking an error against the `// expected-error {{...}}` comments of a test file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ir.errors import IRError
from ir.location import FileLocation

_annotation = re.compile(
    r"expected-(error|note|remark|warning)(-re)? *(?:@([+-][0-9]{1,9}|above|below))? *\{\{(.*)\}\}"
).search


class _Expectation(NamedTuple):
    severity: str
    text: str
    is_pattern: bool
    line: int
    written_at: FileLocation

    def is_met_by(self, severity: str, message: str, line: int) -> bool:
        if (severity, line) != (self.severity, self.line):
            return False
        if not self.is_pattern:
            return self.text in message
        pieces = re.split(r"\{\{(.*?)\}\}", self.text)
        pattern = "".join(f"(?:{p})" if i % 2 else re.escape(p) for i, p in enumerate(pieces))
        try:
            return re.search(pattern, message) is not None
        except re.error as problem:
            raise IRError(f"invalid regular expression: {problem}", self.written_at) from None


def _expectations(text: str, file: str, first_line: int) -> Iterator[_Expectation]:
    found = [_annotation(line) for line in text.split("\n")]
    for number, annotation in enumerate(found):
        if annotation is None:
            continue
        severity, is_pattern, where, message = annotation.groups()
        target = number
        if where in ("above", "below"):
            while 0 <= target < len(found) and found[target]:
                target += 1 if where == "below" else -1
        else:
            target += int(where or 0)
        place = FileLocation(file, first_line + number, annotation.start() + 1)
        yield _Expectation(severity, message, bool(is_pattern), first_line + target, place)


def mismatches(text: str, file: str, first_line: int, error: IRError | None) -> list[IRError]:
    """How `error`, or the lack of one, differs from what `text` expects. Notes are optional."""
    unmet = list(_expectations(text, file, first_line))
    problems = []
    if error is not None:
        notes = [("note", note, place.line) for note, place in error.notes]
        for diagnostic in [("error", error.message, error.location.line), *notes]:
            met = next((wanted for wanted in unmet if wanted.is_met_by(*diagnostic)), None)
            if met is not None:
                unmet.remove(met)
            elif diagnostic[0] == "error":
                problems.append(IRError(f"unexpected error: {error.message}", error.location))
    for wanted in unmet:
        message = f'expected {wanted.severity} "{wanted.text}" was not produced'
        problems.append(IRError(message, wanted.written_at))
    return problems
