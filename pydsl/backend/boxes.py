"""Lowers the ops on boxes. Counting references is inline, and the rest calls the library."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from dialects import llvm, py
from dialects.hints import ALIAS_CLASS
from dialects.lowering.to_llvm import Lowered, MemRef
from dialects.py.boxes import ITEMS, digest_of
from ir.attributes import IntegerAttr, StringAttr
from ir.core import Block, Op, Region, Value
from ir.elements import DenseElementsAttr
from ir.types import MemRefType, TensorType, Type, i8, i64
from pydsl.backend.calling import Calling, read_words, write_words
from pydsl.runtime.boxes import HEADER, Box
from pydsl.runtime.words import WORD


class BoxLowering(Calling):
    """Boxes are plain pointers by now, and `boxes` says which values were of their type."""

    boxes: set[Value]

    def throw(self, op: Op, exception: str, message: str) -> None:
        raise NotImplementedError

    @contextlib.contextmanager
    def alias_class(self, name: str) -> Iterator[None]:
        """Tell LLVM that the loads and stores built here reach only memory of one kind."""
        last = self.block.last
        yield
        op = self.block.last
        while op is not None and op is not last:
            if isinstance(op, llvm.Load | llvm.Store):
                op.set_attribute(ALIAS_CLASS, StringAttr(name))
            op = op.prev

    def lower_box_op(self, op: Op) -> None:
        match op:
            case py.NewBox():
                arguments = self.active.context, self._layout(op), self.value(op.capacity)
                made = self.library("pydsl_new_box", *arguments).result
                with self.when(self.is_nonzero(made), unless=True, unlikely=True):
                    self.throw(op, "MemoryError", "")
                self.bind(op.results, [made])
            case py.ConstantBox():
                self.bind(op.results, [self._constant(op.items)])
            case py.BoxLoad():
                value = self._load(op, self._place(op), op.type)
                if not op.borrowed:
                    self.retain(op.results[0], value)
                self.bind(op.results, [value])
            case py.BoxStore():
                self._store(op)
            case py.Splice():
                status = self.library(
                    "pydsl_splice", self.active.context, *self.values(op.operands)
                )
                with self.when(self.is_nonzero(status.result), unlikely=True):
                    self.throw(op, "MemoryError", "")
            case py.BoxAddress():
                self.bind(op.results, [llvm.PtrToInt(self.value(op.box), i64).result])
            case py.Release():
                self.release(op.box, self.get(op.box))

    def _layout(self, op: py.NewBox) -> Value:
        """The address of a `BoxLayout`."""
        counts = [op.size, op.stride, len(op.in_fields), len(op.in_items)]
        words = [*counts, *op.in_fields, *op.in_items]
        name = ".".join([".layout", *map(str, words)])
        if name not in self.symbols:
            value = DenseElementsAttr.of(TensorType((len(words),), i64), words)
            type = llvm.ArrayType(len(words), i64)
            self.add_symbol(name, llvm.Global(name, type, value, True, linkage="private"))
        return llvm.AddressOf(name, llvm.ptr).result

    def _constant(self, items: DenseElementsAttr) -> Value:
        """Threads may lose each other's counts of its references, but never that many."""
        name, count = f".box.{digest_of(items)}", items.type.size or 0
        if name not in self.symbols:
            type = llvm.ArrayType(count, items.type.element)
            data = llvm.Global(f"{name}.items", type, items, True, linkage="private")
            self.add_symbol(data.sym_name, data)
            fields = {"references": 1 << 62, "length": count, "capacity": count}
            type = llvm.ArrayType((HEADER + Box.SIZE) // WORD, i64)
            box = llvm.Global(name, type, linkage="private", initializer=Region([Block()]))
            with box.initializer.entry:
                words = {key: llvm.Constant(IntegerAttr(n, i64), i64) for key, n in fields.items()}
                address = llvm.PtrToInt(llvm.AddressOf(data.sym_name, llvm.ptr).result, i64)
                whole: Value = llvm.Zero(type).result
                for field, word in (*words.items(), ("items", address)):
                    position = (HEADER + Box.offset_of(field)) // WORD
                    whole = llvm.InsertValue(whole, word.result, (position,)).result
                llvm.Return(whole)
            self.add_symbol(name, box)
        return self.advance(llvm.AddressOf(name, llvm.ptr).result, HEADER, i8)

    def shown(self, operand: Value) -> Lowered:
        """An operand of a site, which takes a box as the address of its items."""
        return self._items(operand) if operand in self.boxes else self.get(operand)

    def _items(self, box: Value) -> Value:
        with self.alias_class(f"field {ITEMS}"):
            return llvm.Load(self.advance(self.value(box), ITEMS, i8), llvm.ptr).result

    def _place(self, op: py.BoxLoad | py.BoxStore) -> Value:
        start = self.value(op.box)
        if op.position is not None:
            start = self._items(op.box)
            start = self.advance(start, self.value(op.position), llvm.ArrayType(op.stride, i8))
        return self.advance(start, op.offset, i8)

    def _class_of(self, op: py.BoxLoad | py.BoxStore) -> str:
        """No place is reached by two offsets, or as a field and as an item."""
        if op.position is None:
            return f"field {op.offset}"
        return f"item {op.offset} of {op.stride}"

    def _load(self, op: py.BoxLoad | py.BoxStore, place: Value, type: Type) -> Lowered:
        with self.alias_class(self._class_of(op)):
            return read_words(self, place, [type])[0]

    def _store(self, op: py.BoxStore) -> None:
        value, type = self.get(op.value), op.value.type
        self.retain(op.value, value)
        place = self._place(op)
        is_counted = op.value in self.boxes or isinstance(type, MemRefType)
        old = self._load(op, place, type) if is_counted and not op.fresh else None
        with self.alias_class(self._class_of(op)):
            write_words(self, place, [value], [type])
        if old is not None:
            self.release(op.value, old)

    def _count(self, box: Value, change: int) -> Value:
        place = self.advance(box, Box.offset_of("references"), i8, inbounds=False)
        with self.alias_class("references"):
            count = llvm.Add(llvm.Load(place, i64).result, self.index(change)).result
            llvm.Store(count, place)
        return count

    def retain(self, source: Value, value: Lowered) -> None:
        """Count one more reference to what has the type of `source`, if that is counted."""
        if isinstance(value, MemRef):
            with self.when(self.is_nonzero(value.allocated)):
                self.library("pydsl_retain", value.allocated)
        elif source in self.boxes and isinstance(value, Value):
            with self.when(self.is_nonzero(value)):
                self._count(value, 1)

    def release(self, source: Value, value: Lowered) -> None:
        if isinstance(value, MemRef):
            with self.when(self.is_nonzero(value.allocated)):
                self.library("pydsl_release", self.active.context, value.allocated)
        elif source in self.boxes and isinstance(value, Value):
            with (
                self.when(self.is_nonzero(value)),
                self.when(self.is_nonzero(self._count(value, -1)), unless=True, unlikely=True),
            ):
                self.library("pydsl_destroy", self.active.context, value)
