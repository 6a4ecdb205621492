"""Vectorised kernels against NumPy, for each instruction set, on arrays between guard pages."""

import itertools
import zlib

import numpy as np
import pytest

import pydsl
from ir import remarks
from pydsl.backend.target import CpuTarget
from support.comparison import Comparison, epsilon, magnitudes
from support.guard_pages import GUARDED

LENGTHS = [2, 3, 7, 8, 9, 15, 16, 17, 31, 33, 63, 64, 65, 130, 515]
LAYOUTS = {
    "C": lambda shape, make: make(shape),
    "F": lambda shape, make: make(shape[::-1]).T,
    "rows": lambda shape, make: make((*shape[:-1], shape[-1] + 3))[..., 3:],
    "steps": lambda shape, make: make((*shape[:-1], 2 * shape[-1]))[..., 1::2],
    "back": lambda shape, make: make(shape)[..., ::-1],
}


def random_array(rng, shape, dtype, layout):
    """Small whole numbers, so that sums are exact and ties are common; now and then a NaN."""

    def make(shape):
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        array = GUARDED[int(rng.random() < 0.7)](size, 0).view(dtype).reshape(shape)
        array[...] = rng.integers(-3 * (array.dtype.kind not in "ub"), 4, shape)
        if array.dtype.kind == "c":
            array.imag = rng.integers(-3, 4, shape)
        if array.dtype.kind == "f" and array.size and rng.random() < 0.3:
            array.flat[rng.integers(array.size, size=2)] = rng.choice([np.nan, np.inf])
        return array

    return LAYOUTS[layout](shape, make)


def outcome(function, arguments):
    try:
        with np.errstate(all="ignore"):
            result = function(*arguments)
    except (ValueError, IndexError) as error:
        return type(error)
    return [*(result if isinstance(result, tuple) else [result]), *arguments]


def compare(function, operands, rng, sizes):
    """Each operand is `axes:dtype` or `axes:dtype:layout`, with a letter of `nmk` for each axis."""
    kernel = pydsl.compile(function, cache=False)
    comparison = Comparison(
        lambda want: 8 * epsilon(want) * (1 + magnitudes(want)),
        any_nan_part=True,
        # It takes the maximum of 0.0 and -0.0, which may be either.
        any_zero_sign=function is several,
    )
    for size in sizes:
        extents = dict(zip("nmk", size, strict=True))
        arguments = []
        for operand in operands.split():
            axes, dtype, layout = f"{operand}:C".split(":")[:3]
            arguments.append(random_array(rng, tuple(extents[a] for a in axes), dtype, layout))
        expected = outcome(function, [argument.copy() for argument in arguments])
        actual = outcome(kernel, arguments)
        comparison.assert_same(actual, expected)


def stencil(a, b):
    b[1:-1, 1:-1] = a[:-2, 1:-1] + a[2:, 1:-1] - a[1:-1, :-2] * a[1:-1, 2:]
    return b


def in_place(a, b):
    a[::-1] += b
    a[::2] *= 2
    return a


def accumulate(a, b, c):
    a += b
    c[:, 1:] += b[:, :-1]
    return a


def strided_output(a, b):
    a[...] = np.tanh(b)
    return a


def several(a, b):
    c = a * b
    return c, c.sum(axis=1), c.max(axis=1), c.argmin(axis=1)


