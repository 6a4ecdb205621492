"""Integer division on vectors, at every size of number and next to exact multiples."""

import numpy as np
import pytest

from support.python_oracle import assert_same_as_python

DTYPES = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]


def numbers(dtype, rng):
    """In order of size, so that some vectors hold only small ones and some a mixture."""
    shifts = np.repeat(np.arange(8 * dtype.itemsize)[::-1], 40).astype(dtype)
    found = np.frombuffer(rng.bytes(shifts.nbytes), dtype) >> shifts
    edges = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, 0, 1, 2], dtype)
    return np.concatenate([found, np.repeat(edges, 5), np.tile(~edges, 5)])


def near_multiples(x, y, rng):
    with np.errstate(all="ignore"):
        return x // y * y + rng.integers(-1, 2, len(x)).astype(x.dtype)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_by_arrays(dtype):
    rng = np.random.default_rng(0)
    x = numbers(dtype, rng)
    divisors = [np.roll(numbers(dtype, rng), shift) for shift in (0, 25, 100, 1000)]
    pairs = [(a, y) for y in divisors for a in (x, near_multiples(x, y, rng))]
    assert_same_as_python(lambda a, b: (a // b, a % b, np.fmod(a, b), a // b[7]), *pairs)


@pytest.mark.parametrize("dtype", [np.dtype(np.int64), np.dtype(np.uint64)], ids=str)
@pytest.mark.parametrize("divisor", [3, 7, 10, 1_000_003, 2**32 + 1, 2**63 - 1, -7])
def test_by_constants(dtype, divisor):
    rng = np.random.default_rng(0)
    x, y = numbers(dtype, rng), np.int64(divisor).astype(dtype)
    arguments = [(x,), (near_multiples(x, y, rng),)]
    assert_same_as_python(lambda a: (a // y, a % y, np.fmod(a, y)), *arguments)
