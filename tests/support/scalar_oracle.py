"""Compares compiled expressions of scalars with CPython and NumPy: values, types and exceptions.

A default run samples the combinations of types. `PYDSL_TEST_EXHAUSTIVE=1` takes them all.
"""

import cmath
import functools
import importlib.util
import itertools
import math
import operator
import os
import random
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import from_dtype

import pydsl
from pydsl.language.types import DTYPES
from support.comparison import Comparison, epsilon, largest

EXHAUSTIVE = os.environ.get("PYDSL_TEST_EXHAUSTIVE") == "1"
PYTHON_TYPES = [bool, int, float, complex]
NUMPY_TYPES = [dtype.type for dtype in DTYPES.values()]
TYPES = PYTHON_TYPES + NUMPY_TYPES
SCOPE = {"np": np, "math": math, "cmath": cmath, "operator": operator}
UNSPECIFIED = object()
"""What a reference gives where the promise allows any result."""

_SOURCES = tempfile.TemporaryDirectory(prefix="pydsl-expressions-")
_numbers = itertools.count()


@dataclass(frozen=True)
class Expression:
    """Code over `a`, `b` and `c`. `reference` stands in where evaluating it would not do."""

    text: str
    ulps: float = 0
    reference: Callable | None = None
    signed_zeros: bool = True

    @functools.cached_property
    def evaluate(self):
        return eval(f"lambda a, b=None, c=None: {self.text}", dict(SCOPE))

    def expected(self, values):
        try:
            result = (
                self.reference(self.evaluate, *values) if self.reference else self.evaluate(*values)
            )
        except (ArithmeticError, ValueError, TypeError, AttributeError) as error:
            return next(cls for cls in type(error).__mro__ if cls.__module__ == "builtins")
        too_big = any(type(x) is int and not -(2**63) <= x < 2**63 for x in _parts(result))
        return OverflowError if too_big else result


def is_ill_conditioned_power(evaluate, a, b):
    """A complex power multiplies the error of a logarithm by its exponent."""
    result = evaluate(a, b)
    if not isinstance(result, np.complexfloating) or a == 0:
        return False
    return 2 < abs(np.complex128(b) * np.log(np.complex128(a))) < math.inf and b not in (2, 3, -1)


def sample(combinations, count, always=()):
    rest = [each for each in combinations if each not in always]
    return [*always, *(rest if EXHAUSTIVE else random.Random(0).sample(rest, count))]


def words(text):
    return text.split()


def names(types):
    return "-".join(cls.__name__ if cls in PYTHON_TYPES else f"np.{cls.__name__}" for cls in types)


