"""The instructions of the native dispatcher, which `plans` writes and `library.calls` follows."""

from __future__ import annotations

import enum

from pydsl.runtime.words import Struct, Words, inline, shared


class StepKind(enum.IntEnum):
    END = 0

    # Guards: what the kernel read from outside is still `subject`.
    ITEM = enum.auto()
    """In dict `holder`, under `key`; a null subject means that there is no such item.

    `mask` is a `DictVersion`. With `flags`, `count` is its last number with which the guard held.
    """
    MEMBER = enum.auto()
    """At address `key`, in a cell or a function."""
    CONTEXT = enum.auto()
    """Context variable `holder` has the value at address `key`, or one that `subject` accepts."""

    # Where the next step finds its object.
    ARGUMENT = enum.auto()
    """At position `count`."""
    GIVEN = enum.auto()
    """The *operand*: `subject`, or if that is null, what is in register `count`."""
    ATTRIBUTE = enum.auto()
    """The one named `key`."""
    CONVERT = enum.auto()
    """The result of calling `subject`. Among results, on what the next step makes."""

    # Objects of class `holder`, read into words or made from them.
    CONSTANT = enum.auto()
    """The operand."""
    HOLD = enum.auto()
    """Any, which goes into register `count`. With a `mask`, no earlier register may have it."""
    EQUAL = enum.auto()
    BOOL = enum.auto()
    INT = enum.auto()
    FLOAT = enum.auto()
    COMPLEX = enum.auto()
    SCALAR = enum.auto()
    """A NumPy scalar of dtype `subject` and `size` bytes."""
    ARRAY = enum.auto()
    """Of dtype `subject` and rank `count`, with `flags` under `mask` and the extents at `key`.

    Among results, a `mask` means that one more word says whether the array is writable,
    and `rows` that it is a new view even if it has the same elements as its base.
    """
    TUPLE = enum.auto()
    """The next `count` steps are its items."""
    TWICE = enum.auto()
    """Both the next step and the one after it read it."""
    OBJECT = enum.auto()
    """Its address, where the plan's `boundary` has a box. Among results, null is `subject`."""
    STRING = enum.auto()
    """A view of items of `size` bytes. An argument is left to the plan's `boundary`. A result of
    Python's becomes a box of layout `subject`, through the function at `key`."""

    SAME = enum.auto()
    """The argument words numbered `count` and `size` are equal."""


class Overlap(enum.IntEnum):
    """What an array that a call writes may share with its others. Each case has its own code."""

    NONE = 0
    ADDRESSES = 1
    FILE = 2
    """Bytes of a file that is mapped twice, which no comparison of addresses shows."""


ANY_EXTENT = -1
NOT_ONE = -2
ANY_ROWS = -1

C_CONTIGUOUS = 0x1
F_CONTIGUOUS = 0x2
OWNS_DATA = 0x4
WRITABLE = 0x400


DICT_COUNTERS = 61
"""Where dicts have no versions of their own, they share this many, by their addresses."""


class DictVersion(Struct):
    """Changes whenever a dict does. It fills a cache line."""

    number: int = shared()
    padding: Words = inline(7)


class PlanStep(Struct):
    kind: int
    holder: int
    subject: int
    key: Words
    count: int
    size: int
    mask: int
    flags: int
    rows: int
    """For an array that is not contiguous: whether its last axis has unit stride, or `ANY_ROWS`."""
    grain: int
    """If not 0, the memref has an array's bytes, with one more axis. This divides its strides."""


class Callout(Struct):
    """How running code calls Python."""

    held: int
    steps: PlanStep = inline(1)
    """Those that make the function's result from the arguments, and then those that read it."""


class CallPlan(Struct):
    """How to serve one form of call with one version of a kernel."""

    positional: int
    keywords: int
    """A tuple of names, or null."""
    arguments: PlanStep
    results: PlanStep
    argument_words: int
    result_words: int
    arrays: int
    written: Words
    """For each array among the arguments, whether the kernel may write to it."""
    held: int
    """The most objects that a call has to keep alive."""
    registers: int
    callouts: Words
    boundary: int
    """A `Boundary`, if the call takes or gives boxes. The next two functions convert those."""
    read_boxes: int
    write_boxes: int
    host: int
    threads: int
    load: int
    """A Python function from the index of an entry to its address, or to 0 to decline the call."""
    entries: Words = inline(len(Overlap))
    """The code for each `Overlap`, or null until loaded."""
