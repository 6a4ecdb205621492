"""Reductions, running totals and statistics."""

import numpy as np
import pytest

import pydsl
from support.numpy_oracle import array, check, function_of, integer

METHODS = ["sum", "prod", "min", "max", "mean", "var", "std", "any", "all", "argmin", "argmax"]
SKIPPING_NAN = [f"nan{name}" for name in METHODS if name not in ("any", "all")]
SMALL = {"low": -1, "high": 1}


@pytest.mark.parametrize("name", [*METHODS, *SKIPPING_NAN, "amin", "amax", "ptp", "count_nonzero"])
def test_reductions(name):
    call = f"a.{name}(" if name in METHODS else f"np.{name}(a, "
    several = "0" if "arg" in name else "(2, 0)"
    code = f"{call}), {call}axis={several}), {call}-1, keepdims=True)"
    check(
        code, a=array("nmk", "biuff" if "nan" in name else "biuffc", nan=0.03, **SMALL), epsilons=16
    )


@pytest.mark.parametrize("name", ["cumsum", "cumprod", "nancumsum", "nancumprod"])
def test_running_totals(name):
    code = f"np.{name}(a), np.{name}(a, 0), np.{name}(a, axis=-1, dtype=np.complex64)"
    check(code, a=array("nm", nan=0.05, **SMALL))


@pytest.mark.parametrize(
    "code",
    [
        "a.sum(i), a.max(axis=i, keepdims=True), a.cumsum(i), np.size(a, i)",
        "a.argmax(i), a.var(i, ddof=1)",
        "a.mean(axis=(i, 1))",
        "a.sum(axis=()), a.max(axis=()), a.mean(keepdims=True), a.argmax(keepdims=True)",
        "a.sum(dtype=np.int8), a.prod(0, float), a.mean(dtype=np.float32), a.std(0, np.float64)",
        "a.sum(initial=i), a.max(0, initial=2), a.sum(where=a > 0), a.all(1, where=a[0] < 1)",
        "a.mean(where=a > 0), a.var(0, where=a[0] < 2), np.std(a, 1, ddof=1, where=a != 1)",
        "a.sum(0, out=out), a.mean(0, out=out), np.cumsum(a[0], out=out)",
        "np.add.reduce(a), np.subtract.reduce(a, 1), np.bitwise_and.reduce(a > 0, None)",
        "np.maximum.accumulate(a), np.subtract.accumulate(a, axis=1), np.logical_xor.reduce(a)",
        "np.sum(i), np.max((i, 2.5)), np.mean([a[0], a[0]]), np.argmax(i), np.cumsum(i), np.var(i)",
    ],
)
def test_options(code):
    a = array("nm", [np.int16, np.float32, np.float64], low=0, high=2)
    check(code, a=a, i=integer(-3, 2), out=array("m", [np.float64]), epsilons=16)


def test_half_precision_sums_are_carried_in_single():
    total = pydsl.compile(function_of("a.sum(), a.mean()", ("a",)))
    assert total(np.ones(5000, np.float16)) == (5000, 1)


def test_keepdims_must_be_known():
    with pytest.raises(pydsl.CompileError, match="`keepdims` must be known at compile time"):
        pydsl.compile(function_of("a.sum(keepdims=k)", ("a", "k")))(np.ones(3), True)
