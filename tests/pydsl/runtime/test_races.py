"""A `prange` whose iterations conflict runs in order, and one whose iterations do not is forked."""

import builtins
import linecache
import random
import re

import numpy as np
import pytest

from pydsl import PerformanceWarning, compile, prange

pytestmark = pytest.mark.filterwarnings("ignore::pydsl.PerformanceWarning")

SOURCE = """
def shift(a, i, j):
    a[i] = a[j] + 1

def recursive(a, i, j, depth):
    a[i] = a[j] + 1
    if depth > 0:
        recursive(a, i, j, depth - 1)

def kernel(a, g, b, n, k):
    for i in prange({bounds}):
        {body}
"""


def function_of(bounds, body, prange=prange):
    text = SOURCE.format(bounds=bounds, body=body.replace("\n", "\n        "))
    name, scope = f"<races {bounds} {body!r}>", {"prange": prange}
    linecache.cache[name] = len(text), None, text.splitlines(True), name
    exec(builtins.compile(text, name, "exec"), scope)
    return scope["kernel"]


def arguments(n=12):
    return np.arange(100.0), np.arange(1600.0).reshape(40, 40), np.arange(100)[::-1].copy(), n, 2


def outlined(bounds, body):
    """The module after outlining. It may hold two copies of the loop, with and without checks."""
    kernel = compile(threads=2, cache=False)(function_of(bounds, body))
    return kernel.specialize(*arguments()).stages["prange"]


RACY = [
    ("n - 2, -1, -1", "a[i] = a[i + 1] + 1"),
    ("n, 0, -3", "a[i] = a[i + 3] + 1"),
    ("k, n", "a[i] = a[i - 1] + 1"),
    ("0, n, k", "a[i + k] = a[i] + 1"),
    ("n", "a[b[i] if i > 5 else 0] = i"),
    ("n", "a[b[i] if i > 5 else 0] //= 0.5"),
    ("n", "a[b[i] // 2 if i > 5 else i] //= 0.5"),
    ("n", "a[i if a[i] > 3 else 0] = i"),
    ("n", "a[min(i, 50)] = i"),
    ("n", "a[i % 50] = i"),
    ("n", "a[abs(i - 5)] = i"),
    ("n", "a[i] = a[n - 1 - i]"),
    ("len(a)", "a[i] = a[-1] + 1"),
    ("n", "a[::-1][i + 1] = a[::-1][i]"),
    ("n", "a[1:][i] = a[i]"),
    ("n", "(a if i % 2 else a[1:])[i] = i"),
    ("n", "g[i] -= g[0]"),
    ("1, n", "g[i][3] = g[i - 1, 3] + 1"),
    ("1, n", "g[i] = g[i - 1, 5]"),
    ("1, n", "g.T[3, i] = g[i - 1, 3] + 1"),
    ("n", "g[i] = g[:, i] + 1"),
    ("n", "a[i : i + 2] = i"),
    ("n", "a[i] = a[:i].sum()"),
    ("n", "for j in range(k):\n    a[i + j] //= 0.5"),
    ("n", "if i > k:\n    a[i] = a[i - 1]"),
    ("n * k", "if i > k:\n    a[i] = a[i - 1]"),
    ("n", "if i % 2:\n    a[i] = a[i + 2]"),
    ("n", "if b[i] > 3:\n    a[i] = a[i + 1]"),
    ("n", "g[i // k, i % n] //= 0.5"),
    ("n", "a[b[i] : b[i] + 2] //= 0.5"),
    ("n", "for j in range(n):\n    g[i, j] = g[j, i]"),
    ("n", "shift(a, i + 1, i)"),
    ("n", "recursive(a, i + 1, i, k)"),
    ("n", "recursive(a[i:], 1, 0, k)"),
]
INDEPENDENT = [
    ("n - 2, 0, -2", "a[i] = a[i - 1] + a[i + 1]"),
    ("7, -1, -1", "a[i] = a[i + 8]"),
    ("n - 2, -1, -1", "if i % 2 == 0:\n    a[i] = a[i + 1]"),
    ("1, n", "for j in range(n):\n    if (i + j) & 1:\n        g[i, j] = g[i - 1, j]"),
    ("n * k", "g[i // k, i % k] //= 0.5"),
    ("n", "a[b[i] : b[i + 1]] //= 0.5"),
    ("n", "j = b[i]\nwhile j < b[i + 1]:\n    a[j] //= 0.5\n    j += 1"),
    ("n", "a[b[i]] = i"),
    ("n", "for j in range(k):\n    g[b[i], j] = i"),
    ("n", "a[b[i] if i > 5 else i] = i"),
    ("n", "a[i] = a[i + n]"),
    ("n", "a[i if k else n - 1 - i] = i"),
    ("n", "a[min(i, n - 1)] = i"),
    ("len(a) // 2", "a[i], a[-1 - i] = a[-1 - i], a[i]"),
    ("n", "if i < n - 1 - i:\n    a[i] = a[n - 1 - i]"),
    ("n", "if i != 0:\n    a[i] -= a[0]"),
    ("n", "if i != k:\n    g[i] -= g[k]"),
    ("k + 1, n", "g[i, k:] -= g[k, k:]"),
    ("n", "a[i * k : (i + 1) * k] = i"),
    ("n", "a[2 * i : 2 * i + 2] = i"),
    ("n", "for j in range(k):\n    a[i * k + j] += 1"),
    ("n", "for j in range(k):\n    a[2 * i + j] += 1"),
    ("k", "for j in range(i * 6, min(n, i * 6 + 6)):\n    a[j] += 1"),
    ("0, n, k", "for j in range(i, min(i + k, n)):\n    a[j] += 1"),
    ("n", "for j in range(i):\n    g[i, j] = g[j, i]"),
    ("2, n", "for j in range(2 * i, n, i):\n    a[j] = 0"),
    ("1, n", "g[i][0] = g[i - 1, 1]"),
    ("n * n", "g[i // n, i % n] = i"),
    ("n", "a[b[i] : b[i + 1]] = i"),
    ("n", "t = a[:4].copy()\nt[1] = i\nrecursive(t, 0, 1, k)\ng[i, 0] = t[0]"),
    ("n", "recursive(a, 2 * i, 2 * i + 1, k)"),
    ("n", "recursive(g[i], 1, 0, k)"),
]


