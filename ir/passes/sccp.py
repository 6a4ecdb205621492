"""`sccp`: sparse conditional constant propagation, through branches, regions and calls.

The analysis is optimistic: code is dead until something reaches it, and a value is constant until
two different constants reach it. So it sees through loops, where folding alone cannot.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from ir import builder, traits
from ir.analysis.effects import is_dead
from ir.analysis.symbol_uses import SymbolUses, is_private
from ir.attributes import Attribute
from ir.core import Block, Op, Region, Value
from ir.interfaces import Branch, Call, CallableOp, RegionBranch
from ir.passes.manager import register_pass
from ir.rewrite import materialize


@register_pass("sccp")
def sccp(root: Op) -> None:
    """Replace each value that is always the same constant by that constant."""
    analysis = ConstantPropagation(root)
    analysis.run({})
    analysis.rewrite()


class ConstantPropagation:
    def __init__(self, root: Op) -> None:
        self.root = root
        self.lattice: dict[Value, Attribute | None] = {}
        """Each value's constant, or None if it is overdefined. One not yet reached is absent."""
        self.dialects: dict[Attribute, str] = {}
        """For each constant, a dialect that can build it."""
        self.edges: dict[Value, dict[Value, None]] = defaultdict(dict)
        self.live: set[Block] = set()
        self.pending_ops: dict[Op, None] = {}
        self.pending_values: list[Value] = []
        self.symbols = SymbolUses()
        self.escaped = {
            symbol
            for op in root.walk()
            for symbol in self.symbols.of(op)
            if symbol is not self.callee_of(op)
        }

    def run(self, assumed: Mapping[Value, Value]) -> None:
        """`assumed` gives constants for some arguments of the root's regions."""
        for region in self.root.regions:
            for argument in region.entry.arguments if region.blocks else ():
                self.join(argument, self.constant_of(assumed.get(argument, argument)))
            if region.blocks:
                self.mark_live(region.entry)
        while self.pending_values or self.pending_ops:
            if self.pending_values:
                value = self.pending_values.pop()
                for target in self.edges.get(value, ()):
                    self.join(target, self.lattice[value])
                self.pending_ops.update((u, None) for u in value.users if u.parent in self.live)
            else:
                self.visit(self.pending_ops.popitem()[0])

    def rewrite(self) -> None:
        for op in list(self.root.walk_post()):
            for region in op.regions:
                for block in region.blocks:
                    with builder.at_start(block, op.location):
                        self.replace(block.arguments)
            if op is not self.root and not op.traits & traits.CONSTANT:
                with builder.before(op):
                    replaced = self.replace(op.results)
                if replaced and is_dead(op):
                    op.erase()

    def constant_of(self, value: Value) -> Attribute | None:
        if (attribute := value.constant) is not None and isinstance(value.owner, Op):
            self.dialects.setdefault(attribute, value.owner.dialect)
        return attribute

    def replace(self, values: Iterable[Value]) -> bool:
        """Build constants for those values that have one, and say whether any has."""
        found = False
        for value in values:
            attribute = self.lattice.get(value)
            if attribute is not None:
                found = True
                dialect = self.dialects[attribute]
                if value.is_used and (constant := materialize(dialect, attribute, value.type)):
                    value.replace_uses(constant)
        return found

    def join(self, value: Value, attribute: Attribute | None) -> None:
        if value in self.lattice:
            if self.lattice[value] is None or self.lattice[value] is attribute:
                return
            attribute = None
        self.lattice[value] = attribute
        self.pending_values.append(value)

    def mark_overdefined(self, values: Iterable[Value]) -> None:
        for value in values:
            self.join(value, None)

    def connect(self, sources: Sequence[Value], targets: Sequence[Value]) -> None:
        for source, target in zip(sources, targets, strict=True):
            self.edges[source][target] = None
            self.mark_if_external(source)
            if source in self.lattice:
                self.join(target, self.lattice[source])

    def mark_if_external(self, value: Value) -> None:
        """Nothing is known of a value from outside the root, unless it is a constant."""
        if self.root.parent is not None and not self.root.contains(value):
            self.join(value, self.constant_of(value))

    def mark_live(self, block: Block) -> None:
        if block not in self.live:
            self.live.add(block)
            self.pending_ops.update(dict.fromkeys(reversed(block)))

    def enter_with_unknown_arguments(self, regions: Iterable[Region]) -> None:
        for region in regions:
            if region.blocks:
                self.mark_live(region.entry)
                self.mark_overdefined(region.entry.arguments)

    def callee_of(self, op: Op) -> Op | None:
        call = Call.of(op)
        target = None if call is None else call.call_target()
        return self.symbols.lookup(op, target) if isinstance(target, Attribute) else None

    def visit(self, op: Op) -> None:
        for value in op.operands:
            self.mark_if_external(value)
        if not all(value in self.lattice for value in op.operands):
            return
        constants = [self.lattice[value] for value in op.operands]
        if op.successors:
            self.visit_branch(op, constants)
        if (structured := RegionBranch.of(op)) is not None:
            self.visit_structured(op, structured, constants)
        elif CallableOp.of(op) is not None and is_private(op, self.root) and op not in self.escaped:
            return  # its calls enter it
        elif op.regions:
            self.enter_with_unknown_arguments(op.regions)
            self.mark_overdefined(op.results)
        elif (call := Call.of(op)) is not None:
            self.visit_call(op, call)
        elif op.results:
            self.visit_plain(op, constants)

    def visit_branch(self, op: Op, constants: Sequence[Attribute | None]) -> None:
        branch = Branch.of(op)
        taken = None if branch is None else branch.taken_successor(constants)
        for index in range(len(op.successors)) if taken is None else [taken]:
            successor = op.successors[index]
            self.mark_live(successor)
            if branch is None:
                self.mark_overdefined(successor.arguments)
            else:
                self.connect(branch.successor_operands(index), successor.arguments)

    def visit_structured(
        self, op: Op, structured: RegionBranch, constants: Sequence[Attribute | None]
    ) -> None:
        flows = list(structured.flows())
        entered = structured.entered_regions(constants)
        if entered is None:
            entered = [flow.target for flow in flows if flow.source is None and flow.target]
        reached = list(entered)
        for region in reached:
            onward = [flow.target for flow in flows if flow.source is region and flow.target]
            reached += [target for target in onward if target not in reached]
        for flow in flows:
            if all(end is None or end in reached for end in (flow.source, flow.target)):
                self.connect(flow.values, flow.into)
        entries = [region.entry for region in reached if region.blocks]
        for block in entries:
            self.mark_live(block)
        fed = {value for flow in flows for value in flow.into}
        receivers = [*op.results, *(value for block in entries for value in block.arguments)]
        self.mark_overdefined(value for value in receivers if value not in fed)

    def visit_call(self, op: Op, call: Call) -> None:
        callee = self.callee_of(op)
        function = CallableOp.of(callee) if callee and self.root.contains(callee) else None
        body = None if function is None else function.callable_region()
        if body is None:
            self.mark_overdefined(op.results)
            return
        self.mark_live(body.entry)
        self.connect(call.call_arguments(), body.entry.arguments)
        for last in (block.last for block in body.blocks):
            if last is not None and last.traits & traits.RETURN_LIKE:
                self.connect(last.operands, op.results)
            elif last is not None and not last.successors:
                self.mark_overdefined(op.results)

    def visit_plain(self, op: Op, constants: Sequence[Attribute | None]) -> None:
        folded = op.fold(constants)
        if folded is None:
            self.mark_overdefined(op.results)
            return
        parts = [folded] if isinstance(folded, Attribute | Value) else folded
        for part, result in zip(parts, op.results, strict=True):
            if isinstance(part, Attribute):
                self.dialects.setdefault(part, op.dialect)
                self.join(result, part)
            elif part is result:
                self.join(result, None)
            else:
                self.connect([part], [result])
