"""Compares all that a call leaves in objects: their classes, attributes and sharing."""

import copy
from collections import defaultdict, deque
from types import SimpleNamespace

import numpy as np

import pydsl
from support.comparison import Call

_CHANGING = (list, deque, dict, defaultdict, set, np.ndarray)


def graph_of(*roots, arrays_by_place=False, spell=repr):
    """Plain data that is equal just for objects that no program could tell apart.

    With `arrays_by_place`, two arrays are one if they view the same memory in the same way.
    """
    numbers, pending = {}, []

    def refer(value):
        cls = type(value)
        if isinstance(value, tuple):
            return cls.__name__, *map(refer, value)
        if isinstance(value, Exception):
            return cls.__name__
        has_attributes = cls is SimpleNamespace or not cls.__flags__ & 1 << 8
        if not (has_attributes or cls in _CHANGING) or hasattr(value, "_name_"):
            return spell(value)
        is_placed = arrays_by_place and cls is np.ndarray
        key = (value.ctypes.data, value.shape, value.strides) if is_placed else id(value)
        if key not in numbers:
            numbers[key] = len(pending)
            pending.append(value)
        return "object", numbers[key]

    def contents(value):
        if isinstance(value, np.ndarray):
            return str(value.dtype), repr(value.tolist())
        if isinstance(value, set):
            return sorted(map(repr, value))
        if isinstance(value, defaultdict):
            return repr(value.default_factory), contents(dict(value))
        if isinstance(value, list | deque | dict):
            return [*map(refer, value.items() if isinstance(value, dict) else value)]
        slots = [name for base in type(value).__mro__ for name in vars(base).get("__slots__", ())]
        names = [*getattr(value, "__dict__", ()), *(n for n in slots if hasattr(value, n))]
        return {name: refer(getattr(value, name)) for name in sorted(names)}

    return [*map(refer, roots), *((type(value).__name__, contents(value)) for value in pending)]


def assert_same_objects(function, *argument_sets):
    kernel = pydsl.compile(function)
    for args in argument_sets:
        got, want = (
            Call.of(each, *copy.deepcopy(args), unless=pydsl.CompileError)
            for each in (kernel, function)
        )
        for ours, theirs in zip(graph_of(*got), graph_of(*want), strict=True):
            assert ours == theirs, f"{ours} is not {theirs}: {got.outcome!r}"


def on(*argument_sets):
    """Turn a function into a test that it leaves the objects that Python does, on these."""

    def make_test(function):
        def test():
            assert_same_objects(function, *argument_sets)

        return test

    return make_test
