"""The text of a stage, line by line, with where each line came from."""

from __future__ import annotations

import ast
import itertools
import re
from collections.abc import Iterator

from typing_extensions import override

from ir.core import Op
from ir.location import UNKNOWN, FileLocation, Location
from ir.text.printer import Printer
from pydsl.frontend.source import Source

_NODE_OR_STRING = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|\b[A-Z]\w*""")

_DEBUG_PLACE = re.compile(r"^!(\d+) = .*?!DI(?:Location|Subprogram)\(.*?\bline: (\d+)", re.M)
_DEBUG_USE = re.compile(r",? !dbg !(\d+)")
_DEBUG_NODE = re.compile(r"!(llvm\.dbg|llvm\.module|\d+ = (distinct )?!DI|.*\"Debug Info Version)")

_LOC = re.compile(r"\s*\.loc\s+\d+\s+(\d+)")
_SECTION = re.compile(r"\s*\.(section|text|data|bss)\b")
_BOOKKEEPING = re.compile(r"\s*\.(cfi_|file\b)|\.?L(tmp|func_begin|func_end)\d+:|\s*\.size\b")


class _Recorder(Printer):
    """Notes which pieces of the text each op wrote."""

    def __init__(self) -> None:
        super().__init__(aliases=True)
        self.spans: list[tuple[Op, int, int]] = []

    @override
    def operation(self, op: Op, named: bool = True) -> None:
        start = len(self.pieces)
        super().operation(op, named)
        self.spans.append((op, start, len(self.pieces)))


def mlir_lines(module: Op) -> list[tuple[str, Location]]:
    recorder = _Recorder()
    text = recorder.text_of(module)
    aliases = text[: text.index("".join(recorder.pieces))].count("\n")
    breaks = (piece.count("\n") for piece in recorder.pieces)
    line_at = list(itertools.accumulate(breaks, initial=aliases))
    lines = text.rstrip("\n").split("\n")
    locations: list[Location] = [UNKNOWN] * len(lines)
    # An op is recorded after those inside it, so in reverse order the innermost op wins a line.
    for op, start, stop in reversed(recorder.spans):
        for number in range(line_at[start], line_at[stop] + 1):
            locations[number] = UNKNOWN if op is module else op.location
    return list(zip(lines, locations, strict=True))


def syntax_lines(source: Source) -> Iterator[tuple[str, Location]]:
    """The dump has no positions, but it names the statements in the order of the source."""
    statements = [node for node in ast.walk(source.node) if isinstance(node, ast.stmt)]
    statements.sort(key=lambda node: (node.lineno, node.col_offset), reverse=True)
    number = source.node.lineno
    for line in source.syntax_tree().rstrip("\n").split("\n"):
        for word in _NODE_OR_STRING.findall(line):
            if statements and word == type(statements[-1]).__name__:
                number = statements.pop().lineno
        yield line, FileLocation(source.file, number)


def llvm_lines(text: str) -> list[tuple[str, int]]:
    """LLVM IR without its debug information, and the line that this gave each instruction."""
    numbers = {node: int(line) for node, line in _DEBUG_PLACE.findall(text)}
    lines = []
    for line in text.rstrip("\n").split("\n"):
        if not _DEBUG_NODE.match(line):
            use = _DEBUG_USE.search(line)
            lines.append((_DEBUG_USE.sub("", line), numbers.get(use[1], 0) if use else 0))
    return lines


def assembly_lines(text: str) -> Iterator[tuple[str, int]]:
    """The same for assembly, less what is there only for debuggers and unwinders."""
    number, is_debug_section = 0, False
    for line in text.rstrip("\n").split("\n"):
        if _SECTION.match(line):
            number, is_debug_section = 0, "debug_" in line
        if place := _LOC.match(line):
            number = int(place[1])
        elif not is_debug_section and not _BOOKKEEPING.match(line):
            is_instruction = line.startswith("\t") and not line.startswith("\t.")
            yield line.expandtabs(), number if is_instruction else 0
