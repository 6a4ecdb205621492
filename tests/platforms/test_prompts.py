"""Kernels that are typed at a prompt, given to `-c`, or written in marimo's cells."""

import ast
import linecache
import os
import select
import subprocess
import sys

import pytest

import pydsl
from support.python_oracle import refusal

SESSION = """
import math, pickle, pydsl
def helper(x): return math.sqrt(x)

@pydsl.compile
def f(x): return helper(x) + 1

print("first", f(9.0))
def helper(x): return -x

print("second", f(9.0), "sent", pickle.loads(pickle.dumps(f))(2.0))
try: pydsl.compile(lambda x: x.no_such_name)(1)
except pydsl.CompileError as error: print(error)

exec("def g(x): return x")
try: pydsl.compile(g)(1)
except pydsl.CompileError as error: print(error)

"""
has_prompt_source = pytest.mark.skipif(sys.version_info < (3, 13), reason="needs Python 3.13")


def check(output):
    assert "first 4.0" in output and "second -8.0 sent -1.0" in output, output
    assert "| try: pydsl.compile(lambda x: x.no_such_name)(1)" in output
    assert "the source of `g` is not available" in output


def python(*arguments, typed=""):
    command = [sys.executable, *arguments]
    done = subprocess.run(command, input=typed, capture_output=True, text=True, timeout=120)
    return done.stdout + done.stderr


def test_a_command():
    check(python("-c", SESSION, "an argument"))


@has_prompt_source
def test_the_basic_prompt():
    check(python("-i", typed=SESSION))


@has_prompt_source
def test_the_new_prompt(tmp_path):
    terminal, other_end = pytest.importorskip("pty").openpty()
    variables = {**os.environ, "TERM": "xterm", "PYTHON_HISTORY": str(tmp_path / "history")}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), other_end)
    process = subprocess.Popen([sys.executable], env=variables | {"NO_COLOR": "1"}, **streams)
    os.close(other_end)
    output = b""

    def read_until(ending):
        nonlocal output
        while ending not in output:
            assert select.select([terminal], [], [], 20)[0], output
            output += os.read(terminal, 4096)

    try:
        read_until(b">>>")
        pasted = f"{SESSION}print(f.py_func.__code__.co_filename, 'finish' + 'ed')"
        os.write(terminal, f"\x1b[200~{pasted}\x1b[201~".encode())
        read_until(b"'ed')")
        os.write(terminal, b"\x1b\r")  # Alt-Enter runs a block.
        read_until(b"finished")
    finally:
        process.kill()
        process.wait()
        os.close(terminal)
    assert b"<python-input-" in output
    check(output.decode())


CELL = """\
import math as _math
_by = 2
def _scaled(x, _unit=1):
    return _math.sqrt(x) * _by * _unit
def _f(x):
    return _scaled(x) + offset + sum([_by for _by in (1, 2)])
"""


def test_the_private_names_of_a_marimo_cell(monkeypatch):
    """marimo renames them in the syntax tree, and keeps the text as it was typed."""
    name, scope = "__marimo__cell_Hbol_.py", {"offset": 100}
    monkeypatch.setitem(linecache.cache, name, (0, None, CELL.splitlines(True), name))
    renamed = CELL
    for private in ("_math", "_scaled", "_f", "_by = ", "_by *"):
        renamed = renamed.replace(private, f"_cell_Hbol{private}")
    tree = ast.parse(renamed)
    exec(compile(tree, name, "exec"), scope)
    assert pydsl.compile(scope["_cell_Hbol_f"])(9.0) == 109
    linecache.cache[name] = (0, None, CELL.replace("* _by", "+ _by").splitlines(True), name)
    assert "has changed" in refusal(scope["_cell_Hbol_scaled"], 9.0).message


def test_a_marimo_cell_in_its_file(tmp_path):
    """marimo compiles the body of the cell's function as a module."""
    path, scope = tmp_path / "notebook.py", {"offset": 100}
    lines = ["@app.cell", "def _(offset):", " import math", " def f(x):"]
    path.write_text("\n".join([*lines, "  return math.sqrt(x) + offset", " return (f,)"]))
    body = ast.parse(path.read_text()).body[0].body[:-1]
    exec(compile(ast.Module(body, []), str(path), "exec"), scope)
    assert pydsl.compile(scope["f"])(9.0) == 103
