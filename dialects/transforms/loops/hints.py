"""Unrolling and vectorisation, which are left to LLVM and asked for by an attribute."""

from __future__ import annotations

from collections.abc import Iterator

from dialects import llvm, scf
from dialects.hints import LOOP_HINTS
from ir.errors import IRError


def set_hints(loop: scf.For | scf.While, *, unroll: int = True, vectorize: int = True) -> None:
    """A number asks for that factor, False forbids, and True leaves the choice to LLVM.

    Unrolling is always legal. Vectors need no `vector_obstacles` and no `parallel_obstacles`.
    """
    loop.set_attribute(LOOP_HINTS, llvm.loop_hints(unroll=unroll, vectorize=vectorize))


def vector_obstacles(loop: scf.For) -> Iterator[IRError]:
    """Why LLVM would not vectorise a loop, even with independent iterations."""
    if any(op.regions and not isinstance(op, scf.If) for op in loop.body.walk()):
        yield IRError("it is not an innermost loop: interchange it first", loop.location)
