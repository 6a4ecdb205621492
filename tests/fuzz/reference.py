"""Runs a generated program under CPython and NumPy, watching that it stays inside the promise."""

import ast
import bisect
import collections
import contextlib
import copy
import ctypes
import dataclasses
import functools
import heapq
import itertools
import math
import types
from collections.abc import Iterator

import numpy as np

from pydsl import interpreted, prange

SCOPE = {"np": np, "math": math, "contextlib": contextlib, "prange": prange}
SCOPE |= {module.__name__: module for module in (bisect, collections, copy, heapq, itertools)}
SCOPE |= {each.__name__: each for each in (ctypes, dataclasses, functools, interpreted)}
SCOPE["P"] = types.SimpleNamespace(zero=0, two=2, back=-1, gain=0.5, pair=(3, -1.5))
"""Its numbers are run-time values, unless the compiler needs them as constants."""


class Unspecified(BaseException):
    """The promise allows several answers for this call."""


def _in_64_bits(value):
    if type(value) is int and not -(2**63) <= value < 2**63:
        raise OverflowError("a kernel's int has 64 bits")
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind == "c":
        _summable(value * value)  # so that the next product is exact
    return value


def _summable(terms, dtype=None):
    """Floats whose sum is exact in any order: multiples of 1/4 with a small enough total."""
    dtype = dtype or terms.dtype
    if dtype.kind in "fc":
        wide = np.asarray(terms, complex if dtype.kind == "c" else float)
        quarters = 4 * wide[~np.isnan(wide)]
        if (quarters != quarters.round()).any() or abs(quarters).sum() * np.finfo(dtype).eps > 1:
            raise Unspecified
    return terms


def _averageable(terms):
    _summable(terms, terms.dtype if terms.dtype.kind in "fc" else np.dtype(float))
    return terms


def _product(left, right):
    result = left @ right
    if result.dtype.kind in "fc":
        left, right = (np.nan_to_num(abs(_averageable(x) * 1.0)) for x in (left, right))
        if 16 * np.max(left @ right, initial=0) * np.finfo(result.dtype).eps > 1:
            raise Unspecified
    return result


def _detached(value):
    """NumPy means to copy a source that overlaps its target, but misses some of one dimension."""
    return value.copy() if isinstance(value, np.ndarray) else value


def _key(key):
    """NumPy does not check the shape of a mask with no elements, and a kernel does."""
    if isinstance(key, np.ndarray) and key.dtype == bool and not key.size:
        raise Unspecified
    return key


_WATCHERS = [_in_64_bits, _summable, _averageable, _product, _detached, _key, Unspecified]
_REDUCTIONS = {"sum": _summable, "mean": _averageable}


def _through(function, *operands):
    return ast.Call(ast.Name(function.__name__, ast.Load()), list(operands), [])


class _WatchRanges(ast.NodeTransformer):
    def visit_For(self, node):
        if not ast.unparse(node.iter).startswith("prange"):
            return self.generic_visit(node)
        guarded = ast.parse("try: pass\nexcept Exception: raise Unspecified").body[0]
        guarded.body = [self.generic_visit(node)]
        return guarded

    def visit_MatchValue(self, node):
        return node


class _Watch(_WatchRanges):
    def visit_BinOp(self, node):
        self.generic_visit(node)
        if isinstance(node.op, ast.MatMult):
            node = _through(_product, node.left, node.right)
        return _through(_in_64_bits, node)

    def visit_UnaryOp(self, node):
        return _through(_in_64_bits, self.generic_visit(node))

    def visit_Call(self, node):
        self.generic_visit(node)
        if isinstance(node.func, ast.Attribute) and node.func.attr in _REDUCTIONS:
            node.func.value = _through(_REDUCTIONS[node.func.attr], node.func.value)
        return _through(_in_64_bits, node)

    def visit_AugAssign(self, node):
        """A handler must find the variable as it was before an overflow."""
        if not isinstance(self.generic_visit(node).target, ast.Name):
            return node
        name, node.target = node.target.id, ast.Name("_new", ast.Store())
        first, last = ast.parse(f"_new = {name}\n{name} = _in_64_bits(_new)").body
        return [first, node, last]

    def visit_Assign(self, node):
        self.generic_visit(node)
        if isinstance(node.targets[0], ast.Subscript):
            node.value = _through(_detached, node.value)
        return node

    def visit_Subscript(self, node):
        self.generic_visit(node)
        node.slice = _through(_key, node.slice)
        return node


class _WatchSizes(_WatchRanges):
    def visit_Name(self, node):
        self.generic_visit(node)
        is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        return _through(_Budget._spend, node) if is_read else node

    visit_Attribute = visit_Subscript = visit_BinOp = visit_Name

    def visit_AugAssign(self, node):
        if not isinstance(self.generic_visit(node).target, ast.Name):
            return node
        return [node, ast.Expr(self.visit(ast.Name(node.target.id, ast.Load())))]

    def visit_Call(self, node):
        method = getattr(node.func, "attr", "")
        self.generic_visit(node)
        if method == "extend":
            node.args = [_through(_Budget._paced, each) for each in node.args]
        return _through(_SteadyView, node) if method in ("keys", "values", "items") else node


class _SteadyView:
    """A loop whose keys have changed raises in a kernel. Python may go on, if the size has not."""

    def __init__(self, view):
        self.view = view

    def __iter__(self):
        return self._watched(iter(self.view), list(self.view.mapping))

    def __reversed__(self):
        return self._watched(reversed(self.view), list(self.view.mapping))

    def _watched(self, items, keys):
        for item in items:
            yield item
            if len(self.view) == len(keys) and list(self.view.mapping) != keys:
                raise Unspecified


class _Budget:
    """Ends a program of objects that runs long, or whose values grow without bounds."""

    steps = 10_000

    def _spend(self, value):
        self.steps -= 1
        is_sized = isinstance(value, list | str | tuple | dict | set | collections.deque)
        is_large = len(value) > 500 if is_sized else type(value) is int and abs(value) > 2**30
        if is_large or self.steps < 0:
            raise Unspecified
        return value

    def _paced(self, items):
        """A list that is extended by an iterator over itself never ends."""
        return map(self._spend, items) if isinstance(items, Iterator) else items


def _run(source, watch, watchers):
    tree = ast.fix_missing_locations(watch.visit(ast.parse(source)))
    scope = SCOPE | {watcher.__name__: watcher for watcher in watchers}
    exec(compile(tree, "<reference>", "exec"), scope)
    return scope["kernel"]


def reference(source):
    """The plain function, but for raising `OverflowError` at 64 bits, and `Unspecified`."""
    return _run(source, _Watch(), _WATCHERS)


def bounded_reference(source):
    """The plain function, but for raising `Unspecified` once its calls have done too much."""
    budget = _Budget()
    return _run(source, _WatchSizes(), [budget._spend, budget._paced, _SteadyView, Unspecified])
