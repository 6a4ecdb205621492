"""Which memory an op reads and writes, and the views through which it does so."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from dialects import func, memref, py
from ir.analysis.polynomials import Polynomial
from ir.core import Op, Value
from ir.interfaces import Access, MemoryEffects, RegionBranch, ViewLike
from ir.traits import NO_EFFECTS, RECURSIVE_EFFECTS, TERMINATOR
from ir.types import MemRefType, UnrankedMemRefType

_READ, _READ_WRITE = (Access.READ,), (Access.READ, Access.WRITE)


class BufferAccess(NamedTuple):
    """What an op does with one of its memref operands."""

    op: Op
    buffer: Value | None
    """None stands for all that no operand names: other memory, and the outside world."""
    kinds: Collection[Access]
    """Empty if the op only needs the buffer's shape."""
    subscripts: Sequence[Polynomial[Value]] | None = None
    """The one element that is accessed, once `Slices.resolve` has found it."""

    @property
    def writes(self) -> bool:
        return Access.WRITE in self.kinds

    @property
    def indices(self) -> Sequence[Value]:
        """The op's own indices, of an element or of the start of a vector."""
        return getattr(self.op, "indices", ())

    @property
    def is_scalar(self) -> bool:
        """Whether it is a plain load or store of the element at `indices`."""
        return isinstance(self.op, memref.Load | memref.Store) and self.op.memref is self.buffer


def is_buffer(value: Value) -> bool:
    return isinstance(value.type, MemRefType | UnrankedMemRefType)


def buffers(values: Iterable[Value]) -> list[Value]:
    return [value for value in values if is_buffer(value)]


def accesses_of(op: Op, written: Mapping[str, Collection[int]] = {}) -> list[BufferAccess]:
    """The accesses of an op itself, without those of the ops inside it.

    `written` has, for some functions, the positions of the arguments that they may write;
    `Aliases.accesses` supplies it. An op that declares no effects may do anything.
    """
    if op.traits & NO_EFFECTS:
        return []
    only_forwards = op.traits & TERMINATOR or RegionBranch.of(op)
    operands = [] if only_forwards else buffers(op.operands)
    anything = BufferAccess(op, None, _READ_WRITE)
    if (raising := py.MayRaise.of(op)) is not None and raising.is_isolated():
        found = [BufferAccess(op, buffer, _READ) for buffer in operands]
        return found if py.Check.of(op) else [*found, anything]
    if (declared := MemoryEffects.of(op)) is None:
        targets = operands
        if isinstance(op, func.Call) and op.callee in written:
            targets = [op.operands[position] for position in written[op.callee]]
        found = [BufferAccess(op, b, _READ_WRITE if b in targets else _READ) for b in operands]
        return found if op.traits & RECURSIVE_EFFECTS else [*found, anything]
    effects = [effect for effect in declared.effects() if effect.on not in op.results]
    found = [BufferAccess(op, b, {k for k, on in effects if on in (b, None)}) for b in operands]
    elsewhere = {kind for kind, on in effects if on not in operands}
    return [*found, BufferAccess(op, None, elsewhere)] if elsewhere else found


def view_chain(buffer: Value, through: tuple[type, ...] = (Op,)) -> Iterator[Value]:
    """A buffer, the one that it is a view of, and so on, while the views are of these classes."""
    yield buffer
    while isinstance(buffer.owner, through) and (view := ViewLike.of(buffer.owner)) is not None:
        yield (buffer := view.view_source())


def origin(buffer: Value, through: tuple[type, ...] = (Op,)) -> Value:
    """The last of `view_chain`."""
    *_, first = view_chain(buffer, through)
    return first


def accessors(buffer: Value) -> Iterator[Op]:
    """The ops that use a buffer or its views, other than to make views and ask for extents."""
    pending = [buffer]
    while pending:
        source = pending.pop()
        for user in source.users:
            if (view := ViewLike.of(user)) is not None and view.view_source() is source:
                pending.append(user.results[0])
            elif not isinstance(user, memref.Dim):
                yield user


def keeps_no_reference(op: Op) -> bool:
    """Whether the buffers that an op is given can be reached in no new way once it has run."""
    if isinstance(op, func.Call):
        return not buffers(op.results) and not any(map(py.is_box, (*op.operands, *op.results)))
    if isinstance(op, memref.Store | py.BoxStore):
        return not is_buffer(op.value)
    if py.reaches_any_memory(op):
        return False
    if isinstance(op, memref.Dealloc | py.Retain) or op.has(TERMINATOR) or buffers(op.results):
        return False
    return MemoryEffects.of(op) is not None or isinstance(op, memref.ExtractAlignedPointerAsIndex)
