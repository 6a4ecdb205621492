"""Whole-array NumPy."""

import numpy as np
from cases import case

NAN = np.nan


def vec(dtype, *values):
    return np.array(values, dtype=dtype)


def ramp(*shape, dtype="f8"):
    return np.arange(1, np.prod(shape, dtype=int) + 1).reshape(shape).astype(dtype)


def noise(seed, *shape, dtype="f8"):
    return np.random.default_rng(seed).normal(size=shape).astype(dtype)


def frozen(x):
    x.flags.writeable = False
    return x


def views(x, *keys):
    return tuple(x[key] for key in keys)


# Broadcasting


@case(
    lambda: (ramp(3, 4), ramp(3, 4)),
    lambda: (ramp(3, 1), ramp(1, 4)),
    lambda: (ramp(1, 1), ramp(3, 4)),
    lambda: (ramp(0, 4), ramp(1, 4)),
    lambda: (ramp(3, 4), ramp(2, 4)),
)
def broadcast_runtime_size_one(a, b):
    return a * 10 - b


@case(lambda: (ramp(2, 3), ramp(3)), lambda: (ramp(3, 3), ramp(3)))
def broadcast_with_newaxis(a, v):
    return a + v, a[:, None, :] * v[:, None], a[..., None] - v


@case(lambda: (ramp(3, 1), ramp(3, 4)), lambda: (ramp(3, 1), ramp(1, 4)))
def sum_over_broadcast_product(a, b):
    return np.sum(a * b)


@case(lambda: (ramp(3, 4), ramp(1, 4)), lambda: (ramp(1, 4), ramp(3, 4)))
def inplace_target_cannot_grow(a, b):
    a += b


@case(
    lambda: (ramp(6), ramp(3)),
    lambda: (ramp(6), ramp(1)),
    lambda: (ramp(6), ramp(4)),
    lambda: (ramp(6), ramp(1, 3)),
)
def slice_assignment_shapes(a, b):
    a[1:4] = b * 10


# Views and aliasing


@case(lambda: (ramp(4, 5),))
def write_through_view_of_view(a):
    inner = a[1:, ::2].T
    inner[::-1][0] = -1
    inner[1, 1:] *= 2
    return inner


@case(lambda: (ramp(6),))
def overlapping_shift(a):
    a[1:] = a[:-1]
    a[:] = a[::-1]


@case(lambda: (ramp(6),))
def overlapping_inplace_add(a):
    a[1:] += a[:-1]


@case(lambda: (noise(0, 8),))
def stencil_reads_old_values(a):
    a[1:-1] = 0.5 * (a[:-2] + a[2:])


@case(lambda: (ramp(3, 3),))
def add_own_transpose(a):
    a += a.T
    return a


@case(lambda: (ramp(3, 4),))
def subtract_own_row(a):
    a -= a[0]


@case(
    lambda: (ramp(5), ramp(5)),
    lambda: (ramp(5),) * 2,
    lambda: views(ramp(6), np.s_[1:], np.s_[:-1]),
)
def arguments_may_alias(out, x):
    out[:] = x[::-1] * 2
    for i in range(len(out)):
        out[i] += x[0]
    return x[0]


@case(lambda: (ramp(4),))
def temporary_is_computed_before_write(a):
    doubled = a * 2
    first = a[0]
    a[0] = 100
    return doubled + 1, first


@case(lambda: (ramp(3),))
def rebinding_versus_inplace(a):
    b = a
    b += 1
    c = b
    b = b + 1
    b *= 2
    return b, c


@case(lambda: (ramp(3, 2),))
def row_swap_through_views(a):
    a[0], a[2] = a[2], a[0]


@case(lambda: (ramp(4), 3), lambda: (ramp(4), 2), lambda: (ramp(4), 0))
def ping_pong_buffers(a, steps):
    b = np.zeros_like(a)
    for _ in range(steps):
        b[:] = a[::-1] + 1
        a, b = b, a
    return a


