"""Every benchmark kernel compiles, and gives what CPython and NumPy give."""

import numpy as np
import pytest

import pydsl
from contest import Entrant, check
from kernels import BENCHMARKS
from kernels.catalog import LOOP_KINDS
from kernels.ordinary import ORDINARY
from pydsl.api.check import without


@pytest.mark.parametrize("name", BENCHMARKS)
def test_kernel_agrees_with_numpy(name):
    function, arguments = BENCHMARKS[name].function, BENCHMARKS[name].arguments("tiny")
    wanted = Entrant(function, arguments).outcome
    found = Entrant(pydsl.compile(function, cache=False), arguments).outcome
    assert wanted
    assert [part.dtype for part in found] == [part.dtype for part in wanted]
    check(name, found, wanted)


@pytest.mark.parametrize("name", [n for n, each in BENCHMARKS.items() if each.kind in LOOP_KINDS])
def test_the_loop_passes_change_no_bit(name):
    kernel = pydsl.compile(BENCHMARKS[name].function, cache=False)
    scalar = without(kernel, ["nests", "lanes", "ranges", "speculate", "promote"])
    found, wanted = (
        Entrant(f, BENCHMARKS[name].arguments("small")).outcome for f in (kernel, scalar)
    )
    assert [part.tobytes() for part in found] == [part.tobytes() for part in wanted]


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_python_agrees_with_cpython(name):
    function = ORDINARY[name].function
    found, wanted = (
        f(*ORDINARY[name].arguments("tiny")) for f in (pydsl.compile(function), function)
    )
    np.testing.assert_equal(found, wanted)


@pytest.mark.parametrize("wrong", [[1.0, 2.001], [1.0, np.nan], [[1.0, 2.0]]])
def test_a_wrong_result_is_noticed(wrong):
    with pytest.raises(AssertionError, match="wrong result"):
        check("kernel", [np.array(wrong)], [np.array([1.0, 2.0])])
