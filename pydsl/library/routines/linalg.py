"""`np.linalg`. Like NumPy, it solves in double precision whatever the dtype."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from pydsl.frontend.registry import implements
from pydsl.library.errstate import check_factors
from pydsl.library.routines.elimination import factor_positive, substitute, triangulate
from pydsl.library.routines.tools import (
    check,
    check_equal,
    in_numpy,
    inexact,
    is_constant,
    known,
    on_axes,
    one_of,
    unwrapped,
)

SlogdetResult = type(np.linalg.slogdet(np.empty((0, 0))))


def _squares(a: Any) -> Any:
    """A square matrix, or a stack of them."""
    a = np.asarray(a)
    message = "{}-dimensional array given. Array must be at least two-dimensional"
    check(a.ndim >= 2, LinAlgError, message, a.ndim)
    message = "Last 2 dimensions of the array must be square"
    check_equal(a.shape[-2:-1], a.shape[-1:], message, LinAlgError)
    return a


def _dtypes(*arrays: Any) -> Any:
    """The dtype to work in, and that of the result."""
    for a in arrays:
        check(a.dtype != np.float16, TypeError, "array type float16 is unsupported in linalg")
    result = np.result_type(*[a.dtype if a.dtype.kind in "fc" else np.float64 for a in arrays])
    return np.promote_types(result, np.float64), result


def _stacked(a: Any) -> Any:
    """A view of a new array with just one axis before its matrices."""
    return a.reshape(math.prod(a.shape[:-2]), *a.shape[-2:])


def _has_zero_pivot(a: Any) -> Any:
    return any(a[k, k] == 0 for k in range(len(a)))


def _solution(system: Any) -> Any:
    triangulate(system)
    if _has_zero_pivot(system):
        raise LinAlgError("Singular matrix")
    return substitute(system)


def _solve_matrices(a: Any, b: Any) -> Any:
    working, dtype = _dtypes(a, b)
    size, count = a.shape[-1], b.shape[-1]
    check_equal([size], [b.shape[-2]], "solve: the right-hand side does not match the matrix")
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    sides = [np.broadcast_to(x, (*batch, size, x.shape[-1])) for x in (a, b)]
    systems = np.concatenate(sides, -1, dtype=working)
    if not batch:
        return np.asarray(_solution(systems), dtype)
    solutions = np.empty((math.prod(batch), size, count), dtype)
    for number, system in enumerate(_stacked(systems)):
        solutions[number] = _solution(system)
    return solutions.reshape(*batch, size, count)


@implements(np.linalg.solve)
def solve(a: Any, b: Any) -> Any:
    a, b = _squares(a), np.asarray(b)
    check(b.ndim > 0, ValueError, "solve: the right-hand side does not have enough dimensions")
    return _solve_matrices(a, b[:, None])[..., 0] if b.ndim == 1 else _solve_matrices(a, b)


@implements(np.linalg.inv)
def inv(a: Any) -> Any:
    a = _squares(a)
    return _solve_matrices(a, np.eye(a.shape[-1], dtype=a.dtype))


def _signs_and_logarithms(a: Any) -> Any:
    working, _ = _dtypes(a)
    matrices = _stacked(a.astype(working))
    signs, logarithms = np.empty(len(matrices), working), np.empty(len(matrices))
    for number, matrix in enumerate(matrices):
        check_factors(matrix)
        sign, logarithm = working.type(-1 if triangulate(matrix) % 2 else 1), 0.0
        check_factors(matrix)
        with np.errstate(all="ignore"):
            for k in range(len(matrix)):
                pivot = matrix[k, k]
                sign *= pivot / abs(pivot) if working.kind == "c" else -1 if pivot < 0 else 1
                logarithm += np.log(abs(pivot))
        signs[number], logarithms[number] = (
            (0, -np.inf) if _has_zero_pivot(matrix) else (sign, logarithm)
        )
    return signs.reshape(a.shape[:-2]), logarithms.reshape(a.shape[:-2])


@implements(np.linalg.slogdet)
def slogdet(a: Any) -> Any:
    a = _squares(a)
    (signs, logarithms), (_, dtype) = _signs_and_logarithms(a), _dtypes(a)
    real = np.finfo(dtype).dtype
    return SlogdetResult(unwrapped(signs.astype(dtype)), unwrapped(logarithms.astype(real)))


@implements(np.linalg.det)
def det(a: Any) -> Any:
    a = _squares(a)
    signs, logarithms = _signs_and_logarithms(a)
    return (signs * np.exp(logarithms)).astype(_dtypes(a)[1])


@implements(np.linalg.cholesky)
def cholesky(a: Any, /, *, upper: Any = False) -> Any:
    a = _squares(a)
    working, dtype = _dtypes(a)
    factors = (a if known(upper, "upper") else a.mT).astype(working)
    for matrix in _stacked(factors):
        if not factor_positive(matrix):
            raise LinAlgError("Matrix is not positive definite")
    return np.asarray(np.triu(factors) if upper else np.tril(factors.mT), dtype)


@implements(np.linalg.matrix_power)
def matrix_power(a: Any, n: Any) -> Any:
    square, exponent = _squares(a), operator.index(n)
    if is_constant(exponent) or square.dtype.kind in "fc":
        square = np.linalg.inv(square) if exponent < 0 else square
    elif exponent < 0:
        raise ValueError("a negative power would make floats of an integer matrix: convert it")
    if exponent == 0:
        return np.broadcast_to(np.eye(square.shape[-1], dtype=square.dtype), square.shape).copy()
    power, exponent = square, abs(exponent)
    for bit in range(exponent.bit_length() - 2, -1, -1):
        power = power @ power
        if exponent >> bit & 1:
            power = power @ square
    return power


def _euclidean(x: Any, axes: Any, keepdims: Any) -> Any:
    squares = x.real * x.real + x.imag * x.imag if x.dtype.kind == "c" else x * x
    return np.sqrt(np.sum(squares, axes, keepdims=keepdims))


def _vector_norm(x: Any, ord: Any, axis: Any, keepdims: Any) -> Any:
    check(not isinstance(ord, str), ValueError, "Invalid norm order for vectors")
    if ord is None or ord == 2:
        return _euclidean(x, axis, keepdims)
    sizes = np.abs(x)
    if ord == np.inf:
        return sizes.max(axis, keepdims=keepdims, initial=0)
    if ord == -np.inf:
        return sizes.min(axis, keepdims=keepdims)
    if ord == 0:
        return np.sum(x != 0, axis, sizes.dtype, keepdims=keepdims)
    if ord == 1:
        return sizes.sum(axis, keepdims=keepdims)
    exponent = sizes.dtype.type(ord)
    return np.sum(sizes**exponent, axis, keepdims=keepdims) ** (1 / exponent)


def _matrix_norm(x: Any, ord: Any, axes: Any, keepdims: Any) -> Any:
    one_of(ord, "ord", None, "fro", "f", "nuc", 1, -1, 2, -2, np.inf, -np.inf)
    if ord in ("nuc", 2, -2):
        return in_numpy(np.linalg.norm, x, ord, axes, keepdims)
    if ord is None or isinstance(ord, str):
        return _euclidean(x, axes, keepdims)
    sums = np.abs(x).sum(axes[0] if abs(ord) == 1 else axes[1], keepdims=True)
    if ord > 0:
        return sums.max(axes, keepdims=keepdims, initial=0)
    return sums.min(axes, keepdims=keepdims)


@implements(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    x = inexact(x)
    if ord is None and axis is None:
        return _euclidean(x, None, keepdims)

    def over(axes: Any) -> Any:
        check(len(axes) in (1, 2), ValueError, "Improper number of dimensions to norm.")
        return (_vector_norm if len(axes) == 1 else _matrix_norm)(x, ord, axes, keepdims)

    return on_axes(range(x.ndim) if axis is None else axis, x.ndim, over)


@implements(np.linalg.vector_norm)
def vector_norm(x: Any, /, *, axis: Any = None, keepdims: Any = False, ord: Any = 2) -> Any:
    x = inexact(x)
    axes = range(x.ndim) if axis is None else axis
    return on_axes(axes, x.ndim, lambda axes: _vector_norm(x, ord, axes, keepdims))
