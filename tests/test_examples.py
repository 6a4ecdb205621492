"""Every example runs; and the kernels that its `calls()` lists agree with NumPy and upstream."""

import copy
import platform
import re
import runpy
import subprocess
import sys

import numpy as np
import pytest

from support import ROOT
from support.comparison import Comparison, largest, magnitudes
from support.upstream import mlir_opt
from support.upstream_runner import call_upstream

EXAMPLES = sorted((ROOT / "examples").glob("*.py"))
WITH_CALLS = [path for path in EXAMPLES if "def calls(" in path.read_text(encoding="utf-8")]


def calls_of(path):
    return runpy.run_path(str(path))["calls"]()


def observed(function, args):
    """The results of a call, and then its array arguments."""
    args = copy.deepcopy(args)
    results = function(*args)
    if not isinstance(results, tuple | list):
        results = [] if results is None else [results]
    return [*results, *(arg for arg in args if isinstance(arg, np.ndarray))]


def tolerance(want):
    return (1e-4 if want.itemsize <= 4 else 1e-12) * (magnitudes(want) + largest(want) / 100)


def assert_close(got, want):
    """Upstream's results are never Python numbers."""
    Comparison(tolerance, any_scalar_class=True).assert_same(got, want)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_runs_as_a_script(path, tmp_path):
    command = [sys.executable, path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert done.stdout


@pytest.mark.parametrize("path", WITH_CALLS, ids=lambda path: path.stem)
def test_agrees_with_python_and_with_upstreams_passes(path):
    for kernel, args in calls_of(path):
        ours = observed(kernel, args)
        assert_close(ours, observed(kernel.py_func, args))
        text, name = kernel.mlir(*args), kernel.__name__
        assert_close(observed(lambda *given: call_upstream(text, name, *given), args), ours)  # noqa: B023


@pytest.mark.parametrize("path", WITH_CALLS, ids=lambda path: path.stem)
def test_upstream_accepts_every_stage(path):
    for kernel, args in calls_of(path):
        stages = dict(kernel.specialize(*args).stages)
        assert "FunctionDef" in stages.pop("ast")
        mlir_opt("\n// -----\n".join(stages.values()), "--split-input-file")


def test_plain_loops_become_packed_instructions():
    packed = r"\bv?mulp[sd]\b" if platform.machine() in ("x86_64", "AMD64") else r"fmul.*\.(2d|4s)"
    for kernel, args in calls_of(ROOT / "examples" / "loops.py"):
        assert re.search(packed, kernel.specialize(*args).assembly()), kernel
