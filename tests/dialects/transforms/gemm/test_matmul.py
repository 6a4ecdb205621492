"""The matrix routine against NumPy. Elements are small whole numbers, so results are exact."""

import ctypes
import itertools
import mmap
import signal

import numpy as np
import pytest

import ir
import pydsl
from dialects.py.to_upstream import in_upstream_form
from dialects.transforms.gemm.routine import build_routine
from support.comparison import Comparison
from support.upstream import accepted_by_upstream

# The sign of a zero in NumPy's product depends on its BLAS.
assert_same_product = Comparison(any_zero_sign=True).assert_same

EXTENTS = [0, 1, 2, 5, 6, 7, 8, 13, 16, 17, 31, 33, 48, 49, 63, 64, 65, 100, 257, 530]
MLIR_TYPES = {"f": "f32", "d": "f64", "F": "complex<f32>", "D": "complex<f64>"}
LAYOUTS = [
    lambda a: a,
    np.asfortranarray,
    lambda a: a[::-1].copy()[::-1],
    lambda a: a[:, ::-1].copy()[:, ::-1],
    lambda a: a.repeat(2, axis=1)[:, ::2],
    lambda a: np.broadcast_to(a[:1], a.shape),
    lambda a: np.broadcast_to(a[:, :1], a.shape),
]


def matmul(a, b):
    return a @ b


