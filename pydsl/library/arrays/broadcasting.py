"""Broadcasting of shapes, and elementwise operations as `linalg.generic`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from dialects import memref, py
from ir.core import Value
from pydsl.frontend import facts
from pydsl.frontend.context import current
from pydsl.frontend.numbers import Condition, DType, every, some
from pydsl.frontend.raising import fail, require
from pydsl.frontend.values import ArrayValue, Extent
from pydsl.library.arrays import extents, storage
from pydsl.library.arrays.extents import Shape, equal, template
from pydsl.library.arrays.storage import Body, MappedArray


def insist(ok: Condition, exception: type[Exception], message: str, *values: Any) -> None:
    """Like `require`, but nothing is compiled after a check that is sure to fail."""
    if ok is not False:
        require(ok, exception, message, *values)
        return
    if all(isinstance(value, int | str) for value in values):
        fail(exception, message.format(*values))
    require(False, exception, message, *values)
    fail(exception, message.format(*(v if isinstance(v, int | str) else "?" for v in values)))


def require_equal(
    first: Sequence[Extent],
    second: Sequence[Extent],
    exception: type[Exception],
    message: str,
    *values: Any,
) -> None:
    insist(extents.equal_shapes(first, second), exception, message, *values)
    for pair in zip(first, second, strict=True):
        facts.assume_equal(*pair)


def _may_broadcast(extent: Extent) -> bool:
    return extent == 1 if current().has_tensors else facts.may_be_one(extent)


def _is_known_to_fit(extent: Extent, target: Extent) -> bool:
    extent, target = facts.canonical(extent), facts.canonical(target)
    return extent in (1, target) or ("fits", extent, target) in current().known


def _fits(extent: Extent, target: Extent) -> Condition:
    """Whether an extent broadcasts to another."""
    if _is_known_to_fit(extent, target):
        return True
    return some([equal(extent, target), _may_broadcast(extent) and equal(extent, 1)])


def _assume_fit(extent: Extent, target: Extent) -> None:
    if _is_known_to_fit(extent, target):
        return
    if _may_broadcast(extent) and facts.canonical(target) != 1:
        current().learn(("fits", facts.canonical(extent), facts.canonical(target)), True)
    else:
        facts.assume_equal(target, extent)


def _meet(first: Extent, second: Extent) -> Extent:
    """The broadcast of two extents that are assumed to be compatible."""
    if _is_known_to_fit(second, first):
        return first
    if _is_known_to_fit(first, second):
        return second
    if not _may_broadcast(first) or not _may_broadcast(second):
        return second if _may_broadcast(first) else first
    either = extents.select(equal(first, 1), second, first)
    _assume_fit(first, either)
    return either


def _require_fit(
    shapes: Sequence[Shape], target: Shape, exception: type[Exception], message: str, *values: Any
) -> None:
    pairs = [pair for shape in shapes for pair in zip(shape[::-1], target[::-1], strict=False)]
    insist(every(_fits(*pair) for pair in dict.fromkeys(pairs)), exception, message, *values)
    for pair in pairs:
        _assume_fit(*pair)


def broadcast_shapes(
    shapes: Sequence[Shape],
    exception: type[Exception] = ValueError,
    complaint: str = "operands could not be broadcast together with shapes",
) -> Shape:
    rank = max(map(len, shapes), default=0)
    result: list[Extent] = [1] * rank
    for shape in shapes:
        for axis, extent in enumerate(shape, rank - len(shape)):
            result[axis] = _meet(result[axis], extent)
    message = " ".join([complaint, *map(template, shapes)])
    values = [extent for shape in shapes for extent in shape]
    _require_fit(shapes, tuple(result), exception, message, *values)
    return tuple(map(facts.canonical, result))


def require_broadcast(
    shape: Shape,
    target: Shape,
    message: str = "could not broadcast input array from shape {} into shape {}",
) -> None:
    """Check that one shape broadcasts to another, which stays as it is."""
    message = message.format(template(shape), template(target))
    insist(len(shape) <= len(target), ValueError, message, *shape, *target)
    _require_fit([shape], target, ValueError, message, *shape, *target)


def spread(array: ArrayValue, loops: Sequence[int], shape: Sequence[Extent]) -> MappedArray:
    """An array whose axes run along these loops, to whose extents it is known to broadcast."""
    axes: list[tuple[int | None, Extent | None]] = []
    for extent, loop in zip(array.shape, loops, strict=True):
        if facts.same_extent(extent, shape[loop]):
            axes.append((loop, None))
        elif facts.canonical(extent) == 1:
            axes.append((None, None))
        else:
            axes.append((loop, facts.canonical(shape[loop])))
    value = array.value
    while (source := _rearranged_from(value)) is not None:
        value, axes = source[0], [axes[axis] for axis in source[1]]
    value = _broadcast_dynamically(value, tuple(size for _, size in axes))
    return MappedArray(value, array.dtype, [loop for loop, _ in axes])


def _broadcast_dynamically(value: Value, sizes: tuple[Extent | None, ...]) -> Value:
    if all(size is None for size in sizes):
        return value
    context, key = current(), ("broadcast", value, sizes)
    view: Value = context.known.get(key) or py.broadcast(value, sizes)
    context.learn(key, view)
    return view


def _rearranged_from(value: Value) -> tuple[Value, Sequence[int]] | None:
    """The source of a view that an indexing map can stand for, and the view's axis for each."""
    match value.owner:
        case memref.Transpose(source=source, axes=axes):
            return source, [axes.index(axis) for axis in range(len(axes))]
        case memref.ExpandShape() as op:
            shape = op.mixed_sizes
            groups = [
                [a for a in group if shape[a] != 1] or group[:1] for group in op.reassociation
            ]
            if all(len(group) == 1 for group in groups):
                return op.source, [group[0] for group in groups]
    return None


