"""A version's manifest: what a call needs to know besides the code, as plain JSON data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pydsl import lazy
from pydsl.dispatch.fingerprints import fingerprint
from pydsl.dispatch.reads import Read, Recorder
from pydsl.language import boxes, unions  # noqa: F401 (`decode` finds types by name)
from pydsl.language.captures import can_vary
from pydsl.language.strings import STR
from pydsl.language.types import DTYPES, SCALARS, UNBOUND, BoxType, Type

if TYPE_CHECKING:
    from pydsl.frontend.translation import Program


class Manifest(NamedTuple):
    """A *place* is an index into the values that replaying `reads` gives."""

    name: str
    entry: str
    reads: list[Read]
    fingerprint: str
    result: Any
    views: list[bool]
    outside_values: list[tuple[int, Any]]
    """The place and the type of each trailing argument."""
    loose: list[int]
    """The places of the numbers that vary, of the tuples that hold them, and of what is boxed."""
    paths: list[tuple[int, str]]
    """The place and the path of each number that varies, or could."""
    exceptions: list[tuple[int, int]]
    """The number by which the code knows each exception class, and its place."""
    callouts: list[Any]
    """The signature of each call into Python."""
    forms: list[Any]
    """Of the boxes that a call takes or gives, and of those inside them."""
    strings: list[int]
    """The numbers of the string arguments that are run-time values."""
    written: list[bool]
    """For each array among the arguments, whether the code may write to it."""
    is_portable: bool
    """Whether another process can use the version, and so whether it goes in the disk cache."""


def make_manifest(
    name: str, program: Program, roots: Sequence[Any], written: list[bool]
) -> tuple[Manifest, list[Any]]:
    """The manifest, and the values that its reads found."""
    entries = program.captures.entries
    recorder = Recorder(roots, program.captures, program.varying)
    result = encode(program.result, recorder)
    numbers = {
        index: place
        for index, entry in enumerate(entries)
        if (can_vary(entry.value) or type(entry.value) is str)
        and (place := recorder.place_of_capture(index)) is not None
    }
    outside_values = [
        (numbers.get(index) or recorder.place(entries[index].value), encode(type, recorder))
        for index, type in program.outside_values
    ]
    exceptions = [
        (index, recorder.place(entry.value))
        for index, entry in enumerate(entries)
        if isinstance(entry.value, type) and issubclass(entry.value, BaseException)
    ]
    callouts = [encode(signature, recorder) for signature in program.captures.callouts]
    forms = [encode(form, recorder) for form in program.forms]
    boxed = [
        recorder.place(entries[i].value)
        for i, t in program.outside_values
        if isinstance(t, BoxType)
    ]
    reads = recorder.reads
    loose = [*(numbers[i] for i in program.varying if i in numbers), *recorder.opened_tuples()]
    loose += boxed + [numbers[i] for i, t in program.outside_values if t == STR and i in numbers]
    paths = [(place, program.captures.path(index)) for index, place in numbers.items()]
    paths += [
        (place, program.captures.path(index))
        for index, (kind, holder, _, value) in enumerate(entries)
        if kind == "listed" or (type(value) is str and type(entries[holder].value) is dict)
        if (place := recorder.place_of_capture(index)) is not None
    ]
    digest, portable, _ = fingerprint(recorder.values, loose, reads)
    manifest = Manifest(
        name,
        program.entry,
        reads,
        digest,
        result,
        program.views,
        outside_values,
        loose,
        paths,
        exceptions,
        callouts,
        forms,
        sorted(program.strings),
        written,
        portable,
    )
    return manifest, recorder.values


def encode(thing: Any, recorder: Recorder | None = None) -> Any:
    """A type, or a field of one, as JSON. Without a recorder, other objects are left out."""
    cls = type(thing)
    if isinstance(thing, Type):
        return ["type", cls.__name__, thing.encode(lambda field: encode(field, recorder))]
    if thing is UNBOUND:
        return ["unbound"]
    if cls is tuple:
        return ["tuple", [encode(item, recorder) for item in thing]]
    if cls in (str, bool, type(None)) or (cls is int and thing.bit_length() <= 1024):
        return ["literal", thing]
    if cls in SCALARS and cls is not int:
        return ["number", encode(SCALARS[cls]), np.asarray(thing).tobytes().hex()]
    if isinstance(thing, np.dtype) and thing in DTYPES.values():
        return ["dtype", thing.name]
    return ["object", None if recorder is None else recorder.place(thing)]


def decode(encoded: Any, values: Sequence[Any]) -> Any:
    match encoded:
        case ["type", name, fields]:
            if name not in Type.by_name:
                lazy.load(lazy.RECORDS)
            return Type.by_name[name](*(decode(field, values) for field in fields))
        case ["tuple", items]:
            return tuple(decode(item, values) for item in items)
        case ["unbound"]:
            return UNBOUND
        case ["literal", value]:
            return value
        case ["number", scalar, digits]:
            type = decode(scalar, values)
            number = np.frombuffer(bytes.fromhex(digits), type.dtype)[0]
            return number.item() if type.python else number
        case ["dtype", name]:
            return np.dtype(name)
    return values[encoded[1]]
