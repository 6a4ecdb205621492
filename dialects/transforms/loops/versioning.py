"""Loop versioning: two copies of a loop, and a test before them that picks one."""

from __future__ import annotations

from dialects import scf
from dialects.py.attributes import COLD
from dialects.transforms.loops.hints import set_hints
from ir import builder
from ir.attributes import UNIT
from ir.core import Op, Value


def mark_cold(root: Op) -> None:
    """Tell later passes and LLVM to leave alone the loops that an op is or holds."""
    for op in root.walk():
        if isinstance(op, scf.For | scf.While):
            op.set_attribute(COLD, UNIT)
            set_hints(op, vectorize=False, unroll=False)


def version(loop: Op, condition: Value) -> scf.If:
    """Run a loop, or any op, only if the condition holds, and otherwise a cold copy."""
    mark_cold(fallback := loop.clone())
    with builder.before(loop):
        choice = scf.If(condition, [result.type for result in loop.results])
    for old, new in zip(loop.results, choice.results, strict=True):
        old.replace_uses(new)
    for region, copy in zip(choice.regions, (loop.detach(), fallback), strict=True):
        with builder.at_end(region.entry, loop.location):
            scf.Yield(builder.insert(copy).results)
    return choice
