"""Turning ops on tensors into ops on buffers, with the copies that the analysis asks for.

Definitions come before their uses, so each op finds its tensor operands replaced by buffers.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence

from dialects import arith, func, memref, scf, tensor
from dialects.lowering.bufferize import tensors
from dialects.lowering.bufferize.analysis import BufferPlan
from dialects.lowering.bufferize.signatures import contiguous
from dialects.lowering.bufferize.tensors import is_tensor
from dialects.memref import layouts
from dialects.shaped.extents import declared_extents
from dialects.shaped.mixed import dynamic_part, static_part
from dialects.shaped.shapes import says_as_much, static_facts
from dialects.tensor.access import SliceInsertion, Slicing
from ir import builder, traits
from ir.attributes import Attribute
from ir.core import Op, Value
from ir.interfaces import Branch, RegionBranch
from ir.support.deep import deep
from ir.symbols import SymbolTables, nearest_table, symbols_of
from ir.types import MemRefType, TensorType, Type, UnrankedMemRefType

_CONSTANT_ALIGNMENT = 64


class Rewriter:
    def __init__(self, plan: BufferPlan) -> None:
        self.plan = plan
        self.symbols = SymbolTables()
        self.globals: dict[tuple[Op, Attribute], str] = {}
        self.taken_names: dict[Op, set[str]] = {}

    @deep
    def rewrite_regions(self, op: Op) -> None:
        for region in op.regions:
            for block in region.blocks[1:]:
                for argument in block.arguments:
                    argument.type = contiguous(argument.type)
            for block in tensors.definitions_first(region):
                for inner in list(block):
                    if inner in self.plan.ops:
                        with builder.before(op if op.name == tensors.MASK else inner):
                            self.rewrite(inner)
                    elif isinstance(inner, scf.InParallel):
                        self.finish_iteration(inner)
                    elif inner.regions:
                        self.rewrite_regions(inner)

    def rewrite(self, op: Op) -> None:
        self.copy_operands(op)
        if op.dialect == "tensor":
            op.replace(self.tensor_op(op))
        elif op.dialect == "bufferization":
            op.replace(_boundary(op))
        elif isinstance(op, arith.Constant):
            op.replace([self.constant(op)])
        elif isinstance(op, arith.Select):
            type = _common_type([op.true_value, op.false_value])
            choices = [memref.cast(value, type) for value in op.operands[1:]]
            op.replace(arith.Select(op.condition, *choices).results)
        elif positions := tensors.destinations(op):
            self.write_in_place(op, [op.operands[position] for position in positions])
        elif isinstance(op, func.Call):
            self.call(op)
        elif op.regions:
            self.holder(op)
        elif op.has(traits.TERMINATOR):
            self.terminator(op)

    def copy_operands(self, op: Op) -> None:
        for position, keeps_contents in self.plan.copied.get(op, {}).items():
            op.set_operand(position, _duplicate(op, op.operands[position], keeps_contents))

    def tensor_op(self, op: Op) -> Sequence[Value]:
        new: Op
        match op:
            case tensor.Empty():
                return [memref.alloc(op.mixed_sizes, op.type.element)]
            case tensor.Dim():
                new = memref.Dim(op.source, op.index)
            case tensor.Rank():
                new = memref.Rank(op.source)
            case tensor.Extract():
                new = memref.Load(op.source, op.indices)
            case tensor.Insert():
                memref.Store(op.value, op.dest, op.indices).attributes = op.attributes
                return [op.dest]
            case tensor.ExtractSlice():
                new = _subview(op)
            case tensor.InsertSlice():
                self.insert_slice(op)
                return [op.dest]
            case _:
                return [_reshaped(op)]
        new.attributes = op.attributes
        return new.results

    def insert_slice(self, op: SliceInsertion) -> None:
        if op not in self.plan.in_place:
            memref.Copy(op.source, _subview(op).result)

    def finish_iteration(self, end: scf.InParallel) -> None:
        insertions = end.find(tensor.ParallelInsertSlice)
        with builder.before(end):
            for op in insertions:
                self.copy_operands(op)
            for op in insertions:
                self.insert_slice(op)
                op.erase()

    def constant(self, op: arith.Constant) -> Value:
        table, type = nearest_table(op), contiguous(op.result.type)
        if table is None or not isinstance(type, MemRefType):
            raise op.error("cannot be bufferized outside a module")
        if (table, op.value) not in self.globals:
            name = self.globals[table, op.value] = self.fresh_name(table, type)
            with builder.at_start(table.regions[0].entry):
                memref.Global(name, type, op.value, True, "private", _CONSTANT_ALIGNMENT)
        return memref.GetGlobal(self.globals[table, op.value], type).result

    def fresh_name(self, table: Op, type: MemRefType) -> str:
        if table not in self.taken_names:
            self.taken_names[table] = set(symbols_of(table))
        taken = self.taken_names[table]
        element = "".join(filter(str.isalnum, str(type.element)))
        stem = "__constant_" + "x".join([*map(str, type.shape), element])
        names = itertools.chain([stem], (f"{stem}_{n}" for n in itertools.count(len(taken))))
        taken.add(name := next(name for name in names if name not in taken))
        return name

    def write_in_place(self, op: Op, buffers: Sequence[Value]) -> None:
        """Drop the results of an op, whose memref form leaves them in its outputs."""
        if isinstance(op, scf.Forall):
            for argument, buffer in zip(op.shared, buffers, strict=True):
                argument.replace_uses(buffer)
            op.body.entry.set_arguments(op.body.entry.arguments[: op.rank])
            op.outputs = ()
        _drop_results(op, buffers)
        self.rewrite_regions(op)

    def call(self, op: func.Call) -> None:
        callee = self.symbols.lookup(op, op.callee)
        if isinstance(callee, func.Func):
            _conform_operands(op, callee.function_type.inputs)
        for result in op.results:
            result.type = contiguous(result.type)

    def holder(self, op: Op) -> None:
        """Rewrite a function, a loop or a choice between regions."""
        if (loop := RegionBranch.of(op)) is not None and tensors.repeats(op):
            _pass_on(op, [flow.into for flow in loop.flows() if flow.source is None])
        self.rewrite_regions(op)
        if tensors.repeats(op):
            return
        ends = tensors.exits(op)
        if op.name == tensors.MASK:
            _drop_results(op, ends[0].operands)
            ends[0].set_operands(())
        for result in filter(is_tensor, op.results):
            result.type = _common_type([end.operands[result.index] for end in ends])
        for end in ends:
            with builder.before(end):
                _conform_operands(end, [result.type for result in op.results])

    def terminator(self, op: Op) -> None:
        parent = op.parent_op
        if Branch.of(op) is not None:
            _conform_operands(op, [v.type for block in op.successors for v in block.arguments])
        elif isinstance(parent, func.Func):
            _conform_operands(op, parent.function_type.results)
        elif parent and (loop := RegionBranch.of(parent)) and tensors.repeats(parent):
            flows = [f for f in loop.flows() if f.source and f.source.entry is op.parent]
            _pass_on(op, [flow.into for flow in flows])


def _boundary(op: Op) -> Sequence[Value]:
    """What is left of an op between tensors and memrefs."""
    source = op.operands[0]
    if op.name == tensors.TO_TENSOR:
        return [source]
    if op.name == tensors.TO_BUFFER:
        return [_conform(op, source, op.result.type)]
    if source is not op.operands[1]:
        memref.Copy(*op.operands)
    return ()


def _drop_results(op: Op, buffers: Sequence[Value]) -> None:
    for result, buffer in zip(op.results, buffers, strict=True):
        result.replace_uses(buffer)
    op.results = ()


def _duplicate(op: Op, buffer: Value, keeps_contents: bool = True) -> Value:
    if not isinstance(buffer.type, MemRefType):
        raise op.error("cannot be bufferized: it needs a copy of a tensor of unknown rank")
    new = memref.alloc(declared_extents(memref.Dim, buffer), buffer.type.element)
    if keeps_contents:
        memref.Copy(buffer, new)
    return new


def _conform(op: Op, buffer: Value, type: Type) -> Value:
    """The buffer as a memref of that type, copied if its layout might not suit."""
    if buffer.type is not type and not says_as_much(buffer.type, type):
        buffer = _duplicate(op, buffer)
        if not says_as_much(buffer.type, type):
            raise op.error(f"cannot be bufferized: no new buffer has the layout of {type}")
    return memref.cast(buffer, type)


def _conform_operands(op: Op, types: Sequence[Type]) -> None:
    """Make the last operands have these types."""
    for position, type in enumerate(types, len(op.operands) - len(types)):
        op.set_operand(position, _conform(op, op.operands[position], type))


def _pass_on(op: Op, receivers: Sequence[Sequence[Value]]) -> None:
    """Match the last operands to a loop's arguments or results, and give those buffer types."""
    for group in receivers:
        for receiver, value in zip(reversed(group), reversed(op.operands), strict=False):
            if is_tensor(receiver):
                # A later iteration may pass a new buffer instead.
                receiver.type = _covering(value.type, contiguous(receiver.type))
    _conform_operands(op, [receiver.type for receiver in receivers[0]])


