"""Patterns, and the greedy driver that applies them together with folds."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, get_args

from ir import builder, registry
from ir.analysis.effects import is_dead
from ir.attributes import Attribute
from ir.core import Block, Op, Value
from ir.traits import COMMUTATIVE, CONSTANT, ISOLATED, NO_EFFECTS, TERMINATOR
from ir.types import Type

Replacement = Value | Op | Sequence[Value] | None
# Far more than any set of patterns needs, unless two of them undo each other.
MAX_REWRITES_PER_OP = 200


class Pattern:
    """A function from an op to its replacement. Its parameter's annotation names the ops it takes.

    The function builds new ops just before the old one, and returns the values that replace the
    results, or an op whose results do. An empty sequence erases an op without results, the op
    itself means that it was changed in place, and None that nothing was touched.
    """

    def __init__(self, function: Callable[[Any], Replacement]) -> None:
        self.function = function
        self.name = function.__name__
        self.__doc__ = function.__doc__
        self._roots: tuple[type, ...] | None = None

    @property
    def roots(self) -> tuple[type, ...]:
        if self._roots is None:
            self._roots = annotated_roots(self.function)
        return self._roots

    def __call__(self, op: Op) -> Replacement:
        return self.function(op)


def annotated_roots(function: Callable[..., Any]) -> tuple[type, ...]:
    """The classes named by the annotation of a function's first parameter."""
    function = getattr(function, "__wrapped__", function)
    annotation = function.__annotations__.get(function.__code__.co_varnames[0])
    if annotation is None:
        raise TypeError(f"annotate the first parameter of {function.__name__} with an op class")
    if isinstance(annotation, str):
        annotation = eval(annotation, function.__globals__)
    return get_args(annotation) or (annotation,)


class PatternSet:
    """Patterns, found by the class of an op with one lookup."""

    def __init__(self, patterns: Iterable[Pattern] = ()) -> None:
        self._patterns = list(patterns)
        self._by_class: dict[type[Op], list[Pattern]] = {}

    def add(self, function: Callable[[Any], Replacement]) -> Pattern:
        """Add a pattern; use it as a decorator."""
        added = function if isinstance(function, Pattern) else Pattern(function)
        self._patterns.append(added)
        self._by_class = {}
        return added

    def __getitem__(self, cls: type[Op]) -> list[Pattern]:
        found = self._by_class.get(cls)
        if found is None:
            found = self._by_class[cls] = [p for p in self._patterns if issubclass(cls, p.roots)]
        return found


CANONICAL = PatternSet()


def pattern(function: Callable[[Any], Replacement]) -> Pattern:
    """Make a pattern, to pass to `apply_patterns`."""
    return Pattern(function)


def canonical(function: Callable[[Any], Replacement]) -> Pattern:
    """Make a pattern that `canonicalize` applies."""
    return CANONICAL.add(function)


def apply_patterns(
    root: Op, patterns: PatternSet | Iterable[Pattern], *, fold: bool = True, trace: bool = False
) -> bool:
    """Rewrite what is inside `root` until nothing applies, and say whether anything did.

    With `fold`, ops are also folded, dead ones erased and constants pooled.
    """
    chosen = patterns if isinstance(patterns, PatternSet) else PatternSet(patterns)
    return _GreedyDriver(root, chosen, fold, trace).run()


def revisit(ops: Iterable[Op]) -> None:
    """From a pattern: have the driver look again at ops that were changed besides the root."""
    point = builder.current.get()
    if point is not None and point.created is not None:
        point.created.extend(ops)


def materialize(dialect: str, attribute: Attribute, type: Type) -> Value | None:
    """Build the constant that a dialect uses for an attribute, if it has one."""
    build = registry.dialect(dialect).materialize
    constant = None if build is None else build(attribute, type)
    return None if constant is None else constant.result


def fold_op(op: Op) -> list[Value] | None:
    """The values that an op folds to. Constants are built at the current insertion point."""
    folded = op.fold([value.constant for value in op.operands])
    if folded is None:
        return None
    parts = [folded] if isinstance(folded, Attribute | Value) else folded
    values = []
    for part, result in zip(parts, op.results, strict=True):
        value = part if isinstance(part, Value) else materialize(op.dialect, part, result.type)
        if value is None or value.type is not result.type or value.owner is op:
            return None
        values.append(value)
    return values


def build_folded(op: Op) -> Value:
    """The result of an op just built, or what it folds to, in which case the op is erased."""
    values = None if op.traits & CONSTANT else fold_op(op)
    if values is None:
        return op.result
    op.discard()
    return values[0]


