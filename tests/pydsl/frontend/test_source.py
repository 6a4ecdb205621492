"""Finding and reading a function's source."""

import ast
import linecache
import sys

import pytest

import pydsl
from support.python_oracle import load_module, refusal

PLAIN = "def f(x):\n    y = x + 1\n    return y * 2\n"
SPELLINGS = {
    "crlf": PLAIN.replace("\n", "\r\n").encode(),
    "cr": PLAIN.replace("\n", "\r").encode(),
    "bom": PLAIN.encode("utf-8-sig"),
    "tabs": PLAIN.replace("    ", "\t").encode(),
    "form feed": ("\f\n# \u2028\n" + PLAIN).encode(),
    "no final newline": PLAIN.rstrip().encode(),
    "coding line": ("# coding: latin-1\n" + PLAIN.replace("y", "é")).encode("latin-1"),
    "non-ascii names": PLAIN.replace("y", "变量").replace("x", "ﬁ").encode(),
    "method": b'class C:\n  @staticmethod\n  def f(x):\n    """a\nb"""\n    return (x\n+ 1) * 2\nf = C.f',
    "redefined": b"def f(x): return 0\nif True:\n def f(x): return 2 * x + 2\nelse:\n def f(x): pass",
    "lambdas on one line": b"g, f, h = lambda x: x, lambda x: 2 * x + 2, lambda x: -x",
    "nested lambdas": b"f = (lambda k: lambda x: k * x + k)(2)",
    "stacked decorators": b"def d(f): return f\n@d\n@(\n  d)\ndef f(x): return 2 * x + 2",
    "string annotations": b"from __future__ import annotations\ndef f(x: int) -> No: return 2*x + 2",
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_any_spelling_of_a_file(name, tmp_path):
    assert pydsl.compile(load_module(tmp_path, SPELLINGS[name]).f)(3) == 8


@pytest.mark.parametrize("edit", [("+ 1", "+ 2"), ("+ 1", "+ 1.0"), ("*", "-"), ("def", "\ndef")])
def test_a_file_that_changed_is_never_compiled(edit, tmp_path):
    module = load_module(tmp_path, PLAIN)
    (tmp_path / f"{module.__name__}.py").write_text(PLAIN.replace(*edit))
    assert "has changed" in refusal(module.f, 1).message


def test_missing_source_is_named():
    scope = {}
    exec(PLAIN, scope)
    assert "not available" in refusal(scope["f"], 1).message


def test_a_notebook_cell(monkeypatch):
    """IPython keeps a cell's text in linecache, and compiles its statements one by one."""
    cell = "import math\ndef f(x):\n    return math.sqrt(x)\n"
    name, scope = "<ipython-input-1>", {}
    monkeypatch.setitem(linecache.cache, name, (len(cell), None, cell.splitlines(True), name))
    for statement in ast.parse(cell).body:
        exec(compile(ast.Module([statement], []), name, "exec"), scope)
    assert pydsl.compile(scope["f"])(9.0) == 3


LARGE = {
    "sum of 500 terms": "def f(x):\n return " + " + ".join(["x"] * 500),
    "200 elifs": "def f(x):\n if x < 0: y = 0\n"
    + "".join(f" elif x == {k}: y = {k * k}\n" for k in range(200))
    + " return y",
    "400 early returns": "def f(x):\n"
    + "".join(f" if x == {k}: return {k + 5}\n" for k in range(400))
    + " return 0",
    "300 ands": "def f(x):\n return " + " and ".join(f"x + {k}" for k in range(300)),
    "loops 18 deep": "def f(x):\n s = 0\n"
    + "".join(f"{' ' * k}for i{k} in range(x // 199):\n" for k in range(1, 19))
    + " " * 19
    + "s += 0.5\n return s",
}


@pytest.mark.parametrize("name", LARGE)
def test_depth_does_not_exhaust_the_stack(name, tmp_path):
    function, limit = load_module(tmp_path, LARGE[name]).f, sys.getrecursionlimit()
    assert pydsl.compile(function)(199) == function(199)
    assert sys.getrecursionlimit() == limit


def test_generated_source():
    terms = " + ".join(f"C[{k}] * x**{k}" for k in range(3))
    kernel = pydsl.from_source(f"def f(x):\n    return {terms}", {"C": (1, 2, 3)}, checks=False)
    assert kernel(2) == 17
    with pytest.raises(pydsl.CompileError, match=r"2 \|     return id\(x\)"):
        pydsl.from_source("def f(x):\n    return id(x)")(1)
