"""Index-set splitting, for a triangle whose columns are to be the outer loop."""

from __future__ import annotations

from typing import NamedTuple

from dialects import scf
from dialects.analysis.invariance import ops_to_hoist
from dialects.analysis.linear_forms import Form, LinearForms
from dialects.arith.expr import Expr
from dialects.scf.builders import flatten, for_range, when
from dialects.transforms.loops.tile import tile
from ir import builder
from ir.core import Value, clone_ops

MAX_OFFSET = 1 << 20


class Triangle(NamedTuple):
    """The columns of row `i` end at `i + offset` if it `is_lower`, and otherwise start there."""

    is_lower: bool
    offset: int

    @staticmethod
    def of(i: scf.For, j: scf.For, outermost: scf.For) -> Triangle | None:
        for is_lower, edge, other in ((True, j.upper, j.lower), (False, j.lower, j.upper)):
            offset = (LinearForms().form(edge) - Form.of(i.variable)).constant
            is_fixed = ops_to_hoist([other, j.step], outermost) is not None
            if is_fixed and offset is not None and abs(offset) <= MAX_OFFSET:
                return Triangle(is_lower, offset)
        return None

    def build_hull(self, i: scf.For, j: scf.For) -> tuple[Value, Value]:
        """Build the range of the longest row."""
        if self.is_lower:
            return j.lower, (Expr(i.upper) + (self.offset - 1)).value
        return (Expr(i.lower) + self.offset).value, j.upper

    def split(self, i: scf.For, j: scf.For, width: int) -> None:
        """Cut back to the triangle a nest that runs over its hull, with `j` outside.

        `j` is tiled. `i` keeps the rows that span a tile, and a copy takes those that end in it.
        """
        tile(j, width)
        with builder.before(j):
            start, stop = Expr(j.lower) + (1 - self.offset), Expr(j.upper) - self.offset
            partial = start.max(i.lower), stop.min(i.upper)
            whole = (stop.max(i.lower), i.upper) if self.is_lower else (i.lower, start.min(i.upper))
        with builder.before(i):
            for row in for_range(*partial):
                edge = row + self.offset
                with when(edge > j.variable if self.is_lower else edge <= j.variable):
                    clone_ops(list(i.body.entry)[:-1], {i.variable: row.value})
        i.set_operands([*flatten(whole), i.step])
