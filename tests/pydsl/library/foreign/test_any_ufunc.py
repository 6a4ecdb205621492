"""Ufuncs that have no rule, through their own inner loops."""

import os

import numpy as np
import pytest
from scipy import special

import pydsl
from support.python_oracle import assert_same_as_python, on, refusal
from support.upstream import upstream_llvm_ir

NUMERIC = sorted(
    {
        function.__name__: function
        for function in vars(special).values()
        if isinstance(function, np.ufunc) and function.signature is None
    }.items()
)
STEP = 1 if os.environ.get("PYDSL_TEST_EXHAUSTIVE") == "1" else 24
GRID = np.linspace(0.1, 3, 12).reshape(3, 4)


@pytest.mark.parametrize(("name", "function"), NUMERIC[::STEP])
def test_a_sample_of_scipy_special(name, function):
    def both(numbers, arrays):
        return function(*numbers), function(*arrays)

    rng = np.random.default_rng(list(name.encode()))
    letters = next(t for t in function.types[::-1] if not {*t} & {*"gG"})[: function.nin]

    def draw(letter):
        values = rng.uniform(0, 4, 20) + (1j * rng.normal(size=20) if letter in "FD" else 0)
        return values.astype(np.dtype(letter).str)

    draws = [tuple(map(draw, letters)) for _ in range(5)]
    assert_same_as_python(both, *[(tuple(a[0] for a in arrays), arrays) for arrays in draws])


@on((1, 2.5), (np.float32(2), 3), (GRID.astype("f4"), 2), (GRID.T, GRID[:, 0]), (GRID, GRID[0, :3]))
def test_types_and_broadcasting_are_the_ufuncs_own(a, b):
    return special.beta(a, b), special.sici(a), special.erf([1, 2]), special.expit(np.asarray(b))


@on((GRID, np.zeros((2, 3, 4), "f4")), (GRID, np.zeros((1, 4))))
def test_outputs(a, out):
    special.gammaln(a[::-1], out=a)
    return special.sici(a, None, out), special.erf(0.5, out), special.erf(a, dtype=np.float32)


def test_a_missing_loop_and_a_bad_cast_are_type_errors():
    kernel = pydsl.compile(lambda x, out: special.expit(x, out))
    for x, out in [(1j, None), (0.5, np.zeros(2, int))]:
        with pytest.raises(TypeError):
            kernel(x, out)


def test_a_loop_may_raise():
    @pydsl.compile
    def kernel(x):
        total = 0.0
        for i in range(len(x)):
            total += special.gammaln(x[i])
        return total

    x = np.arange(100_000.0)[::-1]
    assert kernel(x) == np.inf
    with special.errstate(singular="raise"), pytest.raises(special.SpecialFunctionError):
        kernel(x[-3:])


def test_it_does_not_raise_for_a_fault_of_the_kernel():
    with special.errstate(all="raise"):
        assert_same_as_python(lambda x: special.erf(1 / x), (np.float64(0),))


def test_upstream_lowers_the_calls():
    kernel = pydsl.compile(lambda a: (special.beta(2, a), special.sici(a[0, 0])))
    assert "@foreign.sici(" in upstream_llvm_ir(kernel.mlir(GRID))


def test_faults_that_numpy_would_raise_are_refused():
    with np.errstate(all="raise"):
        assert "`erf`" in refusal(lambda x: special.erf(x), 1.0).message
