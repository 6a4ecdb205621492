"""The notes as plain text, for a terminal."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator

from typing_extensions import override

from pydsl.driver import Compilation
from pydsl.explorer.notes import Excerpt, LineNote
from pydsl.explorer.trace import Trace

_WIDTH = 100
_MAX_INDENT = 24
_MARKS = {"plain": " ", "gain": "+", "cost": "!"}
_GLUE = "\N{NO-BREAK SPACE}"


class Explanation(str):
    """A string that a prompt or a notebook shows as it is, without quotes."""

    __slots__ = ()

    @override
    def __repr__(self) -> str:
        return str(self)


def explain(source: Compilation) -> Explanation:
    trace = Trace(source)
    lines = [trace.name + trace.signature]
    for excerpt in trace.excerpts():
        lines += ["", *_annotated(excerpt)]
    return Explanation("\n".join(lines))


def _annotated(excerpt: Excerpt) -> Iterator[str]:
    yield f"{excerpt.file}:{excerpt.lines[0].number}: {excerpt.name}"
    digits = len(str(excerpt.lines[-1].number))
    for line in excerpt.lines:
        text = line.text.expandtabs(4)
        yield f"{line.number:>{digits}} | {text}".rstrip()
        indent = min(len(text) - len(text.lstrip()), _MAX_INDENT)
        for entry in line.entries:
            yield from _wrapped(entry, f"{'':{digits}} : {'':{indent}}  ")


def _wrapped(entry: LineNote, margin: str) -> Iterator[str]:
    label = f"{_MARKS[entry.tone]} {entry.topic:<8} "
    text = re.sub(r"`[^`]*`", lambda code: code[0].replace(" ", _GLUE), entry.text)
    for line in textwrap.wrap(
        text.replace("`", "") if entry.topic == "types" else text,
        _WIDTH,
        initial_indent=margin + label,
        subsequent_indent=margin + " " * len(label),
        break_long_words=False,
        break_on_hyphens=False,
    ):
        yield line.replace(_GLUE, " ")
