"""Writes to tensors, which are values and cannot change.

A write makes a new tensor, which takes over the old one's name. That is what Python does only if
nothing can see the old one afterwards, under another name or through a view. Each write is marked
as it is emitted, and `resolve_writes` refuses those for which this does not hold.
"""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Iterator

from dialects import func, linalg, scf, tensor, ub
from dialects.py.attributes import FIXED_SHAPES, TENSOR_WRITE
from dialects.shaped.mixed import as_value
from ir import builder
from ir.attributes import UNIT, ArrayAttr, IntegerAttr
from ir.builtin import Module, UnrealizedCast
from ir.core import Block, Op, Value
from ir.interfaces import RegionBranch
from ir.types import TensorType, i64
from pydsl.errors import CompileError
from pydsl.frontend.models import leaf_types
from pydsl.frontend.values import ArrayValue
from pydsl.language.types import ArrayType, Type

_VIEWS = (
    tensor.ExtractSlice,
    tensor.ExpandShape,
    tensor.CollapseShape,
    tensor.Cast,
    linalg.Transpose,
    UnrealizedCast,
)
"""Ops whose result is, in Python, a view of their first operand."""
_NEW_ARRAY = "make a new array instead, as in `x = x + y`"


def overwrite(old: ArrayValue, new: ArrayValue) -> ArrayValue:
    """The array to go on with after a write. A memref has changed in place."""
    if new.value is old.value:
        return old
    op = linalg.copy(new.value, old.value)
    op.set_attribute(TENSOR_WRITE, UNIT)
    return dataclasses.replace(old, value=op.result)


def as_view(source: ArrayValue, computed: ArrayValue) -> ArrayValue:
    """A tensor that is computed from another, where NumPy has a view of it."""
    mark = UnrealizedCast([source.value, computed.value], [computed.value.type])
    return dataclasses.replace(computed, value=mark.result, writable=source.writable)


def mark_same_shapes(loop: Op, carried: Iterable[Type]) -> None:
    numbers, number = [], 0
    for type in carried:
        shape = type.shape if isinstance(type, ArrayType) and type.tensor else [None]
        if all(isinstance(extent, int | Value) for extent in shape):
            numbers.append(IntegerAttr(number, i64))
        number += len(leaf_types(type))
    if numbers:
        loop.set_attribute(FIXED_SHAPES, ArrayAttr(tuple(numbers)))


def read_only_error(write: Op | None = None) -> CompileError:
    return CompileError(
        "cannot write to a `Tensor` argument, which is a read-only value",
        None if write is None else write.location,
        help=f"{_NEW_ARRAY}, or annotate the parameter as `Array[...]`",
    )


def resolve_writes(module: Module) -> None:
    """Check each write, then remove the marks, and the copies, which values do not need."""
    copies = [op for op in module.find(linalg.Copy) if op.results]
    if writes := [op for op in copies if TENSOR_WRITE in op.attributes]:
        owners = _Owners(module)
        for write in writes:
            owners.consume(write.outputs[0], write, write)
    for op in copies:
        with builder.before(op, op.location):
            op.replace([tensor.cast(op.inputs[0], op.result.type)])
    for mark in module.find(UnrealizedCast):
        if _is_tensor(mark.result):
            mark.replace([mark.inputs[1]])
    for loop in module.find(scf.For):
        _update_in_place(loop)
    for poison in module.find(ub.Poison):
        # Upstream cannot bufferize a poison value.
        if isinstance(type := poison.type, TensorType):
            with builder.before(poison, poison.location):
                sizes = [as_value(0) if extent is None else extent for extent in type.shape]
                poison.replace([tensor.empty(sizes, type.element)])


def _update_in_place(loop: scf.For) -> None:
    """Make a loop's carried tensors the destinations of their updates, as upstream requires."""
    numbers = loop.attributes.get(FIXED_SHAPES)
    if not isinstance(numbers, ArrayAttr):
        return
    loop.set_attribute(FIXED_SHAPES, None)
    for number, (old, new) in enumerate(zip(loop.carried, loop.yielded, strict=True)):
        op = new.owner
        if IntegerAttr(number, i64) not in numbers.items or not isinstance(op, linalg.Generic):
            continue
        last = len(op.operands) - 1
        if op.parent is old.block and list(op.results) == [new] and not op.reads(last):
            op.set_operand(last, old)


