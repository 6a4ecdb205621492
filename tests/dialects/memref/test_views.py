"""Chains of views from the builders, against NumPy's, before and after canonicalization."""

import random

import numpy as np
import pytest

import ir
import pydsl
from dialects import func, memref
from dialects.shaped.mixed import as_value
from ir.builtin import Module
from ir.types import FunctionType, MemRefType, i64
from support.comparison import assert_same
from support.upstream import mlir_opt

ARRAY = np.arange(120).reshape(4, 5, 6)


def disguised(rng, numbers):
    return [as_value(n) if rng.random() < 0.5 else n for n in numbers]


def take_slice(rng, view, array):
    steps = [rng.choice([1, 1, 2, -1]) for _ in array.shape]
    slices = [slice(rng.choice([None, 1]), None, step) for step in steps]
    spans = [range(size)[part] for size, part in zip(array.shape, slices, strict=True)]
    offsets = [span.start if span else as_value(max(span.start, 0)) for span in spans]
    sizes = disguised(rng, map(len, spans))
    drop = [axis for axis, size in enumerate(sizes) if size == 1]
    view = memref.subview(view, offsets, sizes, disguised(rng, steps), drop)
    return view, array[(*slices, ...)].squeeze(tuple(drop))


def transpose(rng, view, array):
    axes = rng.sample(range(array.ndim), array.ndim)
    return memref.transpose(view, axes), array.transpose(axes)


def forget(rng, view, array):
    type = memref.type_of(view).with_shape([None] * array.ndim)
    return memref.cast(view, memref.with_dynamic_layout(type)), array


def reassemble(rng, view, array):
    return memref.reinterpret(*memref.metadata(view)), array


def add_axis(rng, view, array):
    if not array.ndim:
        return memref.expand(view, [], [1]), array[None]
    groups = [[0, 1], *([axis + 1] for axis in range(1, array.ndim))]
    shape = memref.type_of(view).shape
    sizes = [as_value(n) if s is None else s for n, s in zip(array.shape, shape, strict=True)]
    return memref.expand(view, groups, [1, *sizes]), array[None]


def build_chain(seed):
    """Build a function that returns a view of its argument, and give NumPy's view."""
    rng, source = random.Random(seed), MemRefType(ARRAY.shape, i64)
    function = func.Func(f"f{seed}", FunctionType([source], []))
    with function.body as block:
        view, array = block.arguments[0], ARRAY
        for step in rng.choices([take_slice, transpose, forget, reassemble, add_axis], k=5):
            view, array = step(rng, view, array)
        func.Return([view])
    function.function_type = FunctionType([source], [view.type])
    return array


@pytest.mark.parametrize("passes", ["cse", "canonicalize,cse"])
def test_chains_of_views(passes):
    module = Module()
    with module.body:
        expected = [build_chain(seed) for seed in range(20)]
    ir.run_passes(module, passes)
    compiled = pydsl.jit(module)
    for seed, array in enumerate(expected):
        assert_same(getattr(compiled, f"f{seed}")(ARRAY), array)
    mlir_opt(str(module))
