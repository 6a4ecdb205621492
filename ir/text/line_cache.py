"""The parser's line cache. Most lines of a module repeat an earlier one but for value names.

Such a line is not parsed: its op is copied from the earlier one, with new operands. A line that
is unusual in any way, or has an error, goes to the parser.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ir.core import Op
from ir.text.scanner import SPACE, SUFFIX_ID, Scanner
from ir.text.scopes import Scopes
from ir.types import Type

#: A result's name, the rest of a line that opens no region, and the start of the next token,
#: which is as far as the parser looks to see that an op has ended.
_line = re.compile(
    rf"(?:(%{SUFFIX_ID}) = )?+([\w\"][^\n]{{0,400}}+)(?<!{{)\n{SPACE}(?=([\w$.]++|[^/]))"
).match
_split_at_names = re.compile(f"(%{SUFFIX_ID})").split
#: Finds a location, or the number of a result in its group.
_is_uncacheable = re.compile(r"\bloc\b|#[0-9]").search


class _CachedLine(NamedTuple):
    op: Op
    #: For each operand, which of the line's names it is, and its type.
    operands: Sequence[tuple[int, Type]]
    types: Sequence[Type]
    #: Hand-written syntax may give a repeated name another meaning, as affine maps do.
    allows_repeats: bool


class LineCache:
    """The one-line ops read so far, keyed by their text without the value names."""

    def __init__(self, scanner: Scanner, scopes: Scopes) -> None:
        self._scanner = scanner
        self._scopes = scopes
        self._lines: dict[tuple[object, ...], _CachedLine] = {}

    def operation(self, default_dialect: str, parse: Callable[[], Op]) -> Op:
        """The next op: from the cache if its line is there, and otherwise from `parse`."""
        scanner = self._scanner
        line = _line(scanner.text, scanner.position)
        if line is None:
            return parse()
        result, rest, following = line.groups()
        pieces = _split_at_names(rest)
        key = (default_dialect, result is None, following, *pieces[::2])
        names = pieces[1::2]
        cached = self._lines.get(key)
        if cached is not None:
            return self._instantiate(cached, line, names) or parse()
        op = parse()
        if scanner.position == line.end() and not _is_uncacheable(rest):
            self._store(key, op, names, is_generic=rest[0] == '"')
        return op

    def _instantiate(self, cached: _CachedLine, line: re.Match[str], names: list[str]) -> Op | None:
        model, wanted, types, allows_repeats = cached
        if not allows_repeats and len(set(names)) < len(names):
            return None
        defined = self._scopes.values
        operands = []
        for position, type in wanted:
            group = defined.get(names[position])
            if group is None or group[0].type is not type:
                return None
            operands.append(group[0])
        location = self._scanner.location_at(line.start(2))
        op = model.create(operands, types, model.properties, model.attributes, (), (), location)
        if line[1]:
            self._scopes.define(line, op.results)
        self._scanner.position = line.end()
        return op

    def _store(self, key: tuple[object, ...], op: Op, names: list[str], is_generic: bool) -> None:
        if op.regions or op.successors or len(names) != len(op.operands):
            return
        groups = [self._scopes.values.get(name, ()) for name in names]
        positions = {group[0]: position for position, group in enumerate(groups) if group}
        is_declarative = op.format is not None and "custom<" not in op.format
        is_declarative &= type(op).print is Op.print
        if is_generic and tuple(group[0] for group in groups if group) == op.operands:
            order = list(range(len(names)))
        elif len(positions) == len(names) and positions.keys() == set(op.operands):
            order = [positions[value] for value in op.operands]
        else:
            return
        operands = [
            (position, value.type) for position, value in zip(order, op.operands, strict=True)
        ]
        types = [value.type for value in op.results]
        self._lines[key] = _CachedLine(op, operands, types, is_generic or is_declarative)