def _covering(first: Type, second: Type) -> Type:
    if isinstance(first, MemRefType) and isinstance(second, MemRefType):
        return memref.common_type(first, second)
    return first


def _common_type(buffers: Sequence[Value]) -> Type:
    return functools.reduce(_covering, [buffer.type for buffer in buffers])


def _subview(op: Slicing) -> Op:
    type = layouts.subview_type(memref.type_of(op.whole), op.window, op.dropped)
    view = memref.SubView(op.whole, type, **op.window.fields())
    view.attributes = op.attributes
    return view


def _made_contiguous(op: Op, buffer: Value) -> Value:
    is_plain = isinstance(buffer.type, MemRefType) and buffer.type.layout is None
    return buffer if is_plain else _duplicate(op, buffer)


def _reshaped(op: Op) -> Value:
    source, wanted = op.operands[0], op.result.type
    type = contiguous(wanted)
    match op:
        case tensor.ExpandShape():
            type = layouts.expanded_type(memref.type_of(source), op.reassociation, op.type.shape)
            sizes = dynamic_part(op.mixed_sizes), static_part(op.mixed_sizes)
            return memref.ExpandShape(source, type, op.reassociation, *sizes).result
        case tensor.CollapseShape():
            old = memref.type_of(source)
            is_known = None not in static_facts(old)[:-1]
            if not (is_known and layouts.collapsed_type(old, op.reassociation)):
                source = _made_contiguous(op, source)
            return memref.collapse(source, op.reassociation)
        case tensor.Reshape() if isinstance(type, MemRefType | UnrankedMemRefType):
            shape = _made_contiguous(op, op.shape)
            return memref.Reshape(_made_contiguous(op, source), shape, type).result
    if isinstance(wanted, TensorType) and isinstance(source.type, MemRefType):
        type = source.type.with_shape(wanted.shape)
    elif isinstance(type, MemRefType):
        type = memref.with_dynamic_layout(type)
    return memref.cast(source, type)
