"""Conversions, numeric builtins and the attributes of scalars, against CPython and NumPy."""

import math
import random

import numpy as np
import pytest

import pydsl
from support.scalar_oracle import (
    NUMPY_TYPES,
    PYTHON_TYPES,
    TYPES,
    UNSPECIFIED,
    Expression,
    compare,
    edge_values,
    names,
    sample,
    words,
)

SINGLES = sample([(cls,) for cls in TYPES], 2, [(int,), (float,), (np.uint64,), (np.float32,)])


def cast_to(cls):
    """NumPy leaves a float that does not fit an integer type to the platform."""

    def reference(evaluate, a):
        if isinstance(a, np.inexact) and issubclass(cls, np.integer):
            limits = np.iinfo(cls)
            if not limits.min <= float(a.real) <= limits.max:
                return UNSPECIFIED
        return evaluate(a)

    return reference


@pytest.mark.parametrize("types", SINGLES, ids=names)
def test_conversions(types):
    constructors = [Expression(f"np.{c.__name__}(a)", reference=cast_to(c)) for c in NUMPY_TYPES]
    # Older NumPy still rounds its complex numbers, with a warning.
    is_deprecated = issubclass(types[0], np.complexfloating) and hasattr(types[0], "__round__")
    rounding = [] if is_deprecated else ["round(a)"]
    compare([*(f"{cls.__name__}(a)" for cls in PYTHON_TYPES), *constructors, *rounding], types)


@pytest.mark.parametrize("types", SINGLES, ids=names)
def test_attributes(types):
    attributes = words("real imag numerator denominator ndim size itemsize dtype.itemsize")
    methods = words("conjugate() item() bit_length() bit_count() is_integer() astype('f4') any()")
    questions = ["np.isscalar(a)", "np.result_type(a, np.int8).itemsize", "np.iscomplexobj(a)"]
    compare([*(f"a.{name}" for name in attributes + methods), *questions], types)


def store_in_each(arrays, which, number):
    for place, array in enumerate(arrays):
        if place == which:
            array[0] = number


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("types", SINGLES, ids=names)
def test_stores(types):
    def outcome(function, which, number):
        arrays = tuple(np.zeros(2, cls) for cls in NUMPY_TYPES)
        try:
            function(arrays, which, number)
        except (ValueError, OverflowError, TypeError) as error:
            return type(error)
        return repr(arrays[which][0])

    kernel = pydsl.compile(store_in_each)
    for which, cls in enumerate(NUMPY_TYPES):
        for number in edge_values(*types):
            if issubclass(cls, np.unsignedinteger) and cast_to(cls)(bool, number) is UNSPECIFIED:
                continue
            expected = outcome(store_in_each, which, number)
            assert outcome(kernel, which, number) == expected, (cls, number)


@pytest.mark.parametrize(
    "types", [(float, float), (complex, complex), (int, np.float32)], ids=names
)
def test_complex_of_two(types):
    compare(["complex(a, b)", "complex(imag=b)"], types)


@pytest.mark.parametrize("cls", sample(TYPES, 2, [int, float]))
def test_min_and_max(cls):
    texts = ["min(a, b)", "max(a, b)", "max(b, a, b)", "min(a, b, key=lambda x: x != 0)"]
    compare(texts, (cls, cls))


def test_min_and_max_give_the_common_type_only_if_it_is_exact():
    @pydsl.compile
    def limit(x, n):
        return max(x, 0), min(n, 2.5), max(np.uint8(n), np.int8(n)), min(np.uint8(n), 9)

    assert repr(limit(np.float32(-1), 2)) == repr((np.float32(0), 2, np.int16(2), np.uint8(2)))


@pytest.mark.parametrize("cls", sample(TYPES, 1, [int, float, np.float64]))
def test_round_to_digits(cls):
    def bounded(evaluate, a, b):
        """NumPy scales by an inexact power of ten, and casts floats back to its integers."""
        if isinstance(a, np.generic) and (abs(b) > 22 or abs(a) > 2.0**62):
            return UNSPECIFIED
        return evaluate(a, max(min(b, 1000), -1000))

    texts = [f"round(a, {digits})" for digits in ("b", 0, 1, 2, -1)]
    compare([Expression(text, reference=bounded) for text in texts], (cls, int))


def test_round_is_correct_at_every_scale():
    @pydsl.compile
    def rounded(x, digits):
        return round(x, digits)

    draw = random.Random(0)
    for _ in range(20_000):
        exponent = draw.choice([draw.randint(-20, 20), draw.randint(-325, 290)])
        near_a_tie = float(f"{draw.randrange(10 ** draw.randint(1, 16))}5e{exponent}")
        x = math.nextafter(near_a_tie, draw.choice([0, near_a_tie, math.inf]))
        assert rounded(x, -exponent - 1) == round(x, -exponent - 1), (x, -exponent - 1)


def test_modular_power():
    compare(["pow(a, b, c)", "pow(a, 2, mod=c)", "pow(a, 1.5, c)"], (int, int, int), examples=100)


def test_methods_of_constants_fold():
    compare(["(2**70).bit_length() + a", "np.float32(1.5).astype(np.int8) + a"], (np.int8,))


def test_limits_of_types_fold():
    compare(["np.finfo(a.dtype).eps", "np.finfo(a).max", "np.iinfo(np.int8).min"], (np.float32,))
