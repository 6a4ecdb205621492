"""Which memory a memref may refer to, and which of its arguments a function may write."""

from __future__ import annotations

import functools
from collections.abc import Container, Iterable, Iterator

from dialects import func, memref, py, scf
from dialects.analysis.accesses import BufferAccess, accesses_of, buffers, origin
from dialects.analysis.order import ancestor_in
from dialects.hints import NOALIAS, READ_ONLY
from dialects.py.attributes import DISJOINT, FOREIGN, OPAQUE, ROUTINE
from ir import traits
from ir.builtin import UnrealizedCast
from ir.core import Block, BlockArgument, Op, Value, used_from_above
from ir.interfaces import Branch, RegionBranch, ViewLike
from ir.types import MemRefType, UnrankedMemRefType

Root = Op | BlockArgument | str | None
"""An op that allocates (a call too), a function's argument, a global's name, or None for any."""


class Aliases:
    """Alias analysis of one module. It survives new ops, but not a change to a memref's uses."""

    def __init__(self, module: Op, fresh: Container[str] = ()) -> None:
        """`fresh` names functions that are known to return only memory that they allocate."""
        self._fresh = fresh
        functions = [op for op in module.children() if isinstance(op, func.Func)]
        self.functions = {function.sym_name: function for function in functions}
        self._roots: dict[Value, frozenset[Root]] = {}
        self._summarizing: set[func.Func] = set()

    def roots(self, buffer: Value) -> frozenset[Root]:
        """Where the memory may come from, seen through views, regions, branches and calls."""
        if buffer not in self._roots:
            found: set[Root] = set()
            seen, pending = {buffer}, [buffer]
            while pending:
                value = pending.pop()
                if value in self._roots:
                    found |= self._roots[value]
                    continue
                for source in self._sources(value, found):
                    if source not in seen:
                        seen.add(source)
                        pending.append(source)
            self._roots[buffer] = frozenset(found)
        return self._roots[buffer]

    def may_conflict(self, first: Value, second: Value) -> bool:
        """Whether a write through one of two memrefs may be seen through the other."""
        others = self.roots(second)
        return any(_may_alias(a, b) for a in self.roots(first) for b in others)

    def may_share(self, first: Value, second: Value) -> bool:
        """Like `may_conflict`, for two memrefs that are both visible at one op."""
        a, b = origin(first), origin(second)
        if a is not b and (_is_newer(a, b) or _is_newer(b, a) or self._take_turns(a, b)):
            return False
        return self.may_conflict(a, b)

    def _take_turns(self, first: Value, second: Value) -> bool:
        """Whether a loop carries two memrefs that start apart, and then only swap with others."""
        loop = first.owner.parent_op if isinstance(first.owner, Block) else None
        if not isinstance(loop, scf.For):
            return False
        seen = set()
        while (first, second) not in seen:
            seen.add((first, second))
            if first is second or first not in loop.carried or second not in loop.carried:
                return False
            places = first.index - 1, second.index - 1
            if self.may_share(*(loop.inits[place] for place in places)):
                return False
            first, second = (loop.yielded[place] for place in places)
        return True

    def is_local(self, buffer: Value) -> bool:
        """Whether nobody can see what was written to the memory, once an op has raised.

        It must have been allocated during this call of the function, and outlive no `py.try`
        that writes to it. What a callee is given is never local there.
        """
        roots = self.roots(buffer)
        is_own = all(isinstance(root, Op) for root in roots) and not self.boxes_arrays
        return is_own and roots.isdisjoint(self._outliving_try)

    @functools.cached_property
    def boxes_arrays(self) -> bool:
        """Whether a box may hold an array, which any function may then reach through it."""
        ops = (op for function in self.functions.values() for op in function.walk())
        return any(buffers((*op.operands, *op.results)) for op in ops if isinstance(op, py.BoxOp))

    @functools.cached_property
    def _outliving_try(self) -> set[Root]:
        """The memory that may be read after an exception, and written before it in a `py.try`."""

        def roots_of(values: Iterable[Value]) -> set[Root]:
            return {root for value in buffers(values) for root in self.roots(value)}

        found: set[Root] = set()
        for region in (op for each in self.functions.values() for op in each.find(py.Try)):
            written = roots_of(b for op in region.walk() for b in self.written_operands(op))
            saved = [op.value for op in region.find(py.Exchange)]
            found |= written & roots_of([*used_from_above(region), *saved])
        return found

    def may_overlap_itself(self, buffer: Value) -> bool:
        """Whether two indices of a memref that is written may name the same element."""
        if isinstance(buffer.type, MemRefType) and buffer.type.layout is None:
            return False
        return not all(isinstance(root, Op) or _is_disjoint(root) for root in self.roots(buffer))

    def accesses(self, op: Op) -> list[BufferAccess]:
        """The accesses of an op itself. A call writes only what its callee may write."""
        return accesses_of(op, self._written if isinstance(op, func.Call) else {})

    def written_operands(self, op: Op) -> list[Value]:
        """The memrefs that an op itself may write through."""
        return _targets(self.accesses(op))

    def written_arguments(self, function: func.Func) -> set[int]:
        """The positions of the arguments that a function, or one that it calls, may write."""
        return self._written[function.sym_name]

    def sees_all_of(self, call: func.Call) -> bool:
        """Whether a call reaches no memory of the caller's except through its operands."""
        callee = self.functions.get(call.callee)
        if callee is None or OPAQUE in callee.attributes:
            return False
        if not callee.body.blocks:
            return not {ROUTINE, FOREIGN}.isdisjoint(callee.attributes)
        return not (self.has_opaque_calls or self._shares_memory)

    @functools.cached_property
    def has_opaque_calls(self) -> bool:
        """Whether the module calls code that may reach memory without being given it."""
        ops = (op for function in self.functions.values() for op in function.walk())
        return any(OPAQUE in op.attributes or py.reaches_any_memory(op) for op in ops)

    @functools.cached_property
    def _shares_memory(self) -> bool:
        """Whether some function gets hold of a memref other than by making it or being given it."""
        ops = (op for function in self.functions.values() for op in function.walk())
        sources = (
            op for op in ops if isinstance(op, memref.GetGlobal | memref.Load | UnrealizedCast)
        )
        return self.boxes_arrays or any(
            isinstance(root, str | None)
            for op in sources
            for value in buffers(op.results)
            for root in self.roots(value)
        )

    def _sources(self, value: Value, found: set[Root]) -> Iterable[Value]:
        """The values whose memory this one may share. A root goes into `found` instead."""
        op = value.owner
        if isinstance(op, Block):
            return self._incoming(value, op, found)
        if (view := ViewLike.of(op)) is not None:
            return [view.view_source()]
        if isinstance(op, memref.Allocation | memref.Realloc):
            found.add(op)
        elif isinstance(op, py.Exchange):
            return [peer.value for peer in op.peers()]
        elif isinstance(op, memref.GetGlobal):
            found.add(op.symbol)
        elif isinstance(op, func.Call):
            return self._returned(op, value.index, found)
        elif (raising := py.MayRaise.of(op)) is not None and raising.is_isolated():
            found.add(op)
        elif (branch := RegionBranch.of(op)) is not None:
            return _flowing_into(value, branch)
        elif op.traits & traits.NO_EFFECTS or isinstance(op, UnrealizedCast):
            if op.operands and not buffers(op.operands):
                found.add(None)
            return buffers(op.operands)
        else:
            found.add(None)
        return ()

    def _incoming(self, argument: Value, block: Block, found: set[Root]) -> Iterable[Value]:
        assert block.parent is not None and isinstance(argument, BlockArgument)
        if block is not block.parent.entry:
            return [
                branch.successor_operands(index)[argument.index]
                for source in block.parent.blocks
                for index, target in enumerate(source.successors)
                if target is block and (branch := Branch.of(source.last)) is not None
            ]
        if (holder := RegionBranch.of(block.parent_op)) is not None:
            return _flowing_into(argument, holder)
        found.add(argument if isinstance(block.parent_op, func.Func) else None)
        return ()

    def _returned(self, call: func.Call, position: int, found: set[Root]) -> Iterable[Value]:
        if call.callee in self._fresh:
            found.add(call)
            return ()
        callee = self.functions.get(call.callee)
        if callee is None or not callee.body.blocks or callee in self._summarizing:
            found.update([call] if callee and ROUTINE in callee.attributes else [None])
            return buffers(call.operands)
        self._summarizing.add(callee)
        exits = [block.last for block in callee.body.blocks if isinstance(block.last, func.Return)]
        roots = {root for last in exits for root in self.roots(last.operands[position])}
        self._summarizing.remove(callee)
        passed = [root for root in roots if isinstance(root, BlockArgument)]
        found.update(call if isinstance(root, Op) else root for root in roots.difference(passed))
        return [call.operands[argument.index] for argument in passed]

    @functools.cached_property
    def _written(self) -> dict[str, set[int]]:
        written = {name: _declared_writes(f) for name, f in self.functions.items()}
        ops = {name: list(function.body.walk()) for name, function in self.functions.items()}
        changed = True
        while changed:
            changed = False
            for name, function in self.functions.items():
                count = len(written[name])
                for op in ops[name]:
                    for buffer in _targets(accesses_of(op, written)):
                        written[name].update(self._arguments_behind(buffer, function))
                # Only a call can write more the next time round.
                ops[name] = [op for op in ops[name] if isinstance(op, func.Call)]
                changed |= len(written[name]) > count
        return written

    def _arguments_behind(self, buffer: Value, function: func.Func) -> Iterator[int]:
        for root in self.roots(buffer):
            if root is None:
                yield from (argument.index for argument in buffers(function.arguments))
            elif isinstance(root, BlockArgument):
                yield root.index


