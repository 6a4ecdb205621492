"""A kernel fits in wherever a function does: with tools, with SciPy and in notebooks."""

import inspect
import math
import os
import pydoc
import subprocess
import sys
import textwrap

import numpy as np
import pytest

from pydsl import compile
from support import ROOT

TYPED_PROGRAM = """
from typing import Annotated, assert_type

import numpy as np
from numpy.typing import NDArray

from pydsl import Array, Const, Tensor, Vector, compile, f32, prange

N = "N"


@compile
def fill(x: Array[f32, 4, N, None], n: Const[int], value: f32) -> Array[f32, N]:
    assert_type(n, int)
    for i in prange(n):
        x[0, i, 0] = value
    return x[0, :, 0]


@compile
def double(x: Tensor[f32, None]) -> Tensor[f32, None]:
    return 2 * x


@compile(fastmath=True)
def lane(x: Annotated[NDArray[f32], Array[f32, "M"]], *, k: int = 1) -> float:
    return float(Vector[f32, 4].load(x, 0)[k])


class Scaler:
    @compile
    def apply(self, x: float) -> float:
        return 2 * x


x = np.ones(4, f32)
small: NDArray[np.int8] = np.ones(4, np.int8)
fill(np.ones((4, 2, 1), f32), 2, f32(3))
double(x)
assert_type(lane(x, k=2), float)
assert_type(lane.py_func(x), float)
assert_type(lane.__name__, str)
assert_type(lane.specialize(x).explain(), str)
assert_type(Scaler().apply(1.0), float)


def mistakes() -> None:
    # In strict mode an `ignore` is itself an error, unless there is such an error to ignore.
    lane(x, 2)  # type: ignore[call-arg]
    lane(x, k="two")  # type: ignore[arg-type]
    lane(small)  # type: ignore[arg-type]
    fill(x, "two", f32(3))  # type: ignore[arg-type]
    Scaler().apply("one")  # type: ignore[arg-type]
"""


def run_python(*arguments, cwd, **environment):
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=cwd,
        env={**os.environ, **environment},
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_kernel_looks_like_its_function():
    def scale(x: float, /, by: float = 2.0, *, less: int = 0) -> float:
        """Scale x."""
        return x * by - less

    kernel = compile(scale)
    for name in ("__name__", "__qualname__", "__module__", "__doc__", "__annotations__"):
        assert getattr(kernel, name) == getattr(scale, name)
    assert inspect.signature(kernel) == inspect.signature(scale)
    assert inspect.getsource(kernel) == inspect.getsource(scale)
    shown = pydoc.plain(pydoc.render_doc(kernel))
    assert f"scale{inspect.signature(scale)}" in shown
    assert "Scale x." in shown


def test_mypy_sees_the_signature(tmp_path, pytestconfig):
    pytest.importorskip("mypy")
    (tmp_path / "program.py").write_text(TYPED_PROGRAM)
    run_python("program.py", cwd=tmp_path)
    cache = getattr(pytestconfig, "cache", None)
    flags = "--strict", "--follow-imports=silent"
    flags += (f"--cache-dir={cache.mkdir('mypy') if cache else tmp_path / 'cache'}",)
    run_python("-m", "mypy", *flags, "program.py", cwd=tmp_path, MYPYPATH=str(ROOT))


def test_quad():
    integrate = pytest.importorskip("scipy.integrate")
    bell = compile(lambda x, width: math.exp(-((x / width) ** 2)))
    area, _ = integrate.quad(bell, -np.inf, np.inf, args=(2.0,))
    assert area == pytest.approx(2 * math.sqrt(math.pi))


def test_solve_ivp_with_an_event():
    integrate = pytest.importorskip("scipy.integrate")
    swing = compile(lambda t, y: np.array([y[1], -y[0]]))
    crossing = compile(lambda t, y: y[0])
    crossing.terminal = True
    start = np.array([1.0, 0.0])
    solution = integrate.solve_ivp(swing, (0, 9), start, events=crossing, rtol=1e-8)
    assert solution.t[-1] == pytest.approx(math.pi / 2, rel=1e-5)


def test_minimize_and_curve_fit():
    optimize = pytest.importorskip("scipy.optimize")
    valley = compile(lambda x: np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2))
    assert optimize.minimize(valley, np.zeros(3)).x == pytest.approx(np.ones(3), abs=1e-4)
    # This one counts the parameters, by the signature.
    line = compile(lambda x, slope, offset: slope * x + offset)
    fitted, _ = optimize.curve_fit(line, np.arange(4.0), np.array([1.1, 2.9, 4.9, 7.1]))
    assert fitted == pytest.approx([2, 1], abs=1e-5)


def test_generic_filter():
    ndimage = pytest.importorskip("scipy.ndimage")
    spread = compile(lambda window: window.max() - window.min())
    image = np.random.default_rng(0).random((6, 7))
    want = ndimage.maximum_filter(image, 3) - ndimage.minimum_filter(image, 3)
    assert np.array_equal(ndimage.generic_filter(image, spread, 3), want)


def test_cells_of_ipython(tmp_path):
    pytest.importorskip("IPython")
    session = r"""
        from IPython.core.interactiveshell import InteractiveShell

        shell = InteractiveShell.instance()

        def cell(text):
            outcome = shell.run_cell(text, store_history=True)
            outcome.raise_error()
            return outcome.result

        cell("import numpy as np\nfrom pydsl import compile\ndef step(x):\n    return x + 1")
        cell("%precision 3\n@compile\ndef total(x):\n    return np.sum(step(x))")
        assert cell("total(np.ones(3))") == 6
        cell("def step(x):\n    return x + 2")
        assert cell("total(np.ones(3))") == 9
        cell("%%time\n@compile\ndef early(x):\n    return -x")
        assert cell("%%time\n\n@compile\ndef timed(x):\n    return 3 * x\ntimed(2)") == 6
        assert cell("early(2)") == -2

        shell.display_formatter.active_types = ["text/plain", "text/html"]
        version = cell("total.specialize(np.ones(3))")
        shown, _ = shell.display_formatter.format(version)
        assert shown["text/html"].startswith("<iframe sandbox=")
        shown, _ = shell.display_formatter.format(version.explain())
        assert "\n2 |     return x + 2\n" in shown["text/plain"], shown
    """
    (tmp_path / "session.py").write_text(textwrap.dedent(session))
    run_python("session.py", cwd=tmp_path, IPYTHONDIR=str(tmp_path))
