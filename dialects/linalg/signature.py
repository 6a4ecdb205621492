"""Index expressions in a short notation, from which a named op gets its maps and its loops."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from dialects.linalg.structured import PARALLEL, REDUCTION
from ir.affine import AffineDim, AffineExpr, AffineMap

Steps = tuple[int, ...]


class IndexSignature:
    """`"mnk: m k, k n -> m n"`: a letter for each loop, then the indices of each operand.

    A loop that the output lacks is a reduction. An index such as `h+y` slides a window: it stands
    for `h * stride + y * dilation`. The text is not read until it is needed.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.loops, _, self._operands = text.partition(":")
        self.input_count = text.count(",") + 1
        self.window_count = text.count("+")
        self._maps: dict[tuple[Steps, Steps], tuple[AffineMap, ...]] = {}

    @cached_property
    def _indices(self) -> list[list[str]]:
        return [operand.split() for operand in self._operands.replace("->", ",").split(",")]

    @cached_property
    def iterator_types(self) -> Sequence[str]:
        return tuple(PARALLEL if loop in self._indices[-1] else REDUCTION for loop in self.loops)

    def maps(self, strides: Steps = (), dilations: Steps = ()) -> Sequence[AffineMap]:
        """The map of each operand. Strides and dilations that are left out are 1."""
        if (strides, dilations) not in self._maps:
            self._maps[strides, dilations] = self._build_maps(strides, dilations)
        return self._maps[strides, dilations]

    def _build_maps(self, strides: Steps, dilations: Steps) -> tuple[AffineMap, ...]:
        next_stride, next_dilation = iter(strides), iter(dilations)

        def expression(index: str) -> AffineExpr:
            position, *offset = [AffineDim(self.loops.index(loop)) for loop in index.split("+")]
            if not offset:
                return position
            return position * next(next_stride, 1) + offset[0] * next(next_dilation, 1)

        return tuple(
            AffineMap(len(self.loops), 0, [expression(index) for index in operand])
            for operand in self._indices
        )
