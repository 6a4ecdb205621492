"""Rewrite a function's ops on memrefs as ops on tensors, by threading each root's state."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from dialects import arith, bufferization, func, linalg, memref, py, scf, tensor, ub
from dialects.analysis.accesses import accesses_of, buffers, is_buffer
from dialects.lowering.tensorize import views
from dialects.lowering.tensorize.sharing import Sharing, Update, is_whole, may_copy, root_of
from dialects.lowering.tensorize.views import View
from dialects.py.broadcast import RESHAPE, RESHAPE_OR_COPY, NoTensorFormError
from dialects.scf.builders import if_else
from dialects.scf.common import ending
from dialects.scf.editing import add_operand, add_result
from dialects.shaped.extents import Axis, KnownExtents, declared_extents
from dialects.shaped.mixed import Index, all_same, as_value, join
from ir import builder, traits
from ir.attributes import UNIT
from ir.builtin import UnrealizedCast
from ir.core import Block, Op, Value
from ir.interfaces import LoopLike, ViewLike
from ir.support.deep import deep
from ir.types import MemRefType, TensorType, Type

STALE = "pydsl.stale"
"""On the cast that stands for a tensor which missed a write. Nothing may read it."""
_VIEWS = (
    memref.SubView,
    memref.Cast,
    memref.Transpose,
    memref.ExpandShape,
    py.Broadcast,
    py.Rearrange,
)


def as_tensor(type: Type) -> Type:
    return TensorType(type.shape, type.element) if isinstance(type, MemRefType) else type


class Rewriter:
    """Rewrites one function in place. `written` gives the arguments that each one returns."""

    def __init__(
        self, function: func.Func, fresh: Collection[str], written: Mapping[str, set[int]]
    ) -> None:
        self.function, self.written = function, written
        self.sharing = Sharing(function, fresh, self._targets)
        self.views: dict[Value, View] = {}
        self.states: dict[Value, Value] = {}
        """The tensor that holds each root's elements at the insertion point."""
        self.obsolete: list[Op] = []
        # Roots change their type in place, so what depends on it is asked beforehand.
        ops = list(function.walk())
        self.dropped = {op: op.dropped for op in ops if isinstance(op, memref.SubView)}
        self.on_buffers = {op for op in ops if buffers((*op.operands, *op.results))}

    def _targets(self, op: Op) -> list[Value]:
        accesses = accesses_of(op, self.written)
        return [each.buffer for each in accesses if each.writes and each.buffer is not None]

    def run(self) -> None:
        arguments = [
            self.function.arguments[n] for n in sorted(self.written[self.function.sym_name])
        ]
        self._block(self.function.body.entry, arguments)
        for op in reversed(self.obsolete):
            op.discard()

    # Roots

    def _define(self, root: Value, state: Value) -> None:
        self.views[root] = View(declared_extents(tensor.Dim, state), tensor.type_of(state).element)
        self.states[root] = state

    def _retype(self, values: Sequence[Value]) -> None:
        """Make the memrefs among these results or arguments tensors."""
        for root in buffers(values):
            root.type = as_tensor(root.type)
            self._define(root, root)

    def _read(self, value: Value) -> Value:
        return self.views[value].read(self.states[root_of(value)]) if value in self.views else value

    def _write(self, buffer: Value, new: Value) -> None:
        view, root = self.views[buffer], root_of(buffer)
        self.states[root] = view.write(self.states[root], tensor.cast(new, view.type))

    def _update(self, update: Update) -> None:
        source, target = self.states[update.source], self.states[update.target]
        if update.condition is None:
            with builder.located(update.write.location):
                mark = UnrealizedCast([], [target.type])
            mark.set_attribute(STALE, UNIT)
            self.states[update.target] = mark.result
            return

        def updated() -> Value:
            if update.part is None:
                return tensor.cast(source, target.type)
            own = self.views[update.part]
            whole = self.views[update.source if update.part is update.target else update.target]
            view = views.Placed(own.sizes, own.element, whole, update.points)
            return view.read(source) if update.part is update.target else view.write(target, source)

        (self.states[update.target],) = if_else(update.condition, updated, lambda: target)

    # Control flow

    @deep
    def _block(self, block: Block, passed_on: Collection[Value]) -> None:
        """Rewrite a block, whose terminator gains the last states of some roots."""
        ops = list(block)
        with builder.before(ops[0]):
            self._retype(block.arguments)
        for op in ops:
            following = op.next
            with builder.before(op):
                self._rewrite(op)
                if following is None:
                    op.set_operands([*op.operands, *(self.states[root] for root in passed_on)])
                    return
            with builder.before(following, op.location):
                for update in self.sharing.updates.get(op, {}).values():
                    self._update(update)

    def _structured_control(self, op: scf.For | scf.While | scf.If) -> None:
        changed, outer = list(self.sharing.written[op]), self.states
        slots = (
            zip(op.carried, op.inits, op.yielded, strict=True) if isinstance(op, scf.For) else ()
        )
        in_place = [slot for slot in slots if is_buffer(slot[0])]
        is_loop = not isinstance(op, scf.If)
        op.set_operands([*map(self._read, op.operands)])
        for root in changed if is_loop else ():
            add_operand(op, outer[root])
        for region in op.regions:
            self.states = outer.copy()
            if not region.blocks:
                with builder.at_end(region.add_block(), op.location):
                    scf.Yield(())
            for root in changed if is_loop else ():
                self.states[root] = region.entry.add_argument(outer[root].type)
            self._block(region.entry, changed)
        for carried, initial, last in in_place:
            if all_same(self.views[initial].sizes, self.views[last].sizes):
                _compute_in(ending(op.regions[0]).operands[carried.index - 1], carried)
        self.states = outer
        with builder.after(op):
            self._retype(op.results)
        for root in changed:
            outer[root] = add_result(op, outer[root].type)

    def _call(self, op: func.Call) -> None:
        targets = [op.operands[position] for position in sorted(self.written[op.callee])]
        roots = [root_of(value) for value in op.operands if value in self.views]
        for root in map(root_of, targets):
            if sum(self.sharing.may_share(root, other) for other in roots) > 1:
                reason = "it writes to an array that it may also be given as another argument"
                raise refusal("this recursive call", reason, op)
        types = [*(as_tensor(v.type) for v in op.results), *(self.views[v].type for v in targets)]
        new = func.Call(op.callee, [*map(self._read, op.operands)], types)
        new.attributes = op.attributes
        for target, value in zip(targets, new.results[len(op.results) :], strict=True):
            self._write(target, value)
        for old, value in zip(op.results, new.results, strict=False):
            if is_buffer(old):
                self._define(old, value)
            else:
                old.replace_uses(value)
        self.obsolete.append(op)

    # Other ops

    def _rewrite(self, op: Op) -> None:
        if isinstance(op, scf.For | scf.While | scf.If):
            self._structured_control(op)
            return
        if self.sharing.written[op]:
            raise refusal(f"'{op.name}'", "its body writes to an array", op)
        for block in (block for region in op.regions for block in region.blocks):
            self._block(block, ())
        if op not in self.on_buffers:
            return
        if isinstance(op, arith.Select) or op.has(traits.TERMINATOR):
            op.set_operands([*map(self._read, op.operands)])
            with builder.after(op):
                self._retype(op.results)
        elif isinstance(op, func.Call) and op.callee in self.written:
            self._call(op)
        else:
            self._replace(op)
            self.obsolete.append(op)

    def _replace(self, op: Op) -> None:
        match op:
            case memref.Load() if not is_buffer(op.out):
                state = self.states[root_of(op.memref)]
                op.out.replace_uses(new := self.views[op.memref].load(state, op.indices))
                new.name = op.out.name
            case memref.Store() if op.value not in self.views:
                view, root = self.views[op.memref], root_of(op.memref)
                self.states[root] = view.store(self.states[root], op.indices, op.value)
            case memref.Dim(axis=int(axis)):
                op.out.replace_uses(as_value(self.views[op.source].sizes[axis]))
            case memref.Allocation():
                self._define(op.result, tensor.empty(op.mixed_sizes, op.type.element))
            case ub.Poison(type=MemRefType() as type):
                sizes = join(type.shape, [as_value(0)] * type.rank)
                self._define(op.result, tensor.empty(sizes, type.element))
            case memref.Copy(source=source, target=target):
                self._copy(op, source, target)
            case linalg.Copy(inputs=[source], outputs=[target]) if (
                self.views[source].element is self.views[target].element
            ):
                self._copy(op, source, target)
            case linalg.Structured():
                types = [self.views[output].type for output in op.outputs]
                new_op = op.recreate([*map(self._read, op.operands)], types, [op.regions[0].take()])
                for output, value in zip(op.outputs, builder.insert(new_op).results, strict=True):
                    self._write(output, value)
            case _ if may_copy(op):
                self._define(op.result, self._view(op).read(self.states[root_of(op.operands[0])]))
            case _ if isinstance(op, _VIEWS) and isinstance(op.result.type, MemRefType):
                self.views[op.result] = self._view(op)
            case bufferization.ToTensor():
                op.result.replace_uses(tensor.cast(self._read(op.operands[0]), op.result.type))
            case bufferization.ToBuffer():
                self._define(op.result, tensor.cast(op.operands[0], as_tensor(op.result.type)))
            case memref.Dealloc():
                pass
            case _:
                raise refusal("this", f"it works in memory, with '{op.name}'", op)

    def _copy(self, op: Op, source: Value, target: Value) -> None:
        """Values need no copy, but upstream wants a loop to update its tensors in place."""
        new, root = self._read(source), root_of(target)
        loop = next((around for around in op.ancestors() if isinstance(around, LoopLike)), None)
        is_carried = loop is not None and not loop.contains(root)
        if is_carried and is_whole(target) and not _compute_in(new, self.states[root]):
            new = linalg.copy(new, self._read(target)).result
        self._write(target, new)

    def _view(self, op: Op) -> View:
        interface, extents, type = ViewLike.of(op), KnownExtents.of(op), memref.type_of(op.result)
        assert interface is not None and extents is not None
        source = self.views[interface.view_source()]
        if isinstance(op, memref.SubView):
            return views.sliced(source, op.window, self.dropped[op])

        def extent(axis: int) -> Index:
            found = extents.known_extent(op.result, axis)
            assert found is not None
            return as_value(source.sizes[found.number] if isinstance(found, Axis) else found)

        sizes = [extent(axis) if n is None else n for axis, n in enumerate(type.shape)]
        parts = sizes, type.element, source
        match op:
            case memref.Transpose():
                return views.Transposed(*parts, list(op.axes))
            case memref.ExpandShape():
                return views.Expanded(*parts, op.reassociation)
            case py.Broadcast():
                return views.Broadcast(*parts, op.axes)
            case py.Rearrange(kind=kind) if kind in (RESHAPE, RESHAPE_OR_COPY):
                return views.Reshaped(*parts)
            case py.Rearrange():
                return views.Summed(*parts, op.map) if op.map else views.Retyped(*parts, op.kind)
        return source if source.type is as_tensor(type) else views.Cast(*parts)


def _compute_in(new: Value, old: Value) -> bool:
    """Make `old` the destination of the elementwise op that gives `new`, if that is harmless."""
    op = new.owner
    if not isinstance(op, linalg.Generic) or new.type is not old.type or op.parent is not old.block:
        return False
    last = len(op.operands) - 1
    if len(op.results) > 1 or op.reads(last) or not op.indexing_maps[last].is_identity:
        return False
    if old.owner is op or (isinstance(old.owner, Op) and op.is_before(old.owner)):
        return False
    op.set_operand(last, old)
    return True


def refusal(subject: str, reason: str, op: Op) -> NoTensorFormError:
    return NoTensorFormError(f"{subject} has no tensor form: {reason}", op.location)
