"""Buffers on the stack, made so that a loop does not grow it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dialects import llvm
from dialects.lowering.to_llvm.values import Index
from ir import builder
from ir.analysis.dominance import DominatorTree
from ir.core import Block, Op, Value
from ir.interfaces import Branch
from ir.types import MemRefType, Type, UnrankedMemRefType, i64

if TYPE_CHECKING:
    from dialects.lowering.to_llvm.lowering import Lowering


def stack_buffer(to: Lowering, op: Op, type: Type, count: Index, alignment: int | None) -> Value:
    """Room for `count` values of an LLVM type, which the result of `op` will refer to."""
    home = op.parent
    runs_once = home is None or home.parent is None or home is home.parent.entry
    if not runs_once and _outlives_next_run(op):
        return llvm.Alloca(to.index(count), type, llvm.ptr, alignment).result
    if isinstance(count, int):
        return to.stack_slot(type, count, alignment)
    if runs_once:
        return llvm.Alloca(count, type, llvm.ptr, alignment).result
    return _reused_buffer(to, type, count, alignment)


def _reused_buffer(to: Lowering, type: Type, count: Value, alignment: int | None) -> Value:
    """Reuse the last iteration's buffer, or if it is too small, at least double its size."""
    buffer, capacity = to.stack_slot(llvm.ptr), to.stack_slot(i64)
    none = to.index(-1)
    start = builder.after(to.scope_starts[-1]) if to.scope_starts else None
    with start or builder.at_end(to.frame.prologue):
        llvm.Store(none, capacity)
    held = llvm.Load(capacity, i64).result
    with to.when(llvm.ICmp("sgt", count, held).result):
        grown = llvm.intrinsic("smax", [count, llvm.Add(held, held).result], i64).result
        llvm.Store(grown, capacity)
        llvm.Store(llvm.Alloca(grown, type, llvm.ptr, alignment).result, buffer)
    return llvm.Load(buffer, llvm.ptr).result


def _outlives_next_run(op: Op) -> bool:
    """Whether a loop may still hold the op's buffer when the op runs again."""
    reached: set[Block] = set()
    aliases: list[Value] = list(op.results)
    seen = set(aliases)
    for value in aliases:
        for user in value.users:
            found: list[Value] = [r for r in user.results if _is_memref(r)]
            if user.name == "memref.store" and user.operands[0] is value:
                return True
            if isinstance(user, Branch):
                for index, target in enumerate(user.successors):
                    passed = zip(user.successor_operands(index), target.arguments, strict=True)
                    received = [argument for given, argument in passed if given is value]
                    reached.update([target] if received else [])
                    found += received
            aliases += [alias for alias in found if alias not in seen]
            seen.update(found)
    home = op.parent
    if not reached or home is None or home.parent is None:
        return False
    tree = DominatorTree(home.parent)
    return any(block.parent is home.parent and tree.dominates(block, home) for block in reached)


def _is_memref(value: Value) -> bool:
    return isinstance(value.type, MemRefType | UnrankedMemRefType)
