"""What a scalar call of another library's function adds to a loop. The target is 20 ns.

A call adds its time, less that of the callee's own work. The two plain functions do next to none,
and a ufunc's is its time for each element of a long array. The peer is Numba's call of the same
function, where it has one. Times are of the processor, not of the clock.

It also times an FFT, for which a kernel calls NumPy in Python, against NumPy alone.
"""

import ctypes
import ctypes.util
import sys
import time
import timeit

import numba
import numpy as np
from scipy import special

import pydsl

TARGET_NS = 20
FFT_POINTS, FFT_TARGET = 4096, 1.05
X = np.linspace(0.5, 1.5, 1_000_000)

fabs = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else ctypes.util.find_library("m")).fabs
fabs.restype, fabs.argtypes = ctypes.c_double, [ctypes.c_double]

CALLEES = {
    "a C function": fabs,
    "a scipy.special ufunc": special.expit,
    "an @njit function": numba.njit(lambda x: abs(x)),
}


def loop_over(function):
    def loop(x):
        total = 0.0
        for i in range(len(x)):
            total += function(x[i])
        return total

    return loop


def nanoseconds(function, *args):
    """For each element of `X`."""
    function(*args)
    times = timeit.repeat(lambda: function(*args), timer=time.process_time, number=1, repeat=15)
    return min(times) / len(X) * 1e9


def scalar_calls():
    """Prints a row for each callee, and gives whether all meet the target."""
    bare = nanoseconds(pydsl.compile(loop_over(abs), threads=1), X)
    print(f"{'ns for a call of':24}{'in all':>8}{'added':>8}{'Numba':>8}")
    worst = 0.0
    for name, callee in CALLEES.items():
        whole = nanoseconds(pydsl.compile(loop_over(callee), threads=1), X) - bare
        if isinstance(callee, np.ufunc):
            added, peer = whole - nanoseconds(callee, X, np.empty_like(X)), "-"
        else:
            added, peer = whole, f"{nanoseconds(numba.njit(loop_over(callee)), X) - bare:.1f}"
        print(f"{name:24}{whole:8.1f}{added:8.1f}{peer:>8}")
        worst = max(worst, added)
    return worst <= TARGET_NS


def transform():
    """Prints the ratio of a kernel's FFT to NumPy's own, and gives whether it meets the target."""

    def fft(signal):
        return np.fft.fft(signal)

    signal = np.exp(1j * X[:FFT_POINTS])
    timers = [
        timeit.Timer(lambda function=function: function(signal), timer=time.process_time)
        for function in (pydsl.compile(fft), np.fft.fft)
    ]
    # They take turns, so that a slow spell of the machine falls on both.
    rounds = [[timer.timeit(50) / 50 * 1e6 for timer in timers] for _ in range(400)]
    least, ratio = min(rounds)[0], np.median([ours / numpys for ours, numpys in rounds])
    print(f"an FFT of {FFT_POINTS:,} points: {least:.1f} µs, {ratio:.3f} times NumPy's")
    return ratio <= FFT_TARGET


if __name__ == "__main__":
    sys.exit(not all([scalar_calls(), transform()]))
