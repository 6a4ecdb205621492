"""Kernels from source text that a program wrote."""

from __future__ import annotations

import ast
import builtins
import hashlib
import io
import linecache
import textwrap
from collections.abc import Mapping
from typing import Any

from pydsl.api.kernel import compile


def from_source(source: str, scope: Mapping[str, Any] | None = None, **options: Any) -> Any:
    """Run Python source as a module, and compile the last function or class that it defines.

    `scope` gives the globals that it starts with, and `options` are those of `compile`.
    """
    text = textwrap.dedent(source)
    file = f"<pydsl source {hashlib.sha256(text.encode()).hexdigest()[:16]}>"
    # An entry without a modification time is never evicted, so errors can show their lines.
    lines = io.StringIO(text, newline=None).readlines()
    linecache.cache[file] = (len(text), None, lines, file)
    tree = ast.parse(text, file)
    names = [node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    if not names:
        raise ValueError("the source defines no function or class")
    namespace = {**(scope or {}), "__name__": "generated"}
    exec(builtins.compile(text, file, "exec", dont_inherit=True), namespace)
    return compile(**options)(namespace[names[-1]])