@functools.cache
def edge_values(cls):
    dtype = np.dtype(cls)
    if dtype.kind == "b":
        values = [False, True]
    elif dtype.kind in "iu":
        info = np.iinfo(dtype)
        values = [0, 1, 2, 3, 7, 25, 63, 64, 300, info.bits, 2**53 + 1, 2**63, info.max // 2 + 1]
        values += [-1, -2, -7, -25, info.min, info.min + 1, info.max]
        values = sorted({n for n in values if info.min <= n <= info.max})
    elif dtype.kind == "f":
        info = np.finfo(dtype)
        values = [0.0, 0.1, 0.5, 1, 2.5, 3, 300, 2.0**53, 2.0**63, math.inf]
        values += [float(info.smallest_subnormal), float(info.max)]
        values += [*(-x for x in values), math.nan]
    else:
        values = [0j, 1, -1, 2, 0.5, 1j, -1j, 3 - 4j, -2.5 + 0.1j, complex(-0.0, -0.0), 2.0**53]
        values += [complex(math.inf, 0), complex(1, -math.inf), complex(-math.inf, math.inf)]
        values += [complex(math.nan, 0), complex(1, math.nan), 1e30 + 1e30j, 1e-30j]
    with np.errstate(all="ignore"):
        return [cls(value) for value in values]


def any_value(cls):
    return from_dtype(np.dtype(cls)).map(cls) | st.sampled_from(edge_values(cls))


def load(source, **scope):
    """The module that this text is, with a file for the compiler to read."""
    path = Path(_SOURCES.name, f"expressions_{next(_numbers)}.py")
    path.write_text(source, encoding="utf-8")
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    vars(module).update(SCOPE, **scope)
    spec.loader.exec_module(module)
    return module


def _parts(result):
    return result if isinstance(result, tuple) else (result,)


def _is_result(expected):
    return expected is not UNSPECIFIED and not isinstance(expected, type)


class Batch:
    """One kernel for many expressions, which evaluates the one that its first argument picks."""

    def __init__(self, expressions, types):
        self.expressions = expressions
        self.edges = list(itertools.product(*map(edge_values, types)))
        self.outputs = []
        classes, lines, variables = {}, [], []
        for number, expression in enumerate(expressions):
            result = next(filter(_is_result, map(expression.expected, self.edges)), ())
            own = [f"r{len(variables) + i}" for i in range(len(_parts(result)))]
            self.outputs.append(slice(len(variables), len(variables) + len(own)))
            variables += own
            classes |= {name.upper(): type(x) for name, x in zip(own, _parts(result), strict=True)}
            lines += [f"{name} = {name.upper()}(0)" for name in own]
            lines += [f"if which == {number}:", f"    {', '.join(own) or '_'} = {expression.text}"]
            lines += [f"    assert type({name}) is {name.upper()}, 'wrong type'" for name in own]
        lines.append(f"return ({''.join(f'{name}, ' for name in variables)})")
        header = f"def kernel(which, {', '.join('abc'[: len(types)])}):"
        function = load("\n    ".join([header, *lines]) + "\n", **classes).kernel
        self.kernel = pydsl.compile(cache=False)(function)
        self.version = self.kernel.specialize(0, *self.edges[0])
        self.version.llvm_ir()

    def differences(self, values):
        for number, expression in enumerate(self.expressions):
            expected = expression.expected(values)
            try:
                actual = self.kernel(number, *values)[self.outputs[number]]
            except Exception as error:
                actual = type(error)
            if expected is not UNSPECIFIED and not _agree(actual, expected, expression):
                yield expression.text, f"of {values}: {actual}, not {expected!r}"


def _agree(actual, expected, expression):
    if isinstance(actual, type) or isinstance(expected, type):
        return actual is expected
    pairs = zip(actual, _parts(expected), strict=True)
    return all(_is_near(x, y, expression) for x, y in pairs)


def _is_near(actual, expected, expression):
    is_rounded_complex = isinstance(expected, complex | np.complexfloating) and expression.ulps
    if is_rounded_complex and (cmath.isnan(actual) or cmath.isnan(expected)):
        # Which part is NaN depends on the C library, and on whether NumPy has FMA.
        is_finite = cmath.isfinite(actual) or cmath.isfinite(expected)
        return type(actual) is type(expected) and not is_finite
    # A shortcut for the usual case: a repr holds every digit, and the sign of zero.
    if type(actual) is type(expected) and repr(actual) == repr(expected):
        return True

    def tolerance(want):
        size = max(largest(want.real), largest(want.imag))
        least = float(np.finfo(want.dtype).smallest_subnormal)
        return expression.ulps * max(size * epsilon(want), least)

    # A part of a rounded complex result may be zero by underflow or cancellation, with either sign.
    any_zero_sign = bool(is_rounded_complex) or not expression.signed_zeros
    comparison = Comparison(tolerance, tolerance_by_part=True, any_zero_sign=any_zero_sign)
    return not any(comparison.differences(actual, expected))


def compare(expressions, types, examples=25):
    """Check each expression at all the edge values, and at values that Hypothesis draws."""

    def check(cases):
        found = {}
        for values in cases:
            for text, difference in batch.differences(values):
                found.setdefault(text, []).append(difference)
        report = [f"{text} {each}" for text, all_ in found.items() for each in all_[:3]]
        assert not report, "\n".join(report)

    @settings(max_examples=examples * (4 if EXHAUSTIVE else 1))
    @given(st.tuples(*map(any_value, types)))
    def check_drawn(values):
        check([values])

    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        batch = Batch([Expression(e) if isinstance(e, str) else e for e in expressions], types)
        check(batch.edges)
        check_drawn()
    return batch
