"""Plain functions with their arguments, for which CPython and NumPy are the oracle."""

import importlib
import itertools
import sys
import warnings

import pytest

import pydsl
from pydsl.api.comparison import Copies, Outcome
from support import ROOT
from support.guard_pages import GUARDED
from support.upstream import upstream_llvm_ir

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
def test_stays_inside_arrays_that_touch_guard_pages(case):
    kernel = pydsl.compile(case.function)
    for build, allocate in itertools.product(case.argument_sets, GUARDED):
        got, want = (
            Outcome.of(kernel, Copies(build(), allocate)),
            Outcome.of(kernel, Copies(build())),
        )
        assert type(got.error) is type(want.error)
        assert not got.arguments.has_stray_writes()


@pytest.mark.parametrize("case", CASES)
def test_check_raises_no_false_alarm(case):
    kernel = pydsl.compile(case.function)
    for build in case.argument_sets:
        kernel.check(*build())


@pytest.mark.parametrize("case", CASES)
def test_upstream_lowers_the_text(case):
    kernel = pydsl.compile(case.function)
    for text in {kernel.mlir(*build()) for build in case.argument_sets}:
        assert "define " in upstream_llvm_ir(text)
