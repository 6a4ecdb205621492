"""Operations, along with the values, blocks and regions that they are made of.

Inserting, erasing and replacing an op take constant time apart from its uses. No walk recurses.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

from ir import builder
from ir.attributes import Attribute
from ir.blocks import Block as Block
from ir.blocks import Region as Region
from ir.definition import Definition, OpMeta, Properties
from ir.errors import IRError
from ir.location import UNKNOWN, Location
from ir.traits import CONSTANT
from ir.types import Type
from ir.values import BlockArgument as BlockArgument
from ir.values import OpResult as OpResult
from ir.values import Value as Value

if TYPE_CHECKING:
    from ir.text.parser import Parser
    from ir.text.printer import Printer

OpT = TypeVar("OpT", bound="Op")

# Maps of attributes are never changed in place, so ops can share them.
NO_ATTRIBUTES: Properties = {}

hooks: dict[str, Callable[..., Any]] = {}
"""Filled by the text layer and the verifier, which themselves depend on this module."""


Folded = Attribute | Value | Sequence[Attribute | Value] | None


class _OpStorage:
    """An op's storage, kept apart from `Op` so that type checkers do not take it for fields."""

    __slots__ = (
        "_order",
        "attributes",
        "location",
        "next",
        "operands",
        "parent",
        "prev",
        "properties",
        "regions",
        "results",
        "successors",
    )

    name: str
    operands: tuple[Value, ...]
    results: tuple[OpResult, ...]
    properties: Properties
    attributes: Properties
    regions: tuple[Region, ...]
    successors: tuple[Block, ...]
    location: Location
    parent: Block | None
    prev: Op | None
    next: Op | None
    _order: float


