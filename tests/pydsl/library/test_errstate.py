"""Under an `np.errstate` that raises, a kernel raises where NumPy does, and only there."""

import copy
import itertools

import numpy as np
import pytest

from pydsl import compile, prange

SPECIAL = [0.0, 1.0, -2.0, 0.5, 1e300, 1e-300, -800.0, np.inf, np.nan]
STATES = [{"all": "raise"}, {"all": "ignore", "divide": "raise", "under": "raise"}]


def outcome(function, args):
    args = copy.deepcopy(args)
    try:
        result = np.round(np.asarray(function(*args), np.float64).clip(-1e9, 1e9), 6)
    except FloatingPointError as error:
        result = str(error).partition(" encountered")[0]
    return repr((result, args))


def agree(function, argument_sets, states=STATES):
    kernel, raised = compile(function), 0
    for state, args in itertools.product(states, argument_sets):
        with np.errstate(**state):
            ours, numpys = outcome(kernel, args), outcome(function, args)
        assert ours == numpys, (state, args)
        raised += ours.startswith("('")
    assert 0 < raised < len(states) * len(argument_sets)


def arithmetic(which, x, y):
    if which == 0:
        return x - y
    if which == 1:
        return x * y
    if which == 2:
        return x / y
    if which == 3:
        return np.log(x) + np.sqrt(y)
    if which == 4:
        return np.exp(x)
    x /= y
    return x


@pytest.mark.parametrize("make", [np.float64, lambda x: np.array([1.0, x])])
def test_elementwise_arithmetic(make):
    cases = itertools.product(range(6), SPECIAL, SPECIAL)
    agree(arithmetic, [(which, make(x), make(y)) for which, x, y in cases])


def test_integers():
    def function(a, n):
        return (a // n).sum() + a[0] * a[1] + (a * a)[0]

    arrays = [np.array(pair, np.int32) for pair in ((3, 4), (1 << 20, 1 << 12), (1 << 20, 1))]
    agree(function, list(itertools.product(arrays, (0, 2))))


@pytest.mark.filterwarnings("ignore:Mean of empty")
def test_reductions_casts_and_masks():
    def function(a, out):
        np.divide(1.0, a, out=out, where=a != 0)
        return a.mean() + a[:1].astype(np.float32).sum() + a[2:].astype(np.int64).sum()

    rows = [(), (0, 1), (1e300, 0), (np.inf, -np.inf), (1, np.nan), (1, 1, np.nan), (1, 2, 3)]
    agree(function, [(np.array(r, float), np.zeros(len(r))) for r in rows], STATES[:1])


def inverse(x):
    return 1 / x


def test_the_kernels_own_errstate_and_threads():
    def function(a, b):
        with np.errstate(divide="ignore"):
            first = inverse(a[0])
        out = np.empty_like(b)
        for i in prange(len(b)):
            out[i] = inverse(b[i])
        return min(first, out[0])

    cases = [(np.zeros(1), np.ones(99)), (np.ones(1), np.arange(99.0)[::-1].copy())]
    agree(function, cases, STATES[:1])


def test_a_new_state_that_raises_the_same_keeps_calls_native(monkeypatch):
    python, numpy = compile(lambda x: x * x), compile(inverse)
    assert (python(2.0), numpy(np.float64(2))) == (4, 0.5)
    with np.errstate(all="raise"):
        assert numpy(np.float64(2)) == 0.5
    for kernel in (python, numpy):
        monkeypatch.setattr(kernel, "_bind", None)
    for _ in range(2):
        with np.errstate(all="ignore"):
            assert numpy(np.float64(0)) == np.inf
        with np.errstate(all="raise"), pytest.raises(FloatingPointError):
            assert python(1e300) == np.inf
            numpy(np.float64(0))
