"""Loops on lanes give the bits, the writes and the exceptions of scalar code."""

import math

import numpy as np
import pytest

import pydsl
from pydsl.api.check import without
from support.python_oracle import assert_same_as_python

RANDOM = np.random.default_rng(0)


def on_lanes(kernel, *arguments):
    return "iterations at a time on lanes" in " ".join(
        kernel.specialize(*arguments).explain().split()
    )


def test_elementary_functions_keep_their_bits():
    def waves(x):
        out = np.empty(len(x))
        for i in range(len(x)):
            total = 0.0
            for k in range(1, 9):
                total += math.sin(k * x[i]) * math.exp(-x[i] / k)
            out[i] = total
        return out

    kernel, x = pydsl.compile(waves), RANDOM.uniform(0, 9, 77)
    assert on_lanes(kernel, x)
    assert kernel(x).tobytes() == without(kernel, ["lanes"])(x).tobytes()
    np.testing.assert_allclose(kernel(x), waves(x), rtol=0, atol=1e-14)


def test_a_lane_that_raises_keeps_the_writes_before_it():
    def roots(x, out, seen):
        for i in range(len(x)):
            seen[i] += 1
            total = 0.0
            for k in range(5):
                total += math.sqrt(x[i] - k) / (float(x[i]) - 7)
            out[i] = total

    x = RANDOM.uniform(8, 9, 70)
    assert on_lanes(pydsl.compile(roots), x, x.copy(), x.copy())
    inputs = []
    for negative, seven in [(0, 5), (21, 19), (19, 21), (69, 68)]:
        bad = x.copy()
        bad[[negative, seven]] = 2.5, 7
        inputs.append((bad, np.zeros(70), np.zeros(70)))
    assert_same_as_python(roots, *inputs)


def test_a_later_lane_that_never_ends_does_not_hide_an_exception():
    def doublings(x):
        out = np.empty(len(x))
        for i in range(len(x)):
            value, steps = x[i], 0.0
            while value < 100:
                value, steps = 2 * value, steps + 1
            out[i] = 1 / steps
        return out

    kernel, x = pydsl.compile(doublings), np.ones(64)
    x[2:4] = 200, 0
    assert on_lanes(kernel, x)
    with pytest.raises(ZeroDivisionError):
        kernel(x)


def test_explain_says_why_a_nest_stays_scalar():
    def chained(x, taps):
        for i in range(len(taps), len(x)):
            total = 0.0
            for k in range(len(taps)):
                total += taps[k] * x[i - k]
            x[i] = total

    text = " ".join(pydsl.compile(chained).specialize(np.ones(9), np.ones(2)).explain().split())
    assert "not vectorised: an iteration may use an element of" in text


def test_threads_change_no_bit():
    def neighbours(x, radius):
        nearby, pairs = np.zeros(len(x)), 0
        for i in range(len(x)):
            for j in range(len(x)):
                if abs(x[i] - x[j]) < radius:
                    nearby[i] += x[j]
                    pairs += 1
        return nearby, pairs

    x = RANDOM.uniform(size=1001)
    shared = pydsl.compile(neighbours, threads=3)
    assert "runs on threads" in shared.specialize(x, 0.1).explain()
    (one, count), (three, same) = pydsl.compile(neighbours, threads=1)(x, 0.1), shared(x, 0.1)
    assert one.tobytes() == three.tobytes()
    assert count == same == (abs(x[:, None] - x) < 0.1).sum()
