"""The numbered metadata of a module: loop hints, and source lines for debuggers and explorers."""

from __future__ import annotations

from dialects.llvm.attributes import hint_metadata
from dialects.llvm.export.literals import quoted
from dialects.llvm.symbols import Func
from ir.attributes import Attribute
from ir.location import Location

_MAX_LINE = (1 << 32) - 1
_MAX_COLUMN = (1 << 16) - 1


class MetadataTable:
    def __init__(self) -> None:
        self._nodes: list[str] = []
        self._shared: dict[str, str] = {}
        self._unit = ""

    def _add(self, text: str) -> str:
        self._nodes.append(text)
        return f"!{len(self._nodes) - 1}"

    def _node(self, text: str) -> str:
        if text not in self._shared:
            self._shared[text] = self._add(text)
        return self._shared[text]

    def loop(self, annotation: Attribute) -> str:
        """A loop's identity, which is a node that starts with itself."""
        hints = hint_metadata(annotation)
        return self._add(f"distinct !{{{', '.join([f'!{len(self._nodes)}', *hints])}}}")

    def alias_class(self, name: str) -> str:
        root = self._node('!{!"pydsl"}')
        type = self._node(f"!{{!{quoted(name)}, {root}, i64 0}}")
        return self._node(f"!{{{type}, {type}, i64 0}}")

    def _file(self, location: Location) -> str:
        return self._node(f'!DIFile(filename: {quoted(location.file or "?")}, directory: "")')

    def subprogram(self, function: Func) -> str:
        file = self._file(function.location)
        self._unit = self._unit or self._add(
            f"distinct !DICompileUnit(language: DW_LANG_Python, file: {file}, "
            "isOptimized: true, emissionKind: LineTablesOnly)"
        )
        return self._add(
            f"distinct !DISubprogram(name: {quoted(function.sym_name)}, file: {file}, "
            f"line: {min(function.location.line, _MAX_LINE)}, "
            f"type: {self._node('!DISubroutineType(types: !{})')}, "
            f"spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: {self._unit})"
        )

    def place(self, location: Location, subprogram: str) -> str:
        """Code inlined from another file keeps that file's name."""
        scope = subprogram
        if location.line:
            scope = self._node(
                f"!DILexicalBlockFile(scope: {scope}, file: {self._file(location)}, "
                "discriminator: 0)"
            )
        line, column = min(location.line, _MAX_LINE), min(location.column, _MAX_COLUMN)
        return self._node(f"!DILocation(line: {line}, column: {column}, scope: {scope})")

    def lines(self) -> list[str]:
        named = []
        if self._unit:
            version = self._node('!{i32 2, !"Debug Info Version", i32 3}')
            named = [f"!llvm.dbg.cu = !{{{self._unit}}}", f"!llvm.module.flags = !{{{version}}}"]
        return named + [f"!{number} = {text}" for number, text in enumerate(self._nodes)]
