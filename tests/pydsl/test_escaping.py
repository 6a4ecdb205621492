"""Names and messages are data: whatever they hold, MLIR and LLVM IR stay valid and keep them."""

import contextlib
import io
import linecache
import traceback

import numpy as np
import pytest

import ir
import pydsl
from pydsl.driver import Compilation
from support.upstream import mlir_opt

ODD = [
    'a "quoted" \\ back\\22slash',
    "two\nlines\r\tand a tab",
    "} %s {0} {{ %0 @main // ; #",
    "naïve 変数 🙂 \u2028",
    "nul\0byte \x01 \x7f",
    "half a pair \udc80",
    "",
]
NAMES = ["main", "exp", "malloc", "memcpy", "llvm.trap", "pydsl_report", "0", "\x01raw", *ODD]
SOURCE = """
def helper(a, größe):
    if größe < 0:
        raise ValueError({message!r})
    if größe == 0:
        print({message!r}, größe)
    return helper(a, größe - 1) if größe > 1 else np.exp(a).copy()

def kernel(a, 变量):
    assert 变量 != 5, {message!r} + f"{{变量}}"
    return helper(a, 变量)
"""


def make(monkeypatch, name="f", file="odd.py", message="m"):
    text, scope = SOURCE.format(message=message), {"np": np}
    monkeypatch.setitem(linecache.cache, file, (len(text), None, text.splitlines(True), file))
    exec(compile(text, file, "exec"), scope)
    for function in (scope["helper"], scope["kernel"]):
        function.__name__ = function.__qualname__ = name
    return pydsl.compile(scope["kernel"])


def assert_texts_are_valid(kernel):
    arguments = np.zeros(2), 1
    assert kernel(*arguments).tolist() == [1, 1]
    source = Compilation(kernel.py_func, kernel._bind(arguments, {}).types, kernel._settings)
    stages = list(source.stages(locations=True).values())
    for text in (kernel.mlir(*arguments), stages[0], stages[-1]):
        ir.parse(text)
        mlir_opt(text)
    assert "DIFile" in source.lower(debug=True).optimized()


@pytest.mark.parametrize("name", NAMES, ids=ascii)
def test_function_names(monkeypatch, name):
    assert_texts_are_valid(make(monkeypatch, name=name))


@pytest.mark.parametrize("file", [f"{text}.py" for text in ODD if "\0" not in text], ids=ascii)
def test_file_names(monkeypatch, file):
    kernel = make(monkeypatch, file=file)
    assert_texts_are_valid(kernel)
    with pytest.raises(ValueError) as caught:
        kernel(np.zeros(2), -1)
    assert traceback.extract_tb(caught.tb)[-1].filename == file


@pytest.mark.parametrize("message", ODD, ids=ascii)
def test_messages(monkeypatch, message):
    kernel, printed = make(monkeypatch, message=message), io.StringIO()
    assert_texts_are_valid(kernel)
    for number, error, wanted in [(-1, ValueError, message), (5, AssertionError, f"{message}5")]:
        with pytest.raises(error) as caught:
            kernel(np.zeros(2), number)
        assert caught.value.args == (wanted,)
    with contextlib.redirect_stdout(printed):
        kernel(np.zeros(2), 0)
    assert printed.getvalue() == f"{message} 0\n"
