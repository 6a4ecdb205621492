"""Ops that take a list each of offsets, sizes and strides."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from dialects.shaped import mixed
from dialects.shaped.extents import is_extent, without_cast
from dialects.shaped.mixed import DYNAMIC, Index
from dialects.shaped.shapes import ranked
from ir import kinds
from ir.builder import caller_location
from ir.core import Op, Value
from ir.errors import IRError
from ir.fields import operands, prop
from ir.types import Shape, index

T = TypeVar("T")

LISTS = (
    "custom<DynamicIndexList>($offsets, $static_offsets) "
    "custom<DynamicIndexList>($sizes, $static_sizes) "
    "custom<DynamicIndexList>($strides, $static_strides)"
)


class Window(NamedTuple):
    """A strided rectangle."""

    offsets: Sequence[Index]
    sizes: Sequence[Index]
    strides: Sequence[Index]

    @staticmethod
    def of(
        rank: int, offsets: Sequence[Index], sizes: Sequence[Index], strides: Sequence[Index] | None
    ) -> Window:
        """A window for a builder's arguments, whose strides are 1 by default."""
        window = Window(offsets, sizes, [1] * rank if strides is None else strides)
        if any(len(items) != rank for items in window):
            raise IRError(f"expected {rank} offsets, sizes and strides", caller_location())
        return window

    def fields(self) -> dict[str, Any]:
        """The keyword arguments that give this window to an op's constructor."""
        found: dict[str, Any] = {}
        for name, items in zip(self._fields, self, strict=True):
            found[name] = mixed.dynamic_part(items)
            found[f"static_{name}"] = mixed.static_part(items)
        return found

    def is_same(self, other: Window) -> bool:
        return all(map(mixed.all_same, self, other))

    def overrun(self, shape: Shape) -> int | None:
        """An axis along which the numbers alone show the window to leave an array of that shape."""
        for axis, (extent, offset, size, stride) in enumerate(zip(shape, *self, strict=True)):
            if extent is None or isinstance(offset, Value):
                continue
            reach = (size - 1) * stride if isinstance(size, int) and isinstance(stride, int) else 0
            if offset + max(reach, 0) >= extent:
                return axis
        return None

    def covers(self, container: Value) -> bool:
        """Whether the window is sure to be the whole of a tensor or memref."""
        return all(
            mixed.known(offset) == 0 and mixed.known(stride) == 1 and is_extent(size, container, n)
            for n, (offset, size, stride) in enumerate(zip(*self, strict=True))
        )

    def with_constants(self, shape: Shape) -> Window:
        """Numbers in place of constants. An offset that would then fail to verify stays a value."""
        offsets = mixed.with_constants(self.offsets, least=0)
        sizes = mixed.with_constants(self.sizes, least=0)
        folded = Window(offsets, sizes, mixed.with_constants(self.strides))
        while (axis := folded.overrun(shape)) is not None:
            if isinstance(self.offsets[axis], int):
                return self
            offsets[axis] = self.offsets[axis]
        return folded

    def more_static(self, whole: Value) -> tuple[Value, Window] | None:
        """Absorb constants and a cast of `whole`, as far as the window stays within bounds."""
        source = without_cast(whole)
        if self.overrun(ranked(source).shape) is not None:
            source = whole
        folded = self.with_constants(ranked(source).shape)
        return None if source is whole and folded == self else (source, folded)


class Sliced(Op):
    """The base of such ops. Their first operands come from a base class listed before this one."""

    offsets: Sequence[Value] = operands(index, default=(), kw_only=True)
    sizes: Sequence[Value] = operands(index, default=(), kw_only=True)
    strides: Sequence[Value] = operands(index, default=(), kw_only=True)
    static_offsets: Sequence[int] = prop(kinds.I64_ARRAY, kw_only=True)
    static_sizes: Sequence[int] = prop(kinds.I64_ARRAY, kw_only=True)
    static_strides: Sequence[int] = prop(kinds.I64_ARRAY, kw_only=True)

    @property
    def mixed_offsets(self) -> list[Index]:
        return mixed.join(self.static_offsets, self.offsets)

    @property
    def mixed_sizes(self) -> list[Index]:
        return mixed.join(self.static_sizes, self.sizes)

    @property
    def mixed_strides(self) -> list[Index]:
        return mixed.join(self.static_strides, self.strides)

    @property
    def window(self) -> Window:
        return Window(self.mixed_offsets, self.mixed_sizes, self.mixed_strides)

    def verify_lists(self, offset_count: int, rank: int) -> None:
        for noun, count, static, dynamic in (
            ("offsets", offset_count, self.static_offsets, self.offsets),
            ("sizes", rank, self.static_sizes, self.sizes),
            ("strides", rank, self.static_strides, self.strides),
        ):
            if len(static) != count:
                raise self.error(f"expected {count} {noun}, got {len(static)}")
            mixed.verify_list(self, noun, static, dynamic)
            if noun != "strides" and any(DYNAMIC < number < 0 for number in static):
                raise self.error(f"expected {noun} to be non-negative")

    def verify_window(self, shape: Shape) -> None:
        self.verify_lists(len(shape), len(shape))
        if (axis := self.window.overrun(shape)) is not None:
            raise self.error(f"slice runs out of bounds along dimension {axis}")


def dropped_axes(full: Sequence[T], reduced: Sequence[T], sizes: Shape) -> list[int] | None:
    """The axes of size 1 to leave out of `full` to get `reduced`, or None if there is no way."""
    dropped = []
    matched = 0
    for axis, item in enumerate(full):
        if matched < len(reduced) and item == reduced[matched]:
            matched += 1
        elif sizes[axis] == 1:
            dropped.append(axis)
        else:
            return None
    return dropped if matched == len(reduced) else None


def without(items: Iterable[T], axes: Container[int]) -> list[T]:
    return [item for axis, item in enumerate(items) if axis not in axes]
