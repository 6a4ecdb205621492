"""Turns the loops of `affine_range`, and the accesses in them, into ops of the affine dialect."""

from __future__ import annotations

from dialects import affine, memref, scf
from dialects.py.attributes import AFFINE
from dialects.transforms.raising.affine_loops import raise_access, raise_loop
from ir.core import Op
from pydsl.errors import CompileError


def raise_to_affine(module: Op) -> None:
    for op in list(module.walk()):
        if AFFINE in op.attributes:
            assert isinstance(op, scf.For)
            if not raise_loop(op):
                raise CompileError(
                    "the bounds of this `affine_range` are not affine",
                    op.location,
                    help="use sums of outer affine variables and of values fixed before all loops",
                )
        elif isinstance(op, memref.Load | memref.Store) and op.enclosing(affine.For):
            raise_access(op)
