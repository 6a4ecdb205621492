"""All that calling a version of a kernel takes, apart from its code, as plain JSON data."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pydsl.dispatch.fingerprints import fingerprint
from pydsl.dispatch.reads import Read, Recorder
from pydsl.frontend.program import Program
from pydsl.language.types import (
    SCALARS,
    ArrayType,
    Bundle,
    Constant,
    EnumType,
    OrNone,
    Scalar,
    Type,
)

_CONTAINERS = {"tuple": tuple, "list": list, "dict": dict, "OrNone": OrNone}


class Record(NamedTuple):
    """A *place* is an index into the values that replaying `reads` gives."""

    name: str
    entry: str
    reads: list[Read]
    fingerprint: str
    result: Any
    global_arrays: list[tuple[int, Any]]
    """The place and the type of each trailing argument."""
    exceptions: list[tuple[int, int]]
    """The number by which the code knows each exception class, and its place."""
    written: list[bool]
    """For each array among the arguments, whether the code may write to it."""

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Record:
        return cls(**{**fields, "reads": [Read(*read) for read in fields["reads"]]})


def make_record(
    name: str, program: Program, roots: Sequence[Any], written: Iterable[bool]
) -> tuple[Record, list[Any], bool]:
    """The record, the values that its reads found, and whether another process can use it."""
    entries = program.captures.entries
    recorder = Recorder(roots, program.captures)
    result = encode(program.result, recorder)
    global_arrays = [
        (recorder.place(entries[index].value), encode(type, recorder))
        for index, type in program.global_arrays
    ]
    exceptions = [
        (index, recorder.place(entry.value))
        for index, entry in enumerate(entries)
        if isinstance(entry.value, type) and issubclass(entry.value, BaseException)
    ]
    reads = recorder.reads
    digest, portable = fingerprint(recorder.values, reads)
    record = Record(
        name, program.entry, reads, digest, result, global_arrays, exceptions, list(written)
    )
    return record, recorder.values, portable


def encode(described: Type, recorder: Recorder | None = None) -> Any:
    """A type as JSON. Without a recorder, the constants and classes in it are left out."""

    def place(thing: object) -> int | None:
        return None if recorder is None else recorder.place(thing)

    match described:
        case Scalar(dtype, python):
            return ["scalar", dtype.name, python]
        case ArrayType(dtype, shape, layout, writable, tensor):
            extents = [extent if isinstance(extent, int | str) else None for extent in shape]
            return ["array", dtype.name, extents, layout, writable, tensor]
        case Bundle(items, cls, names):
            holder = cls.__name__ if cls in _CONTAINERS.values() else place(cls)
            return ["bundle", [encode(item, recorder) for item in items], holder, names]
        case EnumType(cls):
            return ["enum", place(cls)]
    assert isinstance(described, Constant)
    value = described.value
    if type(value) is tuple:
        return encode(Bundle(tuple(map(Constant, value))), recorder)
    if type(value) in SCALARS and type(value) is not int:
        return ["number", encode(SCALARS[type(value)]), np.asarray(value).tobytes().hex()]
    if type(value) in (str, type(None)) or (type(value) is int and value.bit_length() <= 1024):
        return ["literal", value]
    return ["object", place(value)]


def decode(encoded: Any, values: Sequence[Any]) -> Type:
    match encoded:
        case ["scalar", name, python]:
            return Scalar(np.dtype(name), python)
        case ["array", name, shape, layout, writable, tensor]:
            return ArrayType(np.dtype(name), tuple(shape), layout, writable, tensor)
        case ["bundle", items, holder, names]:
            cls = _CONTAINERS.get(holder) or values[holder]
            return Bundle(tuple(decode(item, values) for item in items), cls, tuple(names))
        case ["enum", place]:
            return EnumType(values[place])
        case ["number", ["scalar", name, python], digits]:
            number = np.frombuffer(bytes.fromhex(digits), name)[0]
            return Constant(number.item() if python else number)
        case ["literal", value]:
            return Constant(value)
    return Constant(values[encoded[1]])
