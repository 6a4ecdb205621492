"""The syntax tree of a function, taken only from text that compiles to that very function."""

from __future__ import annotations
import __future__

import ast
import copy
import functools
import io
import linecache
import os
import sys
import warnings
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

from ir.location import FileLocation
from ir.support.records import frozen_record
from pydsl.errors import CompileError
from pydsl.frontend import marimo_cells

Definition = ast.FunctionDef | ast.Lambda
_FUTURE_FLAGS = __future__.annotations.compiler_flag
_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_TIMED_CELL = "<timed exec>"
_COMMAND = "<command>"
"""Python calls the text of `-c` `<string>`, as it does all that `exec` runs."""
_MANGLED_FIELDS = ("id", "attr", "arg", "name", "names", "asname", "module", "rest")


@frozen_record
class Source:
    node: Definition
    file: str
    lines: list[str]

    def location(self, node: Any) -> FileLocation:
        return FileLocation(
            self.file,
            node.lineno,
            self._column(node.lineno, node.col_offset),
            node.end_lineno,
            self._column(node.end_lineno, node.end_col_offset),
        )

    def syntax_tree(self) -> str:
        import astor

        return f"{astor.dump_tree(self.node)}\n"

    def _column(self, line: int, offset: int) -> int:
        """The tree counts bytes of UTF-8 from 0, and people count characters from 1."""
        text = self.lines[line - 1]
        return 1 + (offset if text.isascii() else len(text.encode()[:offset].decode()))


def is_ours(function: FunctionType) -> bool:
    """Whether a function is part of pydsl's own library."""
    return str(function.__globals__.get("__name__")).startswith("pydsl.")


def is_internal(place: object) -> bool:
    """Whether a location lies in pydsl's own library, where it would tell a user nothing."""
    return isinstance(place, FileLocation) and place.file.startswith(_PACKAGE)


def definition_of(function: Any) -> FileLocation:
    return FileLocation(function.__code__.co_filename, function.__code__.co_firstlineno, 1)


def source_of(function: FunctionType) -> Source:
    code, place = function.__code__, definition_of(function)
    for file, lines in _texts(function):
        if (found := _find(function, lines)) is not None:
            if isinstance(found, ast.AsyncFunctionDef):
                message = "`async def` cannot be compiled"
                raise CompileError(message, place, help="use a plain `def`")
            if linecache.getlines(file) is not lines:
                # So that errors can show it. An entry without a time is never evicted.
                linecache.cache[file] = (0, None, lines, file)
            return Source(found, file, lines)
    if linecache.getlines(code.co_filename):
        raise CompileError(
            f"the file has changed since `{code.co_name}` was defined",
            place,
            help="reload the module or restart Python",
        )
    raise CompileError(
        f"the source of `{code.co_name}` is not available",
        place,
        help="define it in a file, in a notebook or at the prompt of Python 3.13 or later; "
        "in place of `exec`, use `pydsl.from_source`",
    )


def _texts(function: FunctionType) -> Iterator[tuple[str, list[str]]]:
    """The name and the lines of each text that may hold a function."""
    code, file = function.__code__, function.__code__.co_filename
    yield file, linecache.getlines(file, function.__globals__)
    # The cached text may be older than a module that has been reloaded.
    linecache.checkcache(file)
    yield file, linecache.getlines(file, function.__globals__)
    if file == _TIMED_CELL:
        yield from ((file, lines) for lines in _timed_cells())
    if hasattr(linecache, "_getlines_from_code"):
        # What was typed at the prompt or given to `-c`, which CPython keeps by code object.
        yield _COMMAND if file == "<string>" else file, linecache._getlines_from_code(code)
    if file == "<string>":
        for word in sys.orig_argv:
            yield _COMMAND, io.StringIO(word.removeprefix("-c"), newline=None).readlines()


