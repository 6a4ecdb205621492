"""Calls a function on copies of its arguments, and compares what two such calls did."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from pydsl.errors import CompileError, InternalError
from pydsl.language import typeof
from pydsl.language.types import Bundle

NDArray = np.ndarray[Any, Any]
Allocator = Callable[[int, int], NDArray]
"""Gives so many bytes, to stand in for those at an address."""

_CACHE_LINE = 64
_FILLER = 0xA5


def aligned_alike(size: int, address: int) -> NDArray:
    room = np.empty(size + _CACHE_LINE, np.uint8)
    return room[(address - room.ctypes.data) % _CACHE_LINE :][:size]


def _has_items(value: Any) -> bool:
    """Whether it is a tuple, or a dataclass instance that is passed like one."""
    if isinstance(value, tuple) or typeof.field_names(value) is None:
        return typeof.field_names(value) is not None
    return isinstance(typeof.type_of(value), Bundle)


def arrays_in(value: Any) -> Iterator[Any]:
    """The arrays and buffer objects in an argument or a result."""
    if _has_items(value):
        for item in typeof.items_of(value):
            yield from arrays_in(item)
    elif _as_array(value) is not None:
        yield value


def _as_array(value: Any) -> NDArray | None:
    return np.asarray(value) if typeof.is_structured(value) else typeof.as_array(value)


def _fields(array: NDArray) -> Iterator[NDArray]:
    for name in array.dtype.names or ():
        yield from _fields(array[name])
    if array.dtype.names is None:
        yield array


class Copies:
    """Arguments in memory of their own, with the strides and overlaps of the originals."""

    def __init__(
        self, values: tuple[Any, ...], allocate: Allocator = aligned_alike, kept: Iterable[Any] = ()
    ) -> None:
        """The instances among `kept` are passed on themselves."""
        self._kept = {id(thing) for thing in kept}
        self._blocks: list[NDArray] = []
        self._copies: dict[int, NDArray] = {}
        self._writable: list[NDArray] = []
        arrays = {id(value): np.asarray(_as_array(value)) for value in arrays_in(values)}
        for start, stop, keys in _overlapping_groups(arrays):
            block = allocate(stop - start, start)
            block.fill(_FILLER)
            self._blocks.append(block)
            for key in keys:
                self._copies[key] = self._place(arrays[key], block, start)
        self.values: tuple[Any, ...] = self._rebuilt(values)

    def _place(self, array: NDArray, block: NDArray, start: int) -> NDArray:
        offset = array.ctypes.data - start if array.size else 0
        view: NDArray = np.ndarray(array.shape, array.dtype, block, offset, array.strides)
        view[...] = array
        self._writable.append(view)
        made = view.view()
        made.flags.writeable = bool(typeof.array_type_of(array).writable)
        return made

    def _rebuilt(self, value: Any) -> Any:
        names = typeof.field_names(value)
        if names is None or id(value) in self._kept or not _has_items(value):
            made = self._copies.get(id(value), value)
            if made is not value and isinstance(value, np.void | np.recarray):
                return made[()] if isinstance(value, np.void) else made.view(np.recarray)
            return made
        items = [self._rebuilt(item) for item in typeof.items_of(value)]
        if isinstance(value, tuple):
            return tuple.__new__(type(value), items)
        made = copy.copy(value)
        for name, item in zip(names, items, strict=True):
            object.__setattr__(made, name, item)
        return made

    def has_stray_writes(self) -> bool:
        """Whether a byte between the arrays' elements has changed."""
        kept = [block.copy() for block in self._blocks]
        for view in self._writable:
            view.view(f"V{view.itemsize}")[...] = np.void(bytes([_FILLER] * view.itemsize))
        found = any((block != _FILLER).any() for block in self._blocks)
        for block, contents in zip(self._blocks, kept, strict=True):
            block[:] = contents
        return found


def _overlapping_groups(arrays: Mapping[int, NDArray]) -> list[tuple[int, int, list[int]]]:
    """Ranges of addresses, each with the keys of the arrays that lie in it."""
    groups: list[tuple[int, int, list[int]]] = []
    spans = sorted((*byte_bounds(array), key) for key, array in arrays.items() if array.size)
    for start, stop, key in spans:
        if groups and start < groups[-1][1]:
            first, last, keys = groups.pop()
            groups.append((first, max(last, stop), [*keys, key]))
        else:
            groups.append((start, stop, [key]))
    return groups + [(0, 0, [key]) for key, array in arrays.items() if not array.size]


