"""The functions of `math` and `cmath`, against CPython."""

import math
import random

import numpy as np
import pytest

import pydsl
from support.scalar_oracle import TYPES, Expression, compare, names, sample, words
from support.upstream import upstream_llvm_ir

CIRCULAR = words("sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh")


def calls(module, functions, arguments, ulps=0):
    return [Expression(f"{module}.{name}({arguments})", ulps) for name in functions]


def compare_and_lower(expressions, types):
    batch = compare(expressions, types)
    assert "define" in upstream_llvm_ir(batch.kernel.mlir(0, *batch.edges[0]))


@pytest.mark.parametrize("types", sample([(cls,) for cls in TYPES], 1, [(float,)]), ids=names)
def test_math_of_one_number(types):
    exact = "sqrt fabs floor ceil trunc modf frexp ulp isnan isinf isfinite radians degrees isqrt"
    rounded = [
        *words("cbrt exp exp2 expm1 log log2 log10 log1p erf erfc"),
        *CIRCULAR,
    ]
    # CPython's own approximation of these is the less accurate.
    gammas = [Expression("math.gamma(a)", 16), Expression("math.lgamma(a) + 4", 16)]
    expressions = calls("math", exact.split(), "a") + calls("math", rounded, "a", 4) + gammas
    compare_and_lower(expressions, types)


@pytest.mark.parametrize("types", [(float, float), (float, int), (np.float32, np.int8)], ids=names)
def test_math_of_two_numbers(types):
    exact = ["copysign", "fmod", "remainder", "nextafter", "ldexp", "isclose"]
    expressions = calls("math", exact, "a, b") + calls(
        "math", ["pow", "hypot", "atan2", "log"], "a, b", 4
    )
    expressions += [
        Expression("math.hypot(a, b, 3)", 2),
        Expression("math.dist((a, b), (1, 2.0))", 2),
        "math.isclose(a, 1, rel_tol=b)",
        "math.isclose(a, 0, abs_tol=b)",
        "math.prod((a, b), start=2)",
        "math.fsum((a, b, 0.1, -a))",
    ]
    compare_and_lower(expressions, types)


def counting(text):
    def reference(evaluate, a, b):
        is_huge = {"comb": min(b, a - b), "perm": b if b <= a else 0, "fact": a}[text[5:9]] > 99
        if is_huge and (min(a, b) >= 0 or "fact" in text):
            raise OverflowError
        return evaluate(a, b)

    return Expression(text, reference=reference)


def test_math_of_ints():
    texts = ["math.gcd(a, b)", "math.lcm(a, b)", "math.gcd(a, b, 6)", "math.lcm(a, b, 0)"]
    counts = map(counting, ["math.comb(a, b)", "math.perm(a, b)", "math.factorial(a)"])
    compare([*texts, "math.isqrt(a)", "math.gcd(a, 1.5)", *counts], (int, int), examples=100)


def test_isqrt_beside_large_squares():
    @pydsl.compile
    def root(n):
        return math.isqrt(n)

    for k in random.Random(0).sample(range(2**26, math.isqrt(2**63)), 2000):
        assert (root(k * k - 1), root(k * k), root(k * k + 1)) == (k - 1, k, k)


@pytest.mark.parametrize("fastmath", [False, True])
def test_fsum_is_exact(fastmath):
    @pydsl.compile(fastmath=fastmath)
    def total(x):
        return math.fsum(x)

    draw = np.random.default_rng(0)
    for _ in range(300):
        x = np.ldexp(draw.integers(-3, 4, 12), draw.choice([-106, -54, -53, 0, 53, 900], 12))
        assert total(x) == math.fsum(x)


@pytest.mark.parametrize("types", [(complex,), (float,)], ids=names)
def test_cmath_of_one_number(types):
    rounded = [*["sqrt", "exp", "log", "log10", "phase", "polar"], *CIRCULAR]
    tests = calls("cmath", ["isnan", "isinf", "isfinite"], "a")
    compare_and_lower(calls("cmath", rounded, "a", 4) + tests, types)


def test_cmath_of_two_numbers():
    compare([Expression("cmath.log(a, b)", 8), "cmath.isclose(a, b)"], (complex, complex))
    compare([Expression("cmath.rect(a, b)", 4)], (float, float))