def _targets(accesses: Iterable[BufferAccess]) -> list[Value]:
    return [access.buffer for access in accesses if access.writes and access.buffer is not None]


def _declared_writes(function: func.Func) -> set[int]:
    if function.body.blocks:
        return set()
    return {
        position
        for position, type in enumerate(function.function_type.inputs)
        if isinstance(type, MemRefType | UnrankedMemRefType)
        and not (function.arg_attrs and READ_ONLY in function.arg_attrs[position])
    }


def _flowing_into(value: Value, branch: RegionBranch) -> list[Value]:
    return [
        source
        for flow in branch.flows()
        for source, target in zip(flow.values, flow.into, strict=False)
        if target is value
    ]


def _is_disjoint(root: Root) -> bool:
    function = root.owner.parent_op if isinstance(root, BlockArgument) else None
    return function is not None and DISJOINT in function.attributes


def _is_noalias(root: Root) -> bool:
    """Whether no write to this memory, or to another root's, can be seen through both."""
    if not isinstance(root, BlockArgument):
        return isinstance(root, Op)
    function = root.owner.parent_op
    attributes = function.arg_attrs if isinstance(function, func.Func) else None
    return _is_disjoint(root) or (attributes is not None and NOALIAS in attributes[root.index])


def _may_alias(first: Root, second: Root) -> bool:
    if first is None or second is None or first == second:
        return True
    if isinstance(first, str) and isinstance(second, str):
        return False
    return not (_is_noalias(first) or _is_noalias(second))


def _is_newer(buffer: Value, other: Value) -> bool:
    """Whether a buffer is allocated when the other value already exists."""
    allocation, earlier = buffer.owner, other.owner
    if not isinstance(allocation, memref.Allocation):
        return False
    ancestor = ancestor_in(other.block, allocation)
    return ancestor is not None and (not isinstance(earlier, Op) or earlier.is_before(ancestor))
