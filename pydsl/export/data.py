"""Constant data as llvm ops, laid out as the run-time library's records."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from dialects import llvm
from dialects.lowering.to_llvm import Index
from dialects.lowering.to_llvm.packing import Packer
from ir import builder
from ir.attributes import IntegerAttr, StringAttr
from ir.builtin import Module
from ir.core import Value
from ir.symbols import symbols_of
from ir.types import Type, i8, i64
from pydsl.runtime.abi import ALIGNMENT
from pydsl.runtime.words import Struct

Row = dict[str, Index]
"""The fields of a record: numbers, and the addresses of symbols."""


class DataEmitter(Packer):
    """Builds functions and private globals. A method that makes a symbol gives its address."""

    def text(self, text: str) -> Value:
        return self.string(text.encode(errors="backslashreplace").decode())

    def variable(self, content: bytes) -> Value:
        value = StringAttr(content.decode(errors="surrogateescape"))
        name, type = self.unused_name(), llvm.ArrayType(len(content), i8)
        return self._add(llvm.Global(name, type, value, linkage="private", alignment=ALIGNMENT))

    def words(self, words: Sequence[Index], name: str | None = None) -> Value:
        type = llvm.StructType([i64 if isinstance(word, int) else llvm.ptr for word in words])
        table = llvm.Global(name or self.unused_name(), type, constant=True, linkage="private")
        with builder.at_end(table.initializer.add_block()):
            whole: Value = llvm.Zero(type).result
            for position, word in enumerate(words):
                if word != 0:
                    whole = llvm.InsertValue(whole, _literal(word), (position,)).result
            llvm.Return(whole)
        return self._add(table)

    def records(
        self, cls: type[Struct], rows: Iterable[Mapping[str, Index]], name: str | None = None
    ) -> Value:
        """An array of records. A field that a row leaves out is zero."""
        fields = list(cls.__annotations__)
        return self.words([row.get(field, 0) for row in rows for field in fields], name)

    def declare(self, name: str, type: llvm.FunctionType) -> Value:
        if name not in self.symbols:
            self.add_symbol(name, llvm.Func(name, type))
        return llvm.AddressOf(name, llvm.ptr).result

    def define(
        self, name: str, result: Type, inputs: Sequence[Type], **properties: Any
    ) -> AbstractContextManager[Sequence[Value]]:
        function = llvm.Func(name, llvm.FunctionType(result, inputs), no_unwind=True, **properties)
        self.add_symbol(name, function)
        return self.defining(function)

    def unused_name(self) -> str:
        return self.fresh_name(f".data{len(self.symbols)}")

    def _add(self, op: llvm.Global) -> Value:
        self.add_symbol(op.sym_name, op)
        return llvm.AddressOf(op.sym_name, llvm.ptr).result


@contextmanager
def extending(module: Module) -> Iterator[DataEmitter]:
    """An emitter whose symbols join a module of llvm ops."""
    data = DataEmitter()
    data.symbols = symbols_of(module)
    with data.point:
        yield data
    for op in data.symbols.values():
        if op.parent is None:
            module.body.entry.insert(op)


def _literal(word: Index) -> Value:
    """A word within an initializer, which can use no value from outside."""
    if isinstance(word, int):
        return llvm.Constant(IntegerAttr(word, i64), i64).result
    assert isinstance(word.owner, llvm.AddressOf)
    return llvm.AddressOf(word.owner.symbol, llvm.ptr).result
