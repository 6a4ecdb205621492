"""Which functions of a module call which."""

from __future__ import annotations

import functools

from dialects import func
from dialects.py.attributes import FOREIGN
from ir.attributes import StringAttr
from ir.core import Op


class CallGraph:
    """The functions that have bodies, and the calls to them."""

    def __init__(self, module: Op) -> None:
        self.functions = {
            op.sym_name: op
            for op in module.children()
            if isinstance(op, func.Func) and op.body.blocks
        }
        self.calls: dict[str, list[func.Call]] = {name: [] for name in self.functions}
        """The calls to each function."""
        self.callees: dict[str, set[str]] = {name: set() for name in self.functions}
        self.escaping: set[str] = set()
        """The functions that are used as values."""
        indirect = set()
        for name, function in self.functions.items():
            for op in function.walk():
                if isinstance(op, func.Call) and op.callee in self.functions:
                    self.calls[op.callee].append(op)
                    self.callees[name].add(op.callee)
                elif isinstance(op, func.Constant) and op.value in self.functions:
                    self.escaping.add(op.value)
                elif isinstance(op, func.CallIndirect):
                    indirect.add(name)
        for name in indirect:
            self.callees[name] |= self.escaping

    def is_used(self, name: str) -> bool:
        return bool(self.calls[name]) or name in self.escaping

    @functools.cached_property
    def _search(self) -> tuple[list[str], set[str]]:
        finished: dict[str, None] = {}
        heads = set()
        for start in self.functions:
            path = {} if start in finished else {start: iter(sorted(self.callees[start]))}
            while path:
                name = next(reversed(path))
                callee = next(path[name], None)
                if callee is None:
                    del path[name]
                    finished[name] = None
                elif callee in path:
                    heads.add(callee)
                elif callee not in finished:
                    path[callee] = iter(sorted(self.callees[callee]))
        return list(reversed(finished)), heads

    @property
    def callers_first(self) -> list[str]:
        """All the functions, each before those that it calls, recursion aside."""
        return self._search[0]

    @functools.cached_property
    def below_recursion(self) -> set[str]:
        """The functions that may be called with any number of calls on the stack."""
        return self.reachable_from(self.cycle_heads)

    def reachable_from(self, names: set[str]) -> set[str]:
        """Those of some functions that have bodies, and all that they may call."""
        found = names & self.functions.keys()
        pending = list(found)
        while pending:
            new = self.callees[pending.pop()] - found
            found |= new
            pending += new
        return found

    @property
    def cycle_heads(self) -> set[str]:
        """Functions such that every recursion passes through one of them."""
        return self._search[1]


def foreign_calls(module: Op) -> list[tuple[func.Call, str]]:
    """Each call of another library's function that no body stands in for, with its name."""
    names = {
        op.sym_name: name.value
        for op in module.children()
        if isinstance(op, func.Func)
        and not op.body.blocks
        and isinstance(name := op.attributes.get(FOREIGN), StringAttr)
    }
    calls = module.find(func.Call) if names else ()
    return [(call, names[call.callee]) for call in calls if call.callee in names]
