"""The functions for which a kernel calls NumPy itself, and the types found for their results."""

import numpy as np
import pytest

import pydsl
from support.commands import run_script
from support.numpy_oracle import array, check, integer, scalar

REAL = [np.float64, np.float32, np.int32]
NUMBERS = [*REAL, np.complex128, np.complex64]


@pytest.mark.parametrize(
    "code",
    [
        "np.fft.fft(a), np.fft.ifft(a, i + 2, 0, 'ortho'), np.fft.irfft(a, 7), np.fft.hfft(a, 4), "
        "np.fft.fft2(a), np.fft.ifft2(a), np.fft.irfft2(a, (3, 4)), np.fft.fftn(a, axes=()), "
        "np.fft.ifftn(a), np.fft.irfftn(a, (2, 5), (0, 1)), np.abs(np.fft.fft(a[0], n=100)) * 2",
        "np.fft.rfft(a.real, axis=i), np.fft.ihfft(a.real), np.fft.rfft2(a.real), "
        "np.fft.rfftn(a.real), np.fft.fft([1, i, 2])",
        "z = np.zeros(a.shape, complex); np.fft.fft(a, out=z)[0] = 7; z",
        "np.linalg.svd(a), np.linalg.svd(a, i > 0)[0], np.linalg.svd(a, compute_uv=False), "
        "np.linalg.svdvals(a), np.linalg.qr(a).R, np.linalg.qr(a, 'r'), np.linalg.pinv(a), "
        "np.linalg.lstsq(a, a[:, 0], rcond=None), np.linalg.matrix_rank(a), np.linalg.cond(a)",
        "np.linalg.norm(a, 2), np.linalg.norm(a, -2, (1, 0), True), np.linalg.norm(a, 'nuc'), "
        "np.linalg.multi_dot([a, a.T, a[:, 0]])",
        "np.linalg.eig(s), np.linalg.eigvals(s), np.linalg.eigh(s), np.linalg.eigvalsh(s, 'U'), "
        "np.abs(np.linalg.eig(s).eigenvalues).max(), np.linalg.eig(s + s.T)[1] * 2",
        "t = s + 20 * np.eye(3); np.linalg.tensorinv(t, 1), np.linalg.tensorsolve(t, s[0])",
        "np.insert(a, i, 9), np.insert(a, [0, i], a[0], axis=0), np.insert(s[0], 3, s[1]), "
        "np.sort_complex(a), np.setxor1d(a, s), a.byteswap().byteswap(), np.real_if_close(s)",
        "np.unique(a, axis=0), np.unique(s.real > 0, True, True, True, 1), np.unique_all(a), "
        "np.unique_counts(a), np.unique_inverse(a), np.sort(np.unique_values(a))",
        "np.add.reduceat(a, [0, i]), np.maximum.reduceat(a, np.array([1, 0]), axis=1)",
        "np.polyfit(np.arange(3), s, i + 1), np.polyfit([1, 2, 4], s[0], 1, cov=True), "
        "np.polyadd(s[0], a[0]), np.polysub(s[0], [1]), np.polymul(s[0], a[0]), np.polyval(s, 2), "
        "np.polydiv(s[0], [1, 2]), np.polyder(s[0], i), np.polyint(s[0], 2)",
        "np.roots(s[0]), np.roots([1, i, 0.25]), np.poly(s[0]), np.poly(s)",
        "np.emath.sqrt(a), np.emath.log(s), np.emath.log2(s), np.emath.log10(i - 1.5), "
        "np.emath.arccos(s), np.emath.arcsin(s / 4), np.emath.arctanh(s / 3), "
        "np.emath.logn(2, s), np.emath.power(s, 0.5), type(np.emath.sqrt(i - 1)) is np.float64",
        "x = s.real; np.histogram2d(x[0], x[1], i + 2), np.histogramdd((x[0], x[2]), 2), "
        "np.histogram_bin_edges(x, 'auto'), np.histogram(x, 'sturges'), np.unwrap(x * 3), "
        "np.i0(x), np.kaiser(i + 3, 2.5), np.geomspace(1, 100 + i, 500)",
        "b = np.packbits(s.real > 0, axis=1); b, np.unpackbits(b, count=3), np.lexsort(s, 0)",
        "x = s.real; np.pad(x, 2, 'mean'), np.pad(x, 1, 'reflect', reflect_type='odd'), "
        "np.quantile(x, [0.2, 0.5], 0, method='hazen'), np.gradient(x, edge_order=2), "
        "np.percentile(x[0], 30, method='inverted_cdf', weights=[1, 2, 3]), "
        "np.interp(x, [0, 1], [3, 5], period=3), np.cov(s, aweights=[1, 2, 3])",
        "np.shares_memory(a, a[1:]), np.may_share_memory(a, s), np.require(s, None, 'W'), "
        "np.frombuffer(s.copy(), np.uint8, 4)",
        "v = np.lib.stride_tricks.as_strided(s[0], (2, 2), s.strides[1:] * 2); "
        "v[1, 0] = 9; v + 1, v",
    ],
)
def test_numpy_runs(code):
    arguments = {"a": array("42", NUMBERS), "s": array("33", NUMBERS), "i": integer(0, 1)}
    check(code, **arguments, epsilons=64)