def numbers(random, dtype, *shape):
    real, imaginary = random.integers(-3, 4, (2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def adding_product(dtype, isa):
    """`c += a @ b` for any strides, tiled as for that instruction set but run on this one."""
    dtype = np.dtype(dtype)
    element = MLIR_TYPES.get(dtype.char, f"i{8 * dtype.itemsize}")
    t = f"memref<?x?x{element}, strided<[?, ?], offset: ?>>"
    dense = f"memref<?x?x{element}, strided<[?, 1], offset: ?>>"
    module = ir.parse(f"""
        func.func @add(%a: {t}, %b: {t}, %c: {dense}) {{
          linalg.matmul ins(%a, %b : {t}, {t}) outs(%c : {dense})
          return
        }}""")
    ir.run_passes(module, f"pydsl-call-products{{isa={isa}}}")
    assert "linalg" not in str(module)
    return pydsl.jit(module).add


@pytest.mark.parametrize(
    ("dtype", "isa"),
    [
        *itertools.product(["f4", "f8", "c16"], ["avx512", "avx2", "neon"]),
        *[("c8", "avx512"), ("c8", "sse"), ("i1", "avx2"), ("i2", "sse"), ("i4", "avx512")],
        ("i8", "avx2"),
    ],
)
def test_awkward_extents_and_layouts(dtype, isa):
    random, add = np.random.default_rng(0), adding_product(dtype, isa)
    for left, right in itertools.product(LAYOUTS, repeat=2):
        m, k, n = random.permutation([*random.choice(EXTENTS, 2), random.choice(EXTENTS[:-2])])
        a, b = left(numbers(random, dtype, m, k)), right(numbers(random, dtype, k, n))
        frame = numbers(random, dtype, m + 2, n + 2)
        wanted = frame.copy()
        wanted[1:-1, 1:-1] += a @ b
        add(a, b, frame[1:-1, 1:-1])
        assert_same_product(frame, wanted, f"{a.shape} {a.strides} {b.shape} {b.strides}")


def between_guard_pages(values, at_end):
    """A copy that touches a page that may not be read, at its start or its end."""
    page = mmap.PAGESIZE
    room = -(-values.nbytes // page) * page
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
    for offset in (0, page + room):
        address = ctypes.c_void_p(memory.ctypes.data + offset)
        assert ctypes.CDLL(None).mprotect(address, ctypes.c_size_t(page), 0) == 0
    start = page + (room - values.nbytes if at_end else 0)
    copy = memory[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy


@pytest.mark.parametrize("isa", ["avx512", "avx2", "neon"])
def test_nothing_beyond_an_array_is_touched(isa):
    random, add = np.random.default_rng(1), adding_product("f4", isa)
    for m, k, n, at_end in itertools.product([1, 7, 53], [3, 131], [1, 19, 77], [False, True]):
        shapes = [(m, k), (k, m), (k, n), (n, k), (m, n)]
        a, at, b, bt, c = (between_guard_pages(numbers(random, "f4", *s), at_end) for s in shapes)
        wanted = c + a @ b + at.T @ bt.T
        add(a, b, c)
        add(at.T, bt.T, c)
        assert_same_product(c, wanted)


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("bij,bjk->bik", [(3, 50, 9), (3, 9, 70)]),
        ("bij,bjk->bik", [(1, 50, 9), (3, 9, 70)]),
        ("bij,bjk->bik", [(3, 50, 0), (3, 0, 70)]),
        ("bij,bjk->bik", [(0, 50, 9), (0, 9, 70)]),
        ("bhqd,bhkd->bhqk", [(2, 3, 17, 8), (2, 1, 19, 8)]),
        ("ij,kj->ki", [(13, 300), (21, 300)]),
        ("ikl,klj->ij", [(13, 4, 5), (4, 5, 21)]),
        ("aik,bkj->iabj", [(2, 13, 5), (3, 5, 21)]),
        ("iik,kj->ij", [(13, 13, 5), (5, 21)]),
        ("ikl,kj->ij", [(13, 5, 3), (5, 21)]),
    ],
)
def test_contractions(subscripts, shapes):
    random = np.random.default_rng(2)
    a, b = (numbers(random, "f8", *shape) for shape in shapes)
    kernel = pydsl.compile(lambda a, b: np.einsum(subscripts, a, b), threads=1)
    assert_same_product(kernel(a, b), np.einsum(subscripts, a, b))
    assert "call @pydsl.matmul.f64" in kernel.specialize(a, b).stages["products"]


@pytest.mark.parametrize("dtype", ["f8", "c16"])
def test_a_matrix_times_its_own_transpose(dtype):
    kernel, a = pydsl.compile(matmul), numbers(np.random.default_rng(6), dtype, 301, 150)
    pairs = [(a, a.T), (a.T, a), (a[1:], a[:-1].T), (a, a[:-1].T), (a[::-1], a[::-1].T)]
    for left, right in pairs:
        assert_same_product(kernel(left, right), left @ right)


def test_narrow_factors_and_a_strided_result():
    a, c = "memref<?x?xi8>", "memref<?x?xi32, strided<[?, ?], offset: ?>>"
    add = pydsl.jit(f"""
        func.func @add(%a: {a}, %b: {a}, %c: {c}) {{
          linalg.matmul ins(%a, %b : {a}, {a}) outs(%c : {c})
          return
        }}""").add
    a, b = np.random.default_rng(3).integers(-128, 128, (2, 21, 21), np.int8)
    result = np.ones((21, 21), np.int32).T
    add(a, b, result)
    assert_same_product(result, 1 + a.astype(np.int32) @ b)


def test_half_floats_are_summed_as_single():
    a, b = np.ones((3, 5000), np.float16), np.ones((5000, 2), np.float16)
    assert_same_product(pydsl.compile(matmul)(a, b), a @ b)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_infinities_and_nans(dtype):
    random = np.random.default_rng(4)
    a, b = numbers(random, dtype, 19, 23), numbers(random, dtype, 23, 37)
    a[3, 4], a[18, 22], b[5, 36], b[22, 0] = np.nan, np.inf, -np.inf, np.nan
    with np.errstate(invalid="ignore"):
        assert_same_product(pydsl.compile(matmul)(a, b), a @ b)


def test_every_thread_count_gives_the_same_bits():
    random = np.random.default_rng(5)
    a, b = random.normal(size=(2, 211, 300)), random.normal(size=(2, 300, 301))
    first, *others = (pydsl.compile(matmul, threads=count)(a, b) for count in (1, 2, 3, 7))
    np.testing.assert_allclose(first, a @ b, atol=1e-12)
    assert all(np.array_equal(first, other) for other in others)


def test_products_into_slices_in_a_parallel_loop():
    def products(a, b, out):
        for i in pydsl.prange(len(a)):
            out[i, ::-1, ::2] = a[i] @ b

    random = np.random.default_rng(7)
    a, b = numbers(random, "f8", 5, 140, 150), numbers(random, "f8", 150, 160)
    found, wanted = np.ones((2, 5, 140, 320))
    pydsl.compile(products, threads=2)(a, b, found)
    products(a, b, wanted)
    assert_same_product(found, wanted)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_signal_stops_a_long_product(threads):
    kernel = pydsl.compile(matmul, threads=threads)
    a = np.broadcast_to(1.0, (100, 1 << 32))
    kernel(a[:, :9], a.T[:9])
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            kernel(a, a.T)
    finally:
        signal.signal(signal.SIGALRM, previous)


def test_upstream_accepts_the_routine():
    names = ["pydsl.matmul.c64.neon.threaded", "pydsl.matmul.i16.avx512.serial"]
    texts = [str(in_upstream_form(build_routine(name))) for name in names]
    assert accepted_by_upstream(texts) == texts


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4"])
def test_short_and_narrow_products(dtype):
    random, kernel = np.random.default_rng(0), pydsl.compile(matmul, threads=2)
    for depth, columns in itertools.product(range(6), [2, 3, 4, 8, 9, 16, 17]):
        for batches, rows in [(700, 3), (2, 50), (3, 40_000)]:
            a = numbers(random, dtype, batches, rows, depth)[:, ::-1]
            b = between_guard_pages(numbers(random, dtype, batches, depth, columns), at_end=True)
            assert_same_product(kernel(a, b), a @ b)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_stacks_of_small_matrices(dtype):
    random, kernel = np.random.default_rng(2), pydsl.compile(matmul)
    for m, k, n in itertools.product([2, 5, 16], [0, 5, 16], [2, 4, 6, 8, 9, 16, 31]):
        a, b = numbers(random, dtype, 3, m, k), numbers(random, dtype, 3, k, n)
        a, b = between_guard_pages(a, at_end=True), between_guard_pages(b, at_end=m != 5)
        assert_same_product(kernel(a, b), a @ b)
