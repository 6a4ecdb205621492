"""The cf dialect: branches between blocks, and assertions."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from dialects import arith
from ir import interfaces, kinds, traits
from ir.attributes import TRUE, Attribute, IntegerAttr
from ir.constraints import instance
from ir.core import Block, Op, Value
from ir.elements import DenseElementsAttr
from ir.fields import operand, operands, prop, successor, successors
from ir.interfaces import Access, Effect, Inliner, MemoryEffects
from ir.rewrite import Replacement, canonical
from ir.types import IntegerType, Type, VectorType, i1

if TYPE_CHECKING:
    from ir.text.parser import Parser
    from ir.text.printer import Printer

JUMP = traits.PURE | traits.TERMINATOR
CASE_SIZES = "case_operand_segments"
Edge = tuple[Block, Sequence[Value]]
"""A block to jump to, and the values for its arguments."""


def _edge_format(target: str, arguments: str) -> str:
    return f"${target} (`(` ${arguments}^ `:` type(${arguments}) `)`)?"


class Assertion(Op):
    """The base of the ops that do nothing if a condition holds, and otherwise do not return."""

    condition: Value = operand(i1)


class Assert(Assertion, MemoryEffects, name="cf.assert"):
    """Stop the program with a message unless the condition holds."""

    message: str = prop(kinds.STRING, name="msg")
    format = "$condition `,` $message attr-dict"

    def effects(self) -> Iterable[Effect]:
        return [Effect(Access.WRITE)]


class ReturnLike(Op, traits=JUMP | traits.RETURN_LIKE):
    """The base of the terminators that hand values to the op that holds them."""

    values: Sequence[Value] = operands(default=())
    format = "attr-dict ($values^ `:` type($values))?"


class Jump(Op, interfaces.Branch, traits=JUMP):
    """The base of `cf.br` and `llvm.br`."""

    target: Block = successor()
    arguments: Sequence[Value] = operands(default=())
    format = f"{_edge_format('target', 'arguments')} attr-dict"

    def successor_operands(self, index: int) -> Sequence[Value]:
        return self.operands

    def set_successor_operands(self, index: int, values: Sequence[Value]) -> None:
        self.set_operands(values)


class Branch(Jump, name="cf.br"):
    """Jump to a block."""

    def taken_successor(self, constants: Sequence[Attribute | None]) -> int:
        return 0


class ConditionalJump(Op, interfaces.Branch, traits=JUMP):
    """The base of `cf.cond_br` and `llvm.cond_br`."""

    condition: Value = operand(i1)
    true_target: Block = successor()
    false_target: Block = successor()
    true_arguments: Sequence[Value] = operands(default=())
    false_arguments: Sequence[Value] = operands(default=())
    branch_weights: Sequence[int] | None = prop(kinds.I32_ARRAY, default=None)
    format = (
        "$condition (`weights` `(` $branch_weights^ `)`)? `,` "
        f"{_edge_format('true_target', 'true_arguments')} `,` "
        f"{_edge_format('false_target', 'false_arguments')} attr-dict"
    )

    def successor_operands(self, index: int) -> Sequence[Value]:
        return self.false_arguments if index else self.true_arguments

    def set_successor_operands(self, index: int, values: Sequence[Value]) -> None:
        if index:
            self.false_arguments = values
        else:
            self.true_arguments = values


class CondBranch(ConditionalJump, name="cf.cond_br"):
    """Jump to one of two blocks."""

    def verify(self) -> None:
        weights = self.branch_weights
        if weights and (len(weights) != 2 or not any(weights)):
            raise self.error("needs one weight for each of its two successors, not both zero")

    def taken_successor(self, constants: Sequence[Attribute | None]) -> int | None:
        known = constants[0]
        return 1 - known.value if isinstance(known, IntegerAttr) else None


class MultiwayJump(Op, interfaces.Branch, traits=JUMP):
    """The base of `cf.switch` and `llvm.switch`, whose fields differ in name."""

    @classmethod
    def fields_for(
        cls, flag: Value, default: Edge, cases: Sequence[tuple[int, Edge]]
    ) -> dict[str, Any]:
        """The constructor's arguments, by name."""
        values = [value for value, _ in cases]
        edges = [edge for _, edge in cases]
        held = DenseElementsAttr.of(VectorType((len(cases),), flag.type), values) if cases else None
        return {
            cls.definition.operands[0].name: flag,
            "default_target": default[0],
            "default_arguments": default[1],
            "case_targets": [target for target, _ in edges],
            "case_arguments": [value for _, arguments in edges for value in arguments],
            cls.definition.props[CASE_SIZES].name: [len(arguments) for _, arguments in edges],
            "case_values": held,
        }

    @property
    def cases(self) -> list[int]:
        """The value that leads to each of `case_targets`."""
        held = self.properties.get("case_values")
        if not isinstance(held, DenseElementsAttr):
            return []
        return held.values * (held.type.size or 0) if held.is_splat else held.values

    def print_cases(self, printer: Printer, labels: Sequence[int | str], first: int) -> None:
        """`[label: ^block, ...]` for the successors from `first` on, and then the attributes."""
        printer.write(" [")
        for index, label in enumerate(labels, first):
            printer.write("," if index > first else "")
            printer.newline()
            printer.write(f"  {label}: ")
            printer.successor_and_operands(*_edge(self, index))
        if self.cases:
            printer.newline()
        printer.write("]")
        printer.attr_dict(self, ("case_values", CASE_SIZES))


