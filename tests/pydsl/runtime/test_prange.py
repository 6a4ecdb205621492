"""The reductions of `prange` loops as libraries write them, and loops that run in order."""

import copy
import warnings

import numpy as np
import pytest

from pydsl import CompileError, PerformanceWarning, compile, prange, set_num_threads
from pydsl.runtime import pool
from support.python_oracle import load_module

pytestmark = pytest.mark.filterwarnings("error::pydsl.PerformanceWarning")

SOURCE = """
import numpy as np
from pydsl import prange

def kernel(x, keys, out):
    s, n, best, at, flag = 0.0, 0, 5.0, -1, False
    t, u = np.zeros(6), np.ones((5, 6), np.float32)
    for i in prange(len(x){options}):
        {body}
    return s, n, best, at, flag, t, u
"""


def function_of(folder, body, options=""):
    return load_module(
        folder, SOURCE.format(body=body.replace("\n", "\n" + " " * 8), options=options)
    ).kernel


def assert_same(kernel, function):
    """Small integers add up exactly in any order. The greatest size has many pieces."""
    for size in (0, 2, 130, 6000):
        rng = np.random.default_rng(size)
        x = rng.integers(0, 9, (size, 6)).astype(float)
        want = x, rng.integers(0, 5, size), np.ones((5, 6), order="F")
        got = copy.deepcopy(want)
        np.testing.assert_equal((kernel(*got), got), (function(*want), want))


FORKED = {
    "jumps": """for j in range(6):
    if x[i, j] > 7: break
    s += x[i, j]
j = 0
while j < 6:
    j += 1
    if x[i, j - 1] == 3: continue
    if x[i, j - 1] == 4:
        n += 2
        break
    best = max(best, x[i, j - 1])
else:
    n -= 1""",
    "flags": """flag = flag or x[i, 0] + x[i, 1] > 15
if x[i, 0] == 2: n = 1
if x[i, 2] > 7: t[1] = 1
for j in range(6):
    if x[i, j] == 8:
        at = i + j
        break""",
    "first minimum": "if x[i, 0] < best: best, at = x[i, 0], i",
    "last maximum": """for j in range(6):
    if keys[i] and x[i, j] >= best: best, at, n = x[i, j], i, j""",
    "integer maximum": "if int(keys[i]) > n: n, at = int(keys[i]), i",
    "rows": "t += x[i] * x[i]\nu[keys[i]] -= x[i]\nout[keys[i], 1:] += x[i, 1:]\nout[0, 0] += 1",
    "rebound": "t = t + x[i]",
    "elements": """for j in range(6):
    t[int(x[i, j]) % 6] += 1
    u[keys[i], j] = max(u[keys[i], j], np.float32(x[i, j]))
    if x[i, j] - i < out[keys[i], j]: out[keys[i], j] = x[i, j] - i""",
}
IN_ORDER = {
    "running total": ("s += x[i, 0]\nx[i, 1] = s", "carries `s`, which is not a plain reduction$"),
    "counted records": ("if x[i, 0] > best:\n    best = x[i, 0]\n    n += 1", "carries `best`"),
    "out of step": ("if x[i, 0] > best:\n    best = x[i, 0]\n    if keys[i]: at = i", "`best`"),
    "narrowed": ("n = int(np.int8(n % 100) + np.int8(keys[i]))", "carries `n`"),
    "sum that is read": ("t += x[i]\nx[i, 0] = t[0]", "same elements of `t` at line 9"),
    "sum and product": ("t[keys[i]] += 1\nt[0] *= -1", "same element of `t` at line 9"),
    "added to itself": ("v = t[0]\nt[keys[i]] += i < 9\nt[0] = (i < 9) * t[0] + v", "of `t`"),
}


@pytest.mark.parametrize("name", FORKED)
def test_reductions_run_on_threads(name, tmp_path):
    function = function_of(tmp_path, FORKED[name])
    assert_same(compile(threads=3, cache=False)(function), function)


@pytest.mark.parametrize("name", IN_ORDER)
def test_other_loops_run_in_order_and_say_why(name, tmp_path):
    body, reason = IN_ORDER[name]
    function = function_of(tmp_path, body)
    with pytest.warns(PerformanceWarning, match=reason) as caught:
        assert_same(compile(threads=3, cache=False)(function), function)
    assert {(each.filename, each.lineno) for each in caught} == {(function.__code__.co_filename, 8)}


def test_a_writer_can_vouch_and_keeps_the_reductions(tmp_path):
    body = """row = np.int64(len(x) - 1 - i + 0 * keys[i]) % len(x)
if x[row, 0] > 3: scale = 2.0
elif x[row, 0] <= 3: scale = 3.0
x[row, 1] = x[row, 1] * scale + 1
t[keys[i]] += 1"""
    with pytest.raises(PerformanceWarning, match="independent=True"):
        compile(threads=3, cache=False)(function_of(tmp_path, body))(
            np.ones((2, 6)), np.zeros(2, int), 0
        )
    function = function_of(tmp_path, body, ", independent=True")
    assert_same(compile(threads=3, cache=False)(function), function)
    with pytest.raises(CompileError, match="`True` or `False` at compile time"):
        compile(function_of(tmp_path, "pass", ", independent=out"))(np.ones(2), 0, True)


def shift(a):
    for i in prange(1, len(a)):
        a[i] = a[i - 1]


def test_the_warning_comes_once_and_from_the_disk_cache_too(tmp_path, monkeypatch):
    monkeypatch.setenv("PYDSL_CACHE_DIR", str(tmp_path))
    compile(threads=1)(shift)(np.ones(3))
    with warnings.catch_warnings(record=True, action="default") as caught:
        kernel = compile(shift)
        for dtype in (float, float, int):
            kernel(np.ones(3, dtype))
    assert len(caught) == 1
    monkeypatch.setattr("pydsl.driver.Compilation", None)
    with pytest.warns(PerformanceWarning, match="element of `a` that another writes"):
        compile(shift)(np.ones(3))


@compile
def scatter(values, keys, out):
    for i in prange(len(keys)):
        out[keys[i]] += values[i]


def test_the_number_of_threads_changes_no_bit_of_an_array():
    rng, before = np.random.default_rng(0), pool.shared().threads
    values, keys, results = rng.normal(size=50_000), rng.integers(0, 7, 50_000), set()
    for count in (1, 2, 5, before):
        set_num_threads(count)
        scatter(values, keys, out := np.zeros(7))
        results.add(out.tobytes())
    in_order = np.bincount(keys, values)
    assert len(results) == 1 and out == pytest.approx(in_order) and (out != in_order).any()


def test_an_array_too_large_to_copy_is_updated_in_place():
    values, keys = np.random.default_rng(0).normal(size=50_000), np.arange(50_000) % 7
    scatter(values, keys, out := np.zeros(1 << 27))
    assert out[:7].tolist() == np.bincount(keys, values).tolist()
