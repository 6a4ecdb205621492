"""The code behind an exported function.

Python would compile another version for arrays that are strided, overlap or have extents of 1. An
object file cannot, so beside the fast variant it has one that assumes as little as will compile.
"""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Iterable
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from dialects import py
from dialects.analysis.calls import foreign_calls
from dialects.py.boxes import has_boxes
from pydsl.backend.target import CpuTarget
from pydsl.driver import Compilation, Unit
from pydsl.errors import CompileError
from pydsl.export.failures import without_python
from pydsl.export.interface import Leaf, leaves_of
from pydsl.frontend.source import definition_of
from pydsl.frontend.translation import Program
from pydsl.language.options import Settings
from pydsl.language.types import (
    ANY,
    ArrayType,
    Bundle,
    Constant,
    Datatype,
    Type,
    needs_placeholders,
)
from pydsl.runtime.library.standalone import OVERLAPPING, STRIDED, UNIT_EXTENTS

_FALLBACK_TRAITS = [
    OVERLAPPING | STRIDED | UNIT_EXTENTS,
    OVERLAPPING | STRIDED,
    OVERLAPPING | UNIT_EXTENTS,
    OVERLAPPING,
]
"""The traits of arrays that a second variant may accept, the most general first."""


class Variant(NamedTuple):
    accepts: int
    program: Program
    written: list[bool]
    """For each array among the arguments, and then each global array."""
    unit: Unit

    @property
    def global_arrays(self) -> list[tuple[np.ndarray[Any, Any], ArrayType]]:
        return _global_arrays(self.program)


def compile_variants(
    function: FunctionType,
    types: tuple[Type, ...],
    settings: Settings,
    target: CpuTarget,
    debug: bool,
) -> list[Variant]:
    """The variants in the order in which a call tries them."""
    serial = dataclasses.replace(settings, threads=1)

    def translate(accepts: int) -> Compilation:
        loosen = functools.partial(_loosened, accepts)
        source = Compilation(
            function, tuple(type.map(loosen) for type in types), serial, fixed_results=True
        )
        source.pipeline = dataclasses.replace(source.pipeline, target=target)
        return source

    source = translate(0)
    _check_generators(source, types)
    _check_calls_out(source)
    _check_boxes(source)
    _check_structured(source)
    _check_global_arrays(source)
    if needs_placeholders(source.program.result):
        raise CompileError(
            f"`{function.__name__}` returns {source.program.result}, and C needs one type",
            definition_of(function),
            help="return one dtype and rank on every path, and a flag in place of None",
        )
    fast = _variant(source, 0, debug)
    arrays = [leaf for leaf in Bundle(types).leaves() if isinstance(leaf, ArrayType)]
    if all(array.tensor for array in arrays):
        return [fast._replace(accepts=_FALLBACK_TRAITS[0])]
    for accepts in _FALLBACK_TRAITS:
        try:
            source = translate(accepts)
            if _interface_of(source.program) == _interface_of(fast.program):
                return [fast, _variant(source, accepts, debug)]
        except CompileError:
            continue
    return [fast]


def _variant(source: Compilation, accepts: int, debug: bool) -> Variant:
    found = dict(enumerate(entry.value for entry in source.program.captures.entries))
    lower = functools.partial(source.lower, bool(accepts & OVERLAPPING), debug=debug)
    unit = without_python(lower, found)
    return Variant(accepts, source.program, source.written(), unit)


def _loosened(accepts: int, type: Type) -> Type:
    """The type of the arrays with these traits."""
    if not isinstance(type, ArrayType) or type.tensor:
        return type
    prefix = ANY if accepts & UNIT_EXTENTS else "n"
    shape = [e if isinstance(e, int) else f"{prefix}{e}" if e else None for e in type.shape]
    if accepts & UNIT_EXTENTS:
        shape = [ANY if extent is None else extent for extent in shape]
    is_strided = accepts & STRIDED and type.ndim
    return dataclasses.replace(type, shape=tuple(shape), layout="A" if is_strided else "C")


def _global_arrays(program: Program) -> list[tuple[np.ndarray[Any, Any], ArrayType]]:
    found = [(program.captures.entries[index].value, t) for index, t in program.outside_values]
    return [(array, type) for array, type in found if isinstance(type, ArrayType)]


def _interface_of(program: Program) -> list[object]:
    """All that variants must agree on: the results as C sees them, and the global arrays."""
    results = [_seen_from_c(leaf) for leaf in leaves_of("", program.result)]
    arrays = [id(array) for array, _ in _global_arrays(program)]
    constants = [type for type in program.result.walk() if isinstance(type, Constant)]
    return [results, constants, arrays]


def _seen_from_c(leaf: Leaf) -> object:
    type = leaf.holds
    return leaf.name, (type.dtype, type.ndim) if isinstance(type, ArrayType) else type


def _check_generators(source: Compilation, types: Iterable[Type]) -> None:
    outside = [type for _, type in source.program.outside_values]
    for part in Bundle((*types, *outside)).walk():
        if isinstance(part, Datatype) and part.is_stateful:
            raise CompileError(
                f"an exported function cannot draw from a `{part}`, which only Python has",
                definition_of(source.function),
                help="pass an array of random numbers",
            )


def _check_calls_out(source: Compilation) -> None:
    for call, name in foreign_calls(source.program.module):
        raise CompileError(
            f"an exported function cannot call `{name}`, which only this Python process has",
            call.location,
            help="write it as a plain function, or call it outside",
        )


def _check_boxes(source: Compilation) -> None:
    if has_boxes(module := source.program.module):
        uses = (op.location for op in module.walk() if isinstance(op, py.BoxOp))
        raise CompileError(
            "an exported function cannot have a list, dict, set, string or object that is "
            "passed in, changes or varies in length",
            next(uses, definition_of(source.function)),
            help="use arrays and tuples",
        )


def _check_structured(source: Compilation) -> None:
    program = source.program
    passed = (*source.types, program.result, *(type for _, type in program.outside_values))
    if any(
        isinstance(leaf, ArrayType) and leaf.elements().grain for leaf in Bundle(passed).leaves()
    ):
        raise CompileError(
            "an exported function cannot take, read or return a structured array or a record",
            definition_of(source.function),
            help="use an array for each field",
        )


def _check_global_arrays(source: Compilation) -> None:
    """Each is embedded as a copy of its own, so a write through one would not reach another."""
    arrays = [array for array, _ in _global_arrays(source.program)]
    written = source.written()[-len(arrays) :]
    pairs = itertools.product(enumerate(arrays), repeat=2)
    for (place, target), (other_place, other) in pairs:
        if written[place] and place != other_place and np.shares_memory(target, other):
            raise CompileError(
                "a function that writes to global arrays which overlap cannot be exported",
                definition_of(source.function),
                help="pass them as arguments",
            )
