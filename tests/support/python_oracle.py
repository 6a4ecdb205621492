"""Compares a kernel with its plain function: results, views, writes and exceptions."""

import copy
import importlib.util
import itertools
import sys
import textwrap

import pytest

import pydsl
from support.comparison import EXACT, Call

_module_numbers = itertools.count()


def assert_same_as_python(function, *argument_sets, **options):
    kernel = pydsl.compile(function, **options)
    for args in argument_sets:
        got = Call.of(kernel, *copy.deepcopy(args), unless=pydsl.CompileError)
        EXACT.assert_same_call(
            got, Call.of(function, *copy.deepcopy(args), unless=pydsl.CompileError)
        )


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
