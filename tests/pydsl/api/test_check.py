"""`kernel.check`, and what a fault in a pass tells its user."""

import array
import dataclasses
import re
import shlex
import signal
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest

import pydsl
from dialects import arith
from ir.passes import manager
from pydsl.api.check import OPTIONAL, without
from pydsl.api.comparison import Comparison, Copies, Outcome
from pydsl.errors import InternalError
from support import ROOT
from support.commands import pydsl_command


class Pair(NamedTuple):
    left: np.ndarray
    right: np.ndarray


@dataclasses.dataclass(frozen=True)
class Grid:
    cells: np.ndarray


def test_copies_keep_layouts_and_overlaps():
    whole = np.arange(24.0).reshape(4, 6)
    views = whole[::-1, ::2], whole.T, np.broadcast_to(whole[1], (3, 6)), whole[:0], np.array(5)
    pair, grid, *copies = Copies((Pair(*views[:2]), Grid(whole), *views)).values
    assert pair.left is copies[0] and isinstance(pair, Pair)
    for copy, view in zip(copies, views, strict=True):
        np.testing.assert_array_equal(copy, view, strict=True)
        assert (copy.strides, copy.flags.writeable) == (view.strides, view.flags.writeable)
        assert np.shares_memory(copy, grid.cells) == np.shares_memory(view, whole)
        assert not np.shares_memory(copy, view)


def test_a_write_between_elements_is_seen():
    copies = Copies((np.ones(9, bool)[::2],))
    assert not copies.has_stray_writes()
    np.lib.stride_tricks.as_strided(copies.values[0], strides=[1])[1] = False
    assert copies.has_stray_writes()


@pytest.mark.parametrize("allocator", ["after_a_guard", "before_a_guard"])
def test_a_guard_page_ends_the_process(allocator):
    offset = -1 if allocator == "after_a_guard" else 10
    code = f"import ctypes; from support.guard_pages import *; room = {allocator}(10, 0); "
    code += f"ctypes.string_at(room.ctypes.data + {offset}, 1)"
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT / "tests", timeout=60)
    assert -done.returncode in (signal.SIGSEGV, signal.SIGBUS)


def test_the_arguments_are_left_alone():
    @pydsl.compile
    def smear(a, b, *, by=1):
        for i in range(len(a)):
            a[i] += b[i] * by

    whole, buffer = np.arange(9), array.array("d", [1, 2])
    smear.check(whole[1:], whole[:-1], by=2)
    smear.check(buffer, b=buffer)
    smear.check(whole, whole[:3])  # both raise
    assert whole.tolist() == list(range(9)) and buffer.tolist() == [1, 2]


def test_outside_arrays_are_restored():
    counts = np.zeros(3, int)

    @pydsl.compile
    def tally(k):
        counts[k] += 1
        return counts[k], counts[1:]

    tally.check(1)
    assert not counts.any()


def test_a_copy_does_not_pass_for_a_view():
    def outcome(function):
        return Outcome.of(function, Copies((np.ones(3),)))

    (difference,) = Comparison((), True).differences(outcome(np.copy), outcome(np.flip), ["a"])
    assert "shares memory with `a`" in difference


def test_what_the_promise_allows_is_no_mismatch():
    @pydsl.compile
    def total(x, scale: pydsl.f32):
        s = 0
        for value in x[:0]:
            s += value
        return s, (x - x.mean()).sum(), np.exp(x) @ x, scale / 3

    @pydsl.compile
    def tail(t: pydsl.Tensor[pydsl.f64, None]):
        return t[1:]

    tail.check(np.ones(3))
    total.check(np.random.default_rng(0).standard_normal(100_000, np.float32), 1)


def test_a_difference_that_no_stage_makes():
    with pytest.raises(AssertionError, match=r"raises OverflowError.*\n.*every optional stage"):
        pydsl.compile(lambda n: n * n).check(2**40)


def spoil(monkeypatch, name, change):
    """Make a pass go on to change every multiplication."""
    pydsl.compile(lambda a: a * a, cache=False)(np.ones(3))  # which loads it
    original = manager._passes[name]

    def spoiled(root, **options):
        original(root, **options)
        for op in root.find(arith.MulF):
            change(op)

    spoiled.__kwdefaults__ = original.__kwdefaults__  # which declare the options
    monkeypatch.setitem(manager._passes, name, spoiled)


@pytest.mark.parametrize(
    ("name", "stage"), [("pydsl-fuse", "fuse"), ("pydsl-split-functions", "split")]
)
def test_a_mismatch_names_its_place_and_its_stage(monkeypatch, name, stage):
    @pydsl.compile(cache=False)
    def square(a, out):
        out[1:] = a[1:] * a[1:]

    spoil(monkeypatch, name, lambda op: op.result.replace_uses(op.operands[0]))
    with pytest.raises(AssertionError) as caught:
        square.check(np.arange(4.0), np.zeros(4))
    assert str(caught.value).splitlines() == [
        "square() differs from its plain function: "
        "`out` after the call is 2.0 at [2], where Python has 4.0.",
        f"The first optional stage that changes the answer is '{stage}'.",
    ]


@pytest.mark.parametrize("name", ["pydsl-fuse", "pydsl-vectorize"])
def test_the_command_in_an_internal_error_reproduces_it(monkeypatch, tmp_path, name):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with monkeypatch.context() as patch:
        spoil(patch, name, lambda op: {}["planted"])
        with pytest.raises(InternalError, match="planted") as caught:
            pydsl.compile(lambda a: (a * a).sum(axis=0), cache=False)(np.ones((3, 3)))
        program, *arguments = shlex.split(re.split("reproduce it: ", str(caught.value))[1])
        with pytest.raises(KeyError, match="planted"):
            pydsl_command(*arguments)
    # With the fault gone, a new process can read the file and run those passes.
    done = subprocess.run([sys.executable, "-m", program, *arguments], capture_output=True)
    assert done.returncode == 0 and b"arith.mulf" in done.stdout, done.stderr


def test_no_optional_stage_decides_the_class_of_a_character():
    assert without(pydsl.compile(lambda n: chr(n).isalpha()), OPTIONAL)(ord("é"))
