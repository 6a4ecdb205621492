"""`explain()` tells the truth about each line."""

import math
import re
import runpy
import sys

import numpy as np
import pytest

from pydsl import compile, prange
from support import ROOT

X = np.ones(8)
INDICES = np.arange(8)


def explained(function, *args, **options):
    """For each line of source, stripped, its notes as one string."""
    text = compile(**options)(function).specialize(*args).explain()
    notes = {}
    for line in text.splitlines():
        if source := re.fullmatch(r" *\d+ \|(.*)", line):
            current = notes.setdefault(source[1].strip(), [])
        elif note := re.fullmatch(r" +: (.*)", line):
            current += note[1].split()
    return {source: " ".join(words) for source, words in notes.items()}


def twice(v):
    return v + v


def test_types_of_parameters_variables_and_callees():
    def mixed(x, n):
        total = 0.0
        for i in range(twice(n)):
            total = twice(total + x[i])
        return total

    notes = explained(mixed, X.astype(np.float32), 2)
    assert notes["def mixed(x, n):"] == "types x: float32[:], n: int"
    assert notes["total = 0.0"] == "types total: float"
    assert notes["total = twice(total + x[i])"].startswith("types total: float32")
    assert notes["def twice(v):"] == "types v: int | float32"


def test_the_fate_of_each_check():
    def checked(x, y, indices):
        for i in range(len(x)):
            y[i] = 2 * x[i]
        for index in indices:
            y[index] = 0
        k = 0
        for _ in range(len(x)):
            k = 3 * k + 1
        return x[k] + math.sqrt(k)

    notes = explained(checked, X, X.copy(), INDICES)
    assert "`x[i]`: no bounds check needed" in notes["y[i] = 2 * x[i]"]
    assert "`y[i]`: bounds check moved before the loop" in notes["y[i] = 2 * x[i]"]
    assert "in the loop, since the index depends on an array's contents" in notes["y[index] = 0"]
    assert "overflow check in the loop, since it depends on `k` from" in notes["k = 3 * k + 1"]
    last = notes["return x[k] + math.sqrt(k)"]
    assert "`x[k]`: bounds check, outside any loop" in last
    assert '`math.sqrt(k)`: check for ValueError ("' in last
    unchecked = explained(checked, X, X.copy(), INDICES, checks=False)
    assert not any("checks" in note for note in unchecked.values())


def test_a_check_beside_an_array_operation_is_no_cost():
    def sweep(a, rows):
        for row in rows:
            a[row] *= 2

    note = explained(sweep, np.ones((8, 8)), INDICES)["a[row] *= 2"]
    assert "bounds check in an outer loop only" in note
    assert "!" not in note


def total(x):
    s = 0.0
    for i in range(len(x)):
        s += x[i]
    return s


@pytest.mark.parametrize("fastmath", [False, True])
def test_a_scalar_loop_is_called_vectorised_only_if_it_is(fastmath):
    note = explained(total, X, fastmath=fastmath)["for i in range(len(x)):"]
    llvm_ir = compile(fastmath=fastmath)(total).specialize(X).llvm_ir()
    widths = [int(lanes) for lanes in re.findall(r"fadd[a-z ]* <(\d+) x double>", llvm_ir)]
    assert bool(widths) == fastmath
    if fastmath:
        assert f"+ vector vectorised, {max(widths)} elements at a time" in note
    else:
        assert "! vector not vectorised: that would reorder floating-point arithmetic" in note


def test_why_loops_are_not_vectorised():
    def serial(x, y):
        for i in range(1, len(x)):
            x[i] = x[i - 1] * x[i] + 1
        for j in range(len(y)):
            y[j] = np.ldexp(y[j], 3)
        while x[0] > 1:
            x[0] /= 2

    notes = explained(serial, X.copy(), X.copy())
    assert "not vectorised: an iteration may use" in notes["for i in range(1, len(x)):"]
    assert "not vectorised: it calls a function" in notes["for j in range(len(y)):"]
    assert "not vectorised: how often it runs is not known" in notes["while x[0] > 1:"]


def test_nothing_is_claimed_when_llvm_cannot_be_asked(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "missing"))
    assert explained(total, X)["for i in range(len(x)):"] == "types i: int"


@pytest.mark.filterwarnings("ignore::pydsl.PerformanceWarning")
def test_threads():
    def spread(a, x):
        for i in prange(a.shape[0]):
            for j in prange(a.shape[1]):
                a[i, j] += 1
        for k in prange(1, len(x)):
            x[k] = x[k - 1]

    arguments = np.ones((3, 3)), X.copy()
    notes = explained(spread, *arguments)
    assert "+ threads runs on threads" in notes["for i in prange(a.shape[0]):"]
    assert "part of the parallel loop" in notes["for j in prange(a.shape[1]):"]
    assert "! threads runs in order, since an iteration" in notes["for k in prange(1, len(x)):"]
    alone = explained(spread, *arguments, threads=1)
    assert "runs in order, since `threads=1`" in alone["for i in prange(a.shape[0]):"]
    assert not any("on threads" in note for note in alone.values())


def test_fusion_and_allocation():
    def chain(x):
        y = x * 2
        return np.sqrt(y) + 1

    notes = explained(chain, X)
    assert "`x * 2`: fused into the loop of line" in notes["y = x * 2"]
    assert "buffers" not in notes["y = x * 2"]
    last = notes["return np.sqrt(y) + 1"]
    assert "`np.sqrt(y)`: fused into the loop of this line" in last
    assert last.count("allocates") == last.count("allocates the result on the heap") == 1
    assert last.count("vectorised") == 1


def test_buffers_on_the_stack_and_in_loops():
    def growing(x, n):
        small = np.zeros(4)
        for i in range(n):
            small[i % 4] += 1
            x = np.append(x, small[0])
        return x.sum()

    notes = explained(growing, X, 3)
    assert "kept on the stack" in notes["small = np.zeros(4)"]
    assert "allocates a temporary in the loop" in notes["x = np.append(x, small[0])"]


def test_the_steps_of_a_schedule():
    def clear(x):
        for i in range(len(x)):
            x[i] *= 2

    notes = explained(clear, X.copy(), schedule=lambda s: s.tile("i", 4))
    assert "+ schedule `tile('i', 4)`" in notes["for i in range(len(x)):"]


def test_a_nested_function_is_shown_once_and_in_place():
    def outer(x):
        def inner(v):
            return v * x

        return inner(2)

    text = compile(outer).specialize(1.5).explain()
    assert text.count("def inner(v):") == 1
    assert re.search(r"def inner\(v\):\n +: +types .*v: int\n", text)
    assert repr(text) == text


def test_the_examples_of_the_manual(tmp_path, monkeypatch):
    page = (ROOT / "docs/inspecting.md").read_text(encoding="utf-8")
    script = tmp_path / "model.py"
    script.write_text("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)))
    monkeypatch.chdir(tmp_path)
    version = runpy.run_path(str(script))["version"]

    def words(text):
        return re.sub(r"\d+|\S*model\.py", "", text).split()

    assert words(version.explain()) == words(re.findall(r"```text\n(.*?)```", page, re.DOTALL)[0])