@dataclass
class Outcome:
    """What a call gave or raised, and the arguments as it left them."""

    result: Any
    error: Exception | None
    arguments: Copies

    @staticmethod
    def of(function: Callable[..., Any], arguments: Copies) -> Outcome:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            try:
                return Outcome(function(*arguments.values), None, arguments)
            except (CompileError, InternalError):
                raise
            except Exception as error:
                return Outcome(None, error, arguments)

    def views(self) -> Iterator[list[bool]]:
        """For each argument, which arrays of the result lie in its memory."""
        results = list(arrays_in(self.result))
        for value in self.arguments.values:
            yield [np.may_share_memory(r, a) for a in arrays_in(value) for r in results]


class Comparison:
    """Finds differences in type, shape, value, exception class, writes and views.

    A number may have a joined type, and floats may differ as a reordered sum's would.
    """

    def __init__(self, arguments: tuple[Any, ...], has_views: bool) -> None:
        self.has_views = has_views
        arrays = [np.asarray(_as_array(value)) for value in arrays_in(arguments)]
        floats = [part for array in arrays for part in _fields(array) if part.dtype.kind in "fc"]
        self.epsilon = max((float(np.finfo(array.dtype).eps) for array in floats), default=0.0)
        self.epsilons = 16 * max([16, *(array.size for array in arrays)]) ** 0.5
        # A sum that cancels keeps the rounding error of its terms.
        self.least_scale = min(1.0, max(map(_largest, floats), default=0.0))

    def differences(self, got: Outcome, want: Outcome, names: Sequence[str]) -> Iterator[str]:
        """Sentences about `got`. `names` are those of the arguments."""
        if not _is_same_error(got.error, want.error):
            yield f"it {_ending(got)}, where Python {_ending(want)}"
            return
        yield from self.between("the result", got.result, want.result)
        for name, ours, theirs in zip(
            names, got.arguments.values, want.arguments.values, strict=True
        ):
            for pair in zip(arrays_in(ours), arrays_in(theirs), strict=True):
                yield from self.between(f"`{name}` after the call", *pair)
        for name, ours, theirs in zip(names, got.views(), want.views(), strict=True):
            if self.has_views and ours != theirs:
                yield f"the result shares memory with `{name}` otherwise than in Python"
        if got.arguments.has_stray_writes():
            yield "it writes between the elements of an argument"

    def between(self, what: str, got: Any, want: Any) -> Iterator[str]:
        if not _is_same_kind(got, want):
            yield f"{what} is {_kind(got)}, where Python has {_kind(want)}"
        elif isinstance(want, list) or typeof.field_names(want) is not None:
            pairs = zip(typeof.items_of(got), typeof.items_of(want), strict=True)
            for number, pair in enumerate(pairs):
                yield from self.between(f"item {number} of {what}", *pair)
        elif typeof.is_structured(want):
            for name in want.dtype.names:
                yield from self.between(f"field {name!r} of {what}", got[name], want[name])
        elif isinstance(want, (np.ndarray, *typeof.NUMBERS)):
            ours, theirs = np.asarray(got), np.asarray(want)
            with np.errstate(all="ignore"):
                is_wrong = ~self.agree(ours, theirs)
            if is_wrong.any():
                index = tuple(np.argwhere(is_wrong)[0].tolist())
                place = f" at {list(index)}" if index else ""
                yield f"{what} is {ours[index]}{place}, where Python has {theirs[index]}"
        elif got != want:
            yield f"{what} is {got!r}, where Python has {want!r}"

    def agree(self, got: NDArray, want: NDArray) -> NDArray:
        if got.dtype.kind not in "fc":
            return np.asarray((got == want) | ((got != got) & (want != want)))
        want = want.astype(got.dtype)
        epsilon = max(self.epsilon, float(np.finfo(got.dtype).eps))
        tolerance = min(self.epsilons * epsilon, epsilon**0.5)
        is_close = np.abs(got - want) <= tolerance * max(_largest(want), self.least_scale)
        return np.asarray((got == want) | ((got != got) & (want != want)) | is_close)


def _is_same_kind(got: Any, want: Any) -> bool:
    if isinstance(got, typeof.NUMBERS) and isinstance(want, typeof.NUMBERS):
        return bool(np.result_type(got, want) == np.result_type(got))
    return _kind(got) == _kind(want)


def _largest(array: NDArray) -> float:
    return float(np.abs(array[np.isfinite(array)]).max(initial=0))


def _kind(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype} with shape {value.shape}"
    if isinstance(value, np.generic):
        return f"of type np.{value.dtype}"
    if isinstance(value, tuple | list):
        return f"a {type(value).__name__} of {len(value)}"
    return f"of type {type(value).__name__}"


def _is_same_error(got: Exception | None, want: Exception | None) -> bool:
    if want is None:
        return got is None
    # NumPy raises some private classes, for which their public base stands.
    public = next(cls for cls in type(want).__mro__ if "numpy._" not in cls.__module__)
    return isinstance(got, public)


def _ending(outcome: Outcome) -> str:
    return "returns" if outcome.error is None else f"raises {outcome.error!r}"