class _Owners:
    """How tensors pass from one SSA value to another while staying the same Python object."""

    def __init__(self, module: Module) -> None:
        self.sources: dict[Value, list[tuple[Value, Op]]] = defaultdict(list)
        self.targets: dict[tuple[Value, Op], list[Value]] = defaultdict(list)
        self.consumed: set[tuple[Value, Op]] = set()
        functions = {function.sym_name: function for function in module.find(func.Func)}
        for op in module.walk():
            if isinstance(op, RegionBranch):
                self._add_flows(op)
            elif isinstance(op, func.Call) and any(map(_is_tensor, op.results)):
                self._add_call(op, functions[op.callee])

    def _add_flows(self, op: RegionBranch) -> None:
        for flow in op.flows():
            sender = op if flow.source is None else flow.source.entry.last
            assert isinstance(sender, Op)
            for value, target in zip(flow.values, flow.into, strict=True):
                self.sources[target].append((value, sender))
                self.targets[value, sender].append(target)

    def _add_call(self, call: func.Call, callee: func.Func) -> None:
        for end in callee.find(func.Return):
            for value, result in zip(end.values, call.results, strict=True):
                self.sources[result].append((value, end))
        for operand in call.operands:
            self.targets[operand, call] += filter(_is_tensor, call.results)

    def consume(self, value: Value, consumer: Op, write: Op) -> None:
        """Check that after `consumer`, the memory of `value` is seen only through its results."""
        while isinstance(value.owner, _VIEWS):
            value = value.owner.operands[0]
        if (value, consumer) in self.consumed or value.constant is not None:
            return
        self.consumed.add((value, consumer))
        if isinstance(value.owner, Block) and isinstance(value.owner.parent_op, func.Func):
            raise read_only_error(write)
        use = self._later_use(value, consumer)
        if use is not None:
            raise CompileError(
                "cannot write to this tensor, because another name or a view sees it afterwards",
                write.location,
                label="written here",
                others=[] if use is write else [(use.location, "seen here")],
                help=f"{_NEW_ARRAY}, or write to a `.copy()`",
            )
        for source, sender in self.sources[value]:
            self.consume(source, sender, write)

    def _later_use(self, value: Value, consumer: Op) -> Op | None:
        """An op that can see the value after `consumer` has run."""
        for loop in consumer.ancestors():
            if isinstance(loop, scf.For | scf.While) and not loop.contains(value):
                return loop
        pending, aliases = [value], {value}
        while pending:
            alias = pending.pop()
            for user in alias.users:
                order = _order(alias, user, consumer)
                if order > 0 and not isinstance(user, tensor.Dim):
                    return user
                if order < 0:
                    found = set(self._aliases(alias, user)) - aliases
                    aliases |= found
                    pending += found
        return consumer if sum(operand in aliases for operand in consumer.operands) > 1 else None

    def _aliases(self, value: Value, user: Op) -> Iterator[Value]:
        if isinstance(user, _VIEWS) and user.operands[0] is value:
            yield user.result
        yield from self.targets[value, user]


def _is_tensor(value: Value) -> bool:
    return isinstance(value.type, TensorType)


def _order(value: Value, user: Op, consumer: Op) -> int:
    """-1 if `user` runs first, 1 if it runs later, 0 if it is `consumer` or in another branch."""
    around = {op.parent: op for op in (consumer, *consumer.ancestors())}
    own = next(op for op in (user, *user.ancestors()) if op.parent in around)
    other = around[own.parent]
    if _is_for_exit_only(value, user, other) and other.regions[0].entry in around:
        return 0
    if own is not other:
        return -1 if own.is_before(other) else 1
    if user is consumer or isinstance(own, scf.If):
        return 0
    return -1 if user is own else 1


def _is_for_exit_only(value: Value, user: Op, branch: Op) -> bool:
    """Whether a loop passes a value on only when it ends, and so when `branch` is not taken."""
    if not (isinstance(user, scf.Condition) and isinstance(branch, scf.If)):
        return False
    loop = user.parent_op
    assert isinstance(loop, scf.While)
    passed = zip(user.values, loop.after.entry.arguments, strict=True)
    goes_round = any(each is value and argument.is_used for each, argument in passed)
    return user.condition is branch.condition and not goes_round