SERIES = {"polynomial": "poly", "chebyshev": "cheb", "legendre": "leg", "laguerre": "lag"}
SERIES |= {"hermite": "herm", "hermite_e": "herme"}
OF_EACH = (
    "@add(c, x), @sub(c, x), @mul(c, x), @mulx(c), @div(x, [1, 2]), @pow(c, 2), @der(c, i), "
    "@int(c), @line(1.0, i), @fromroots(c), @fit(np.arange(4), x, 2, full=True), @trim(c), "
    "@companion([1, i, 2]), @roots(c), @val(x, c), @val(0.5, c), @val(x, m), @val2d(x, x, m), "
    "@val3d(x, x, x, m[None]), @grid2d(x, c, m), @grid3d(x, c, c, m[None]), @vander(x, 2), "
    "@vander2d(x, x, [1, 2]), @vander3d(x, x, x, [1, 1, 1]), "
)
OTHERS = {
    "poly": "@valfromroots(x, c)",
    "cheb": "@pts1(3), @pts2(3), @gauss(3), @weight(x / 8), @2poly(c), #poly2cheb(c)",
}


def series_code(module, prefix):
    rest = OTHERS.get(prefix, f"@gauss(3), @weight(x / 8), @2poly(c), #poly2{prefix}(c)")
    return (OF_EACH + rest).replace("@", "#" + prefix).replace("#", f"np.polynomial.{module}.")


@pytest.mark.parametrize("code", [series_code(*each) for each in SERIES.items()], ids=SERIES)
def test_series(code):
    arrays = {"c": array("3", REAL), "x": array("4", REAL), "m": array("22", REAL)}
    check(code, **arrays, i=integer(0, 1), epsilons=64)


@pytest.mark.parametrize(
    "code",
    [
        "np.fft.fft(a, i)",
        "np.linalg.svd(a[0])",
        "np.linalg.eig(a)",
        "np.linalg.lstsq(a, a.T)",
        "np.insert(a, 3 * i, x, 1)",
        "np.add.reduceat(a, [0, 20 * i])",
        "np.polyfit(a[0], a[:, 0], i)",
    ],
)
def test_any_shape_and_numpys_own_errors(code):
    check(code, a=array("nm"), i=integer(-1, 2), x=scalar("if"), epsilons=64)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda a: np.linalg.svd(a, compute_uv=a[0, 0] > 0), "how many results `np.linalg.svd`"),
        (lambda a: np.pad(a, 1, test_series), "`np.pad` runs in NumPy, so it cannot be given"),
    ],
)
def test_refusals(function, message):
    with pytest.raises(pydsl.CompileError, match=message):
        pydsl.compile(function)(np.eye(2))


def test_a_parallel_loop_stays_on_threads():
    def spectra(rows):
        out = np.empty((len(rows), rows.shape[1] // 2 + 1))
        for i in pydsl.prange(len(rows)):
            out[i] = np.abs(np.fft.rfft(rows[i] * np.hanning(rows.shape[1])))
        return out

    rows, kernel = np.random.default_rng(0).random((64, 32)), pydsl.compile(spectra, threads=2)
    np.testing.assert_allclose(kernel(rows), spectra(rows), atol=1e-12)
    explained = kernel.specialize(rows).explain()
    assert "runs on threads" in explained and "calls `np.fft.rfft` in Python" in explained


WARM = """
import sys
import numpy as np
import pydsl

kernel = pydsl.compile(lambda a: np.fft.fft(np.add.reduceat(a, [0, 1]))[0].real + np.linalg.qr(a).R)
print(kernel(np.eye(2))[0, 0], "pydsl.driver" in sys.modules)
"""


def test_a_warm_start_needs_no_compiler(tmp_path):
    assert [run_script(tmp_path, WARM) for _ in range(2)] == [["2.0", "True"], ["2.0", "False"]]
