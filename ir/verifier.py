"""The verifier: each op against its declaration, then structure, dominance and symbols."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import partial

from ir import core, kinds, traits
from ir.analysis.dominance import DominatorTree
from ir.constraints import Derived, Same
from ir.core import Block, Op, OpResult, Region, UnregisteredOp, Value
from ir.errors import HOOK_ERRORS, IRError, malformed
from ir.fields import REQUIRED, Arity, Group, Typed
from ir.interfaces import Branch, SymbolUser
from ir.support.collector import collector_paused
from ir.symbols import SymbolTables, symbol_name, visibility

_HAS_PLACEMENT_RULES = traits.TERMINATOR | traits.SYMBOL


@collector_paused()
def verify(root: Op) -> None:
    """Raise an `IRError` at the first fault in an op or in anything that it holds."""
    ops = list(root.walk())
    structural = []  # the ops with regions or successors
    # Ops with one structural key pass or fail `verify_fields` together.
    verified: set[Hashable] = set()
    for op in ops:
        if op.regions or op.successors:
            verify_fields(op)
            _verify_regions(op)
            _verify_placement(op)
            structural.append(op)
        else:
            if (key := op.structural_key()) not in verified:
                verify_fields(op)
                verified.add(key)
            if op.parents or op.traits & _HAS_PLACEMENT_RULES:
                _verify_placement(op)
    _run_op_verifiers(root, ops, structural)
    _DominanceChecker().verify(root)


def _run_op_verifiers(root: Op, ops: Sequence[Op], structural: Sequence[Op]) -> None:
    """Each op's own verifier. These run after all fields are checked, as they look at other ops."""
    op = root
    try:
        for op in ops:
            op.verify()
        for op in reversed(structural):
            op.verify_regions()
        if root.traits & traits.SYMBOL_TABLE:
            tables = SymbolTables()
            for op in ops:
                if isinstance(op, SymbolUser):
                    op.verify_symbols(partial(tables.lookup, op))
        for op in structural:
            if branch := Branch.of(op):
                for index, successor in enumerate(op.successors):
                    _verify_edge(op, index, branch.successor_operands(index), successor)
    except HOOK_ERRORS as error:
        raise malformed(op.name, op.location, error) from error


def verify_inputs(op: Op) -> None:
    """Check what `infer_types` relies on: the op's properties and the types of its operands."""
    _verify_properties(op)
    _verify_count(op, op.definition.operands, len(op.operands), "operand")
    _verify_types(op, op.definition.operands)


def _verify_properties(op: Op) -> None:
    for key, prop in op.definition.props.items():
        attribute = op.properties.get(key)
        if attribute is None:
            if prop.default is REQUIRED:
                raise op.error(f"requires attribute '{key}'")
        elif not prop.kind.accepts(attribute):
            raise op.error(f"attribute '{key}' must be {prop.kind.description}, not {attribute}")


def verify_fields(op: Op) -> None:
    """Check an op's counts, properties and types against its declaration."""
    if isinstance(op, UnregisteredOp):
        return
    _verify_properties(op)
    definition = op.definition
    _verify_count(op, definition.operands, len(op.operands), "operand")
    _verify_count(op, definition.results, len(op.results), "result")
    _verify_count(op, definition.regions, len(op.regions), "region")
    _verify_count(op, definition.successors, len(op.successors), "successor")
    _verify_types(op, (*definition.operands, *definition.results))


def _verify_types(op: Op, fields: Sequence[Typed]) -> None:
    typed = [(field, value.type) for field in fields for value in field.members(op)]
    bound = op.definition.bind(op)
    for field, type in typed:
        constraint = field.constraint
        if not constraint.accepts(type):
            raise op.error(f"'{field.name}' must be {constraint.description}, but has type {type}")
        if isinstance(constraint, Same):
            bound.setdefault(constraint, type)
    for field, type in typed:
        if isinstance(field.constraint, Same | Derived):
            expected = field.constraint.infer(bound)
            if expected is not None and expected is not type:
                raise op.error(f"'{field.name}' must have type {expected}, but has type {type}")


def _verify_count(op: Op, groups: Sequence[Group], count: int, noun: str) -> None:
    varying = [group for group in groups if group.arity is not Arity.ONE]
    if len(varying) > 1:
        _verify_segments(op, groups, count)
        return
    least = len(groups) - len(varying)
    unbounded = bool(varying) and varying[0].arity is Arity.MANY
    if count < least or (count > len(groups) and not unbounded):
        wanted = (
            f"{least} or more" if unbounded else f"{least} or {least + 1}" if varying else least
        )
        raise op.error(f"requires {wanted} {noun}{'' if wanted == 1 else 's'}, but has {count}")


def _verify_segments(op: Op, groups: Sequence[Group], count: int) -> None:
    key = groups[0].segments
    attribute = op.properties.get(key)
    if attribute is None or not kinds.I32_ARRAY.accepts(attribute):
        raise op.error(f"requires '{key}', an array of i32")
    sizes = kinds.I32_ARRAY.unwrap(attribute)
    if len(sizes) != len(groups) or sum(sizes) != count:
        raise op.error(f"'{key}' must have {len(groups)} sizes that add up to {count}")
    for group, size in zip(groups, sizes, strict=True):
        least = 1 if group.arity is Arity.ONE else 0
        if size < least or (size > 1 and group.arity is not Arity.MANY):
            raise op.error(f"'{group.name}' cannot have {size} values")


