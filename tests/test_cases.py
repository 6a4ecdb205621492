"""Plain functions with their arguments, for which CPython and NumPy are the oracle."""

import importlib
import sys
import warnings

import pytest

import pydsl
from support import ROOT, upstream_llvm_ir

FOLDER = ROOT / "tests" / "cases"
sys.path.insert(0, str(FOLDER))
harness = importlib.import_module("cases")
CASES = [
    pytest.param(case, id=f"{name}-{case.function.__name__}")
    for name in ("language", "arrays", "programs")
    for case in harness.load_cases(FOLDER / f"{name}.py")
]


@pytest.mark.parametrize("case", CASES)
def test_does_what_python_does(case):
    with warnings.catch_warnings(action="ignore"):
        verdict = harness.judge(case, harness.load_compiler("pydsl"))
    assert verdict == (harness.Outcome.ok, "")


@pytest.mark.parametrize("case", CASES)
def test_upstream_lowers_the_text(case):
    kernel = pydsl.compile(case.function)
    for text in {kernel.mlir(*build()) for build in case.argument_sets}:
        assert "define " in upstream_llvm_ir(text)
