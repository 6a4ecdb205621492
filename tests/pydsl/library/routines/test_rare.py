"""The part of the long tail that loads last."""

import numpy as np
import pytest

from support.numpy_oracle import array, check, integer, scalar

NUMBERS = "iuffc"


@pytest.mark.parametrize(
    "code",
    [
        "np.put(a, [], []); np.put(a, k, v); a",
        "a.put(k, x, 'wrap'); np.put(a, [i, 30], v, mode='clip'); a",
        "np.putmask(a, a.real > 0, x); np.putmask(a, a.real < -1, a[0]); a",
        "np.place(a, a.real > 0, a[0]); np.place(a, a == 0, [x, 2]); a",
        "np.put_along_axis(a, k[None], a[:1, :1], 1); a",
        "v.partition(i); w = v[i]; v.sort(); w == v[i]",
        "np.resize(a, (i, 3)), np.resize(v, 7)",
        "np.choose(k % 3, [x, k, 2]), k.choose(a[:, :1], mode='wrap')",
        "np.choose(k, (1.5, x), mode='clip'), np.choose(i, a)",
        "np.compress(v, a, 1), a.compress([True, i]), np.extract(a, a)",
        "np.ravel_multi_index((k, i), (4, 2), 'wrap', 'F'), np.unravel_index(k % 6, (2, 3), 'F')",
        "np.ravel_multi_index([i, 1], a.shape)",
    ],
)
def test_placing_and_choosing(code):
    arrays = {"a": array("nm"), "v": array("k", "bif"), "k": array("k", [np.int64, np.int8], -2, 5)}
    check(code, **arrays, x=scalar("if", 0), i=integer(-1, 2))


@pytest.mark.parametrize(
    "code",
    [
        "np.block([[a, a], [v, v]]), np.block([v, i]), np.block(a), np.block([[[i]], [[2]]])",
        "np.vander(v), np.vander(v, i, True), np.diagflat(a, i), np.ediff1d(a, v[:1], v)",
        "np.broadcast_arrays(a, a[::-1]), np.add(*np.broadcast_arrays(v, a[:, :1]))",
        "np.dsplit(a[None], [1]), np.rollaxis(a[None], 2, i), "
        "np.trim_zeros(v), np.trim_zeros(v, 'b')",
        "np.iscomplex(a), np.isreal(v), np.iscomplex(i), np.isfortran(a), np.array_equiv(a, v), "
        "np.array_equiv(v, a.T), np.asarray_chkfinite(a), np.fix(a.real), np.fix(i / 2)",
        "np.union1d(a, v), np.intersect1d(a, v), np.setdiff1d(a, v), np.intersect1d(v, v, 0, True)",
        "np.linalg.diagonal(a), np.linalg.trace(a, offset=i), np.linalg.matrix_transpose(a), "
        "np.linalg.outer(v, v), np.linalg.vecdot(a, v), np.linalg.tensordot(a, v, axes=1)",
        "np.linalg.matrix_norm(a), np.linalg.vector_norm(a, ord=1), np.linalg.cross(v[:3], v[:3])",
        "np.tril_indices_from(a, i), np.triu_indices_from(a), np.mask_indices(3, np.triu, i), "
        "np.diag_indices_from(np.eye(len(v)))",
        "np.hanning(len(v)), np.hamming(i), np.blackman(5), np.bartlett(len(a)), "
        "np.fft.fftshift(a), np.fft.ifftshift(a, i), np.fft.fftfreq(len(v), 0.5), "
        "np.fft.rfftfreq(7)",
        "np.apply_along_axis(lambda r, n: r[:2] * n, 0, a, 2), np.apply_along_axis(np.sum, i, a), "
        "np.apply_over_axes(np.sum, a, (0, -1))",
        "np.vectorize(abs, [float])(a.real)",
        "np.piecewise(v, [v.real < 0, v.real > 2], [lambda x: x * x, 3, np.negative]), "
        "np.piecewise(v, v == 1, [i])",
    ],
)
def test_assembling(code):
    check(code, a=array("nm", NUMBERS), v=array("m", NUMBERS), i=integer(0, 1), epsilons=16)


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.2.0", reason="lacks these")
def test_the_array_api():
    code = (
        "np.matvec(a, v), np.vecmat(v, a.T), np.unstack(np.stack((a, a), 1), axis=1), "
        "np.cumulative_sum(a, axis=1, include_initial=True), np.cumulative_prod(v / 4)"
    )
    check(code, a=array("nm", NUMBERS), v=array("m", NUMBERS), epsilons=16)


@pytest.mark.parametrize(
    ("code", "kinds"),
    [
        ("np.nanmedian(a), np.nanmedian(a, 1, keepdims=True)", "fffi"),
        ("np.nanpercentile(a, 30), np.nanquantile(a[0], [0.2, 1], method='lower')", [float]),
        ("np.nanpercentile(a, [30, 50], 0), np.nanquantile(a, 0.5, keepdims=True)", "ffi"),
    ],
)
def test_missing_data(code, kinds):
    check(code, a=array("43", kinds, nan=0.5), any_zero_sign=True)  # A partition leaves it open.


@pytest.mark.parametrize(
    "code",
    [
        "b = a.view(np.uint8); b[..., :1] = 1; b, a.view(np.int16)",
        "a.view(np.int64), a.copy().view(np.complex64).view(np.uint32)",
        "(a.real > 0).copy().view(np.uint8), (a.real > 0).astype(np.int8).view(bool)",
    ],
)
def test_views_of_another_size(code):
    check(code, a=array("nm", "iufc", layouts="CCCRS"))


@pytest.mark.parametrize(
    "loop",
    [
        "x in np.nditer(a): s = s * 3 % 1009 + x",
        "x, y in np.nditer([a, b], ['zerosize_ok']): s = s * 3 % 1009 + x * y",
        "x, y in np.nditer((b, a), order='F'): s = s * 3 % 1009 + x - y",
        "x in np.nditer(a, op_flags=['readwrite']): x[...] = (s := s + x)",
    ],
)
def test_nditer(loop):
    code = f"s = np.int64(0)\nfor {loop}\ns"
    check(code, a=array("nmk", [np.int64]), b=array("Mk", [np.int64]))
