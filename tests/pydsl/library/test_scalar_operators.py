"""Every operator on every pair of scalar types, against CPython and NumPy."""

import itertools
import operator

import numpy as np
import pytest

from support.scalar_oracle import (
    PYTHON_TYPES,
    TYPES,
    UNSPECIFIED,
    Expression,
    compare,
    is_ill_conditioned_power,
    names,
    sample,
    words,
)


def are_python_ints(*values):
    return all(type(value) in (bool, int) for value in values)


def shift(evaluate, a, b):
    return evaluate(a, min(b, 100) if are_python_ints(a, b) else b)


def power(evaluate, a, b):
    """An int stays an int, and a float a float."""
    if are_python_ints(a, b):
        if b < 0 and a != 0:
            raise ValueError
        return evaluate(a, b if b < 100 else 100 + b % 2)
    if {type(a), type(b)} <= {bool, int, float} and -np.inf < a < 0 and b % 1 > 0:
        raise ValueError
    return UNSPECIFIED if is_ill_conditioned_power(evaluate, a, b) else evaluate(a, b)


def binary_operators(types):
    is_complex = any(np.dtype(cls).kind == "c" for cls in types)
    ulps = 4 if is_complex else 0
    return [
        *(f"a {symbol} b" for symbol in words("+ - // % & | ^ >> == != < <= > >=")),
        "divmod(a, b)",
        Expression("a * b", ulps),
        Expression("a / b", ulps),
        Expression("a << b", reference=shift),
        Expression("a ** b", 4, power),
    ]


PAIRS = sample(
    list(itertools.product(TYPES, repeat=2)),
    6,
    always=[
        (int, int),
        (int, float),
        (float, float),
        (complex, complex),
        (complex, np.float64),
        (np.uint8, int),
        (np.uint64, np.int64),
    ],
)


@pytest.mark.parametrize("types", PAIRS, ids=names)
def test_binary_operators(types):
    compare(binary_operators(types), types)


@pytest.mark.parametrize(
    "types", sample([(cls,) for cls in TYPES], 3, [(int,), (bool,)]), ids=names
)
def test_unary_operators(types):
    ulps = 2 if np.dtype(types[0]).kind == "c" else 0
    compare(["+a", "-a", "~a", "not a", Expression("abs(a)", ulps), "operator.index(a)"], types)


def with_constant(text, ulps=0):
    def keeps_its_type(evaluate, a):
        if type(a) in PYTHON_TYPES[:3] and -np.inf < a < 0 and text.endswith(".5"):
            raise ValueError
        is_open = is_ill_conditioned_power(operator.pow, a, float(text.split()[-1]))
        return UNSPECIFIED if is_open else evaluate(a)

    return Expression(text, ulps, keeps_its_type)


@pytest.mark.parametrize(
    "types", sample([(cls,) for cls in TYPES], 2, [(int,), (float,)]), ids=names
)
def test_constant_operands(types):
    """Constants take shorter ways: shifts for divisions, products for powers."""
    divisions = [f"a {op} {n}" for op in ("//", "%") for n in (1, 2, 8, 7, -1, -4, 0, 1.0, 0.5)]
    shifts = [f"a {op} {n}" for op in ("<<", ">>") for n in (0, 3, 63, 64, -1)]
    powers = [f"a ** {n}" for n in (0, 1, 2, 3, 4, 7, -1, -2, 2.0, 0.5, -0.5, 1.5, -1.5)]
    comparisons = [f"a {op} {n}" for op in ("==", "<") for n in (-1, 300, 2**53 + 1, 2.0**53, 0.5)]
    exact = [*divisions, *shifts, *comparisons, "a / 4", "a / 3", "-7 // a", "7 % a", "3 - a"]
    compare([*exact, *(with_constant(text, 4) for text in powers)], types)


@pytest.mark.parametrize("types", [(int,), (float,), (np.uint64,), (np.int8,)], ids=names)
def test_constants_beyond_64_bits(types):
    symbols = words("+ - * // % & | ^ == < >=")
    texts = [f"a {symbol} {n}" for symbol in symbols for n in (2**63, 2**64 - 1, -(2**70))]
    compare([*texts, "2**63 - a", "a / 2**64", "10**400 > a"], types)


def test_constant_bases():
    def bounded(evaluate, a):
        if a < 0:
            raise ValueError
        return evaluate(a if a < 100 else 100 + a % 2)

    texts = ["2 ** a", "(-1) ** a", "10 ** a", "(-2) ** a", "1 << a", "-1 << a"]
    compare([Expression(text, reference=bounded) for text in texts], (int,))


def test_bounds_never_change_a_result():
    """Each inner operator gives bounds, from which the outer ones drop checks and cases."""
    inner = ["a & 255", "a % 7", "a % -7", "a >> 60", "a // 2**61", "min(a, 3)", "max(a, -3)"]
    inner += ["(a & 15) - 8", "(a >> 61) | 2", "(a >> 61) ^ 5", "~(a & 7)", "abs(a >> 2)"]
    outer = ["({}) * 2**60", "({}) // b", "b % ({})", "({}) < 0", "b >> ({})", "({}) / b"]
    texts = [wrap.format(text) for text, wrap in sample(list(itertools.product(inner, outer)), 24)]
    compare(texts, (int, int))
