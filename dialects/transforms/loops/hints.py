"""Unrolling and vectorisation, which are left to LLVM and asked for by an attribute."""

from __future__ import annotations

from dialects import llvm, scf
from dialects.hints import LOOP_HINTS
from ir.core import Op, Region


def set_hints(loop: scf.For | scf.While, *, unroll: int = True, vectorize: int = True) -> None:
    """A number asks for that factor, False forbids, and True leaves the choice to LLVM.

    Unrolling is always legal. Vectors need there to be no `parallel_obstacles`.
    """
    loop.set_attribute(LOOP_HINTS, llvm.loop_hints(unroll=unroll, vectorize=vectorize))


def keep_as_built(root: Op | Region, *, vectorize: bool = False) -> None:
    """Spare the time that it would take to unroll and vectorise the loops in an op or a region."""
    for op in root.walk():
        if isinstance(op, scf.For):
            set_hints(op, unroll=False, vectorize=vectorize and not op.find(scf.For)[1:])