def _verify_placement(op: Op) -> None:
    parent = op.parent_op
    if op.parents and (parent is None or parent.name not in op.parents):
        raise op.error("expects parent op " + " or ".join(map(repr, op.parents)))
    if op.next is not None and (op.traits & traits.TERMINATOR or op.successors):
        raise op.error("must be the last operation in the parent block")
    if op.traits & traits.SYMBOL and symbol_name(op) is not None:
        if visibility(op) not in ("public", "private", "nested"):
            raise op.error("visibility must be 'public', 'private' or 'nested'")
        if parent and not (parent.traits & traits.SYMBOL_TABLE or _is_unknown(parent)):
            raise op.error("is a symbol, so its parent must be a symbol table")
    for successor in op.successors:
        if op.parent is None or successor.parent is not op.parent.parent:
            raise op.error("branches to a block of another region")
        if successor.parent is not None and successor is successor.parent.entry:
            raise IRError(
                "entry block of region may not have predecessors", (parent or op).location
            )


def _verify_edge(op: Op, index: int, values: Sequence[Value], successor: Block) -> None:
    given = [value.type for value in values]
    wanted = [argument.type for argument in successor.arguments]
    if given != wanted:
        raise op.error(
            f"passes ({', '.join(map(str, given))}) to successor #{index}, "
            f"which takes ({', '.join(map(str, wanted))})"
        )


def _is_unknown(op: Op) -> bool:
    return isinstance(op, UnregisteredOp)


def _verify_regions(op: Op) -> None:
    for number, region in enumerate(op.regions):
        several = len(region.blocks) > 1
        if several and op.traits & (traits.SINGLE_BLOCK | traits.GRAPH_REGIONS):
            raise op.error(f"expects region #{number} to have 0 or 1 blocks")
        if op.traits & traits.NO_REGION_ARGUMENTS and region.blocks and region.entry.arguments:
            raise op.error(f"region #{number} should have no arguments")
        if several or not (op.traits & traits.NO_TERMINATOR or _is_unknown(op)):
            for block in region.blocks:
                if block.last is None:
                    raise IRError("empty block: expect at least a terminator", op.location)
                if not (block.last.traits & traits.TERMINATOR or _is_unknown(block.last)):
                    raise IRError(
                        f"block with no terminator, has '{block.last.name}'", block.last.location
                    )
    if op.traits & traits.SYMBOL_TABLE:
        _verify_unique_symbols(op)


def _verify_unique_symbols(table: Op) -> None:
    seen: dict[str, Op] = {}
    for op in table.children():
        name = symbol_name(op)
        if name is not None and seen.setdefault(name, op) is not op:
            note = ("see existing symbol definition here", seen[name].location)
            raise IRError(f"redefinition of symbol named '{name}'", op.location, [note])


class _DominanceChecker:
    """Checks that each operand dominates its use, and comes from inside any isolated op."""

    def __init__(self) -> None:
        # For each region being walked: the op that the walk is in, and how many isolated ops
        # lie around the region.
        self.inside: dict[Region | None, tuple[Op, int]] = {}
        self.trees: dict[Region, DominatorTree] = {}
        self.visited: set[Op] = set()

    def verify(self, root: Op) -> None:
        outer = [root, *root.ancestors()]
        self.visited.update(op for each in outer for op in _earlier(each))
        for op in outer:
            if op.parent is not None:
                self.inside[op.parent.parent] = (op, 0)
        stack = [(root, root.children(), int(root.has(traits.ISOLATED)))]
        while stack:
            parent, children, isolation = stack[-1]
            for op in children:
                self.verify_operands(op, isolation)
                if op.regions and op.parent is not None:
                    self.inside[op.parent.parent] = (op, isolation)
                    stack.append((op, op.children(), isolation + op.has(traits.ISOLATED)))
                    break
                self.visited.add(op)
            else:
                stack.pop()
                self.visited.add(parent)
                if parent.parent is not None:
                    del self.inside[parent.parent.parent]

    def verify_operands(self, op: Op, isolation: int) -> None:
        block = op.parent
        for value in op.operands:
            owner = value.owner
            if owner is block or (owner.parent is block and owner in self.visited):
                continue
            def_block, number = value.block, op.operands.index(value)
            if def_block is None or def_block.parent is None or op.parent is None:
                raise op.error(f"operand #{number} belongs to an op that is in no block")
            user = op
            if def_block.parent is not op.parent.parent:
                if def_block.parent not in self.inside:
                    raise self.fault(op, value, f"operand #{number} does not dominate this use")
                user, outer_isolation = self.inside[def_block.parent]
                if outer_isolation != isolation:
                    raise self.fault(op, value, "using value defined outside the region")
            if not self.dominates(value, def_block, user):
                raise self.fault(op, value, f"operand #{number} does not dominate this use")

    def dominates(self, value: Value, def_block: Block, user: Op) -> bool:
        region = def_block.parent
        if region is None or user.parent is None:
            return False
        if def_block is user.parent and (value.owner is def_block or value.owner in self.visited):
            return True
        if len(region.blocks) == 1:
            parent = region.parent
            return parent is not None and (parent.has(traits.GRAPH_REGIONS) or _is_unknown(parent))
        if region not in self.trees:
            self.trees[region] = DominatorTree(region)
        tree = self.trees[region]
        if def_block is user.parent:
            return not tree.is_reachable(def_block)
        return tree.dominates(def_block, user.parent)

    @staticmethod
    def fault(op: Op, value: Value, message: str) -> IRError:
        notes = (
            [("operand defined here", value.owner.location)] if isinstance(value, OpResult) else []
        )
        return IRError(f"'{op.name}' op {message}", op.location, notes)


def _earlier(op: Op) -> list[Op]:
    found = []
    while op.prev is not None:
        op = op.prev
        found.append(op)
    return found


core.hooks["verify_fields"] = verify_fields
