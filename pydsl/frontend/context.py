"""The state of the translation under way, for rules to reach without passing it around."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from dialects import arith
from dialects.arith.constants import number_attribute
from dialects.arith.intervals import Interval
from ir import builder
from ir.core import Block, Op, Value
from ir.location import UNKNOWN, Location
from ir.rewrite import build_folded
from ir.traits import CONSTANT
from ir.types import Type
from pydsl.frontend.varying import OutsideNumbers
from pydsl.language.options import Options

Caller = Callable[[Any, tuple[Any, ...], dict[str, Any]], Any]


class Form(NamedTuple):
    """What a translation has to do with tensors."""

    on_tensors: bool
    """Its memrefs will become tensors, so nothing may depend on strides."""
    has_tensors: bool
    """The kernel has a `Tensor` parameter."""


class BuildContext:
    """One function being built."""

    def __init__(self, options: Options, numbers: OutsideNumbers, form: Form) -> None:
        self.options = options
        self.numbers = numbers
        self.captures = numbers.captures
        self.on_tensors, self.has_tensors = form
        self.checked_frame: object = None
        """The frame whose present call is checked for floating-point faults as a whole."""
        self.checks_library = False
        """Set while the steps of a library function are checked for faults, as a user's are."""
        self.inlines_calls = False
        """Set for a draft that is built to see what the functions that it calls do."""
        self.takes_common_types = False
        """Set for a draft that shows the types of a call if no union in it is split."""
        self.can_catch = True
        """False where a `try` that the user did not write would have the kernel refused."""
        self.caller: Caller
        self.outside_value: Callable[[int], Any]
        """Gives the function's trailing argument for the array or number that a capture found."""
        self.body_of: Callable[[str], Block | None]
        """Finds the function with a symbol, if that has been compiled."""
        self.bindings: dict[tuple[Location, str], str]
        self.bounds: dict[Value, Interval] = {}
        self.payloads: set[Block] = set()
        """The bodies of linalg ops, whose values differ from one element to the next."""
        self.views: set[Value] = set()
        """The arrays that are sure to be other objects than their bases."""
        self.written: list[bool | Value] = []
        """For each write to an array so far, the flag that says whether it is writable."""
        self.exposed: dict[Value, Value] = {}
        """For each address that has been taken as an int, the buffer that it points into."""
        self.not_one: set[Value] = set()
        self.loads: list[tuple[Any, Hashable]] | None = None
        """While an iterator is being suspended, the frame and the key of each variable it reads."""
        self.watchers: list[Callable[[Any, Hashable, Any], None]] = []
        """For each open `py.try`, what is told the frame, key and value of an assignment."""
        self.known: dict[Hashable, Any] = {}
        """What holds from here to the end of the open blocks."""
        self.open_blocks: dict[Block, list[Hashable]] = {}
        """The blocks being built, each with the keys of `known` that end with it."""

    def learn(self, key: Hashable, fact: Any) -> None:
        """Record a fact for the rest of the block being built, if that is an open one."""
        point = builder.current.get()
        if point is not None and point.block in self.open_blocks and key not in self.known:
            self.known[key] = fact
            self.open_blocks[point.block].append(key)


active: ContextVar[BuildContext] = ContextVar("front end")
current = active.get
declared_symbols: ContextVar[dict[str, Op]] = ContextVar("declared symbols")
"""The functions and globals that intrinsics have built, by name."""


def call(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Compile a call, as if the user had written it: `call(operator.add, a, b)`."""
    return current().caller(function, args, kwargs)


def location() -> Location:
    point = builder.current.get()
    return UNKNOWN if point is None or point.location is None else point.location


@contextmanager
def inside(block: Block) -> Iterator[Block]:
    """Build at the end of a block, within which `pure` may reuse values."""
    context = current()
    context.open_blocks[block] = []
    try:
        with builder.at_end(block):
            yield block
    finally:
        for key in context.open_blocks.pop(block):
            del context.known[key]


def is_visible(value: Value) -> bool:
    """Whether a value is sure to be usable at the insertion point."""
    return value.block in current().open_blocks


def is_defined_after(value: Value, other: Value) -> bool:
    """Whether an op's result is sure to come later than another value. Both are in scope."""
    op, definition = value.owner, other.owner
    if value.block is other.block:
        return isinstance(op, Op) and (not isinstance(definition, Op) or definition.is_before(op))
    blocks: list[Block | None] = list(current().open_blocks)
    is_open = value.block in blocks and other.block in blocks
    return is_open and blocks.index(other.block) < blocks.index(value.block)


def pure(op: Op) -> Value:
    """The result of an effect-free op just built, folded, or else shared with an equal one.

    Sharing is what lets two extents be recognised as the same.
    """
    value = build_folded(op)
    owner = value.owner
    if owner is not op and not (isinstance(owner, Op) and owner.traits & CONSTANT):
        return value
    context = current()
    key = (type(owner), owner.operands, value.type, *owner.properties.values())
    earlier: Value | None = context.known.get(key)
    if earlier is None:
        context.learn(key, value)
        return value
    if owner is op:
        op.erase()
    return earlier


def constant(value: Any, type: Type) -> Value:
    """A shared constant of an integer, index or float type."""
    attribute = number_attribute(value, type)
    known: Value | None = current().known.get((arith.Constant, (), type, attribute))
    return known or pure(arith.Constant(attribute))