class Op(_OpStorage, metaclass=OpMeta):
    """An operation. Subclass it, with a `name`, `traits` and fields, to declare one.

    Change operands through `set_operands` or a field, and the two maps of attributes through
    `set_property` and `set_attribute`.
    """

    definition: ClassVar[Definition]
    traits: ClassVar[int]
    format: ClassVar[str | None] = None
    parents: ClassVar[tuple[str, ...]] = ()
    """The names of the ops that may directly hold this one; empty means any."""
    default_dialect: ClassVar[str] = ""
    """The dialect whose prefix is left out, in custom form, of the ops directly inside."""
    implicit_terminator: ClassVar[str] = ""
    """The name of the op that the `format` leaves out of its regions when it has no operands."""
    result_name: ClassVar[str] = ""
    """What the first result is called in custom form: `"alloc"` gives `%alloc`."""

    # What a declaration may override

    def verify(self) -> None:
        """Raise `self.error(...)` if the op is wrong in a way that its fields do not rule out."""

    def verify_regions(self) -> None:
        """Like `verify`, but runs once the ops inside have been verified."""

    def infer_types(self) -> Sequence[Type]:
        """The result types that the operands and properties imply."""
        return self.definition.result_types(self)

    def populate(self) -> None:
        """Give a newly constructed op the blocks that its empty regions need."""

    def fold(self, constants: Sequence[Attribute | None]) -> Folded:
        """What the results equal, as existing values or attributes, changing nothing.

        `constants` holds each operand's value where that is known.
        """
        return None

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        """Read what follows the op's name. By default, the `format` says how."""
        if cls.format is None:
            raise parser.error(f"'{cls.name}' has no custom form")
        op: Op = hooks["format"](cls).parse(parser)
        return op

    def print(self, printer: Printer) -> None:
        """Write what follows the op's name. By default, the `format` says how."""
        hooks["format"](type(self)).print(printer, self)

    def has_custom_syntax(self) -> bool:
        """If not, the op is printed in generic form."""
        return self.format is not None or type(self).print is not Op.print

    def result_names(self) -> Sequence[str]:
        """What the results are called in custom form; an empty name gives a number."""
        return (self.result_name,) if self.result_name else ()

    def argument_names(self, region: Region) -> Sequence[str]:
        """What the arguments of a region's entry block are called in custom form."""
        return ()

    # Creation

    @classmethod
    def create(
        cls,
        operands: Sequence[Value] = (),
        types: Sequence[Type] = (),
        properties: Properties = NO_ATTRIBUTES,
        attributes: Properties = NO_ATTRIBUTES,
        regions: Sequence[Region] = (),
        successors: Sequence[Block] = (),
        location: Location = UNKNOWN,
    ) -> Self:
        """Make an op from its raw parts, in no block and unchecked."""
        op = cls.__new__(cls)
        op.location = location
        op._link(tuple(operands), properties, tuple(regions), tuple(successors))
        op.attributes = attributes or NO_ATTRIBUTES
        op.add_results(types)
        return op

    def _link(
        self,
        operands: tuple[Value, ...],
        properties: Properties,
        regions: tuple[Region, ...],
        successors: tuple[Block, ...],
    ) -> None:
        self.operands = operands
        self.properties = self.definition.complete(properties)
        self.regions = regions
        self.successors = successors
        self.parent = self.prev = self.next = None
        self._order = 0
        for value in operands:
            value._add_use(self)
        for region in regions:
            region.parent = self

    def _construct(
        self,
        operands: tuple[Value, ...],
        given_types: Sequence[Sequence[Type]],
        properties: Properties,
        regions: tuple[Region | None, ...],
        successors: tuple[Block, ...],
    ) -> None:
        """The part that all generated constructors share."""
        point = builder.current.get()
        location = None if point is None else point.location
        self.location = builder.caller_location() if location is None else location
        for value in operands:
            if not isinstance(value, Value):
                hint = "; pass its `.result`" if isinstance(value, Op) else ""
                hint = "; use `arith.constant`" if isinstance(value, int | float) else hint
                if isinstance(value, Type):
                    hint = "; a `result_type` field is a type, and the value is `op.result`"
                raise self.error(f"takes values as operands, not {type(value).__name__}{hint}")
        filled = tuple([region or Region() for region in regions]) if regions else ()
        self._link(operands, properties, filled, successors)
        self.attributes = NO_ATTRIBUTES
        self.results = ()
        try:
            self._add_results(given_types)
            if regions:
                self.populate()
            if location is None:
                # The op is built by hand, so report a mistake now, at the line that made it.
                hooks["verify_fields"](self)
        except Exception:
            self.set_operands(())
            raise
        if point is not None:
            point.insert(self)

    def _add_results(self, given: Sequence[Sequence[Type]]) -> None:
        declared = self.definition.results
        if not declared:
            return
        if not given:
            types = self.infer_types()
        elif len(declared) == 1:
            types = given[0]
        else:
            types = self.definition.result_types(self, given)
        self.add_results(types)

    def add_results(self, types: Sequence[Type]) -> None:
        """Give results to an op that was created without any."""
        if len(types) == 1:
            self.results = (OpResult(self, 0, types[0]),)
        else:
            self.results = tuple([OpResult(self, i, type) for i, type in enumerate(types)])

    def recreate(
        self,
        operands: Sequence[Value],
        types: Sequence[Type],
        regions: Sequence[Region] = (),
        successors: Sequence[Block] = (),
    ) -> Self:
        """A detached op with this one's name, attributes and location, and the parts given."""
        return self.create(
            operands, types, self.properties, self.attributes, regions, successors, self.location
        )

    def clone(self, mapping: dict[Any, Any] | None = None) -> Self:
        """A detached deep copy. `mapping` replaces values and blocks, and gains the new ones."""
        return _clone(self, {} if mapping is None else mapping)

    # Queries

    @property
    def result(self) -> OpResult:
        if len(self.results) != 1:
            raise self.error(f"has {len(self.results)} results, not one")
        return self.results[0]

    @property
    def dialect(self) -> str:
        return self.name.partition(".")[0]

    def has(self, traits: int) -> bool:
        return self.traits & traits == traits

    def structural_key(self) -> Hashable:
        """A key that is equal for ops of one class with the same attributes and types."""
        parts: list[object] = [type(self), id(self.properties), id(self.attributes)]
        parts.append(len(self.operands))
        for value in self.operands + self.results:
            parts.append(value.type)
        return tuple(parts)

    @property
    def parent_op(self) -> Op | None:
        return None if self.parent is None else self.parent.parent_op

    def ancestors(self) -> Iterator[Op]:
        """The ops around this one, innermost first."""
        op = self.parent_op
        while op is not None:
            yield op
            op = op.parent_op

    def enclosing(self, cls: type[OpT]) -> OpT | None:
        return next((op for op in self.ancestors() if isinstance(op, cls)), None)

    def contains(self, inner: Op | Value) -> bool:
        """Whether an op or a value's definition lies inside this op's regions."""
        block = inner.parent if isinstance(inner, Op) else inner.block
        op = None if block is None else block.parent_op
        while op is not None and op is not self:
            op = op.parent_op
        return op is self

    def is_before(self, other: Op) -> bool:
        """Whether this op comes before another of the same block."""
        if self.parent is not None and not self.parent._is_ordered:
            self.parent._renumber()
        return self._order < other._order

    def children(self) -> Iterator[Op]:
        for region in self.regions:
            for block in region.blocks:
                yield from block

    def walk(self) -> Iterator[Op]:
        """This op and all inside it, parents first. The op just yielded may be erased."""
        yield self
        stack = [self.children()]
        while stack:
            for op in stack[-1]:
                yield op
                if op.regions and op.parent is not None:
                    stack.append(op.children())
                    break
            else:
                stack.pop()

    def walk_post(self) -> Iterator[Op]:
        """This op and all inside it, children first. The op just yielded may be erased."""
        stack = [(self, self.children())]
        while stack:
            for op in stack[-1][1]:
                if op.regions:
                    stack.append((op, op.children()))
                    break
                yield op
            else:
                yield stack.pop()[0]

    def find(self, cls: type[OpT]) -> list[OpT]:
        """All ops of a class, here or inside."""
        return [op for op in self.walk() if isinstance(op, cls)]

    def error(self, message: str) -> IRError:
        return IRError(f"'{self.name}' op {message}", self.location)

    # Changes

    def set_operands(self, operands: Iterable[Value]) -> None:
        new = tuple(operands)
        for value in self.operands:
            value._drop_use(self)
        for value in new:
            value._add_use(self)
        self.operands = new

    def set_operand(self, index: int, value: Value) -> None:
        self.operands[index]._drop_use(self)
        value._add_use(self)
        self.operands = (*self.operands[:index], value, *self.operands[index + 1 :])

    def set_property(self, name: str, value: Attribute | None) -> None:
        """Set a property, or with None remove it."""
        self.properties = _updated(self.properties, name, value)

    def set_attribute(self, name: str, value: Attribute | None) -> None:
        """Set a discardable attribute, or with None remove it."""
        self.attributes = _updated(self.attributes, name, value)

    def detach(self) -> Self:
        """Take the op out of its block, keeping its uses."""
        block = self.parent
        if block is not None:
            if self.prev is None:
                block.first = self.next
            else:
                self.prev.next = self.next
            if self.next is None:
                block.last = self.prev
            else:
                self.next.prev = self.prev
            self.parent = self.prev = self.next = None
        return self

    def move_before(self, anchor: Op) -> None:
        if anchor.parent is None:
            raise anchor.error("is in no block")
        if anchor is not self:
            anchor.parent.insert(self.detach(), anchor)

    def move_after(self, anchor: Op) -> None:
        if anchor.parent is None:
            raise anchor.error("is in no block")
        if anchor is not self:
            anchor.parent.insert(self.detach(), anchor.next)

    def erase(self) -> None:
        """Remove the op, whose results must be unused, and all that it holds."""
        for result in self.results:
            if result._users is not None:
                raise self.error(f"cannot be erased: '{result.users[0].name}' still uses it")
        self.discard()

    def discard(self) -> None:
        """Erase the op without checking for uses, when its users are about to be erased too."""
        self.detach()
        for op in list(self.walk()) if self.regions else (self,):
            for value in op.operands:
                value._drop_use(op)
            op.operands = ()
            op.parent = None

    def replace(self, values: Sequence[Value]) -> None:
        """Use `values` for the results everywhere, and erase the op."""
        for old, new in zip(self.results, values, strict=True):
            if new.name is None and isinstance(new, OpResult) and not new.owner.traits & CONSTANT:
                new.name = old.name
            old.replace_uses(new)
        self.erase()

    def __str__(self) -> str:
        return str(hooks["text"](self))

    def __repr__(self) -> str:
        return f"<{self.name} at {self.location}>"


