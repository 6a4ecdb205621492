"""LLVM's terminators."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING

from dialects.cf import CASE_SIZES, JUMP, ConditionalJump, Edge, Jump, MultiwayJump
from dialects.llvm import types
from ir import kinds, traits
from ir.attributes import Attribute
from ir.constraints import AnyInt
from ir.core import Block, Op, Value
from ir.elements import DenseElementsAttr
from ir.fields import operand, operands, optional_operand, prop, successor, successors
from ir.types import IntegerType

if TYPE_CHECKING:
    from ir.text.parser import Parser
    from ir.text.printer import Printer


class Br(Jump, name="llvm.br"):
    """Jump to a block."""

    arguments: Sequence[Value] = operands(types.Compatible, default=())
    loop_annotation: Attribute | None = prop(kinds.ANY, default=None)


class CondBr(ConditionalJump, name="llvm.cond_br"):
    """Jump to one of two blocks."""

    true_arguments: Sequence[Value] = operands(types.Compatible, default=())
    false_arguments: Sequence[Value] = operands(types.Compatible, default=())
    loop_annotation: Attribute | None = prop(kinds.ANY, default=None)


class Switch(MultiwayJump, name="llvm.switch"):
    """Jump to the block for an integer's value."""

    value: Value = operand(AnyInt)
    default_target: Block = successor()
    case_targets: Sequence[Block] = successors()
    default_arguments: Sequence[Value] = operands(types.Compatible)
    case_arguments: Sequence[Value] = operands(types.Compatible)
    case_sizes: Sequence[int] = prop(kinds.I32_ARRAY, name=CASE_SIZES)
    case_values: DenseElementsAttr | None = prop(kinds.instance_of(DenseElementsAttr), default=None)
    branch_weights: Sequence[int] | None = prop(kinds.I32_ARRAY, default=None)

    def verify(self) -> None:
        if not len(self.cases) == len(self.case_targets) == len(self.case_sizes):
            raise self.error("expects one value and one list of operands for each case")

    def successor_operands(self, index: int) -> Sequence[Value]:
        if index == 0:
            return self.default_arguments
        start = sum(self.case_sizes[: index - 1])
        return self.case_arguments[start : start + sum(self.case_sizes[index - 1 : index])]

    def set_successor_operands(self, index: int, values: Sequence[Value]) -> None:
        lists = [self.successor_operands(i) for i in range(len(self.successors))]
        lists[index] = values
        self.default_arguments = lists[0]
        self.case_arguments = list(itertools.chain(*lists[1:]))
        self.case_sizes = [len(each) for each in lists[1:]]

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        def case() -> tuple[int, Edge]:
            number = parser.integer()
            parser.expect(":")
            return number, parser.successor_and_operands()

        value = parser.resolve(parser.operand(), parser.colon_type())
        if not isinstance(value.type, IntegerType):
            raise parser.error(f"cannot switch on {value.type}")
        parser.expect(",")
        default, cases = parser.successor_and_operands(), parser.delimited("[", case, "]")
        return parser.build(cls, parser.attr_dict(), **cls.fields_for(value, default, cases))

    def print(self, printer: Printer) -> None:
        printer.write(" ", self.value, " : ", self.value.type, ", ")
        printer.successor_and_operands(self.default_target, self.default_arguments)
        self.print_cases(printer, self.cases, first=1)


class Return(Op, name="llvm.return", traits=JUMP | traits.RETURN_LIKE):
    """Leave the function, or end a global's initializer."""

    value: Value | None = optional_operand(types.Compatible, default=None)
    format = "attr-dict ($value^ `:` type($value))?"


class Unreachable(Op, name="llvm.unreachable", traits=traits.TERMINATOR):
    """Ends a block that never runs to its end."""

    format = "attr-dict"
