"""Runs a kernel's tensor form, and compares what it returns with what a plain call did."""

import functools

import numpy as np

import pydsl
from pydsl.api.emit import static_types
from pydsl.driver import Compilation
from support.comparison import Call

_jit = functools.lru_cache(1)(pydsl.jit)


def run_by_jit(text, name, *values):
    results = getattr(_jit(text), name)(*values)
    return [] if results is None else list(results) if isinstance(results, tuple) else [results]


def leaves(value):
    """The numbers and arrays that stand for a value in a function's signature."""
    if isinstance(value, tuple | list):
        return [leaf for item in value for leaf in leaves(item)]
    return [] if value is None or isinstance(value, str) else [value]


def tensor_differences(kernel, arguments, want, comparison, run=run_by_jit, **options):
    """Sentences on how the tensor form differs from `want`, a `Call` on equal arguments."""
    text = pydsl.emit(kernel, arguments, form="tensor", **options)
    if "memref" in text:
        yield "it has a memref"
    bound = kernel._bind(arguments, {})
    types = static_types(bound) if options.get("static") else bound.types
    source = Compilation(kernel._function, types, kernel._settings, fixed_results=True)
    found = [source.program.captures.entries[n].value for n, _ in source.program.outside_values]
    given = leaves([each.value for each in bound.arguments if each.type.leaves()]) + found
    values = [np.array(v, order="C") if isinstance(v, np.ndarray) else v for v in given]
    got = Call.of(run, text, source.program.entry, *values)
    if got.raised or want.raised:
        yield from comparison.differences(got.outcome, want.outcome, "the result")
        return
    before = [leaf for leaf in given if isinstance(leaf, np.ndarray)]
    after = [leaf for leaf in [*leaves(want.arguments), *found] if isinstance(leaf, np.ndarray)]
    expected = leaves(want.outcome)
    for old, new, is_written in zip(before, after, source.written(), strict=True):
        if is_written:
            expected.append(new)
        else:
            yield from comparison.differences(old, new, "an argument that is not returned")
    as_arrays = ([np.asarray(leaf) for leaf in side] for side in (got.outcome, expected))
    yield from comparison.differences(*as_arrays, "the results")
