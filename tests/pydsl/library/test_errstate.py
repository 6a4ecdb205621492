"""Under an `np.errstate` that raises, a kernel raises where NumPy does, and only there."""

import contextlib
import copy
import itertools

import numpy as np
import pytest

from pydsl import CompileError, compile, prange
from pydsl.library.errstate import faults
from pydsl.library.ufuncs import UFUNCS

KINDS = ("divide", "over", "under", "invalid")
SAMPLES = 100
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


def faults_of(function, *args):
    """What NumPy reports for a call."""
    bits = []
    with np.errstate(all="call", call=lambda _, flags: bits.append(flags)):
        function(*args)
    return {kind for n, kind in enumerate(KINDS) if any(flags >> n & 1 for flags in bits)}


def edge_values(dtype, rng):
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return [0, 1, 2, max(limits.min, -1), limits.min, limits.max]
    limits = np.finfo(dtype)
    sizes = [0, 1, 0.3, 3, 800, limits.max, limits.tiny, limits.smallest_subnormal * 3, np.inf]
    sizes += list(2 ** rng.uniform(limits.minexp, limits.maxexp, 3))
    values = [np.nan, *map(float, sizes), *(-float(size) for size in sizes)]
    if dtype.kind == "c":
        return [0, 1, 1j, -1, *(complex(*rng.choice(values, 2)) for _ in range(60))]
    return values


def assert_verdict(verdict, reported, case):
    certain, possible = ({k for k in found if np.any(found[k])} for found in verdict)
    assert certain <= reported <= certain | possible, case


@pytest.mark.parametrize("dtype", [*map(np.dtype, "efdFDbIl")], ids=str)
def test_verdicts_on_ufuncs_and_casts_bracket_numpy(dtype):
    rng = np.random.default_rng(0)
    values = edge_values(dtype, rng)
    for ufunc in UFUNCS:
        if not any(loop.startswith(dtype.char * ufunc.nin) for loop in ufunc.types):
            continue
        cases = list(itertools.product(values, repeat=ufunc.nin))
        for number in rng.permutation(len(cases))[:SAMPLES]:
            operands = [np.array([value], dtype) for value in cases[number]]
            if ufunc is np.power and dtype.kind == "i":
                operands[1] &= 7
            with np.errstate(all="ignore"):
                result = ufunc(*operands)[0] if ufunc.nout > 1 else ufunc(*operands)
                verdict = faults.of_ufunc(ufunc, operands, result, False)
            assert_verdict(verdict, faults_of(ufunc, *operands), (ufunc, operands))
    for value, target in itertools.product(
        values, {"f": "efbBiIlL", "c": "F"}.get(dtype.kind, "e")
    ):
        source = np.array([value], dtype)
        with np.errstate(all="ignore"):
            verdict = faults.of_cast(source, np.dtype(target))
        assert_verdict(verdict, faults_of(source.astype, target), (source, target))


def assert_agrees_or_refuses(function, count, ordinary, extreme):
    """Each of a function's branches must run on ordinary values, and never be silent on others."""
    kernel, raised = compile(function), 0
    with np.errstate(all="raise"):
        for which, a in itertools.product(range(count), ordinary):
            assert outcome(kernel, (which, a)) == outcome(function, (which, a)), (which, a)
        for which, a in itertools.product(range(count), extreme):
            expected = outcome(function, (which, a)).startswith("('")
            with contextlib.suppress(CompileError):
                assert outcome(kernel, (which, a)).startswith("('") == expected, (which, a)
                raised += expected
    assert raised >= count


def composites(which, a):
    if which == 0:
        return (a @ a).sum()
    if which == 1:
        return a.var()
    if which == 2:
        return np.nanmean(a, 0)[0]
    if which == 3:
        return a.prod(1)[0]
    if which == 4:
        return np.linalg.norm(a)
    if which == 5:
        return np.sum([a[0, k] * 0.5 for k in range(len(a))])
    narrow = np.ones(2, np.float32)
    narrow += a[0]
    return np.float64((narrow < float(a[1, 1])).sum())


@pytest.mark.filterwarnings("ignore:Mean of empty")
def test_reductions_and_products_are_never_silent():
    rng = np.random.default_rng(0)
    values = [*edge_values(np.dtype(float), rng), 1e-170, 1e170, 1e-40, 1e40]
    ordinary = [rng.normal(size=(2, 2)), np.zeros((2, 2)), np.array([[1, np.nan], [0, np.nan]])]
    assert_agrees_or_refuses(composites, 7, ordinary, rng.choice(values, (300, 2, 2)))


def test_a_refusal_names_the_operation_and_the_way_out():
    @compile
    def kernel(a, b):
        with np.errstate(under="ignore"):
            first = a @ a
        return first + b @ b

    small, large = np.array([1e-200, 1.0]), np.array([1e200, 1.0])
    with np.errstate(all="raise"):
        assert kernel(small, np.ones(2)) == 3
        with pytest.raises(FloatingPointError, match="overflow"):
            kernel(large, np.ones(2))
        with pytest.raises(CompileError, match=r'underflow in matmul.*errstate\(under="ignore"\)'):
            kernel(small, small)


def test_other_actions_are_refused_only_if_there_is_a_fault():
    kernel = compile(inverse)
    with np.errstate(divide="print"):
        assert kernel(np.float64(2)) == 0.5
        with pytest.raises(CompileError, match=r"divide by zero.*`print`.*checks=False"):
            kernel(np.float64(0))
