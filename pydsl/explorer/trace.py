"""Compiles a function again, observing every stage from its source to its assembly."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from dialects.py.to_upstream import in_upstream_form
from ir import remarks
from ir.builtin import Module
from ir.location import Location
from pydsl.backend.target import host
from pydsl.driver import Compilation
from pydsl.explorer import checks, listings, resources
from pydsl.explorer.notes import Excerpt, Note, Tone, excerpts_of
from pydsl.explorer.origins import Origins, SourceLine, places_of
from pydsl.explorer.scalar_loops import notes_on_scalar_loops
from pydsl.explorer.unions import notes_on_unions
from pydsl.passes.stages import Stage
from pydsl.pipeline import FRONTEND, STAGES

_CHECKS_INSERTED = "checks"
_DROPPING_TAGS = ("canonicalize", "peel")
_LAST_STRUCTURED = "polls"
_MISSED = re.compile(r"not vectorised|stored in a temporary|runs in order")

Language = Literal["ast", "mlir", "llvm", "assembly"]


class Listing(NamedTuple):
    name: str
    language: Language
    caption: str
    lines: list[tuple[str, tuple[SourceLine, ...]]]
    """Each with the source lines that it came from, the innermost first."""


class Trace:
    """Compiles a function and collects notes. With `listed`, it keeps the text of every stage."""

    def __init__(self, source: Compilation, listed: bool = False) -> None:
        self.name = source.function.__qualname__
        self.signature = f"({', '.join(map(str, source.types))}) -> {source.program.result}"
        self._source = source
        self._is_listed = listed
        self._origins = Origins()
        self._inserted: list[checks.CheckKey] = []
        self._derived: list[Note] = []
        self._unions: list[Note] = []
        self._stages: list[Listing] = []
        with remarks.collecting() as self._remarks:
            self._unit = source.lower(debug=True, observer=self._observe)

    def _observe(self, stage: Stage, module: Module) -> None:
        if self._is_listed:
            lines = listings.mlir_lines(in_upstream_form(module))
            self._stages.append(_listing(stage.name, "mlir", stage.passes, lines))
        if stage.name == _CHECKS_INSERTED:
            self._inserted = [check for check, _ in checks.checks_in(module)]
        elif stage.name in _DROPPING_TAGS:
            self._unions = list(notes_on_unions(module))
        elif stage.name == _LAST_STRUCTURED:
            self._derived = [
                *checks.notes_on_checks(self._inserted, module),
                *resources.notes_on_allocations(module, self._source.program.entry),
                *resources.notes_on_callouts(module),
                *resources.notes_on_threads(module, self._source.pipeline.threaded),
            ]
            self._origins.mark_loops(module)
        elif stage.name == STAGES[-1].name:
            self._origins.number(module)

    @functools.cached_property
    def _optimized(self) -> list[tuple[str, int]]:
        return listings.llvm_lines(self._unit.optimized())

    def excerpts(self) -> list[Excerpt]:
        """The source of the function and of those that it calls, with all the notes."""
        program = self._source.program
        types = [
            Note(location, "types", f"`{name}: {' | '.join(spellings)}`")
            for (location, name), spellings in program.bindings.items()
        ]
        said = [Note(*remark, _tone(remark.sentence)) for remark in self._remarks]
        found = [*self._unions, *self._derived]
        if self._unit.effort == "full" and self._origins.has_loops:
            found += notes_on_scalar_loops(self._origins, self._unit.text, self._optimized)
        return excerpts_of(program.sources, types + _reconciled(said, found))

    def listings(self) -> Iterator[Listing]:
        source, unit = self._source, self._unit
        tree = listings.syntax_lines(source.program.sources[0])
        yield _listing("ast", "ast", "Python's syntax tree", tree)
        first = listings.mlir_lines(in_upstream_form(source.module()))
        yield _listing(FRONTEND, "mlir", "as the front end wrote it", first)
        yield from self._stages
        target = host()
        translated = listings.llvm_lines(unit.text)
        assembly = listings.assembly_lines(unit.assembly())
        yield self._native("translated", "llvm", "LLVM IR, before LLVM's passes", translated)
        yield self._native("llvm-ir", "llvm", "LLVM IR, after LLVM's passes", self._optimized)
        yield self._native("assembly", "assembly", f"{target.triple}, {target.cpu}", assembly)

    def _native(
        self, name: str, language: Language, caption: str, lines: Iterable[tuple[str, int]]
    ) -> Listing:
        located = [(text, self._origins[number].location) for text, number in lines]
        return _listing(name, language, caption, located)


def _listing(
    name: str, language: Language, caption: str, lines: Iterable[tuple[str, Location]]
) -> Listing:
    placed = [(text, tuple(places_of(location))) for text, location in lines]
    return Listing(name, language, caption, placed)


def _tone(sentence: str) -> Tone:
    return "cost" if _MISSED.match(sentence) else "gain"


def _reconciled(said: list[Note], found: list[Note]) -> list[Note]:
    """Merge the passes' remarks with the notes found afterwards, keeping one for each subject.

    A remark wins, since it has more detail, unless LLVM vectorised a loop that a pass gave up on.
    """

    def subject(note: Note) -> tuple[Location | None, str]:
        return note.location.find_file(), note.topic

    achieved = {subject(note) for note in found if note.topic == "vector" and note.tone == "gain"}
    said = [note for note in said if note.tone == "gain" or subject(note) not in achieved]
    covered = {subject(note) for note in said if note.topic in ("vector", "threads")}
    return said + [note for note in found if subject(note) not in covered]
