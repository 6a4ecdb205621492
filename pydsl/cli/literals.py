"""The values that `--args` can spell."""

from __future__ import annotations

import ast
from typing import Any

_NUMBERS = ("nan", "inf", "infinity")


class _NamedNumbers(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(float(node.id)) if node.id.lower() in _NUMBERS else node


def literal(node: ast.expr) -> Any:
    """A Python literal, in which `nan` and `inf` are numbers, as they are when printed."""
    if isinstance(node, ast.List):
        return list(map(literal, node.elts))
    text = ast.unparse(node)
    try:
        return ast.literal_eval(_NamedNumbers().visit(node))
    except (ValueError, TypeError):
        raise ValueError(f"`{text}` is no number or list of numbers") from None
