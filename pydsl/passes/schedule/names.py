"""Finding loops by the names that the user knows them by."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any

from dialects import arith, linalg, scf
from dialects.analysis.accesses import view_chain
from dialects.lowering.linalg_to_loops import lower_to_loops
from ir import builder
from ir.core import Op, Value
from ir.errors import IRError


class LoopNames:
    """A loop is named after its variable, and those of an array operation after its output."""

    def __init__(self, module: Op) -> None:
        self.loops: dict[str, scf.For] = {}
        self.operations: dict[str, linalg.Structured] = {}
        seen: Counter[str] = Counter()

        def numbered(name: str) -> str:
            seen[name] += 1
            return name if seen[name] == 1 else f"{name}#{seen[name]}"

        for op in module.walk():
            if isinstance(op, scf.For):
                self.loops[numbered(op.variable.name or "loop")] = op
            elif isinstance(op, linalg.Structured) and not isinstance(op, linalg.Fill):
                name = None if op.on_tensors else _name_of(op.outputs[0])
                if name is not None:
                    self.operations[numbered(name)] = op

    def __getitem__(self, name: str) -> scf.For:
        owner = name.partition(".")[0]
        if name not in self.loops and owner in self.operations:
            self._expand(owner, self.operations.pop(owner))
        if name not in self.loops:
            pending = [
                f"{key}.{n}" for key, op in self.operations.items() for n in range(op.loop_count)
            ]
            known = ", ".join([*self.loops, *pending]) or "none"
            raise IRError(
                f"there is no loop `{name}` (the loops: {known}; "
                "one with `break` or `return`, or a `while`, cannot be scheduled)"
            )
        return self.loops[name]

    def of(self, loop: scf.For) -> str:
        return next(name for name, other in self.loops.items() if other is loop)

    def follow(self, moved: Mapping[Any, Any]) -> None:
        """Pass the names on to the ops that have taken the places of others."""
        self.loops = {name: moved.get(op, op) for name, op in self.loops.items()}
        self.operations = {name: moved.get(op, op) for name, op in self.operations.items()}

    def _expand(self, name: str, op: linalg.Structured) -> None:
        adds_floats = any(isinstance(inner, arith.AddF) for inner in op.body)
        if adds_floats and not op.is_parallel and len(op.inputs) < 2:
            raise IRError("as plain loops, this sum would be less accurate", op.location)
        with builder.detached() as point:
            point.created = []
            lower_to_loops(op, may_carry=False)
        loops = [new for new in point.created if isinstance(new, scf.For)]
        for depth, loop in enumerate(sorted(loops, key=lambda loop: len([*loop.ancestors()]))):
            self.loops[f"{name}.{depth}"] = loop


def _name_of(buffer: Value) -> str | None:
    """The variable that holds an array, or failing that the array that it is a view of."""
    return next((view.name for view in view_chain(buffer) if view.name is not None), None)