class Switch(MultiwayJump, name="cf.switch"):
    """Jump to the block for an integer's value. Build one with `Switch.build`."""

    flag: Value = operand(instance("an integer", IntegerType))
    default_target: Block = successor()
    case_targets: Sequence[Block] = successors()
    default_arguments: Sequence[Value] = operands()
    case_arguments: Sequence[Value] = operands()
    case_operand_segments: Sequence[int] = prop(kinds.I32_ARRAY)
    case_values: DenseElementsAttr | None = prop(kinds.instance_of(DenseElementsAttr), default=None)

    @classmethod
    def build(cls, flag: Value, default: Edge, cases: Mapping[int, Edge]) -> Self:
        return cls(**cls.fields_for(flag, default, list(cases.items())))

    def verify(self) -> None:
        count, values, sizes = len(self.case_targets), self.case_values, self.case_operand_segments
        if values is not None and values.type.element is not self.flag.type:
            raise self.error(f"has a flag of type {self.flag.type}, but cases of {values.type}")
        if (0 if values is None else values.type.size) != count:
            raise self.error(f"needs one value for each of its {count} cases")
        if len(sizes) != count or sum(sizes) != len(self.case_arguments):
            raise self.error("'case_operand_segments' must share the operands among the cases")

    def successor_operands(self, index: int) -> Sequence[Value]:
        if index == 0:
            return self.default_arguments
        sizes = self.case_operand_segments
        return self.case_arguments[sum(sizes[: index - 1]) : sum(sizes[:index])]

    def set_successor_operands(self, index: int, values: Sequence[Value]) -> None:
        groups = [self.successor_operands(each) for each in range(len(self.successors))]
        groups[index] = values
        self.default_arguments = groups[0]
        self.case_arguments = list(itertools.chain(*groups[1:]))
        self.case_operand_segments = [len(group) for group in groups[1:]]

    def taken_successor(self, constants: Sequence[Attribute | None]) -> int | None:
        known, cases = constants[0], self.cases
        if not isinstance(known, IntegerAttr):
            return None if cases else 0
        return cases.index(known.value) + 1 if known.value in cases else 0

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        use = parser.operand()
        type: Type = parser.colon_type()
        if not isinstance(type, IntegerType):
            raise parser.error(f"expected an integer type for the flag, not {type}")
        parser.expect(",", "[", "default", ":")
        default = parser.successor_and_operands()
        cases: list[tuple[int, Edge]] = []
        while parser.accept(","):
            if (value := parser.optional_integer()) is None:
                raise parser.expected("integer value")
            parser.expect(":")
            cases.append((value, parser.successor_and_operands()))
        parser.expect("]")
        fields = cls.fields_for(parser.resolve(use, type), default, cases)
        return parser.build(cls, parser.attr_dict(), **fields)

    def print(self, printer: Printer) -> None:
        printer.write(" ", self.flag, " : ", self.flag.type, ",")
        # Upstream writes the values unsigned, but reads only those that fit a signed 64 bits.
        values = [IntegerAttr(case, self.flag.type) for case in self.cases]
        labels = [value.unsigned if value.width < 64 else value.signed for value in values]
        self.print_cases(printer, ["default", *labels], first=0)


def _edge(op: CondBranch | MultiwayJump, index: int) -> Edge:
    return op.successors[index], op.successor_operands(index)


@canonical
def drop_true_assertion(op: Assertion) -> Replacement:
    """An assertion of `true` does nothing."""
    return () if op.condition.constant is TRUE else None


@canonical
def take_known_branch(op: CondBranch | Switch) -> Replacement:
    """A branch on a constant is a jump."""
    taken = op.taken_successor([value.constant for value in op.operands])
    return None if taken is None else Branch(*_edge(op, taken))


@canonical
def select_arguments(op: CondBranch) -> Replacement:
    """A branch whose two ways meet at once only chooses between values."""
    if op.true_target is not op.false_target:
        return None
    pairs = zip(op.true_arguments, op.false_arguments, strict=True)
    return Branch(op.true_target, [arith.Select(op.condition, *pair).result for pair in pairs])


@canonical
def branch_on_negation(op: CondBranch) -> Replacement:
    """Negating the condition swaps the successors."""
    condition = arith.complemented(op.condition)
    if condition is None:
        return None
    weights = op.branch_weights and op.branch_weights[::-1]
    swapped = CondBranch(
        condition, op.false_target, op.true_target, op.false_arguments, op.true_arguments, weights
    )
    swapped.attributes = op.attributes
    return swapped


@canonical
def drop_default_cases(op: Switch) -> Replacement:
    """A case that does what the default does need not be listed."""
    default, cases = _edge(op, 0), op.cases
    edges = {case: _edge(op, index) for index, case in enumerate(cases, 1)}
    kept = {case: edge for case, edge in edges.items() if edge != default}
    if len(edges) < len(cases) or len(kept) == len(edges):
        return None
    return Switch.build(op.flag, default, kept)


Inliner.attach("cf")(Inliner)
