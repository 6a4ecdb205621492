"""Running over all the elements of an array: `flat`, `np.ndindex` and `np.ndenumerate`."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from typing_extensions import override

from dialects.py.attributes import PARALLEL
from ir.support.records import frozen_record
from pydsl.frontend import facts, loops
from pydsl.frontend.context import call
from pydsl.frontend.flow import Outcome
from pydsl.frontend.frames import Frame
from pydsl.frontend.iterables import Counted, Generated, in_order
from pydsl.frontend.registry import attribute, rule
from pydsl.frontend.values import ArrayValue, Extent, Record, class_of, is_number
from pydsl.language.ranges import pndindex
from pydsl.library.arrays import storage, windows
from pydsl.library.arrays.arguments import as_array, as_shape
from pydsl.library.arrays.attributes import flat_place
from pydsl.library.arrays.extents import Shape, size_of, unravel
from pydsl.library.arrays.reshaping import flatten, ravel, reshaped


@frozen_record
class IndexSpace(Generated):
    """The items `item(indices)` over a shape in row-major order, as one loop for each axis."""

    shape: Shape
    item: Callable[[Sequence[Extent]], Any]
    mark: str | None = None
    """The attribute of the outermost loop, as in `Counted`."""

    @override
    def run(self, frame: Frame, loop: loops.LoopSyntax, body: loops.Body) -> Outcome:
        def nest(outer: tuple[Extent, ...]) -> Outcome:
            if len(outer) == len(self.shape):
                return body(self.item(outer))
            mark = None if outer else self.mark
            axis = Counted(0, self.shape[len(outer)], lambda index: (*outer, index), mark)
            return loops.for_each(frame, loop._replace(site=(loop.site, len(outer))), axis, nest)

        return nest(())

    @override
    def in_order(self) -> Iterator[Any]:
        return in_order(_in_one_loop(self.shape, self.item))


def _in_one_loop(shape: Shape, item: Callable[[Sequence[Extent]], Any]) -> Counted:
    return Counted(0, size_of(shape), lambda position: item(unravel(position, shape)))


def _as_ints(indices: Sequence[Extent]) -> tuple[Any, ...]:
    return tuple(map(facts.as_int, indices))


@rule(np.ndindex)
def ndindex(*shape: Any) -> IndexSpace:
    is_whole = len(shape) == 1 and isinstance(shape[0], tuple)
    return IndexSpace(as_shape(shape[0] if is_whole else shape), _as_ints)


@rule(pndindex)
def parallel_ndindex(*shape: Any) -> IndexSpace:
    return IndexSpace(ndindex(*shape).shape, _as_ints, PARALLEL)


@rule(np.ndenumerate)
def ndenumerate(arr: Any) -> IndexSpace:
    array = as_array(arr)
    return IndexSpace(
        array.shape, lambda indices: (_as_ints(indices), storage.load(array, indices))
    )


@attribute(ArrayValue, "flat")
def flat(array: ArrayValue) -> Record:
    return Record(np.flatiter, {"base": array})


def _is_flat(value: Any, *_: Any) -> bool:
    return class_of(value) is np.flatiter


@rule(len, when=_is_flat)
def _flat_length(flat: Record) -> Any:
    return call(np.size, flat.fields["base"])


@rule(iter, when=_is_flat)
def _iterate_flat(flat: Record) -> Counted:
    array = flat.fields["base"]
    if windows.is_known_contiguous(array):
        array = ravel(array)
    return _in_one_loop(array.shape, lambda indices: storage.load(array, indices))


@rule(operator.getitem, when=_is_flat)
def _get_flat(flat: Record, key: Any) -> Any:
    array = flat.fields["base"]
    if is_number(key):
        return storage.load(array, flat_place(array, key))
    return call(operator.getitem, flatten(array), key)


@rule(operator.setitem, when=lambda flat, key, x: _is_flat(flat) and is_number(x))
def _set_flat(flat: Record, key: Any, number: Any) -> None:
    array = flat.fields["base"]
    if is_number(key):
        call(operator.setitem, array, _as_ints(flat_place(array, key)), number)
        return
    elements = flatten(array)
    updated = call(operator.setitem, elements, key, number)
    whole = reshaped(elements if updated is None else updated, array.shape)
    call(operator.setitem, array, ..., whole)