class _GreedyDriver:
    def __init__(self, root: Op, patterns: PatternSet, fold: bool, trace: bool) -> None:
        self.root = root
        self.patterns = patterns
        self.fold = fold
        self.trace = trace
        # A stack without duplicates, ordered so that ops are first visited from top to bottom.
        self.worklist = dict.fromkeys(reversed(list(root.walk_post())[:-1]))
        self.budget = MAX_REWRITES_PER_OP * (len(self.worklist) + 10)
        self.pools: dict[Block, dict[tuple[Any, ...], Op]] = {}
        self.pool_ends: dict[Block, Op] = {}
        self.pool_blocks: dict[Block, Block] = {}
        self.live: set[Op] = set()

    def run(self) -> bool:
        changed = False
        created: list[Op] = []
        with builder.detached() as point:
            point.created = created
            while self.worklist:
                op = self.worklist.popitem()[0]
                if op.parent is None or op is self.root:
                    continue
                if not self.root.traits & ISOLATED and not self.root.contains(op):
                    continue  # It only defines a value that was used inside.
                point.block, point.anchor, point.location = op.parent, op, op.location
                if op.traits & TERMINATOR:
                    self.revisit_parent(op)
                changed |= self.visit(op)
                if created:
                    self.revisit(reversed(created))
                    created.clear()
        return changed

    def revisit(self, ops: Iterable[Op]) -> None:
        for op in ops:
            self.worklist[op] = None

    def revisit_parent(self, op: Op) -> None:
        parent = op.parent_op
        if parent is not None and not parent.traits & ISOLATED:
            self.worklist[parent] = None

    def revisit_producers(self, op: Op) -> None:
        for inner in op.walk() if op.regions else (op,):
            for value in inner.operands:
                if isinstance(value.owner, Op):
                    self.worklist[value.owner] = None

    def visit(self, op: Op) -> bool:
        if self.fold:
            if is_dead(op, self.live):
                self.replace(op, None)
                return True
            if op.traits & CONSTANT:
                return self.pool(op)
            if op.traits & COMMUTATIVE and len(op.operands) == 2:
                left, right = op.operands
                if left.constant is not None and right.constant is None:
                    op.set_operands((right, left))
            if type(op).fold is not Op.fold and (values := fold_op(op)) is not None:
                self.replace(op, values)
                return True
        return any(self.apply(rule, op) for rule in self.patterns[type(op)])

    def apply(self, rule: Pattern, op: Op) -> bool:
        before = op.operands
        # The pattern may move these ops out of the regions and change their operands.
        children = list(op.children()) if op.regions else ()
        outcome = rule.function(op)
        if outcome is None:
            return False
        if self.trace:
            print(f"{rule.name}: {op!r}", file=sys.stderr)
        self.budget -= 1
        if self.budget < 0:
            raise op.error(f"is rewritten without end, most recently by '{rule.name}'")
        self.revisit(reversed(children))
        self.revisit(value.owner for value in before if isinstance(value.owner, Op))
        if outcome is op:
            self.revisit(user for result in op.results for user in result.users)
            self.revisit([op])
        elif isinstance(outcome, Op):
            self.replace(op, outcome.results)
        else:
            self.replace(op, [outcome] if isinstance(outcome, Value) else outcome)
        return True

    def replace(self, op: Op, values: Sequence[Value] | None) -> None:
        self.revisit_producers(op)
        self.revisit_parent(op)
        if not op.regions and not op.traits & NO_EFFECTS:
            self.live.clear()  # This may have been the effect that kept them alive.
        if values is None:
            op.erase()
            return
        for result in op.results:
            self.revisit(result.users)
        op.replace(values)

    def pool(self, op: Op) -> bool:
        """Deduplicate a constant, and hoist it to the top of the enclosing isolated region."""
        block = self.pool_block_of(op)
        pool = self.pools.setdefault(block, {})
        key = (type(op), op.fold(()), op.result.type, *op.attributes.items())
        existing = pool.get(key)
        if existing is op:
            return False
        if existing is not None and existing.parent is block:
            self.revisit(op.result.users)
            op.result.replace_uses(existing.result)
            op.erase()
            return True
        pool[key] = op
        end = self.pool_ends.get(block)
        block.insert(op.detach(), end.next if end and end.parent is block else block.first)
        self.pool_ends[block] = op
        return False

    def pool_block_of(self, op: Op) -> Block:
        block = op.parent
        assert block is not None
        path = []
        while block not in self.pool_blocks:
            path.append(block)
            parent = block.parent_op
            assert parent is not None and block.parent is not None
            opaque = parent.traits & ISOLATED or parent.name not in registry.ops
            if opaque or parent is self.root or parent.parent is None:
                self.pool_blocks[block] = block.parent.entry
            else:
                block = parent.parent
        self.pool_blocks.update(dict.fromkeys(path, self.pool_blocks[block]))
        return self.pool_blocks[block]
