"""What goes with a Fourier transform and can fuse: windows, frequencies and shifts."""

from __future__ import annotations

from typing import Any

import numpy as np

from pydsl.frontend.registry import implements
from pydsl.library.errstate import tested_by_steps
from pydsl.library.routines.tools import check, integers_of, one_of


def _window(M: Any, shape: Any) -> Any:
    """`shape` is given each position, from 1 - M to M - 1, and the last of them."""
    length = np.float64(M)
    return np.ones(1) if length == 1 else shape(np.arange(1 - length, length, 2), length - 1)


@implements(np.hanning)
def hanning(M: Any) -> Any:
    return _window(M, lambda n, last: 0.5 + 0.5 * np.cos(np.pi * n / last))


@implements(np.hamming)
def hamming(M: Any) -> Any:
    return _window(M, lambda n, last: 0.54 + 0.46 * np.cos(np.pi * n / last))


@implements(np.blackman)
def blackman(M: Any) -> Any:
    def shape(n: Any, last: Any) -> Any:
        return 0.42 + 0.5 * np.cos(np.pi * n / last) + 0.08 * np.cos(2.0 * np.pi * n / last)

    return _window(M, shape)


@implements(np.bartlett)
def bartlett(M: Any) -> Any:
    return _window(M, lambda n, last: 1 - np.abs(n) / last)


def _spacing(n: Any, d: Any, device: Any) -> Any:
    one_of(device, "device", None, "cpu")
    check(isinstance(n, int | np.integer), ValueError, "n should be an integer")
    return 1.0 / (n * d)


@implements(np.fft.fftfreq)
def fftfreq(n: Any, d: Any = 1.0, device: Any = None) -> Any:
    spacing, count = _spacing(n, d, device), int(n)
    check(count >= 0, ValueError, "negative dimensions are not allowed")
    bins = np.arange(count)
    return np.where(bins < (count + 1) // 2, bins, bins - count) * spacing


@implements(np.fft.rfftfreq)
def rfftfreq(n: Any, d: Any = 1.0, device: Any = None) -> Any:
    spacing = _spacing(n, d, device)
    return np.arange(int(n) // 2 + 1) * spacing


def _shifted(x: Any, axes: Any, sign: Any) -> Any:
    x = np.asarray(x)
    axes = tuple(range(x.ndim) if axes is None else integers_of(axes))
    return np.roll(x, [sign * (x.shape[axis] // 2) for axis in axes], axes)


@implements(np.fft.fftshift)
def fftshift(x: Any, axes: Any = None) -> Any:
    return _shifted(x, axes, 1)


@implements(np.fft.ifftshift)
def ifftshift(x: Any, axes: Any = None) -> Any:
    return _shifted(x, axes, -1)


tested_by_steps(np.fft.fftfreq, np.fft.rfftfreq)