CASES = {
    "broadcast": (lambda a, v, w: a * v + w[:, None], "mn:f4 n:f4 m:f4"),
    "widths": (lambda a, b, c: (a * b + c, a + a), "n:u1 n:f8 n:i2"),
    "bools": (lambda a, m: (np.where(m, a, 0) > 1) ^ m, "mn:f4 mn:?"),
    "halves": (lambda a, b: (a * b - a, a.sum()), "n:f2 n:f2"),
    "counters": (lambda a: a + np.arange(a.shape[1]) * np.arange(len(a))[:, None], "mn:i8"),
    "complex": (lambda z, w: (z * w + abs(z), z.sum(), z @ w, z[::-1].conj()), "n:c16 n:c16"),
    "complex rows": (lambda z, w: (z.sum(axis=0), np.where(w.real > 0, z, w)), "mn:c8 mn:c8:F"),
    "divisions": (lambda a, b: (a // b, a % 3, np.exp(a) + a % b), "n:i4 n:i4"),
    "constant divisors": (lambda a, b: (a // 2, a // 3, b // 3, np.exp(a) + a // 3), "n:i8 n:i1"),
    "calls": (lambda a: np.exp(a) + np.cbrt(a), "n:f8"),
    "stencil": (stencil, "mn:f8 mn:f8"),
    "in place on rows": (accumulate, "mn:u1:rows mn:u1 mn:f4:rows"),
    "in place": (in_place, "n:i2 n:i2"),
    "strided": (lambda a, b: (a + b, np.exp(a) * b, a.sum(axis=1)), "mn:f8:steps mn:f8:rows"),
    "strided output": (strided_output, "n:f4:back n:f4"),
    "transposed": (lambda a, b: (a + b.T, b.T.copy(), np.sin(b.T)), "mn:f8 nm:f8"),
    "transposed narrow": (lambda a, b: (a * 2, b.copy()), "mn:f4:F kmn:u1:F"),
    "gather": (lambda a, i: np.exp(a[i]) * 2, "m:f8 n:i8"),
    "gather rows": (lambda a, i: np.exp(a[i, i]).sum(), "mk:f4:F n:i4"),
    "sums": (lambda a: (a.sum(), a.sum(axis=0), a.sum(axis=(0, 2)), a.sum(axis=1)), "kmn:f4"),
    "sums of slices": (lambda a: (a.sum(), a.sum(axis=0), a.sum(axis=1)), "mn:f8:rows"),
    "sums in columns": (lambda a: (a.sum(), a.sum(axis=0), a.sum(axis=(1, 2))), "kmn:f8:F"),
    "integer totals": (lambda a: (a.sum(), a.prod(axis=0), a.min(), a.max(axis=1)), "mn:i1"),
    "extrema": (lambda a: (a.max(), a.min(axis=0), a.max(axis=1), np.nanmin(a)), "mn:f4"),
    "quantifiers": (lambda a, m: ((a > 2).any(axis=1), m.all(), m.any(0), m.sum()), "mn:f8 mn:?"),
    "places": (lambda a: (a.argmax(), a.argmin(axis=0), a.argmax(axis=1)), "mn:f4"),
    "places in columns": (lambda a: (a.argmin(), a.argmin(axis=0), a.argmax(axis=1)), "mn:f8:F"),
    "integer places": (lambda a, b: (a.argmax(), b.argmin()), "n:u1 n:i8:back"),
    "first flags": (lambda m, a: (m.argmin(1), m.argmax(), (a > 2).argmax(1)), "mn:? mn:f8:rows"),
    "counts": (lambda m, a: (m.sum(axis=1), np.count_nonzero(a), m[:, 1:].sum()), "mn:? mn:i2"),
    "masks": (lambda a, m: (a[m], *np.nonzero(m), np.nonzero(m.T)[0]), "mn:i2 mn:?:rows"),
    "rows": (lambda a, i: (a[i], a[i].sum(axis=1), a[:, ::-1][i]), "mn:f4 k:i8"),
    "rows of bools": (lambda m, i: (m[i], m[i].sum()), "mn:?:rows k:i8"),
    "short dots": (lambda a, b, v: (a @ v, (a * b).sum(axis=2)), "kmn:f4 kmn:f4:rows n:f4"),
    "in order": (lambda a: (np.subtract.reduce(a, 1), a.prod(axis=1), a.prod(axis=0)), "mn:f8"),
    "several": (several, "mn:f8 mn:f8"),
    "products": (lambda a, v, w: (a @ v, w @ a, v @ v, a.T @ w, a[:, 1] @ w), "mn:f8 n:f8 m:f8"),
    "spaced": (lambda a, b: (a[::2] + b[::2], a[::3] * 2, a[::4].sum(), a + b[::-1]), "n:f4 n:f8"),
    "parts": (lambda z: (z.real * z.imag, np.exp(z.imag), z.real.max()), "n:c8"),
    "stretched": (
        lambda a, b: (a[:, 1:] + b[:, 1:2], np.exp(a[:, :-1] * b[:, -2:])),
        "mk:f8 mk:f8",
    ),
    "masked sum": (lambda a: a[a > 0].sum(), "n:f8"),
    "fixed extents": (lambda a: (np.ones((len(a), 3)) * a[:, None]).sum(axis=1), "n:f8"),
}


# LLVM compiles any vector code for the host, so each machine's plans can be run anywhere.
OTHER_ISAS = itertools.cycle(["avx2", "neon"])
CHOICES = [(name, isa) for name in CASES for isa in ("avx512", next(OTHER_ISAS))]


@pytest.mark.parametrize(("name", "isa"), CHOICES)
def test_agrees_with_numpy(name, isa, monkeypatch):
    monkeypatch.setattr(CpuTarget, "isa", isa)
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    sizes = [(n, rng.choice([4, 9, 35]), rng.choice([2, 3, 5])) for n in LENGTHS]
    sizes += [(0, 4, 2), (5, 0, 2), (2100, 70, 2), (70_003, 4, 2)]
    compare(*CASES[name], rng, sizes)


@pytest.mark.parametrize("name", ["broadcast", "sums", "places", "products", "several"])
def test_extents_of_one(name):
    compare(*CASES[name], np.random.default_rng(1), [(1, 9, 2), (9, 1, 1)])


def test_a_gather_reports_the_first_index_that_is_out_of_bounds():
    kernel = pydsl.compile(lambda a, i: np.exp(a[i]), cache=False)
    indices = np.zeros(29, int)
    indices[[26, 27]] = 7, 9
    with pytest.raises(IndexError, match="index 7 is out of bounds"):
        kernel(np.ones(5), indices)


def test_any_and_all_stop_at_the_element_that_decides():
    kernel = pydsl.compile(lambda a, b: (a.any(), b.all()), cache=False)
    assert kernel(*(np.broadcast_to(x, (10**14,)) for x in (True, False))) == (True, False)
    kernel = pydsl.compile(lambda a, b: ((a > 0).any(), (b == 0).all()), cache=False)
    for place in (0, 511, 512, 4990, 4999):
        values = np.zeros(5000)
        assert kernel(values, values.copy()) == (False, True)
        values[place] = 1
        assert kernel(values, values.copy()) == (True, False)


@pytest.mark.parametrize(
    ("dtype", "isa"), [("f4", "avx512"), ("f2", "avx2"), ("i1", "neon"), ("?", "avx2")]
)
def test_a_search_finds_a_rare_extremum_wherever_it_is(dtype, isa, monkeypatch):
    monkeypatch.setattr(CpuTarget, "isa", isa)
    kernel = pydsl.compile(lambda a: (a.argmax(), a.argmin()), cache=False)
    rng = np.random.default_rng(0)
    for length in [*range(2, 140), 6399, 6400, 6401, 6410, 20_000, 300_001]:
        for usual, rare in [(0, 1), (1, 0), (0, np.nan), (-np.inf, -np.inf)][
            : 2 + 2 * ("f" in dtype)
        ]:
            a = random_array(rng, (length,), dtype, "C")
            a[:] = usual
            for place in (length - 1, *rng.integers(length, size=3)):
                a[place] = rare
                assert kernel(a) == (a.argmax(), a.argmin())


def test_equal_rows_have_equal_dot_products_on_any_number_of_threads():
    rng = np.random.default_rng(0)
    one, two = (pydsl.compile(lambda a, v: a @ v, threads=n, cache=False) for n in (1, 2))
    for rows, length in [(7, 3), (50_001, 13), (9002, 64), (1001, 700)]:
        a, v = np.tile(rng.random(length), (rows, 1)), rng.random(length)
        assert len({*one(a, v), *two(a, v)}) == 1


def test_sparse_and_dense_masks():
    def update(a, m):
        a[m] = -a[m][::-1]
        a[m[::-1]] = 7
        return np.flatnonzero(m)

    kernel, rng = pydsl.compile(update, cache=False), np.random.default_rng(0)
    for length, share in itertools.product([0, 63, 64, 65, 128, 1000], [0, 0.02, 0.5, 1]):
        a, m = np.arange(length), random_array(rng, (length,), "?", "C")
        m.view("u1")[:] = (rng.random(length) < share) * rng.integers(1, 256, length)
        expected = outcome(update, [a.copy(), m])
        Comparison().assert_same(outcome(kernel, [a, m]), expected)


def test_a_product_of_floats_keeps_its_order():
    values = np.tile([1e300, 1e-300], 500)
    assert pydsl.compile(lambda a: a.prod(), cache=False)(values) == values.prod()


@pytest.mark.parametrize(
    ("function", "sentence"),
    [
        (lambda a: a + 1, "vectorised, 8 elements at a time"),
        (lambda a: a + 1, "runs on threads when it is large"),
        (lambda a: a + a.T, "vectorised, 8 elements at a time, transposing in tiles"),
        (lambda a: a.prod(), "not vectorised: its result depends on the order of the elements"),
        (lambda a: np.ldexp(a, 3), "not vectorised: 'ldexp' takes one element at a time"),
        (
            lambda a: a[:, 0] + 1,
            "not vectorised: its elements are not next to each other in memory",
        ),
    ],
)
def test_remarks(function, sentence, monkeypatch):
    monkeypatch.setattr(CpuTarget, "isa", "avx512")
    with remarks.collecting() as found:
        pydsl.compile(function, cache=False)(np.ones((3, 3)))
    assert sentence in [remark.sentence for remark in found]


def test_rows_of_bytes_of_any_length():
    def blend(a, b):
        b[:, 1:] += a[:, :-1]
        return b[:, 1:] + a[:, :0:-1]

    kernel = pydsl.compile(blend)
    for length in (2, 16, 17, 32, 33, 34, 64, 65, 66, 100):
        a, b = np.random.default_rng(length).integers(0, 255, (2, 3, length), np.uint8)
        np.testing.assert_array_equal(kernel(a, b.copy()), blend(a, b.copy()))
