"""The records behind boxes, and the tables by which boxes and Python's objects are converted."""

from __future__ import annotations

import enum

from pydsl.runtime.steps import PlanStep
from pydsl.runtime.words import WORD, Struct, Words, inline

HEADER = 4 * WORD
GRAIN = 16
SMALL = 1 << 10


class BoxLayout(Struct):
    """What the library must know of a box. It has the properties of a `py.new_box`."""

    size: int
    stride: int
    in_fields: int
    in_items: int
    references: Words = inline(1)
    """That many offsets in the fields, and then in an item. An odd one is 1 past a memref."""


class Box(Struct, start=-HEADER):
    """The address of a box's fields. Those from `length` on exist only if it has items."""

    references: int
    layout: BoxLayout
    origin: int
    """The Python object that it stands for, if there is one yet. In a dead box, the next such."""
    size: int
    """Of its block, which has the header, the fields and perhaps the first items."""
    length: int
    capacity: int
    items: int
    area: int
    """The start of the memory that holds the items, before which some may have been removed."""


class Arena(Struct):
    """Where the blocks of up to `SMALL` bytes come from."""

    next: int
    end: int
    chunk: int
    """The size of the latest chunk, whose unused part lies between the two."""
    latest: Box
    """The last box made, if boxes are verified."""
    free: Words = inline(SMALL // GRAIN + 1)


class View(Struct):
    """The leaves of a string."""

    box: Box
    start: int
    length: int


class CodecKind(enum.IntEnum):
    CONSTANT = 0
    """The object `subject`."""
    INT = enum.auto()
    FLOAT = enum.auto()
    NUMBER = enum.auto()
    """Any other, of `size` bytes, which `step` converts."""
    ARRAY = enum.auto()
    """`step` reads it, and `make` makes it. Unless `tag` is negative, the flag there says whether
    it is writable."""
    TUPLE = enum.auto()
    CONVERT = enum.auto()
    """The one part converts what `subject` gives for the object, and `make` undoes that."""
    CHOICE = enum.auto()
    """The part whose number is in the byte at `offset`."""
    BOX = enum.auto()
    """`subject` is its `BoxCodec`."""
    STRING = enum.auto()
    """A `View` of items of `size` bytes. `subject` is the layout of its box."""


class Codec(Struct):
    """How an object of class `cls` becomes the leaves at `offset` in a record, and back."""

    kind: int
    cls: int
    offset: int
    size: int
    subject: int
    make: int
    tag: int
    step: PlanStep
    count: int
    parts: Words


class Attribute(Struct):
    """A field of an instance. It is copied in only if it is loaded, and back only if assigned."""

    name: int
    is_slot: int
    is_loaded: int
    is_assigned: int


class BoxCodec(Struct):
    """How an object becomes a box, and back. The callables are those of a `Family`."""

    layout: BoxLayout
    contents: int
    """Null if the object itself is the only column."""
    blank: int
    """Null if the object cannot change, and `fill` makes it."""
    fill: int
    """Null for a list."""
    is_written: int
    is_hashed: int
    fields: int
    columns: int
    parts: Words
    """The codecs of that many fields, and then of the columns."""
    deleted: int
    """Unless negative, the offset of the flag of an item that does not count."""
    unset: int
    """For an instance, what stands for an attribute that it lacks. Otherwise null."""
    attributes: Attribute
    """For an instance, one for each field."""


class Boundary(Struct):
    """The words of a call that hold boxes. Each list has pairs: a word's number, and a `Codec`.

    An argument without a codec is an object that no box may stand for.
    """

    inputs: int
    arguments: Words
    outputs: int
    results: Words
