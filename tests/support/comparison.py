"""Compares values, and all that a call does. It imports nothing of the product that it judges.

By default two values must have the same type, dtype, shape and elements. `0.0` is not `-0.0`, and
a NaN equals only a NaN, in each part of a complex number. A `Comparison` states what may differ.
"""

import contextlib
import dataclasses
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

_NUMBERS = (bool, int, float, complex, np.bool_, np.number)


class Call(NamedTuple):
    """What a call returned or raised, and its arguments as it left them."""

    outcome: Any
    arguments: tuple

    @staticmethod
    def of(function, *arguments, unless=()):
        """Make the call, without warnings. Exceptions of the classes `unless` are not caught."""
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            try:
                return Call(function(*arguments), arguments)
            except unless:
                raise
            except Exception as error:
                return Call(error, arguments)

    @property
    def raised(self):
        return isinstance(self.outcome, Exception)


@dataclass(frozen=True)
class Comparison:
    """What may differ between a value and the expected one. By default, nothing."""

    tolerance: Callable[[np.ndarray], Any] | None = None
    """Gives the absolute error allowed, from the expected floats. Other dtypes are always exact."""
    tolerance_by_part: bool = False
    """The tolerance bounds each part of a complex error, and not its modulus."""
    any_zero_sign: bool = False
    any_nan_part: bool = False
    """A complex number with a NaN in it equals any other."""
    any_scalar_class: bool = False
    """A Python number may stand for the NumPy scalar of its dtype, and the other way round."""
    any_exact_type: bool = False
    """A number may have any type that holds the expected value exactly."""
    any_error_subclass: bool = False
    """An exception may be of any subclass of the expected one's nearest public class."""
    any_views: bool = False
    """A call's results may differ in being writable, and in the arguments that they view."""

    def assert_same(self, got, want, what="the value"):
        for difference in self.differences(got, want, what):
            raise AssertionError(difference)

    def assert_same_call(self, got, want):
        for difference in self.call_differences(got, want):
            raise AssertionError(difference) from got.outcome if got.raised else None

    def call_differences(self, got, want):
        """Sentences on how two `Call`s differ, in outcome, views and writes."""
        yield from self.differences(got.outcome, want.outcome, "the result")
        if not self.any_views and _views(got) != _views(want):
            yield f"the result's views are {_views(got)}, not {_views(want)}"
        pairs = zip(_arrays(got.arguments), _arrays(want.arguments), strict=True)
        for number, (ours, theirs) in enumerate(pairs):
            yield from self.differences(ours, theirs, f"array argument {number}")
            if isinstance(theirs.base, np.ndarray):
                # A stray write lands between a view's elements, or next to them.
                yield from self.differences(ours.base, theirs.base, f"the base of array {number}")

    def differences(self, got, want, what="the value"):
        """Sentences on how two values differ. Of exceptions, only the class counts."""
        if self.any_exact_type and isinstance(got, _NUMBERS) and isinstance(want, _NUMBERS):
            want = _as_class_of(got, want)
        if not self._is_same_kind(got, want):
            yield f"{what} is {_describe(got)}, not {_describe(want)}"
        elif (items := _items(want)) is not None:
            for number, pair in enumerate(zip(_items(got), items, strict=True)):
                yield from self.differences(*pair, f"item {number} of {what}")
        elif isinstance(want, (np.ndarray, *_NUMBERS)):
            got, want = np.asarray(got), np.asarray(want)
            with np.errstate(all="ignore"):
                is_wrong = ~self._agree(got, want)
            if is_wrong.any():
                index = tuple(np.argwhere(is_wrong)[0].tolist())
                place = f" at {list(index)}" if index else ""
                yield f"{what} is {got[index]}{place}, not {want[index]}"
        elif not isinstance(want, Exception) and got != want:
            yield f"{what} is {got!r}, not {want!r}"

    def _is_same_kind(self, got, want):
        if self.any_error_subclass and isinstance(want, Exception):
            public = next(c for c in type(want).__mro__ if not c.__module__.startswith("numpy._"))
            return isinstance(got, public)
        if self.any_scalar_class and isinstance(got, _NUMBERS) and isinstance(want, _NUMBERS):
            return np.asarray(got).dtype == np.asarray(want).dtype
        if _class_of(got) is not _class_of(want):
            return False
        if isinstance(want, np.ndarray):
            return (got.dtype, got.shape) == (want.dtype, want.shape)
        return not isinstance(want, tuple | list) or len(got) == len(want)

    def _agree(self, got, want):
        """Whether each element agrees."""
        if want.dtype.kind == "b":
            return np.asarray(got.view(np.uint8) == want.view(np.uint8))
        if want.dtype.kind not in "fc":
            return np.asarray(got == want)
        allowed = self.tolerance(want) if self.tolerance else 0
        got, want = _widened(got), _widened(want)
        agree = np.True_
        for x, y in [(got.real, want.real), (got.imag, want.imag)][: 1 + (want.dtype.kind == "c")]:
            error = np.abs(x - y if self.tolerance_by_part else got - want)
            is_near = np.isfinite(error) & (error <= allowed)
            agree = agree & ((x == y) | is_near | (np.isnan(x) & np.isnan(y)))
            if not self.any_zero_sign:
                agree = agree & ((x != y) | (np.signbit(x) == np.signbit(y)))
        if self.any_nan_part:
            agree = agree | (np.isnan(got) & np.isnan(want))
        return np.asarray(agree)


EXACT = Comparison()
assert_same = EXACT.assert_same


def epsilon(array):
    return float(np.finfo(array.dtype).eps)


def magnitudes(array):
    """The absolute values, as doubles, with 0 for those that are not finite."""
    return np.where(np.isfinite(array), np.abs(_widened(array)), 0)


def largest(array):
    return float(magnitudes(array).max(initial=0))


def _as_class_of(other, number):
    """The number in the class of the other, if that keeps its value."""
    with contextlib.suppress(OverflowError, ValueError, TypeError), np.errstate(all="ignore"):
        converted = type(other)(number)
        new, old = np.asarray(converted).item(), np.asarray(number).item()
        if new == old or (new != new and old != old):
            return converted
    return number


def _widened(array):
    return array.astype(np.promote_types(array.dtype, np.float64), copy=False)


def _items(value):
    if dataclasses.is_dataclass(type(value)):
        return [getattr(value, field.name) for field in dataclasses.fields(value)]
    return value if isinstance(value, tuple | list) else None


def _arrays(value):
    if isinstance(value, np.ndarray):
        return [value]
    return [array for item in _items(value) or () for array in _arrays(item)]


def _views(call):
    """For each array of the result: whether it is writable, and how it lies to each argument."""
    return [
        (result.flags.writeable, [_overlap(result, each) for each in _arrays(call.arguments)])
        for result in _arrays(call.outcome)
    ]


def _overlap(a, b):
    if not np.may_share_memory(a, b):
        return "apart"
    return "shared" if np.shares_memory(a, b) else "interleaved"


def _describe(value):
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype} with shape {value.shape}"
    return f"the {type(value).__name__} {value!r}"


def _class_of(value):
    """On Windows, C's `int` and `long` are two classes of NumPy's for the one dtype `int32`."""
    return {np.intc: np.int32, np.uintc: np.uint32}.get(type(value), type(value))
