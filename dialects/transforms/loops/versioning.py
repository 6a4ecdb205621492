"""Loop versioning: two copies of a loop, and a test before them that picks one."""

from __future__ import annotations

from dialects import scf
from dialects.py.attributes import COLD
from dialects.transforms.loops.hints import set_hints
from ir import builder
from ir.attributes import UNIT
from ir.core import Value


def version(loop: scf.For, condition: Value) -> scf.If:
    """Run a loop only if the condition holds, and otherwise a copy that LLVM is to leave alone."""
    fallback = loop.clone()
    for inner in fallback.find(scf.For):
        inner.set_attribute(COLD, UNIT)
        set_hints(inner, vectorize=False, unroll=False)
    with builder.before(loop):
        choice = scf.If(condition, [result.type for result in loop.results])
    for old, new in zip(loop.results, choice.results, strict=True):
        old.replace_uses(new)
    for region, copy in zip(choice.regions, (loop.detach(), fallback), strict=True):
        with builder.at_end(region.entry, loop.location):
            scf.Yield(builder.insert(copy).results)
    return choice
