"""Blocks and regions. A block is a doubly linked list, so inserting an op takes constant time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from ir import builder
from ir.location import UNKNOWN, Location
from ir.traits import TERMINATOR
from ir.types import Type
from ir.values import BlockArgument, Value

if TYPE_CHECKING:
    from ir.core import Op


class Block:
    """A list of ops, with arguments. Iterating allows the current op to be erased or moved."""

    __slots__ = ("_is_ordered", "arguments", "first", "last", "parent")

    def __init__(self, types: Iterable[Type] = ()) -> None:
        self.arguments = [BlockArgument(self, i, type) for i, type in enumerate(types)]
        self.first: Op | None = None
        self.last: Op | None = None
        self.parent: Region | None = None
        self._is_ordered = True

    def __iter__(self) -> Iterator[Op]:
        op = self.first
        while op is not None:
            following = op.next
            yield op
            # If the following op was erased or moved meanwhile, go on from the current one.
            op = following if following is None or following.parent is self else op.next

    def __reversed__(self) -> Iterator[Op]:
        op = self.last
        while op is not None:
            preceding = op.prev
            yield op
            op = preceding if preceding is None or preceding.parent is self else op.prev

    @property
    def parent_op(self) -> Op | None:
        return None if self.parent is None else self.parent.parent

    @property
    def terminator(self) -> Op | None:
        last = self.last
        return last if last is not None and last.traits & TERMINATOR else None

    @property
    def successors(self) -> tuple[Block, ...]:
        return () if self.last is None else self.last.successors

    def add_argument(self, type: Type, location: Location = UNKNOWN) -> BlockArgument:
        argument = BlockArgument(self, len(self.arguments), type, location)
        self.arguments.append(argument)
        return argument

    def erase_arguments(self, indices: Iterable[int]) -> None:
        gone = set(indices)
        self.set_arguments([value for value in self.arguments if value.index not in gone])

    def set_arguments(self, arguments: Iterable[BlockArgument]) -> None:
        """Adopt these arguments, in this order."""
        self.arguments = list(arguments)
        for index, argument in enumerate(self.arguments):
            argument.owner, argument.index = self, index

    def insert(self, op: Op, anchor: Op | None = None) -> None:
        """Put a detached op before `anchor`, or at the end."""
        if op.parent is not None:
            raise op.error("is already in a block")
        previous = self.last if anchor is None else anchor.prev
        op.parent, op.prev, op.next = self, previous, anchor
        if previous is None:
            self.first = op
        else:
            previous.next = op
        if anchor is None:
            self.last = op
        else:
            anchor.prev = op
        if self._is_ordered:
            self._place(op)

    def _place(self, op: Op) -> None:
        """Number a new op between its neighbours, or leave the block to be renumbered."""
        if op.prev is None or op.next is None:
            self._is_ordered = op.prev is op.next
            return
        op._order = (op.prev._order + op.next._order) / 2
        self._is_ordered = op.prev._order < op._order < op.next._order

    def _renumber(self) -> None:
        for order, op in enumerate(self):
            op._order = order
        self._is_ordered = True

    def append(self, op: Op) -> None:
        self.insert(op)

    def split_before(self, op: Op) -> Block:
        """Move `op` and all after it to a new block, which is in no region yet."""
        tail = Block()
        moving: Op | None = op
        while moving is not None:
            following = moving.next
            tail.insert(moving.detach())
            moving = following
        return tail

    def inline_before(self, anchor: Op, arguments: Sequence[Value] = ()) -> None:
        """Move all ops before `anchor`, with `arguments` in place of the block's own."""
        for old, new in zip(self.arguments, arguments, strict=True):
            old.replace_uses(new)
        for op in self:
            op.move_before(anchor)

    def walk(self) -> Iterator[Op]:
        for op in self:
            yield from op.walk()

    def __enter__(self) -> Block:
        """Build at the end of the block, before its terminator if it has one."""
        builder.InsertionPoint(self, self.terminator).__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        point = builder.current.get()
        if point is not None:
            point.__exit__()


class Region:
    """A list of blocks, of which the first is the entry."""

    __slots__ = ("blocks", "parent")

    def __init__(self, blocks: Iterable[Block] = ()) -> None:
        self.parent: Op | None = None
        self.set_blocks(blocks)

    @property
    def entry(self) -> Block:
        return self.blocks[0]

    def append(self, block: Block) -> Block:
        block.parent = self
        self.blocks.append(block)
        return block

    def add_block(self, types: Iterable[Type] = ()) -> Block:
        return self.append(Block(types))

    def set_blocks(self, blocks: Iterable[Block]) -> None:
        """Adopt these blocks, in this order."""
        self.blocks = list(blocks)
        for block in self.blocks:
            block.parent = self

    def take(self) -> Region:
        """Move the blocks to a new region, for use in another op."""
        blocks, self.blocks = self.blocks, []
        return Region(blocks)

    def walk(self) -> Iterator[Op]:
        for block in self.blocks:
            yield from block.walk()

    def __enter__(self) -> Block:
        """Build in the entry block, which is made if there is none."""
        return (self.entry if self.blocks else self.add_block()).__enter__()

    def __exit__(self, *_: object) -> None:
        self.entry.__exit__()
