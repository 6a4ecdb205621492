"""Comprehensions with effects: items that change an array, and `:=`."""

import numpy as np
import pytest

import pydsl
from support.python_oracle import assert_same_as_python, load_module, on, refusal

HELPERS = """
import numpy as np

def advance(state):
    state += 1
    return state

def spread(m, i):
    m[0] += m[i]
    return m[i % 2, ::-1]

def doubled(row):
    result = row.copy()
    result *= 2
    return result

def f(m, n):
    s = m[1]
    return {}
"""
M = np.arange(12.0).reshape(4, 3)


@pytest.mark.parametrize(
    "expression",
    [
        "np.array([advance(s) for _ in range(n)])",
        "np.stack([spread(m, i) for i in range(n)], axis=1)",
        "np.sum([advance(m.T) for i in range(n) if i != 1], axis=0)",
        "sum([spread(m, i) for i in range(n)])",
        "min([advance(s) for _ in range(n)], key=lambda a: -a[0])",
        "max([(i, advance(s)[0], s) for i in range(3)], key=lambda t: -t[2][0])",
        "np.array([advance(row) for row in m])",
        "np.array([np.add(s, i, out=s) for i in range(n) for _ in range(i + 1)])",
        "np.array([advance(s).copy() for _ in range(n)])",
        "sum(advance(s) for _ in range(n))",
        "(lambda a: np.array([advance(a) for _ in range(n)]))(s * 2)",
        "(lambda a: np.array([spread(a, i) for i in range(n)]))(m.T[::-1].T + 1)",
        "np.array([np.interp(row, s, s) for row in m])",
        "np.array([np.linalg.solve(m[:2, :2], row[:2]) > 0.3 for row in m])",
        "np.array([[advance(s) for _ in range(2)] for _ in range(17)])",
        "np.array([[m.sum(axis=k)[i % 3] for k in range(2)] for i in range(n)])",
        "max([advance(s) for _ in range(n - 1)], key=np.sum, default=s)",
    ],
)
def test_a_list_is_complete_before_it_is_consumed(tmp_path, expression):
    module = load_module(tmp_path, HELPERS.format(expression))
    assert_same_as_python(module.f, (M, 1), (M, 4))


@pytest.mark.parametrize(
    "item", ["doubled(row)", "advance(s) * 2", "row", "np.sort(row)", "advance(s)"]
)
def test_only_items_that_may_change_need_a_table(tmp_path, item):
    module = load_module(tmp_path, HELPERS.format(f"np.array([{item} for row in m])"))
    assert_same_as_python(module.f, (M, 0))
    text = str(pydsl.compile(module.f).mlir(M, 0))
    assert ("memref<16xi64>" in text) == (item == "advance(s)")


def test_changing_items_of_several_arrays_are_refused(tmp_path):
    module = load_module(tmp_path, HELPERS.format("np.array([(advance(s), s) for _ in range(n)])"))
    assert "may change an array that an earlier item holds" in str(refusal(module.f, M, 2))


@on((3,), (20,))
def test_a_new_array_that_a_later_item_changes(n):
    state = np.zeros(2)

    def step():
        nonlocal state
        state += 1
        state = state * 2
        return state

    return sum([step() for _ in range(3)]) * n


VECTORS = (np.array([1.0, -2.0, 3.0]),), (np.array([-1.0, -1.0]),), (np.zeros(0),)


@on(*VECTORS)
def test_a_running_total(x):
    total = np.float64(0)
    sums = np.array([total := total + v for v in x])
    return sums, total, sum((total := total * 2 for _ in x if total), total), total


@on(*VECTORS)
def test_a_name_that_only_a_generator_assigns(x):
    found = any((last := v) > 2 for v in x)
    return found, last


@on(*VECTORS)
def test_a_name_from_the_test_in_the_item(x):
    count = 0
    for i in range(2):
        count += len(np.array([y for v in x if (y := v + i) > 0]))
        for square in (z * z for v in x if (z := v - 1) < 0):
            count += int(square + z)
    return count, [k := 2 * j for j in range(3)], k


@on(*VECTORS)
def test_nonlocal_in_a_list_of_any_length(x):
    calls = 0

    def counted(v):
        nonlocal calls
        calls += 1
        return v * calls

    return np.array([counted(v) for v in x]), calls


def _bumped(x):
    x += 1
    return 0


@on((np.arange(4.0),))
def test_a_list_is_complete_before_the_next_argument_writes(x):
    total = sum([v for v in x], start=_bumped(x))  # noqa: C416
    return total, np.sum([2 * v for v in x], axis=_bumped(x))


@on((np.arange(4.0),))
def test_a_list_is_complete_before_the_next_argument_reads(x):
    count = 0

    def counted():
        nonlocal count
        count += 1
        return 1

    written = sum([_bumped(x) for _ in x], start=x[0])
    return written, sum([counted() for _ in x], start=count)


def test_a_list_need_not_exist_beside_arguments_without_effects():
    def kernel(x):
        total = sum([x * i for i in range(len(x))], start=np.zeros(len(x)))
        return total, max([2 * v for v in x], default=x[0])

    assert "box" not in pydsl.compile(kernel).mlir(np.arange(4.0))


@on((3,))
def test_a_list_is_complete_before_its_changing_items_are_added(n):
    row = [0]

    def grown():
        row.append(n)
        return row

    return sum([grown() for _ in range(n)], start=[])  # noqa: RUF017


@on((np.arange(4.0),))
def test_an_array_is_spread_into_a_display(x):
    return [0, *x], (*x, 1)
