"""Notes on the source, grouped by function and line."""

from __future__ import annotations

import ast
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ir.location import FileLocation, Location
from pydsl.frontend.source import Source

Tone = Literal["plain", "gain", "cost"]
"""Whether a note is of a plain fact, of an optimisation, or of something that takes time."""

TOPICS = ("types", "union", "schedule", "order", "fusion", "vector", "threads", "checks", "buffers")
"""In the order in which a line's notes appear. Any other topic comes last."""

_MAX_QUOTE = 28


class Note(NamedTuple):
    location: Location
    topic: str
    sentence: str
    tone: Tone = "plain"


class LineNote(NamedTuple):
    """One sentence, for all the expressions of a line of which it is true."""

    topic: str
    text: str
    """Code is between backticks."""
    tone: Tone


@dataclass(frozen=True)
class Line:
    number: int
    text: str
    entries: list[LineNote]


@dataclass(frozen=True)
class Excerpt:
    """The source of one function, with its notes."""

    name: str
    file: str
    lines: list[Line]


def excerpts_of(sources: Sequence[Source], notes: Iterable[Note]) -> list[Excerpt]:
    """Each function in turn. A nested one is shown only as a part of the one around it."""
    by_line: dict[tuple[str, int], list[Note]] = {}
    for note in notes:
        by_line.setdefault((note.location.file, note.location.line), []).append(note)
    excerpts = []
    for source in _outermost(sources):
        span = _span(source)
        margin = _indentation(source.lines[span[0] - 1])
        lines = []
        for number in span:
            text = source.lines[number - 1].rstrip("\r\n")
            entries = _entries(text, by_line.get((source.file, number), []))
            lines.append(Line(number, text.removeprefix(margin), entries))
        excerpts.append(Excerpt(getattr(source.node, "name", "lambda"), source.file, lines))
    return excerpts


def _span(source: Source) -> range:
    node = source.node
    decorators = node.decorator_list if isinstance(node, ast.FunctionDef) else []
    first = min([node.lineno, *(decorator.lineno for decorator in decorators)])
    return range(first, (node.end_lineno or node.lineno) + 1)


def _outermost(sources: Sequence[Source]) -> Iterator[Source]:
    shown: set[tuple[str, int]] = set()
    for source in sources:
        around = [s for s in sources if s.file == source.file and source.node.lineno in _span(s)]
        widest = max(around, key=lambda other: len(_span(other)))
        if (key := (widest.file, widest.node.lineno)) not in shown:
            shown.add(key)
            yield widest


def _indentation(text: str) -> str:
    return text[: len(text) - len(text.lstrip())]


def _entries(text: str, notes: list[Note]) -> list[LineNote]:
    subjects: dict[LineNote, list[FileLocation]] = {}
    for note in sorted(notes, key=_order):
        sentence = re.sub(rf"\bline {note.location.line}\b", "this line", note.sentence)
        places = subjects.setdefault(LineNote(note.topic, sentence, note.tone), [])
        if note.topic != "types" and (place := note.location.find_file()):
            places.append(place)
    entries = [_attributed(entry, places, text) for entry, places in subjects.items()]
    types = [entry.text for entry in entries if entry.topic == "types"]
    return (
        [LineNote("types", ", ".join(types), "plain"), *entries[len(types) :]] if types else entries
    )


def _attributed(entry: LineNote, places: list[FileLocation], text: str) -> LineNote:
    """The entry, prefixed with the expressions that it is about."""
    spans = [
        (p.column - 1, p.end_column - 1) for p in places if p.end_column and p.end_line == p.line
    ]
    if entry.topic == "fusion":
        # The parts of a fused expression are fused too, so only the outermost is named.
        spans = [
            s for s in spans if not any(t != s and t[0] <= s[0] and s[1] <= t[1] for t in spans)
        ]
    parts = [text[start:stop] for start, stop in spans]
    quotes = dict.fromkeys(_abridged(part).replace("`", "'") for part in parts)
    if not quotes or text.strip() in parts:
        return entry
    return entry._replace(text=f"`{'`, `'.join(quotes)}`: {entry.text}")


def _order(note: Note) -> tuple[int, int]:
    rank = TOPICS.index(note.topic) if note.topic in TOPICS else len(TOPICS)
    return rank, note.location.column


def _abridged(code: str) -> str:
    """Leave out what is in brackets, from the deepest outwards, and at last the middle."""
    steps = [(character in "([{") - (character in ")]}") for character in code]
    depths = [d - max(step, 0) for d, step in zip(itertools.accumulate(steps), steps, strict=True)]
    short = code
    for limit in range(max(depths, default=0), 0, -1):
        if len(short) > _MAX_QUOTE:
            kept = (c if depth < limit else "…" for c, depth in zip(code, depths, strict=True))
            short = re.sub("…+", "…", "".join(kept))
    half = _MAX_QUOTE // 2
    return short if len(short) <= _MAX_QUOTE else f"{short[:half]}…{short[-half:]}"


def listed(words: Sequence[str]) -> str:
    """`a`, `a and b`, `a, b and c`."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
