"""The driver: each op is lowered once, after its operands, into a new function.

A table says what each source value became, so no cast ever joins old code to new. The source
module changes only when all of it has been lowered.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from dialects import func, llvm
from dialects.hints import PURE
from dialects.lowering.to_llvm.conventions import Conventions
from dialects.lowering.to_llvm.rules import RULES, Rule
from dialects.lowering.to_llvm.values import Index, Lowered, MemRef, part_types
from ir import builder
from ir.analysis.dominance import reverse_post_order
from ir.attributes import IntegerAttr
from ir.builtin import Module
from ir.core import Block, Op, Region, Value
from ir.errors import IRError
from ir.support.deep import deep
from ir.symbols import symbol_name


class Lowering(Conventions):
    """One run over one module. Subclass it to change a convention, or `lower` for any op."""

    def __init__(self, module: Op) -> None:
        super().__init__()
        self.module = module
        self.lowered: dict[Value, Any] = {}
        self.blocks: dict[Block, Block] = {}
        self.functions: dict[str, func.Func] = {}
        self.names: dict[str, str] = {}
        """The name in LLVM of each symbol of the source."""
        self.is_pure = False
        """Whether the function being lowered keeps the conventions of C."""
        self.scope_starts: list[Op] = []
        """The `stacksave` of each `memref.alloca_scope` that is being lowered."""

    @deep
    def run(self) -> None:
        if not isinstance(self.module, Module):
            raise self.module.error("cannot be lowered to LLVM alone; lower its module")
        with self.point:
            try:
                self.lower_module()
            except IRError as error:
                if not error.location.line and self.point.location is not None:
                    error.location = self.point.location
                raise
        body = Block()
        for op in self.symbols.values():
            body.insert(op)
        self.module.body.set_blocks([body])

    def lower_module(self) -> None:
        """Fill `symbols`. All are declared first, since a body may refer to any of them."""
        sources = list(self.module.children())
        for op in sources:
            self.point.location = op.location
            new = self._declare_function(op) if isinstance(op, func.Func) else self._declare(op)
            name = symbol_name(new) or self.fresh_name(".unnamed")
            self.add_symbol(name, new)
            self.names[symbol_name(op) or name] = name
        for op in sources:
            if isinstance(op, func.Func | llvm.Func) and op.body.blocks:
                self._define(op)

    def _declare_function(self, function: func.Func) -> Op:
        self.functions[function.sym_name] = function
        if PURE not in function.attributes:
            return self.declare(function)
        new = Conventions.declare(self, function)
        new.memory_effects = llvm.NO_MEMORY
        new.no_unwind = new.will_return = True
        new.always_inline = bool(function.body.blocks) and not function.no_inline
        return new

    def _declare(self, op: Op) -> Op:
        if isinstance(op, llvm.Func):
            return op.recreate((), (), [Region()])
        if op.dialect == "llvm":
            return op.clone()
        if isinstance(op, Module):
            nested = op.clone()
            type(self)(nested).run()
            return nested
        made = self.point.block = Block()
        self.lower(op)
        self.point.block = None
        if made.last is None or symbol_name(made.last) is None:
            raise op.error("cannot be lowered to LLVM outside a function")
        return made.last

    def _define(self, source: func.Func | llvm.Func) -> None:
        function = self.symbols[self.names[source.sym_name]]
        assert isinstance(function, llvm.Func)
        self.is_pure = PURE in source.attributes
        with self.defining(function) as arguments:
            if isinstance(source, llvm.Func):
                values: Sequence[Lowered] = arguments
            elif self.is_pure:
                values = Conventions.enter(self, source, arguments)
            else:
                values = self.enter(source, arguments)
            self.bind(source.body.entry.arguments, values)
            self.lower_region(source.body)

    def lower_region(self, region: Region) -> None:
        """Lower the reachable blocks, starting in the current one. They keep their order."""
        order = reverse_post_order(region)
        for block in order[1:]:
            new = self.blocks[block] = Block()
            for argument in block.arguments:
                parts = [new.add_argument(type) for type in part_types(argument.type)]
                self.bind([argument], [self.from_parts(argument.type, iter(parts))])
        made = self.frame.blocks
        self.lower_ops(order[0])
        start = len(made)
        pieces = {}
        for block in order[1:]:
            first = len(made)
            self.continue_in(self.blocks[block])
            self.lower_ops(block)
            pieces[block] = made[first:]
        made[start:] = [new for block in region.blocks for new in pieces.get(block, ())]

    def lower_ops(self, ops: Iterable[Op]) -> None:
        point = self.point
        for op in ops:
            point.location = op.location
            self.lower(op)

    def lower(self, op: Op) -> None:
        """Build what an op becomes, and bind its results."""
        outcome = (RULES.get(type(op)) or find_rule(op))(op, self)
        if outcome is not None:
            self.bind(op.results, outcome if isinstance(outcome, list | tuple) else (outcome,))

    def expand(self, build: Callable[[], Value]) -> Lowered:
        """Lower the source ops that `build` makes, and give what its value becomes."""
        scratch = Block()
        with builder.at_end(scratch):
            value = build()
        self.lower_ops(scratch)
        return self.get(value)

    # The table of values

    def bind(self, sources: Sequence[Value], values: Sequence[Lowered]) -> None:
        for source, value in zip(sources, values, strict=True):
            self.lowered[source] = value
            if source.name is not None and isinstance(value, Value) and value.name is None:
                value.name = source.name

    def get(self, source: Value) -> Lowered:
        found: Lowered = self.lowered[source]
        return found

    def value(self, source: Value) -> Value:
        """What a number, a vector or a pointer became."""
        found: Value = self.lowered[source]
        return found

    def values(self, sources: Iterable[Value]) -> list[Value]:
        lowered = self.lowered
        return [lowered[source] for source in sources]

    def memref(self, source: Value) -> MemRef:
        """What a ranked memref became."""
        found: MemRef = self.lowered[source]
        return found

    def indices(self, sources: Iterable[Value | int]) -> list[Index]:
        """What values of type `index` became, as numbers where they are constants."""
        found: list[Index] = []
        for source in sources:
            index = source if isinstance(source, int) else self.lowered[source]
            if isinstance(index, Value) and isinstance(index.owner, llvm.Constant):
                constant = index.owner.value
                index = constant.value if isinstance(constant, IntegerAttr) else index
            found.append(index)
        return found

    def parts(self, sources: Iterable[Value]) -> list[Value]:
        """The operands of a branch that passes these values."""
        return [part for v in sources for part in self.to_parts(self.lowered[v], v.type)]


def _import_rules(dialect: str) -> None:
    """Importing a module registers its rules. A dialect that is not used costs no import."""
    match dialect:
        case "arith":
            from dialects.lowering.to_llvm import arithmetic  # noqa: F401
        case "builtin" | "llvm":
            from dialects.lowering.to_llvm import foreign  # noqa: F401
        case "cf" | "func" | "ub":
            from dialects.lowering.to_llvm import control  # noqa: F401
        case "complex":
            from dialects.lowering.to_llvm import complex_numbers  # noqa: F401
        case "index":
            from dialects.lowering.to_llvm import indices  # noqa: F401
        case "math":
            from dialects.lowering.to_llvm import functions  # noqa: F401
        case "memref":
            from dialects.lowering.to_llvm import atomics, buffers, views  # noqa: F401
        case "vector":
            from dialects.lowering.to_llvm import lanes, vector_arithmetic, vector_memory  # noqa: F401


def find_rule(op: Op) -> Rule:
    _import_rules(op.dialect)
    if op.dialect == "llvm":
        return RULES[Op]
    for base in type(op).__mro__:
        if base in RULES and base is not Op:
            return RULES.setdefault(type(op), RULES[base])
    raise op.error("has no lowering to LLVM")
