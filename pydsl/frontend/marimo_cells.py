"""The syntax tree that marimo makes of a cell, which differs from that of the cell's text.

In a notebook's file each cell is a function, whose body marimo compiles as a module. And it makes
each global that starts with `_` private to its cell: `_k` becomes `_cell_Hbol_k`.
"""

from __future__ import annotations

import ast
import copy
import re
from collections.abc import Iterable

from pydsl.frontend.scopes import Scope

_PREFIX = "_cell_"
_LONE_UNDERSCORE = re.compile("(?<!_)_(?!_)")
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def as_compiled(tree: ast.Module, line: int, names: Iterable[str]) -> ast.Module | None:
    """The cell around a line, given the names that its code has. None if it would be the same."""
    private = [name for name in names if name.startswith(_PREFIX)]
    holder = next((node for node in tree.body if line <= (node.end_lineno or 0)), None)
    body = _body_of_cell(holder)
    if body is None and not private:
        return None
    cell = copy.deepcopy(ast.Module(body or tree.body, []))
    written = {getattr(node, "id", getattr(node, "name", None)) for node in ast.walk(cell)}
    renames = {}
    for name in private:
        endings = (name[start.start() :] for start in _LONE_UNDERSCORE.finditer(name, len(_PREFIX)))
        if original := next((ending for ending in endings if ending in written), None):
            renames[original] = name
    _rename(cell, renames)
    return cell


def _body_of_cell(statement: ast.stmt | None) -> list[ast.stmt] | None:
    if not isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return None
    match [getattr(node, "func", node) for node in statement.decorator_list]:
        case [ast.Attribute(attr="cell")]:
            return [node for node in statement.body if not isinstance(node, ast.Return)]
        case [ast.Attribute(attr="function" | "class_definition"), *_]:
            statement = copy.copy(statement)
            statement.decorator_list = statement.decorator_list[1:]
            return [statement]
    return None


def _rename(cell: ast.Module, renames: dict[str, str]) -> None:
    pending: list[tuple[ast.AST, dict[str, str]]] = [(cell, renames)]
    for node, visible in pending:
        hidden: Iterable[str] = ()
        if isinstance(node, ast.Name):
            node.id = visible.get(node.id, node.id)
        elif isinstance(node, ast.Global):
            node.names = [renames.get(name, name) for name in node.names]
        elif isinstance(node, ast.alias):
            node.asname = visible.get(node.asname or node.name, node.asname)
        elif isinstance(node, _COMPREHENSIONS):
            parts = (part for loop in node.generators for part in ast.walk(loop.target))
            hidden = {part.id for part in parts if isinstance(part, ast.Name)}
        elif isinstance(node, ast.FunctionDef | ast.Lambda):
            hidden = Scope(node).locals
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            node.name = visible.get(node.name, node.name)
        inner = {old: new for old, new in visible.items() if old not in hidden}
        pending += [(child, inner) for child in ast.iter_child_nodes(node)]
