"""Every example runs; and the kernels that its `calls()` lists agree with NumPy and upstream."""

import ast
import copy
import platform
import re
import runpy
import subprocess
import sys

import numpy as np
import pytest

import pydsl
from support import ROOT
from support.comparison import Comparison, largest, magnitudes
from support.upstream import mlir_opt
from support.upstream_runner import call_upstream

# The one that needs IREE is run by tests/consumers.
EXAMPLES = sorted(path for path in (ROOT / "examples").glob("*.py") if path.stem != "on_iree")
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


def names_of_ours(source):
    """The dotted names that a program imports from our packages, or reads from their modules."""
    nodes, imported = list(ast.walk(ast.parse(source))), {}
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            imported |= {each.asname or each.name: prefix + each.name for each in node.names}
    reads = [n for n in nodes if isinstance(n, ast.Attribute) and isinstance(n.value, ast.Name)]
    modules = {name: path for name, path in imported.items() if name.islower()}
    names = {f"{modules[n.value.id]}.{n.attr}" for n in reads if n.value.id in modules}
    names.update(imported.values())
    return {name for name in names if name.split(".")[0] in ("ir", "dialects", "pydsl")}


def is_documented(name):
    """Whether the manual has it with its module, or in a section or a row on that module."""
    module, _, last = name.rpartition(".")
    if module in ("", "pydsl"):
        return not module or last in pydsl.__all__
    short = module.removeprefix("dialects.")
    pages = ("ir", "authoring", "ops", "reference")
    text = "".join((ROOT / f"docs/{page}.md").read_text(encoding="utf-8") for page in pages)
    parts = re.findall(rf"^## `?{short}`?$(?s:.*?)(?=^## |\Z)|^\| `{short}[`.].*", text, re.M)
    is_listed = any(re.search(rf"`{last}\b", part) for part in parts)
    named = rf"\b{short}\.{last}\b|^## {last}$|^from {module} import .*\b{last}\b"
    return is_listed or bool(re.search(named, text, re.M))


def test_examples_use_only_documented_names():
    sources = [path.read_text(encoding="utf-8") for path in ROOT.glob("examples/**/*.py")]
    names = set().union(*map(names_of_ours, sources))
    assert {"ir.types.TensorType", "dialects.arith.MulF"} <= names
    assert sorted(name for name in names if not is_documented(name)) == []
    private = [
        "ir.verifier.verify_fields",
        "dialects.arith.resize",
        "pydsl.driver",
        "ir.fields.Prop",
    ]
    assert not any(map(is_documented, private))


def test_plain_loops_become_packed_instructions():
    packed = r"\bv?mulp[sd]\b" if platform.machine() in ("x86_64", "AMD64") else r"fmul.*\.(2d|4s)"
    for kernel, args in calls_of(ROOT / "examples" / "loops.py"):
        assert re.search(packed, kernel.specialize(*args).assembly()), kernel
