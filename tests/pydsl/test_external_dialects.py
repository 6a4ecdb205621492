"""A dialect from outside the tree, in processes of their own since it registers itself."""

import os
import shutil
import subprocess
import sys

import pytest

from support import ROOT

EXAMPLE = ROOT / "examples" / "polynomial.py"
TEXT = """
func.func @f(%a: f64, %x: f64) -> f64 {
  %p = poly.make %a, %x : !poly.poly<1>
  %q = poly.mul %p, %p : (!poly.poly<1>, !poly.poly<1>) -> !poly.poly<2>
  %y = poly.eval %q at %x : !poly.poly<2>
  return %y : f64
}"""


def python(*arguments, folder=None, stdin=""):
    environment = {**os.environ, "PYTHONPATH": str(folder or "")}
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        input=stdin,
        env=environment,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def installed(tmp_path):
    """A folder that holds the example as a distribution with an entry point."""
    shutil.copy(EXAMPLE, tmp_path)
    (metadata := tmp_path / "poly-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: poly\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[pydsl.dialects]\npoly = polynomial\n")
    return tmp_path


def test_opt_loads_it():
    passes = "--canonicalize", "--lower-poly"
    text = python("-m", "pydsl", "opt", "--load", EXAMPLE, *passes, stdin=TEXT)
    assert "poly." not in text
    assert "vector.from_elements" in text


def test_jit_finds_it_by_its_entry_point(installed):
    code = "import pydsl, sys; print(pydsl.jit(sys.stdin.read()).f(1, 2))"
    assert python("-c", code, folder=installed, stdin=TEXT) == "25.0\n"


def test_an_edit_of_the_dialect_is_not_hidden_by_the_cache(installed):
    def result():
        return python("-c", "from polynomial import cubic; print(cubic(2, 5))", folder=installed)

    assert result() == "78.0\n"
    source = installed / "polynomial.py"
    edited = source.read_text("utf-8").replace("arith.MulF(Eval(", "arith.AddF( Eval(")
    source.write_text(edited, "utf-8")
    assert result() == "29.0\n"