@case(lambda: (ramp(4), 0), lambda: (ramp(4), 1), lambda: (ramp(4), 2))
def return_argument_view_or_fresh(a, which):
    if which == 0:
        return a
    if which == 1:
        return a[1::2]
    return a * 1


@case(lambda: (4,))
def return_view_of_local(n):
    a = np.arange(n * n).reshape(n, n)
    b = a[1:, ::-2]
    a[1, -1] = 99
    return b


@case(
    lambda: (ramp(7), 1, 5, 2),
    lambda: (ramp(7), -100, 100, 3),
    lambda: (ramp(7), 100, -100, -2),
    lambda: (ramp(7), 5, -1, -1),
    lambda: (ramp(7), 5, 2, 1),
    lambda: (ramp(7), 0, 3, 0),
)
def slice_bounds_clamp(a, start, stop, step):
    return a[start:stop:step]


# Layouts


@case(
    lambda: (ramp(3, 4)[::-1, ::-1],),
    lambda: (np.asfortranarray(ramp(3, 4)),),
    lambda: (ramp(6, 8)[1::2, ::2],),
    lambda: (np.broadcast_to(ramp(4), (3, 4)),),
)
def any_input_layout(a):
    return a + a[0], a.sum(axis=0), a.flatten(), a[2, 1]


@case(lambda: (ramp(3, 4),), lambda: (np.asfortranarray(ramp(3, 4)),))
def ravel_is_view_only_if_contiguous(a):
    flat = a.ravel()
    flat[1] = -1
    return flat


@case(
    lambda: (ramp(3, 4), 2),
    lambda: (ramp(3, 4), 5),
    lambda: (ramp(4, 3).T, 6),
    lambda: (ramp(3, 8)[:, ::2], 2),
)
def reshape_view_or_copy(a, rows):
    return a.reshape(rows, -1)


@case(lambda: (ramp(2, 3, 4),))
def transpose_axes(a):
    return a.transpose(1, 2, 0), np.swapaxes(a, 0, -1) + 1, a.T[1]


@case(lambda: (ramp(0, 3),), lambda: (ramp(3, 0),))
def empty_reductions(a):
    return a.sum(axis=0), a.prod(), (a > 0).all(), (a > 0).any(), a.mean()


@case(lambda: (ramp(3),), lambda: (ramp(0),))
def max_of_empty_raises(a):
    return a.max()


@case(lambda: (np.array(2.5), ramp(3, dtype="f4")))
def zero_dimensional(z, v):
    z[()] += 1
    return z, z * 2, v * z, z.ndim


@case(lambda: (frozen(ramp(3)), False), lambda: (frozen(ramp(3)), True), lambda: (ramp(3), True))
def read_only_input(a, write):
    if write:
        a[1:][0] = 0
    return a + 1


# Reductions


@case(lambda: (noise(1, 2, 3, 4),), lambda: (noise(2, 2, 1, 4, dtype="f4"),))
def reduce_axis_keepdims(a):
    return a.max(axis=-1, keepdims=True), a.sum(axis=(0, 2)), np.min(a, axis=1), a.mean(0)


@case(
    lambda: (vec("i1", 100, 100, 100),),
    lambda: (vec("u1", 200, 200),),
    lambda: (vec("?", 1, 1, 0),),
    lambda: (vec("f4", 1, 2),),
)
def reduction_dtypes(a):
    return a.sum(), a.prod(), a.mean(), a.max(), np.cumsum(a)


@case(
    lambda: (vec("f8", 1, NAN, 3, NAN),),
    lambda: (vec("f8", 2, 5, 5, 2),),
    lambda: (vec("f8", -np.inf, -np.inf),),
    lambda: (vec("f8", -3, -1, -2),),
)
def argmax_nan_and_ties(a):
    return a.argmax(), a.argmin(), a.max(), a.min()


@case(
    lambda: (vec("i8", 1, 9, 9, 7, 0, 9).reshape(2, 3),),
    lambda: (vec("i8", 1, 9, 9, 7, 0, 9).reshape(3, 2).T,),
)
def argmax_axis_and_flat(a):
    return np.argmax(a), np.argmax(a, axis=0), a.argmin(axis=-1)


