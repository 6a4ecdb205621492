"""The library's conversions of 16-bit floats, on a processor that is told it has none."""

import ctypes

import numpy as np
import pytest

from pydsl.backend.target import Code, CpuTarget, host
from pydsl.dispatch import linker
from support.comparison import assert_same

LOOP = """
define void @convert(ptr %source, ptr %target, i64 %count) {{
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %from = getelementptr {0}, ptr %source, i64 %i
  %to = getelementptr {1}, ptr %target, i64 %i
  %x = load {0}, ptr %from
  %y = {2} {0} %x to {1}
  store {1} %y, ptr %to
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %count
  br i1 %more, label %loop, label %done
done:
  ret void
}}
"""
NAMES = {2: "half", 4: "float", 8: "double"}
HALVES = np.arange(1 << 16).astype(np.uint16).view(np.float16)


def convert(values, dtype):
    out = np.empty(len(values), dtype)
    cast = "fpext" if out.itemsize > values.itemsize else "fptrunc"
    text = LOOP.format(NAMES[values.itemsize], NAMES[out.itemsize], cast)
    image = CpuTarget(host().triple).object_code(text, "tidy")
    loaded = linker.load(Code(image, {}), ["convert"])
    function = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3)(loaded.addresses["convert"])
    function(values.ctypes.data, out.ctypes.data, len(values))
    return out


def assert_same_with_signs(got, want):
    """A conversion keeps the sign of a NaN too."""
    assert_same((got, np.signbit(got)), (want, np.signbit(want)))


@pytest.mark.parametrize("wide", [np.float32, np.float64])
def test_every_half_and_every_tie(wide):
    with np.errstate(all="ignore"):
        exact = HALVES.astype(wide)
        assert_same_with_signs(convert(HALVES, wide), exact)
        ties = (exact[1:] + exact[:-1]) / 2
        extremes = np.array([65519.9, 65520, 1e30, 1e-30, 2.0**-25], wide)
        near = [np.nextafter(ties, side) for side in (wide(np.inf), wide(-np.inf))]
        values = np.concatenate([exact, ties, *near, extremes])
        assert_same_with_signs(convert(values, np.float16), values.astype(np.float16))