def _timed_cells() -> Iterator[list[str]]:
    """The lines of each `%%time` cell, newest first. IPython keeps them only in its history."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is None:
        return
    for cell in reversed(shell.history_manager.input_hist_raw):
        magic, _, body = cell.lstrip().partition("\n")
        if magic.split()[:1] == ["%%time"]:
            yield io.StringIO(shell.transform_cell(body), newline=None).readlines()


def _find(function: FunctionType, lines: list[str]) -> Definition | ast.AsyncFunctionDef | None:
    code = function.__code__
    parsed = _parse("".join(lines))
    if parsed is None:
        return None
    if (found := _find_in(parsed, function)) is not None:
        return found
    names = {name for inner in nested_codes(code) for name in (inner.co_name, *inner.co_names)}
    names.update(code.co_qualname.split("."))
    cell = marimo_cells.as_compiled(parsed.tree, code.co_firstlineno, names)
    return None if cell is None else _find_in(_File(cell, cell), function)


def _find_in(parsed: _File, function: FunctionType) -> Definition | ast.AsyncFunctionDef | None:
    code = function.__code__
    candidates = parsed.definitions(code.co_name, code.co_firstlineno)
    if len(candidates) > 1:
        candidates = _holding_the_instructions(candidates, code)
    if len(candidates) != 1:
        return None
    found: Definition = candidates[0]
    if is_ours(function):
        return found
    return parsed.mangled(found) if parsed.compiles_to(code) else None


class _File:
    def __init__(self, text: str | ast.Module, tree: ast.Module) -> None:
        self.text = text
        self.tree = tree
        self._compiled: dict[tuple[int, int], list[CodeType]] = {}
        self._definitions: dict[tuple[str, int], list[Any]] = {}
        self._mangled: dict[Definition, Definition] = {}

    def definitions(self, name: str, line: int) -> list[Any]:
        """The functions of this name that start on this line."""
        if (name, line) not in self._definitions:
            pending: list[Any] = [self.tree]
            for node in pending:
                pending += [child for child in ast.iter_child_nodes(node) if _spans(child, line)]
            self._definitions[name, line] = [
                node
                for node in pending
                if isinstance(node, Definition | ast.AsyncFunctionDef)
                and (getattr(node, "name", "<lambda>"), _first_line(node)) == (name, line)
            ]
        return self._definitions[name, line]

    def mangled(self, definition: Definition) -> Definition:
        """The definition with its private names as Python spells them: `__k` in `C` is `_C__k`."""
        if definition not in self._mangled:
            self._mangled[definition] = _mangle(definition, self.tree)
        return self._mangled[definition]

    def compiles_to(self, code: CodeType) -> bool:
        # A notebook compiles each statement alone, which changes how imported names are called.
        holders = [n for n in self.tree.body if code.co_firstlineno <= (n.end_lineno or 0)][:1]
        for statement in (None, *holders):
            for candidate in self._codes(statement, code.co_flags & _FUTURE_FLAGS):
                if candidate.co_firstlineno == code.co_firstlineno and _same(candidate, code):
                    return True
        return False

    def _codes(self, statement: ast.stmt | None, flags: int) -> list[CodeType]:
        key = (0 if statement is None else statement.lineno, flags)
        if key not in self._compiled:
            unit: Any = self.text if statement is None else ast.Module([statement], [])
            flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
            try:
                with warnings.catch_warnings(action="ignore"):
                    module = compile(unit, "", "exec", flags, dont_inherit=True)
                self._compiled[key] = list(nested_codes(module))
            except (SyntaxError, RecursionError):
                self._compiled[key] = []
        return self._compiled[key]


def _first_line(node: Any) -> int:
    return int(min(part.lineno for part in (node, *getattr(node, "decorator_list", ()))))


def _spans(node: Any, line: int) -> bool:
    """Whether a line may lie in a node. Some, such as a function's `arguments`, have no place."""
    return not hasattr(node, "lineno") or _first_line(node) <= line <= node.end_lineno


def _mangle(definition: Definition, tree: ast.Module) -> Definition:
    if not any(_private_fields(definition)):
        return definition
    owner = ""
    for node in ast.walk(tree):  # Breadth first, so the innermost class comes last.
        if isinstance(node, ast.ClassDef) and any(definition in ast.walk(s) for s in node.body):
            owner = node.name.lstrip("_")
    if not owner:
        return definition

    def spell(name: str) -> str:
        return f"_{owner}{name}" if _is_private(name) else name

    mangled = copy.deepcopy(definition)
    for node, field in _private_fields(mangled):
        old = getattr(node, field)
        setattr(node, field, spell(old) if isinstance(old, str) else [*map(spell, old)])
    return mangled


def _private_fields(definition: ast.AST) -> Iterator[tuple[ast.AST, str]]:
    """Where private names are. The function's own name and the keywords of calls do not count."""
    for node in ast.walk(definition):
        if node is not definition and not isinstance(node, ast.keyword):
            for field, held in ast.iter_fields(node):
                names = held if isinstance(held, list) else [held]
                if field in _MANGLED_FIELDS and any(map(_is_private, names)):
                    yield node, field


def _is_private(name: object) -> bool:
    return isinstance(name, str) and name[:2] == "__" and name[-2:] != "__" and "." not in name


@functools.lru_cache(maxsize=64)
def _parse(text: str) -> _File | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return _File(text, ast.parse(text))
    except (SyntaxError, ValueError):
        return None


def nested_codes(code: CodeType) -> Iterator[CodeType]:
    pending = [code]
    while pending:
        yield (code := pending.pop())
        pending += [item for item in code.co_consts if isinstance(item, CodeType)]


def _same(fresh: CodeType, loaded: CodeType) -> bool:
    if any("@pytest_ar" in code.co_names for code in nested_codes(loaded)):
        # pytest has rewritten the function's asserts, so only its names can be compared.
        return set(fresh.co_varnames) <= set(loaded.co_varnames)
    return list(map(_code_key, nested_codes(fresh))) == list(map(_code_key, nested_codes(loaded)))


def _code_key(code: CodeType) -> tuple[Any, ...]:
    constants = [
        sorted(map(_spelled, item)) if isinstance(item, frozenset) else _spelled(item)
        for item in code.co_consts
        if not isinstance(item, CodeType)
    ]
    counts = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount
    return code.co_code, constants, code.co_names, code.co_varnames, code.co_freevars, counts


def _spelled(constant: object) -> str:
    """Unlike `==`, this tells 1 from 1.0 and 0.0 from -0.0."""
    return hex(constant) if type(constant) is int else repr(constant)


def _holding_the_instructions(lambdas: list[Any], code: CodeType) -> list[Any]:
    """Of several lambdas on one line, the innermost whose body covers the code's instructions."""
    spans = [
        ((line, column), (end_line, end_column))
        for line, end_line, column, end_column in code.co_positions()
        if column is not None and (column, end_column) != (0, 0)
    ]

    def covers(body: Any) -> bool:
        start, stop = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
        return all(start <= first and last <= stop for first, last in spans)

    covering = [node for node in lambdas if spans and covers(node.body)]
    return sorted(covering, key=lambda node: node.col_offset)[-1:]