@case(lambda: (ramp(8) + 1e9,), lambda: (ramp(8, dtype="i4"),))
def variance_with_large_offset(a):
    return a.var(), a.std()


@case(lambda: (ramp(2, 3, dtype="i4"),), lambda: (ramp(3, 2).T,))
def cumsum_axes(a):
    return np.cumsum(a), np.cumsum(a, axis=0), a.cumsum(axis=-1)


# Products


@case(
    lambda: (noise(3, 3, 4), noise(4, 4, 2)),
    lambda: (noise(3, 4, 3).T, noise(4, 4, 4)[:, ::-2]),
    lambda: (ramp(2, 0), ramp(0, 3)),
    lambda: (ramp(2, 3), ramp(1, 3)),
)
def matmul_shapes(a, b):
    return a @ b


@case(lambda: (ramp(3, 3), ramp(3)))
def matmul_with_vectors(a, v):
    return a @ v, v @ a, v @ v, np.dot(a, v), np.outer(v, a[1])


@case(
    lambda: (ramp(2, 3, dtype="u1") * 40, ramp(3, 2, dtype="u1") * 40),
    lambda: (ramp(2, 3, dtype="i4"), ramp(3, 2, dtype="f4")),
    lambda: (ramp(2, 3) > 2, ramp(3, 2) > 2),
)
def matmul_dtypes(a, b):
    return a @ b


@case(
    lambda: (ramp(2, 3, 4), ramp(2, 4, 2)),
    lambda: (ramp(2, 3, 4), ramp(1, 4, 2)),
    lambda: (ramp(2, 3, 4), ramp(4, 2)),
)
def matmul_batched(a, b):
    return a @ b


@case(lambda: (ramp(3, 3), noise(5, 3, 3)))
def matmul_into_own_operand(a, b):
    a[:] = a @ b


@case(lambda: (ramp(3, 3), ramp(2, 3, 4)))
def einsum_forms(a, t):
    return np.einsum("ij,bjk->bki", a, t), np.einsum("ii", a), np.einsum("ji", a)


# Elementwise


@case(
    lambda: (vec("f4", -1, 0, 4), 0.5),
    lambda: (vec("i1", -1, 0, 4), 7),
    lambda: (vec("i4", -1, 0, 4), 0.5),
)
def where_with_python_scalar(a, other):
    return np.where(a > 0, a, other)


@case(
    lambda: (vec("f8", -2, NAN, 0.5, 9), 0.0, 1.0),
    lambda: (vec("i8", -2, 3, 9), 5, 1),
    lambda: (ramp(2, 1), 0.0, ramp(3) / 2),
)
def clip_edge_cases(a, low, high):
    return np.clip(a, low, high)


@case(lambda: (vec("f8", NAN, 1, -2), vec("f8", 0, NAN, 3)))
def maximum_propagates_nan(a, b):
    return np.maximum(a, b), np.minimum(a, b), np.fmax(a, b), np.sign(a)


@case(
    lambda: (vec("i4", 7, -7, 7, 5, -(2**31)), vec("i4", 2, 2, -2, 0, -1)),
    lambda: (vec("f8", 1, -5.5, 3, 0), vec("f8", 0.1, 2, 0, 0)),
)
def array_division(a, b):
    return a // b, a % b, a / b


@case(lambda: (ramp(3, dtype="f4"), 2), lambda: (vec("u1", 1, 200), 2), lambda: (ramp(3) > 1, 2))
def weak_scalars_with_arrays(a, n):
    return a * n, a + 0.5, a * np.int64(n), a / n


@case(lambda: (vec("i2", 1, 4),), lambda: (vec("i4", 1, 4),), lambda: (vec("u1", 1, 4),))
def ufunc_result_dtype_for_ints(a):
    return np.sqrt(a), np.abs(a), a**2


