"""Rules for llvm ops among the others, and for the casts that join the two."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dialects.lowering.to_llvm.rules import rule
from dialects.lowering.to_llvm.values import Lowered, convert_type
from ir import builder
from ir.builtin import UnrealizedCast
from ir.core import Op

if TYPE_CHECKING:
    from dialects.lowering.to_llvm.lowering import Lowering


@rule
def already_lowered(op: Op, to: Lowering) -> Sequence[Lowered]:
    mapping = {value: to.value(value) for value in op.operands}
    targets = {block: to.blocks[block] for block in op.successors}
    return builder.insert(op.clone({**mapping, **targets})).results


@rule
def cast(op: UnrealizedCast, to: Lowering) -> Sequence[Lowered]:
    """A cast between types that LLVM holds alike. It lets a buffer change its element type."""
    before, after = [v.type for v in op.operands], [v.type for v in op.results]
    if list(map(convert_type, before)) != list(map(convert_type, after)):
        spelled = [", ".join(map(str, types)) for types in (before, after)]
        raise op.error(f"from ({spelled[0]}) to ({spelled[1]}) has no lowering to LLVM")
    return [
        to.get(value)
        if type(old) is type(new)
        else to.from_struct(to.to_struct(to.get(value), old), new)
        for value, old, new in zip(op.operands, before, after, strict=True)
    ]
