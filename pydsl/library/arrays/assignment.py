"""Writing into an array that already exists.

Nothing here tests for overlap. A source that may share memory with its target goes through a
temporary, which fusion removes where it can show that to be safe.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from dialects import func, memref
from dialects.analysis.accesses import origin
from ir.core import Block, Value
from pydsl.errors import CompileError
from pydsl.frontend import facts
from pydsl.frontend.context import current, is_defined_after
from pydsl.frontend.numbers import DType, cast
from pydsl.frontend.raising import fail, require
from pydsl.frontend.values import ArrayValue, is_number
from pydsl.library.arrays import storage, windows
from pydsl.library.arrays.arguments import as_array, converted
from pydsl.library.arrays.broadcasting import map_into, require_broadcast, require_equal
from pydsl.library.arrays.extents import Shape, template
from pydsl.library.scalars import stored


def require_writable(array: ArrayValue, noun: str = "assignment destination") -> None:
    if array.is_tensor and array.writable is False:
        raise CompileError(
            "cannot write to a `Tensor` argument, which is a read-only value",
            help="make a new array instead, as in `x = x + y`, "
            "or annotate the parameter as `Array[...]`",
        )
    current().written.append(array.writable)
    if array.writable is False:
        fail(ValueError, f"{noun} is read-only")
    require(array.writable, ValueError, f"{noun} is read-only")


def may_overlap(first: ArrayValue, second: ArrayValue) -> bool:
    a, b = origin(first.value), origin(second.value)
    return a is b or not (_is_newer(a, b) or _is_newer(b, a))


def _is_newer(buffer: Value, other: Value) -> bool:
    """Whether a buffer is allocated after the other value is defined, and so is not in it."""
    allocation, definition = buffer.owner, other.owner
    if not isinstance(allocation, memref.Allocation):
        return False
    if isinstance(definition, Block) and isinstance(definition.parent_op, func.Func):
        return True
    return is_defined_after(buffer, other)


def fitted(value: Any, shape: Shape, dtype: DType) -> ArrayValue:
    """What is assigned to a place of this shape, as an array that is known to broadcast to it."""
    source = value if isinstance(value, ArrayValue) else as_array(value, dtype)
    extra = source.ndim - len(shape)
    if extra > 0:
        shapes = f"{template(source.shape)} into shape {template(shape)}"
        message = f"could not broadcast input array from shape {shapes}"
        require_equal(source.shape[:extra], [1] * extra, ValueError, message, *source.shape, *shape)
        source = windows.drop_axes(source, range(extra))
    require_broadcast(source.shape, shape)
    return source


def assign(target: ArrayValue, value: Any) -> ArrayValue:
    """`target[...] = value`, for a target that is known to be writable."""
    if is_number(value):
        return storage.fill(target, stored(value, target.dtype))
    source = fitted(value, target.shape, target.dtype)
    if source.value is target.value:
        return target
    if may_overlap(source, target):
        source = storage.copy(source)
    is_alike = source.ndim == target.ndim and all(
        map(facts.same_extent, source.shape, target.shape)
    )
    if is_alike and source.dtype == target.dtype:
        return storage.copy_into(target, source)
    return map_into([target], [source], lambda x: cast(x.value, source.dtype, target.dtype))[0]


def output_array(out: Any) -> ArrayValue:
    """What was given as `out`, once it is known to be writable."""
    if isinstance(out, tuple) and len(out) == 1:
        out = out[0]
    if not isinstance(out, ArrayValue):
        fail(TypeError, "return arrays must be of ArrayType")
    require_writable(out, "output array")
    return out


def require_cast(source: DType, target: DType, casting: Any, subject: str = "array data") -> None:
    if not np.can_cast(source, target, casting):
        types = f"from {source!r} to {target!r}"
        fail(TypeError, f"Cannot cast {subject} {types} with casting rule {casting!r}")


def deliver(result: Any, out: Any, casting: str = "unsafe") -> Any:
    """A new result, or with `out`, that array after the result is copied into it."""
    if out is None:
        return storage.scalar_or_array(result) if isinstance(result, ArrayValue) else result
    out, result = output_array(out), as_array(result)
    require_cast(result.dtype, out.dtype, casting)
    message = f"the output has shape {template(out.shape)}, not {template(result.shape)}"
    require_equal(result.shape, out.shape, ValueError, message, *out.shape, *result.shape)
    return assign(out, converted(result, out.dtype))
