"""Every function in the registry is in the manual, and is compared with NumPy by some test."""

import ast
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent
GENERATOR = runpy.run_path(str(HERE.parents[2] / "docs" / "generate_numpy.py"))
ORACLES = re.compile(
    r"^from support\.(numpy|scalar)_oracle import .*\b(check|compare)\b", re.MULTILINE
)


def compared_code():
    """What the tests that use an oracle are given, less those that expect a refusal."""
    for path in HERE.rglob("test_*.py"):
        if not ORACLES.search(text := path.read_text(encoding="utf-8")):
            continue
        module = runpy.run_path(str(path))
        for node in ast.parse(text).body:
            if isinstance(node, ast.FunctionDef) and "refus" not in node.name:
                yield from (n.value for n in ast.walk(node) if isinstance(n, ast.Constant))
                for mark in getattr(module[node.name], "pytestmark", ()):
                    if mark.name == "parametrize" and mark.args[0] == "name":
                        yield from (f"np.{name}" for name in mark.args[1])
                    elif mark.name == "parametrize" and mark.args[0] == "code":
                        yield from mark.args[1]


def test_every_function_is_compared_with_numpy():
    """Ufuncs and scalar types are left out, since their tests run through their whole tables."""
    functions = GENERATOR["functions"]()
    names = re.findall(r"\bnp\.([\w.]+)", "\n".join(map(str, compared_code())))
    compared = {functions.get(name) for name in names}
    untested = [
        name
        for name, function in functions.items()
        if function not in compared and not GENERATOR["is_tabulated"](function)
    ]
    assert not untested, f"no test compares {', '.join(untested)}"


@pytest.mark.skipif(not np.__version__.startswith("2.4."), reason="it lists those of NumPy 2.4")
def test_the_table_is_current():
    written = GENERATOR["PAGE"].read_text(encoding="utf-8")
    assert written == GENERATOR["page"](), "run `python docs/generate_numpy.py`"
