"""`Vector`: explicit SIMD values."""

import numpy as np
import pytest

from pydsl import Vector, compile, f32, static_range
from pydsl.language.vectors import ELEMENTARY
from support.python_oracle import assert_same_as_python, on, refusal

F32x8 = Vector[f32, 8]


RANDOM = np.random.default_rng(0).normal(size=(3, 64)).astype(f32)


@on((RANDOM[0], RANDOM[1]), (RANDOM[0, ::2], RANDOM[1, ::-2]), (RANDOM[0], RANDOM[1, :60]))
def test_vector_dot_product(a, b):
    total = F32x8.splat(0)
    for i in range(0, len(a), F32x8.lanes):
        total = F32x8.load(a, i).fma(F32x8.load(b, i), total)
    return total.sum(), total.min(), total.max(), total[-1]


@on((RANDOM, 1, 3), (RANDOM.T, 5, 0), (RANDOM, 3, 0), (RANDOM, 0, -1), (RANDOM, -1, 62))
def test_vector_stores(a, row, column):
    lanes = Vector[f32, 3].load(a, row, column)
    (-(2 * lanes - 1) / lanes).store(a, row, column)


@on((np.arange(250, 254, dtype="u1"), 2), (np.arange(4, dtype="u1"), 4), (np.arange(4), 0))
def test_integer_vectors(a, lane):
    lanes = Vector[np.uint8, 4].load(a, 0)
    return (lanes.fma(3, lanes) ^ 5).max(), (-lanes & 7)[lane], lanes.sum()


EDGES = np.array([0.0, -0.0, np.nan, np.inf, -np.inf, 2.5, -128.9, 255.5, 2.0**31, 2.0**63, -1, 7])
DTYPES = tuple(map(np.dtype, "? i1 u1 i4 u8 i8 f4 f8".split()))


def lanes_of(v):
    return tuple(v[lane] for lane in static_range(len(v)))


@pytest.mark.parametrize("dtype", ["f4", "f8", "i1", "u8"])
def test_comparisons_choices_and_casts(dtype):
    def kernel(a, b):
        lanes = Vector[a.dtype, 12]
        x, y = lanes.load(a, 0), lanes.load(b, 0)
        flags, numbers = np.zeros((8, 12), bool), np.zeros((6, 12), a.dtype)
        masks = x < y, x <= y, 2 > x, np.int8(2) >= x, x == y, x != y, ~(x < y) ^ (y > 0), x > y
        for row, mask in enumerate(masks):
            mask.store(flags, row, 0)
        chosen = np.where(x < y, x, 3) + lanes.arange()
        extrema = np.minimum(x, y), np.maximum(x, y), np.maximum(1, x), abs(x), np.abs(y)
        for row, values in enumerate((*extrema, chosen)):
            values.store(numbers, row, 0)
        casts = tuple(np.zeros((2, 12), dtype) for dtype in DTYPES)
        for cast in casts:
            x.astype(cast.dtype).store(cast, 0, 0)
            (x < y).astype(cast.dtype).store(cast, 1, 0)
        return flags, numbers, casts, (x < y).any(), (x == x).all(), x.all(), (x > y)[3]

    with np.errstate(all="ignore"):
        a = EDGES.astype(dtype)
        assert_same_as_python(kernel, *((a, np.roll(a, shift)) for shift in (0, 1, -1, 5)))


ROW = np.arange(1, 11, dtype=f32)


@on(
    *(
        (a, at, count)
        for a in (ROW, ROW[::2])
        for at in (-1, 0, 4, 10, 2**62)
        for count in (0, 1, 6)
    )
)
def test_masked_lanes_touch_no_memory(a, at, count):
    mask = (F32x8.arange() < count) & (F32x8.arange() != 2)
    lanes = F32x8.load(a, at, mask=mask)
    (lanes + 100).store(a, at, mask=mask)
    return lanes_of(lanes)


@on((ROW,))
def test_shuffles(a):
    x, y = F32x8.load(a, 0), F32x8.load(a, 2)
    mixed = x.shuffle((15, 0, 0), y)
    return lanes_of(mixed), lanes_of(x.shuffle(range(7, -1, -1))), (x > 3).shuffle([0, 7])[1]


@on(*((ROW, case) for case in range(9)))
def test_mistakes_raise_as_in_python(a, case):
    x = F32x8.load(a, 0)
    whole = x.astype(np.int32)
    if case == 0:
        x.shuffle((8,))
    elif case == 1:
        np.sqrt(whole)
    elif case == 2:
        (whole < 2.5).any()
    elif case == 3:
        np.where(x, x, x)
    elif case == 4:
        np.where(x < 1, 1, 2)
    elif case == 5:
        x.store(a, 0, mask=(x < 1).shuffle((0, 1)))
    elif case == 6:
        (x < 1).sum()
    elif case == 7:
        np.minimum(x, whole)
    else:
        x.astype(np.complex64)


def test_a_mask_is_no_condition():
    def kernel(a):
        return 1 if F32x8.load(a, 0) < 1 else 2

    assert "Vector" in str(refusal(kernel, ROW))
    with pytest.raises(TypeError, match="any"):
        kernel(ROW)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_elementary_functions(dtype):
    def kernel(a):
        x, out = Vector[a.dtype, 4].load(a, 0), np.zeros((len(ELEMENTARY), 4), a.dtype)
        for row, ufunc in enumerate(ELEMENTARY):
            (ufunc(x, 0.5) if ufunc is np.arctan2 else ufunc(x)).store(out, row, 0)
        return out

    a = np.array([0.3, -0.75, 2.5, np.nan], dtype)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(compile(kernel)(a), kernel(a), rtol=4 * np.finfo(dtype).eps)
