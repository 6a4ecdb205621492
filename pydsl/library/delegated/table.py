"""The functions that would gain little from being compiled, so that NumPy itself runs them."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from numpy import emath, fft, linalg, polynomial
from numpy.lib import stride_tricks

from pydsl.frontend.registry import method, rule
from pydsl.frontend.values import ArrayValue
from pydsl.library import ufuncs
from pydsl.library.delegated.probing import Traits, delegate

PLAIN, BY_VALUE, SEES_MEMORY = Traits(), Traits(by_value=1), Traits(sees_memory=True)

_SERIES = {
    polynomial.polynomial: "poly",
    polynomial.chebyshev: "cheb",
    polynomial.legendre: "leg",
    polynomial.laguerre: "lag",
    polynomial.hermite: "herm",
    polynomial.hermite_e: "herme",
}
_OF_EACH_SERIES = (
    "add sub mul mulx div pow der int line fromroots fit trim companion "
    "val val2d val3d grid2d grid3d vander vander2d vander3d"
)

_ROWS: list[tuple[Any, str, Traits]] = [
    (fft, "fft ifft rfft irfft hfft ihfft", PLAIN),
    (fft, "fft2 ifft2 rfft2 irfft2 fftn ifftn rfftn irfftn", PLAIN),
    (linalg, "svd svdvals eigh eigvalsh qr lstsq pinv cond matrix_rank", PLAIN),
    (linalg, "multi_dot tensorinv tensorsolve", PLAIN),
    (linalg, "eig eigvals", BY_VALUE),
    (emath, "sqrt log log2 log10 arccos arcsin arctanh", BY_VALUE),
    (emath, "logn power", Traits(by_value=2)),
    (np, "polyfit polyadd polysub polymul polydiv polyder polyint", PLAIN),
    (np, "poly roots real_if_close", BY_VALUE),
    (np, "insert packbits unpackbits sort_complex setxor1d", PLAIN),
    (np, "unique_all unique_counts unique_inverse unique_values", PLAIN),
    (np, "histogram2d histogramdd histogram_bin_edges", PLAIN),
    (np, "geomspace unwrap i0 kaiser", PLAIN),
    (np, "shares_memory may_share_memory frombuffer require", SEES_MEMORY),
    (stride_tricks, "as_strided", SEES_MEMORY),
    (np.ndarray, "byteswap", PLAIN),
    (polynomial.polynomial, "polyvalfromroots", PLAIN),
    (polynomial.chebyshev, "chebpts1 chebpts2", PLAIN),
]
for _module, _prefix in _SERIES.items():
    _names = [_prefix + name for name in _OF_EACH_SERIES.split()]
    if _module is polynomial.polynomial:
        _names.remove("polyval")  # It is compiled.
    else:
        _names += [f"{_prefix}gauss", f"{_prefix}weight", f"{_prefix}2poly", f"poly2{_prefix}"]
    _ROWS += [(_module, " ".join(_names), PLAIN), (_module, f"{_prefix}roots", BY_VALUE)]

DELEGATED: dict[Any, Traits] = {
    getattr(home, name): traits for home, names, traits in _ROWS for name in names.split()
}

for _function, _traits in DELEGATED.items():
    rule(_function)(functools.partial(delegate, _function, _traits))
method(ArrayValue, "byteswap", np.ndarray.byteswap)

for _ufunc in ufuncs.UFUNCS:
    if (_ufunc.nin, _ufunc.nout) == (2, 1):
        rule(_ufunc.reduceat)(functools.partial(delegate, np.ufunc.reduceat, PLAIN, _ufunc))
