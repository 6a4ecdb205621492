"""Functions and branches that pass records of sizes and values, where ops take flat lists."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from dialects import func, scf
from dialects.transforms.gemm.matrices import Size
from ir import builder
from ir.builtin import Module
from ir.core import Op, Value
from ir.location import UNKNOWN
from ir.types import FunctionType, Type

Record = TypeVar("Record")
"""A value, a size, or a tuple of records."""


def _flattened(record: Any) -> list[Value]:
    if isinstance(record, tuple):
        return [value for field in record for value in _flattened(field)]
    return [record.value if isinstance(record, Size) else record]


def _refilled(model: Any, values: Iterator[Value]) -> Any:
    if isinstance(model, tuple):
        return tuple.__new__(type(model), [_refilled(field, values) for field in model])
    return Size(next(values)) if isinstance(model, Size) else next(values)


def either(condition: Value, ready: Record, make: Callable[[], Record]) -> Record:
    """`ready if condition else make()`."""
    values = scf.if_else(condition, lambda: _flattened(ready), lambda: _flattened(make()))
    record: Record = _refilled(ready, iter(values))
    return record


class Functions:
    """The functions of a module. None is inlined, so LLVM allocates registers for each apart."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self._names: set[str] = set()

    @contextlib.contextmanager
    def define(
        self, name: str, inputs: Sequence[Type], visibility: str | None = None
    ) -> Iterator[Sequence[Value]]:
        self._names.add(name)
        with builder.at_end(self.module.body.entry, UNKNOWN):
            function = func.Func(name, FunctionType(inputs, ()), visibility, no_inline=True)
            with function.body as block:
                yield block.arguments
                func.Return(())

    def call(self, name: str, body: Callable[..., None], *arguments: object) -> Op:
        """Call a private function, which `body` defines the first time."""
        values = _flattened(arguments)
        if name not in self._names:
            with self.define(name, [value.type for value in values], "private") as parameters:
                body(*_refilled(arguments, iter(parameters)))
        return func.Call(name, values)