def map_into(
    outputs: Sequence[ArrayValue], operands: Sequence[Any], body: Body, by_columns: bool = False
) -> list[ArrayValue]:
    """Write `body(*elements)` at each place. An operand that is no array is passed as it is.

    With `by_columns`, the outputs receive the transpose.
    """
    shape = outputs[0].shape
    loops = range(len(shape))[:: -1 if by_columns else 1]
    arrays = {item.value: item for item in operands if isinstance(item, ArrayValue)}
    inputs = [spread(array, loops[len(shape) - array.ndim :], shape) for array in arrays.values()]

    def on_elements(*elements: Any) -> Any:
        by_array = dict(zip(arrays, elements, strict=False))
        return body(*(by_array[x.value] if isinstance(x, ArrayValue) else x for x in operands))

    return storage.generic(inputs, outputs, on_elements)


def shape_of_result(operands: Sequence[Any]) -> Shape:
    return broadcast_shapes([item.shape for item in operands if isinstance(item, ArrayValue)])


def elementwise(operands: Sequence[Any], dtype: DType, body: Body) -> ArrayValue:
    """A new row-major array of `body(*elements)`, with the operands broadcast together."""
    return map_into([storage.allocate(shape_of_result(operands), dtype)], operands, body)[0]


def map_anew(
    shape: Shape, dtypes: Sequence[DType], operands: Sequence[Any], body: Body
) -> list[ArrayValue]:
    """Like `map_into`, for new arrays. They are in Fortran order if the operands are."""
    arrays = [item for item in operands if isinstance(item, ArrayValue)]
    orders = {runs_by_columns(array) for array in arrays if array.ndim == len(shape)} - {None}
    if orders != {True}:
        return map_into([storage.allocate(shape, dtype) for dtype in dtypes], operands, body)
    outputs = [storage.allocate(shape[::-1], dtype) for dtype in dtypes]
    outputs = map_into(outputs, operands, body, by_columns=True)
    return [storage.permuted(output, range(len(shape))[::-1]) for output in outputs]


def runs_by_columns(array: ArrayValue) -> bool | None:
    """Whether an array is column-major. None if only one extent is not 1."""
    if sum(facts.canonical(extent) != 1 for extent in array.shape) < 2:
        return None
    strides = memref.type_of(array.value).strides_and_offset()[0]
    return strides[0] == 1 and strides[-1] != 1