_unregistered: dict[str, type[UnregisteredOp]] = {}


class UnregisteredOp(Op):
    """An op that no loaded dialect declares. Nothing is assumed about it."""

    BARE_PROPERTY: ClassVar[str] = ""
    """The key of its properties when the text gives them as something other than a dictionary."""

    @staticmethod
    def named(name: str) -> type[UnregisteredOp]:
        """The class that stands for ops of that name."""
        if name not in _unregistered:
            cls: Any = OpMeta("UnregisteredOp", (UnregisteredOp,), {"name": name})
            _unregistered[name] = cls
        return _unregistered[name]


def _updated(old: Properties, name: str, value: Attribute | None) -> Properties:
    if value is None:
        return {key: kept for key, kept in old.items() if key != name}
    return {**old, name: value}


def _clone(root: OpT, mapping: dict[Any, Any]) -> OpT:
    # Operands come last, since graph regions and branches may use a value before its definition.
    pairs = [(root, _clone_shell(root, mapping))]
    for op, _ in pairs:
        for region in op.regions:
            for block in region.blocks:
                for child in block:
                    copy = _clone_shell(child, mapping)
                    mapping[block].insert(copy)
                    pairs.append((child, copy))  # type: ignore[arg-type]
    for op, copy in pairs:
        copy.set_operands([mapping.get(value, value) for value in op.operands])
    return pairs[0][1]


def _clone_shell(op: OpT, mapping: dict[Any, Any]) -> OpT:
    """A copy with empty blocks and no operands."""
    regions = []
    for region in op.regions:
        regions.append(Region())
        for block in region.blocks:
            mapping[block] = regions[-1].add_block()
            for old in block.arguments:
                mapping[old] = mapping[block].add_argument(old.type, old.location)
                mapping[old].name = old.name
    successors = [mapping.get(block, block) for block in op.successors]
    copy = op.recreate((), [result.type for result in op.results], regions, successors)
    for result, new in zip(op.results, copy.results, strict=True):
        mapping[result] = new
        new.name = result.name
    return copy


def clone_ops(ops: Iterable[Op], mapping: dict[Any, Any]) -> None:
    """Copy ops to the current insertion point."""
    for op in ops:
        builder.insert(op.clone(mapping))


def used_from_above(op: Op) -> list[Value]:
    """The values that an op's regions use but do not define, in order of first use."""
    blocks = {block for inner in op.walk() for region in inner.regions for block in region.blocks}
    found: Mapping[Value, None] = {
        value: None
        for inner in op.walk()
        if inner is not op
        for value in inner.operands
        if value.block not in blocks
    }
    return list(found)