@case(lambda: (vec("f8", -2.5, -0.5, -0.0, 0.5, 1.5, 0.49999999999999994),))
def rounding_arrays(a):
    return np.round(a), np.floor(a), 1 / np.ceil(a), 1 / -a


@case(lambda: (vec("f8", -1.9, 0.4, 200.7), vec("i8", -1, 256, 2**24 + 1)))
def astype_conversions(f, i):
    return f.astype(np.int32), i.astype(np.uint8), i.astype(np.bool_), f.astype(np.float64)


@case(
    lambda: (ramp(3, dtype="f4"), ramp(3)),
    lambda: (vec("i1", 100, 5), vec("i8", 100, 300)),
    lambda: (ramp(3, dtype="i8"), ramp(3) / 2),
)
def inplace_casting(a, b):
    a += b


@case(lambda: (ramp(4), ramp(4)), lambda: (ramp(4),) * 2, lambda: (ramp(4), ramp(4, dtype="f4")))
def ufunc_out_keyword(a, out):
    return np.subtract(a, a[::-1], out=out)


@case(lambda: (vec("f2", 2048, 0.1, 60000), vec("f2", 1, 0.2, 60000)))
def float16_rounds_each_step(a, b):
    return (a + b) - a, a * 2.0, a.astype(np.float32) + b


@case(
    lambda: (vec("c16", 1 + 2j, -3j, 4), ramp(3)),
    lambda: (vec("c8", 1 + 2j, -3j, 4), ramp(3, dtype="f4")),
)
def complex_arrays(z, x):
    return z * np.conj(z) / x, np.abs(z), x * 1j, z.imag, z.sum()


@case(lambda: (vec("f8", 1),), lambda: (vec("f8", 0),), lambda: (vec("f8", 1, 2),))
def truth_value_of_array(a):
    if a > 0:
        return 1
    return 0


# Advanced indexing


@case(lambda: (noise(6, 3, 4),), lambda: (noise(6, 4, 3).T,), lambda: (-ramp(2, 2),))
def mask_select_and_assign(a):
    picked = a[a > 0]
    a[(a < 0) & ~(a < -1)] = 0
    return picked


@case(
    lambda: (ramp(4), vec("?", 1, 0, 1, 0), ramp(2)),
    lambda: (ramp(4), vec("?", 1, 0, 1, 1), ramp(2)),
    lambda: (ramp(4), vec("?", 1, 1), ramp(2)),
)
def mask_assign_lengths(a, mask, values):
    a[mask] = -values


@case(
    lambda: (ramp(4, 3), vec("i8", -1, 0, 0)),
    lambda: (ramp(4, 3), vec("u1", 2, 1)),
    lambda: (ramp(4, 3), vec("i8", 0, 3)),
)
def gather_makes_a_copy(a, index):
    return a[index], a[:, index], a[index, index]


@case(lambda: (ramp(4), vec("i8", 1, 1, 3, 1)))
def repeated_index_adds_once(a, index):
    a[index] += 10


# Building arrays


@case(lambda: (ramp(2, 3, dtype="i4"), ramp(2, 3, dtype="f4")), lambda: (ramp(2, 3), ramp(2, 2)))
def concatenate_and_stack(a, b):
    return np.concatenate((a, b), axis=1), np.concatenate([a, b]), np.stack((a, b), axis=-1)


@case(lambda: (3, ramp(2, dtype="i2")), lambda: (0, ramp(2)), lambda: (-1, ramp(2)))
def creation_functions(n, like):
    return np.zeros((n, 2), dtype=like.dtype), np.full(n, 7), np.full_like(like, 2.9), np.eye(n)


@case(lambda: (0.0, 1.0, 0.1, 5), lambda: (1.0, 1.3, 0.1, 1), lambda: (5, -4, -3, 0))
def arange_and_linspace(start, stop, step, n):
    return np.arange(start, stop, step), np.linspace(start, stop, n)


@case(lambda: (20000,))
def allocation_inside_long_loop(n):
    total = 0.0
    for i in range(n):
        scratch = np.zeros(256)
        scratch[i % 256] += 1
        total += scratch.sum()
    return total
