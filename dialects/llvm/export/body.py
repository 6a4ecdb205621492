"""The blocks of a function, whose arguments become phis."""

from __future__ import annotations

from collections.abc import Sequence

from dialects.hints import ALIAS_CLASS
from dialects.llvm.control import Br, CondBr, Return, Switch, Unreachable
from dialects.llvm.export.instructions import LITERALS, ValueNames, literal_text, translator_for
from dialects.llvm.export.literals import type_text
from dialects.llvm.export.metadata import MetadataTable
from ir.analysis.dominance import reverse_post_order
from ir.attributes import StringAttr
from ir.core import Block, Op, Region, Value
from ir.errors import IRError
from ir.traits import TERMINATOR


class FunctionWriter:
    """Writes one function's body. With a `subprogram`, each instruction gets its source line."""

    def __init__(self, names: ValueNames, metadata: MetadataTable, subprogram: str | None) -> None:
        self.names = names
        self.metadata = metadata
        self.subprogram = subprogram
        self.incoming: dict[Block, list[tuple[str, Sequence[Value]]]] = {}
        self.split_edges: list[str] = []

    def lines(self, region: Region) -> list[str]:
        reachable = set(reverse_post_order(region))
        bodies = {block: self.instructions(block) for block in region.blocks if block in reachable}
        lines = []
        for block, body in bodies.items():
            lines += [f"{self.names[block][1:]}:", *self.phis(block), *body]
        return lines + self.split_edges

    def phis(self, block: Block) -> list[str]:
        names, lines = self.names, []
        for argument in block.arguments if block in self.incoming else ():
            edges = self.incoming[block]
            choices = [f"[{names[values[argument.index]]}, {source}]" for source, values in edges]
            type = type_text(argument.type)
            lines.append(f"  {names[argument]} = phi {type} {', '.join(choices)}")
        return lines

    def instructions(self, block: Block) -> list[str]:
        names, lines = self.names, []
        for op in block:
            try:
                if isinstance(op, LITERALS):
                    names[op.result] = literal_text(op)
                    continue
                if op.traits & TERMINATOR:
                    text = self.terminator(op, block)
                else:
                    text = translator_for(type(op))(op, names)
            except IRError as error:
                raise located(error, op) from None
            if isinstance(name := op.attributes.get(ALIAS_CLASS), StringAttr):
                text += f", !tbaa {self.metadata.alias_class(name.value)}"
            if self.subprogram is not None:
                text += f", !dbg {self.metadata.place(op.location, self.subprogram)}"
            lines.append(f"  {names[op.results[0]]} = {text}" if op.results else f"  {text}")
        return lines

    def terminator(self, op: Op, block: Block) -> str:
        match op:
            case Return():
                return "ret " + (self.names.listed(op.operands) or "void")
            case Unreachable():
                return "unreachable"
            case Br():
                return f"br {self.edge(op, block, 0)}{self.hints(op)}"
            case CondBr():
                targets = f"{self.edge(op, block, 0)}, {self.edge(op, block, 1)}"
                return f"br i1 {self.names[op.condition]}, {targets}{_weights(op)}{self.hints(op)}"
            case Switch():
                type = type_text(op.value.type)
                default = self.edge(op, block, 0)
                cases = [
                    f"{type} {n}, {self.edge(op, block, i)}" for i, n in enumerate(op.cases, 1)
                ]
                value = self.names.typed(op.value)
                return f"switch {value}, {default} [{' '.join(cases)}]{_weights(op)}"
        raise op.error("cannot be translated to LLVM IR")

    def edge(self, op: Br | CondBr | Switch, block: Block, index: int) -> str:
        target = op.successors[index]
        source, label = self.names[block], self.names[target]
        if target.arguments:
            if target in op.successors[:index]:
                # A phi has one value for each predecessor, so a second edge is split.
                source = f"{source}.edge{index}"
                self.split_edges += [f"{source[1:]}:", f"  br label {label}"]
                label = source
            self.incoming.setdefault(target, []).append((source, op.successor_operands(index)))
        return f"label {label}"

    def hints(self, op: Br | CondBr) -> str:
        annotation = op.loop_annotation
        return "" if annotation is None else f", !llvm.loop {self.metadata.loop(annotation)}"


def _weights(op: CondBr | Switch) -> str:
    if not op.branch_weights:
        return ""
    return ', !prof !{!"branch_weights"' + "".join(f", i32 {w}" for w in op.branch_weights) + "}"


def located(error: IRError, op: Op) -> IRError:
    """The error, placed at `op` if it has no place yet."""
    return error if error.location.line else IRError(error.message, op.location)
