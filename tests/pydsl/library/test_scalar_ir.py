"""The ops that numbers compile to, and what the options change."""

import math
import re

import numpy as np
import pytest

import pydsl
from pydsl.library.ufuncs import UFUNCS
from support.scalar_oracle import load


def kernel(text, **options):
    return pydsl.compile(**options)(load(f"def f(a, b):\n    return {text}\n").f)


def ops(text, *types):
    found = re.findall(r"\b(?:arith|math|complex|scf|cf)\.\w+", kernel(text).mlir(*types))
    return [name for name in found if name != "arith.constant"]


@pytest.mark.parametrize(
    ("text", "cls", "expected"),
    [
        ("a // 8", int, ["arith.shrsi"]),
        ("a % 8", int, ["arith.andi"]),
        ("max(a, 0) % 7", int, ["arith.maxsi", "arith.remui"]),
        ("a // 3", np.uint8, ["arith.divui"]),
        ("a << 3", np.int32, ["arith.shli"]),
        ("a ** 2", np.float32, ["arith.mulf"]),
        ("a + b", np.float16, ["arith.addf"]),
        ("np.exp(a)", np.float16, ["arith.extf", "math.exp", "arith.truncf"]),
        ("a / 2", float, ["arith.divf"]),
        ("a / b", np.complex64, ["complex.div"]),
    ],
)
def test_ops_are_those_one_would_write(text, cls, expected):
    assert ops(text, cls, cls) == expected


def test_bounds_remove_overflow_checks():
    def has_checks(text):
        return "call @pydsl.check_" in kernel(text).specialize(int, int).stages["frontend"]

    assert has_checks("a * 3 + 1")
    assert not has_checks("(a & 255) * 3 + abs(b % 10)")


def test_bounds_of_a_checked_result_do_not_reach_a_wrapped_one():
    text = "np.abs(a) < 0, abs(a) if b else 0, np.abs(a) < 0"
    assert kernel(text)(-(2**63), False) == (True, 0, True)


@pytest.mark.parametrize("cls", [np.uint8, np.float32])
def test_kernels_do_not_branch(cls):
    """So that the loops around them vectorise. Euclid's algorithm has to loop."""
    usable = [f for f in UFUNCS if any(np.dtype(cls).char * f.nin + "-" in t for t in f.types)]
    calls = [f"np.{f.__name__}({', '.join('ab'[: f.nin])})" for f in usable]
    text = ", ".join(call for call in calls if not call.startswith(("np.gcd", "np.lcm")))
    assert not [name for name in ops(text, cls, cls) if name.startswith(("scf", "cf"))]


def test_fastmath_keeps_nan_and_infinity():
    fast = kernel("math.isnan(a * b), max(-math.inf, a + b)", fastmath=True)
    assert "fastmath<reassoc" in fast.mlir(float, float)
    assert "fastmath" not in kernel("a * b").mlir(float, float)
    assert fast(math.inf, 0.0) == (True, math.inf)


def test_division_without_checks_does_not_trap():
    unchecked = kernel("a // b, a % b", checks=False)
    assert unchecked(-7, 2) == (-4, 1)
    assert len(unchecked(1, 0)) == len(unchecked(-(2**63), -1)) == 2


def test_constant_too_large_to_compute_with_is_refused():
    with pytest.raises(pydsl.CompileError, match="18446744073709551616 does not fit the 64 bits"):
        kernel("2**64 % a")(3, 0)
