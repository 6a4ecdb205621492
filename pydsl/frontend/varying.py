"""Numbers from outside as run-time values, so that one version serves all their values.

A number varies if an instance owns it, or if it has been seen to change. It stays a constant if
the code is refused without that, or would lose something that a constant gives. In a translation
with boxes, the same goes for a string.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np

from dialects.analysis.accesses import accesses_of, origin
from dialects.py.attributes import PARALLEL
from ir.core import Op, Value
from pydsl.language.captures import MISSING, Captures, Varying, can_vary, is_instance

T = TypeVar("T")

MAX_ITEMS = 64
"""The numbers in a longer tuple or list are constants."""
_MAX_SUSPECTS = 16


class OutsideNumbers:
    """One translation's choice of the numbers that vary."""

    def __init__(self, choice: Varying, constants: Iterable[str] = ()) -> None:
        self.captures = Captures()
        self.choice = choice
        self.constants = set(constants)
        self.needed: set[str] = set()
        """Numbers that vary here, but have turned out to be needed as constants."""
        self.varying: dict[str, Any] = {}
        """An example of each, in the order in which they were last read."""
        self.reads: dict[Value, int] = {}
        """The capture behind each argument that is such a number."""
        self.examples: dict[Value, Any] = {}
        """The present values of those arguments, and of what is computed from them alone."""

    def restart(self) -> None:
        """Forget the reads of a translation that is thrown away."""
        self.captures = Captures()
        self.reads, self.examples = {}, {}

    def varies(self, index: int, has_boxes: bool = False) -> bool:
        """Whether what a capture found is a run-time value. One path has one answer."""
        kind, holder, _, value = self.captures.entries[index]
        is_text = has_boxes and type(value) is str and kind in ("attribute", "global", "cell")
        if kind in ("length", "member") or not (can_vary(value) or is_text):
            return False
        path = self.captures.path(index)
        is_chosen = path in self.choice.paths or (
            not self.choice.is_final and self._is_owned(index)
        )
        if path in self.constants or not (path in self.varying or is_chosen):
            self.constants.add(path)
            return False
        if kind == "item" and _is_long(self.captures.entries[holder].value):
            return False
        self.varying[path] = self.varying.pop(path, value)
        return True

    def string_varies(self, mapping: dict[Any, Any], key: Any) -> bool:
        """Whether the value under a key is a string that has been seen to change."""
        path = f"{self.captures.path(self.captures.index(mapping))}[{key!r}]"
        is_chosen = path in self.choice.paths and path not in self.constants
        if is_chosen and type(mapping.get(key)) is str:
            self.varying[path] = mapping[key]
            return True
        return False

    def may_hold_varying(self, items: tuple[Any, ...]) -> bool:
        """Whether a tuple's numbers must be read one by one."""
        if _is_long(items) or not any(map(can_vary, items)):
            return False
        index = self.captures.index(items)
        prefix = f"{self.captures.path(index)}["
        is_chosen = any(path.startswith(prefix) for path in (*self.choice.paths, *self.varying))
        return is_chosen or (not self.choice.is_final and self._is_owned(index))

    def _is_owned(self, index: int) -> bool:
        """Whether it is an instance's own attribute or a dict argument, or lies in one."""
        kind, place, key, value = self.captures.entries[index]
        if kind == "root":
            return type(value) is dict
        holder = self.captures.entries[place].value
        if kind == "attribute" and is_instance(holder):
            shared = inspect.getattr_static(type(holder), key, MISSING)
            is_own = key in getattr(holder, "__dict__", ())
            return is_own or shared is MISSING or hasattr(shared, "__get__")
        return (kind in ("item", "cell") or key in ("args", "keywords")) and self._is_owned(place)

    def need_constant(self, index: int) -> None:
        path = self.captures.path(index)
        if not self.choice.is_final:
            (self.needed if path in self.varying else self.constants).add(path)

    def need_known(self, *values: Value) -> None:
        """If only numbers from outside decide these values, those must be constants."""
        found = []
        for source in _sources(values) if self.reads else ():
            if source not in self.reads:
                return
            found.append(self.reads[source])
        for index in found:
            self.need_constant(index)

    def need_distances(self, module: Op) -> None:
        """Races in a `prange` are found from the distances between its accesses to one array."""
        loops = [op for op in module.walk() if PARALLEL in op.attributes] if self.reads else []
        for loop in loops:
            places: dict[Value, set[tuple[Value, ...]]] = {}
            written = set()
            for access in (access for op in loop.walk() for access in accesses_of(op)):
                if access.buffer is not None and access.kinds:
                    array = origin(access.buffer)
                    places.setdefault(array, set()).add((access.buffer, *access.indices))
                    written |= {array} if access.writes else set()
            compared = [
                place for array in written if len(places[array]) > 1 for place in places[array]
            ]
            for source in _sources(value for place in compared for value in place):
                if isinstance(self.examples.get(source), int | np.integer):
                    self.need_constant(self.reads[source])


def _sources(values: Iterable[Value]) -> Iterator[Value]:
    """The block arguments from which some values are computed."""
    pending = list(dict.fromkeys(values))
    seen = set(pending)
    for value in pending:
        if not isinstance(value.owner, Op):
            yield value
            continue
        for op in value.owner.walk():
            pending += [operand for operand in dict.fromkeys(op.operands) if operand not in seen]
            seen.update(op.operands)


def _is_long(holder: object) -> bool:
    return isinstance(holder, tuple | list) and len(holder) > MAX_ITEMS


def with_fewest_constants(choice: Varying, translate: Callable[[OutsideNumbers], T]) -> T:
    """Translate, with as constants only those of the chosen numbers that must be.

    A refusal does not say which number it lacks. So more and more suspects become constants, the
    ints that were read last first, and then each that was not to blame is set free again.
    """
    needed: set[str] = set()

    def attempt(suspects: list[str]) -> tuple[T | Exception, OutsideNumbers]:
        while True:
            numbers = OutsideNumbers(choice, [*needed, *suspects])
            try:
                outcome: T | Exception = translate(numbers)
            except Exception as error:
                if choice.is_final or not numbers.varying:
                    raise
                outcome = error
            if not numbers.needed:
                return outcome, numbers
            needed.update(numbers.needed)

    suspects: list[str] = []
    outcome, numbers = attempt(suspects)
    while isinstance(outcome, Exception):
        ints = [path for path, n in numbers.varying.items() if isinstance(n, int | np.integer)]
        likeliest = [*(path for path in numbers.varying if path not in ints), *ints][::-1]
        suspects += likeliest[: len(suspects) + 1]
        outcome, numbers = attempt(suspects)
    for suspect in suspects if 1 < len(suspects) <= _MAX_SUSPECTS else ():
        others = [other for other in suspects if other != suspect]
        if not isinstance(freer := attempt(others)[0], Exception):
            outcome, suspects = freer, others
    return outcome