@pytest.mark.parametrize(("bounds", "body"), RACY)
def test_a_race_runs_in_order(bounds, body):
    function, got, want = function_of(bounds, body), arguments(), arguments()
    kernel = compile(threads=2, cache=False)(function)
    with pytest.warns(PerformanceWarning, match="runs in order"):
        kernel(*got)
    assert "pydsl.fork" not in kernel.specialize(*got).stages["prange"]
    function(*want)
    assert all(map(np.array_equal, got, want))


@pytest.mark.parametrize(("bounds", "body"), INDEPENDENT)
def test_independent_iterations_are_forked(bounds, body):
    text = outlined(bounds, body)
    assert "pydsl.fork" in text and "pydsl.in_order" not in text


class Recorder:
    """Stands for an array, and notes which iterations read and write each element."""

    def __init__(self, places, log):
        self.places, self.log = places, log

    def __getitem__(self, key):
        if np.ndim(places := self.places[key]):
            return Recorder(places, self.log)
        self.log.append((places, False))
        return 0

    def __setitem__(self, key, value):
        self.log += [(place, True) for place in np.ravel(self.places[key])]


def conflicts(bounds, body, n):
    """Whether one iteration writes an element that another uses, by running them all."""
    log, readers, writers = [], {}, {}

    def logged(*bounds):
        for i in range(*bounds):
            yield i
            for place, writes in log:
                (writers if writes else readers).setdefault(place, set()).add(i)
            log.clear()

    a, g = np.arange(1000), np.arange(1000, 11_000).reshape(1000, 10)
    function_of(bounds, body, logged)(Recorder(a, log), Recorder(g, log), None, n, 2)
    return any(len(found | readers.get(place, set())) > 1 for place, found in writers.items())


def random_loop(rng):
    def linear():
        offset = rng.randrange(4)
        scaled = f"{rng.choice([1, 1, 2, 3])} * i + {offset}"
        return rng.choice([scaled, scaled, scaled, f"n + {offset} - i", f"i + n + {offset}"])

    def index():
        x, y, c = linear(), linear(), rng.randrange(2, 7)
        choices = [f"min({x}, {c})", f"max({x}, {c})", f"({x}) // {c}", f"({x}) % {c}"]
        choices += [f"({x} if i > {c} else {y})", f"({x} if i % 2 else {c})", f"-1 - ({x})"]
        return rng.choice([x, x, rng.choice(choices)])

    bounds = rng.choice(["n", "2, n", "1, n, 2", "0, n, 3", "n - 1, -1, -1", "n, 0, -2", "9"])
    vector = ["a[{0}]", "a[{0}]", "a[1:][{0}]", "a[::2][{0}]"]
    matrix = ["g[{0}, {1}]", "g[{0}][{1}]", "g[:, {1}][{0}]", "g[1:][{0}, {1}]"]
    forms = rng.choice([vector, matrix])
    target, source = (rng.choice(forms).format(index(), rng.choice([0, 0, 1])) for _ in "ts")
    helper = f"recursive(a, {index()}, {index()}, k)"
    body = rng.choice([f"{target} = {source} + 1"] * 4 + [f"{target} = i", helper])
    # A race that depends on an argument other than the loop's size is left to the writer.
    return bounds, body if "n" in bounds else re.sub(r"\bn\b", bounds, body)


@pytest.mark.parametrize("seed", range(3))
def test_no_loop_with_a_conflict_is_forked(seed):
    rng, outcomes = random.Random(seed), set()
    for _ in range(12):
        bounds, body = random_loop(rng)
        has_conflict = any(conflicts(bounds, body, n) for n in (12, 13))
        outcomes.add((has_conflict, "pydsl.fork" in outlined(bounds, body)))
        assert (True, True) not in outcomes, (bounds, body)
    assert {(True, False), (False, True)} <= outcomes
