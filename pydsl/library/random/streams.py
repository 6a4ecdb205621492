"""A generator as a value of the front end, and the two ways to draw: in C, and in Python."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from dialects import py
from dialects.py.attributes import DRAWS
from ir.core import Value
from ir.support.records import frozen_record
from ir.types import f64
from pydsl.datatypes.random import RandomType, run_method
from pydsl.datatypes.random.states import NEXT_DOUBLE, STATE
from pydsl.frontend import models
from pydsl.frontend.callouts import call_python
from pydsl.frontend.context import pure
from pydsl.frontend.mlir_types import element_type
from pydsl.frontend.models import Extents, Flag, Model
from pydsl.frontend.numbers import convert, materialize, truth
from pydsl.frontend.outside import lift
from pydsl.frontend.registry import primitive
from pydsl.frontend.values import ArrayValue, Number, Symbolic
from pydsl.language.types import FLOAT, Bundle, Scalar, Type
from pydsl.library.arrays import control, storage
from pydsl.library.foreign.calls import call_foreign


@frozen_record
class Stream(Symbolic):
    """An instance of `cls`, as the arrays of its state."""

    cls: type
    arrays: tuple[ArrayValue, ...]

    @property
    def state(self) -> ArrayValue:
        return self.arrays[0]

    def static_type(self) -> Type:
        return RandomType(self.cls)

    def held(self) -> tuple[Any, ...]:
        return self.arrays


class StreamModel(Model, of=RandomType):
    def flatten(self, value: Any, type: RandomType, when: Flag) -> list[Value]:
        return models.flatten(lift(value).arrays, Bundle(type.children()), when)

    def unflatten(self, type: RandomType, leaves: Iterator[Value], named: Extents) -> Any:
        return Stream(type.cls, models.unflatten(Bundle(type.children()), leaves, named))


@primitive
def arrays_of(stream: Stream) -> Any:
    return stream.arrays


@primitive
def is_legacy(stream: Stream) -> bool:
    return stream.cls is np.random.RandomState


@primitive
def in_c(stream: Stream, name: str, result: Scalar | None, *args: Any) -> Any:
    """Call `random_NAME` of NumPy's `distributions.h`. It takes the numbers as they are."""
    operands = [x.value if isinstance(x, ArrayValue) else materialize(x).value for x in args]
    types = [] if result is None else [element_type(result.dtype)]
    function = f"numpy.random.random_{name}"
    results = call_foreign(function, [stream.state.value, *operands], types, marks=[DRAWS])
    return None if result is None else Number(results[0], result)


@primitive
def next_double(stream: Stream) -> Any:
    """The bit generator's own function, without the call in between."""
    code, argument = (storage.load(stream.state, [word]).value for word in (NEXT_DOUBLE, STATE))
    (drawn,) = call_foreign(
        "next_double", [argument], [f64], address=code, reached=[stream.state.value], marks=[DRAWS]
    )
    return Number(drawn, FLOAT)


@primitive
def next_normal(stream: Stream) -> Any:
    """`random_standard_normal`, by the run-time library's shorter way."""
    name = "library.pydsl_standard_normal"
    return Number(call_foreign(name, [stream.state.value], [f64], marks=[DRAWS])[0], FLOAT)


@primitive
def touch(*arrays: ArrayValue, is_state: bool = True) -> None:
    """A call that does nothing, which every pass takes for a draw that writes these arrays."""
    for array in arrays:
        call_foreign("numpy.random.draw", [array.value], marks=[DRAWS] * is_state)


@primitive
def libm(name: str, x: Any) -> Any:
    """The C library's function, whose last bit ours need not have."""
    return Number(pure(py.Libm(name, [convert(x, FLOAT.dtype)], f64)), FLOAT)


def in_python(
    stream: Stream,
    name: str,
    result: Type | None,
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    written: Sequence[ArrayValue] = (),
    runner: Callable[..., Any] = run_method,
) -> Any:
    """Call a method itself. Such a call only reads its operands, so a write goes on each side."""

    def mark_writes() -> None:
        touch(*stream.arrays)
        touch(*written, is_state=False)

    mark_writes()
    spelled = f"{stream.cls.__name__}.{name}"
    given = (name, stream, *args)
    value = call_python(runner, given, kwargs or {}, result, isolated=True, name=spelled)
    mark_writes()
    return value


def usually(is_usual: Any, native: Callable[[], Any], other: Callable[[], Any]) -> Any:
    """Only arguments that are plainly valid take the native way.

    The method itself gets the others, so its checks, messages and edge cases are never restated.
    """
    return control.choose(truth(is_usual), native, other)


def filled(shape: Any, dtype: Any, draw: Any, *args: Any) -> Any:
    """One draw, or an array of them in row-major order."""
    if shape is None:
        return draw(*args)
    made = np.empty(shape, dtype)
    flat = made.reshape(-1)
    for position in range(len(flat)):
        flat[position] = draw(*args)
    return made
