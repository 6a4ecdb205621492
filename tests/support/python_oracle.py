"""Compares a kernel with its plain function under CPython: results, writes and exceptions."""

import copy
import dataclasses
import importlib.util
import itertools
import sys
import textwrap
import warnings

import numpy as np
import pytest

import pydsl

_module_numbers = itertools.count()


def outcome(function, args, kwargs=None):
    with warnings.catch_warnings(action="ignore"):
        try:
            return function(*args, **kwargs or {})
        except pydsl.CompileError:
            raise
        except Exception as error:
            return error


def assert_alike(got, want):
    assert type(got) is type(want), f"{got!r} is not like {want!r}"
    if dataclasses.is_dataclass(want):
        assert_alike(dataclasses.astuple(got), dataclasses.astuple(want))
    elif isinstance(want, tuple | list):
        assert len(got) == len(want)
        for got_item, want_item in zip(got, want, strict=True):
            assert_alike(got_item, want_item)
    elif isinstance(want, np.ndarray | np.generic | float | complex):
        np.testing.assert_array_equal(got, want, strict=True)
    elif not isinstance(want, Exception):
        assert got == want


def assert_same_as_python(function, *argument_sets, **options):
    kernel = pydsl.compile(function, **options)
    for args in argument_sets:
        ours, theirs = copy.deepcopy(args), copy.deepcopy(args)
        assert_alike(outcome(kernel, ours), outcome(function, theirs))
        for got, want in zip(ours, theirs, strict=True):
            if isinstance(want, np.ndarray):
                assert_alike(got, want)


def on(*argument_sets):
    """Turn a function into a test that it compiles, and does what Python does on these."""

    def make_test(function):
        # Not a lambda, to which pytest would apply no mark.
        def test():
            assert_same_as_python(function, *argument_sets)

        return test

    return make_test


def refusal(function, *args):
    with pytest.raises(pydsl.CompileError) as caught:
        pydsl.compile(function)(*args)
    return caught.value


def load_module(folder, source):
    """Import source text, or exact bytes, from a new file."""
    name = f"generated_{next(_module_numbers)}"
    path = folder / f"{name}.py"
    path.write_bytes(source if isinstance(source, bytes) else textwrap.dedent(source).encode())
    spec = importlib.util.spec_from_file_location(name, path)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
