"""Every ufunc on scalars, against NumPy."""

import itertools

import numpy as np
import pytest

from pydsl import compile
from pydsl.library.ufuncs import UFUNCS
from support.scalar_oracle import (
    NUMPY_TYPES,
    TYPES,
    UNSPECIFIED,
    Expression,
    compare,
    is_ill_conditioned_power,
    names,
    sample,
    words,
)
from support.upstream import upstream_llvm_ir

TRANSCENDENTAL = words("""
    exp exp2 expm1 log log2 log10 log1p logaddexp logaddexp2 cbrt hypot power float_power sin
    cos tan arcsin arccos arctan arctan2 sinh cosh tanh arcsinh arccosh arctanh
""")
COMPLEX_ARITHMETIC = words("multiply divide square reciprocal absolute sign sqrt")
EXTREMA = ["maximum", "minimum", "fmax", "fmin"]


def reciprocal(evaluate, a):
    return UNSPECIFIED if np.dtype(type(a)).kind in "biu" and a == 0 else evaluate(a)


def power(evaluate, a, b):
    """NumPy takes a root if it sees that the exponent is 0.5, which matters at -0.0 and -inf."""
    is_open = (b == 0.5 and np.add(a, 0 * b) in (0, -np.inf)) or is_ill_conditioned_power(
        evaluate, a, b
    )
    return UNSPECIFIED if is_open else evaluate(a, b)


def frexp(evaluate, a):
    """C leaves the exponent of an infinity or a NaN open, and that of Windows is -1."""
    fraction, exponent = evaluate(a)
    return fraction, exponent if np.isfinite(fraction) else np.int32(0)


REFERENCES = {"reciprocal": reciprocal, "power": power, "float_power": power, "frexp": frexp}


def expressions(types):
    is_complex = any(np.dtype(cls).kind == "c" for cls in types)
    inexact = TRANSCENDENTAL + (COMPLEX_ARITHMETIC if is_complex else [])
    return [
        Expression(
            f"np.{name}({', '.join('ab'[: len(types)])})",
            ulps=4 if name in inexact else 0,
            reference=REFERENCES.get(name),
            signed_zeros=name not in EXTREMA,
        )
        for name in [ufunc.__name__ for ufunc in UFUNCS if ufunc.nin == len(types)]
    ]


def test_table_has_every_elementwise_ufunc():
    ufuncs = {each for each in vars(np).values() if isinstance(each, np.ufunc)}
    assert {each for each in ufuncs if not each.signature} - {np.isnat} == set(UFUNCS)


UNARY = sample([(cls,) for cls in TYPES], 1, [(np.int8,), (np.float64,), (np.complex64,)])
MIXED = list(itertools.product([int, float, np.int32, np.uint64, np.float32], repeat=2))
BINARY = sample(
    list(dict.fromkeys([(cls, cls) for cls in NUMPY_TYPES] + MIXED)),
    2,
    always=[(np.int8, np.int8), (np.float32, np.float32)],
)


@pytest.mark.parametrize("types", UNARY + BINARY, ids=names)
def test_ufuncs(types):
    batch = compare(expressions(types), types)
    assert "define" in upstream_llvm_ir(batch.kernel.mlir(0, *batch.edges[0]))


def test_dtype_keyword():
    texts = ["np.add(a, b, dtype=np.int64)", "np.divide(a, b, dtype='f4')", "np.sqrt(a, dtype=int)"]
    compare(texts, (np.int8, int))


@pytest.mark.parametrize("flags", [np.True_, np.ones(2, bool)])
def test_bools_cannot_be_compared_with_an_int_beyond_64_bits(flags):
    with pytest.raises(OverflowError):
        compile(lambda flags: flags < 2**70)(flags)
