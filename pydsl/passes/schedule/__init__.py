"""`pydsl-schedule`: apply steps to named loops, refusing any that could change a result."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from dialects import memref, py, scf
from dialects.analysis.aliasing import Aliases
from dialects.analysis.dependences import Tiles
from dialects.analysis.invariance import backward_slice
from dialects.py.attributes import LANES, PARALLEL, SCHEDULED, UNROLL, VOUCHED
from dialects.py.from_upstream import register_pass
from dialects.transforms.loops.distribute import distribute, distribution_obstacles
from dialects.transforms.loops.expand import expand_scalars
from dialects.transforms.loops.fuse import fuse, fusion_obstacles, make_adjacent
from dialects.transforms.loops.hints import set_hints
from dialects.transforms.loops.interchange import band_of, interchange, interchange_obstacles
from dialects.transforms.loops.legality import parallel_obstacles
from dialects.transforms.loops.tile import build_tiling_condition, tile, tiling_obstacles
from dialects.transforms.spmd.choice import has_lane_form, loops_in
from ir import builder
from ir.attributes import UNIT, IntegerAttr, StringAttr
from ir.core import Op
from ir.errors import IRError
from ir.passes.cse import cse
from ir.passes.licm import hoist_invariants
from ir.remarks import remark
from ir.types import i64
from pydsl.passes.hoist_checks import hoist_out_of
from pydsl.passes.schedule.names import LoopNames

MAX_ROWS, MAX_LANES = 8, 64
"""Of a tile that is held in registers."""
_Loops = scf.For | Sequence[scf.For]


@register_pass("pydsl-schedule")
def schedule(module: Op, *, steps: str = "") -> None:
    """Apply steps, written as `tile:i:32;interchange:i.tile:k:i`."""
    scheduler = Scheduler(module)
    for step in filter(None, steps.split(";")):
        action, *words = step.split(":")
        arguments = [int(word) if word.isdigit() else word for word in words]
        if action not in Scheduler.STEPS:
            raise IRError(f"there is no step `{action}`")
        spelled = f"{action}({', '.join(map(repr, arguments))})"
        try:
            getattr(scheduler, action)(*arguments)
            scheduler.recheck()
        except IRError as error:
            raise IRError(
                f"cannot {spelled}: {error.message}", error.location, error.notes
            ) from None
        remark(scheduler.names[words[0]].location, "schedule", f"`{spelled}`")
    scheduler.finish()


class Scheduler:
    """Each step finds its loops by name, and calls a legality query and a transformation."""

    STEPS = ("tile", "interchange", "fuse", "unroll", "vectorize", "parallelize")

    def __init__(self, module: Op) -> None:
        cse(module)
        self.module = module
        self.names = LoopNames(module)
        self.hints: dict[str, dict[str, int]] = {}
        self.sizes: dict[str, int] = {}
        """That of the tiles of each loop that is tiled."""
        self.unchecked: set[Op | None] = set()
        """The branches that hold the nests whose checks have been hoisted."""
        self.concurrent: set[str] = set()
        """The loops whose iterations are to run at the same time."""

    def tile(self, name: str, size: int) -> None:
        loop = self.names[name]
        if f"{name}.tile" in self.names.loops or name.endswith(".tile"):
            raise IRError("a loop can be tiled once", loop.location)
        _refuse(tiling_obstacles(loop))
        with builder.before(loop):
            fits = build_tiling_condition(loop, size)
            py.raise_unless(fits, "OverflowError", "the range is too long to be tiled")
        tiles = self.names.loops[f"{name}.tile"] = tile(loop, size)
        tiles.variable.name, self.sizes[name] = f"{name}.tile", size
        loop.set_attribute(SCHEDULED, UNIT)

    def interchange(self, *names: str) -> None:
        order = [self.names[name] for name in names]
        band, _ = band_of(order)
        if any(self._obstacles(interchange_obstacles, order)) and set(order) <= set(band):
            expand_scalars(band, Aliases(self.module), self._tiles())
            _refuse(self._obstacles(distribution_obstacles, band))
            self.names.follow(distribute(band, Aliases(self.module)))
        _refuse(self._obstacles(interchange_obstacles, order))
        self._reorder(order)

    def _reorder(self, order: Sequence[scf.For]) -> None:
        for old, new in interchange(order, self._tiles()).items():
            new.set_attribute(SCHEDULED, UNIT)
            self._replace(self.names.of(old), new)

    def fuse(self, first_name: str, second_name: str) -> None:
        first, second = self.names[first_name], self.names[second_name]
        # Equal bounds and subscripts become the same values.
        make_adjacent(first, second)
        cse(self.module)
        _refuse(fusion_obstacles(first, second, Aliases(self.module), self._tiles()))
        fuse(first, second)
        del self.names.loops[second_name]
        self._replace(first_name, first)

    def unroll(self, name: str, factor: int) -> None:
        self._hint(name, unroll=factor)

    def vectorize(self, name: str, lanes: int) -> None:
        loop = self.names[name]
        if any(loops_in(loop)) and not has_lane_form(loop, Aliases(self.module)):
            raise IRError(
                "an outer loop can be vectorised only if it is not over tiles, "
                "and holds no array operation and no call that is not inlined",
                loop.location,
            )
        self.concurrent.add(name)
        self._hint(name, vectorize=lanes)

    def parallelize(self, name: str) -> None:
        self.concurrent.add(name)
        self.names[name].set_attribute(PARALLEL, StringAttr(VOUCHED))

    def recheck(self) -> None:
        """Any step may change which iterations a loop spans, so this follows each of them."""
        for name in sorted(self.concurrent & self.names.loops.keys()):
            _refuse(self._obstacles(parallel_obstacles, self.names[name]))

    def finish(self) -> None:
        """Now that the order is settled, mark the outer loops that are to be jammed or on lanes."""
        for name in sorted(self.hints.keys() & self.names.loops.keys()):
            if "vectorize" in self.hints[name]:
                self._hold_in_registers(name)
        for name in self.hints.keys() & self.names.loops.keys():
            loop, hints = self.names[name], self.hints[name]
            lanes, factor = hints.get("vectorize", 0), hints.get("unroll", 1)
            if lanes and any(loops_in(loop)):
                is_wider = factor.bit_count() == 1 and lanes * factor <= MAX_LANES
                loop.set_attribute(LANES, IntegerAttr(lanes * factor if is_wider else lanes, i64))
                set_hints(loop, vectorize=False, unroll=False)
            elif factor > 1:
                loop.set_attribute(UNROLL, IntegerAttr(factor, i64))

    def _hold_in_registers(self, name: str) -> None:
        """Move a sum inside the small tile that it updates, which is unrolled whole."""
        inner, hints = self.names[name], self.hints[name]
        size, loops = self.sizes.get(name, 0), [inner]
        if any(loops_in(inner)) or size.bit_count() != 1 or not 1 < size <= MAX_LANES:
            return
        rows = {self.names[n]: n for n in self.names.loops if 0 < self.sizes.get(n, 0) <= MAX_ROWS}
        if isinstance(inner.parent_op, scf.For) and inner.parent_op in rows:
            loops.insert(0, inner.parent_op)
        elif size > hints["vectorize"] * hints.get("unroll", 1):
            return
        total = loops[0].parent_op
        if not isinstance(total, scf.For) or total not in self.names.loops.values():
            return
        places = [value for op in inner.find(memref.Store) for value in op.operands[1:]]
        is_shared = any(PARALLEL in loop.attributes for loop in (total, *loops))
        if is_shared or total.variable in backward_slice(places, total):
            return
        if places and not any(self._obstacles(interchange_obstacles, [*loops, total])):
            self.hints[name] = {"vectorize": size}
            for loop in loops[:-1]:
                self.hints.setdefault(rows[loop], {})["unroll"] = self.sizes[rows[loop]]
            self._reorder([*loops, total])

    def _obstacles(self, query: Callable[..., Iterable[IRError]], loops: _Loops) -> list[IRError]:
        """A subscript that may count from the end could be any, so try again without the checks."""
        found = list(islice(query(loops, Aliases(self.module), self._tiles()), 1))
        if found and self._hoist_checks(
            loops if isinstance(loops, scf.For) else band_of(loops)[0][0]
        ):
            return self._obstacles(query, loops)
        return found

    def _hoist_checks(self, inner: scf.For) -> bool:
        """Version a loop's nest, unless that is done. No later step touches the checked copy."""
        around = [op for op in (inner, *inner.ancestors()) if isinstance(op, scf.For)]
        plain = [loop for loop in around if not any(op.dialect == "linalg" for op in loop.walk())]
        if not plain or not self.unchecked.isdisjoint(inner.ancestors()):
            return False
        nest, holder = plain[-1], plain[-1].parent_op
        assert holder is not None
        hoist_invariants(holder)
        cse(holder)
        size = len([*nest.walk()])
        hoist_out_of(nest)
        if nest.parent_op is not holder and isinstance(choice := nest.parent_op, scf.If):
            self.unchecked.add(choice)
            for op in choice.else_region.walk():
                op.set_attribute(PARALLEL, None)
        return len([*nest.walk()]) < size

    def _hint(self, name: str, **hint: int) -> None:
        hints = self.hints[name] = self.hints.get(name, {}) | hint
        set_hints(self.names[name], **hints)

    def _replace(self, name: str, loop: scf.For) -> None:
        """Once a `prange` is transformed, its writer's word no longer covers it."""
        self.names.loops[name] = loop
        if PARALLEL in loop.attributes:
            self.concurrent.add(name)

    def _tiles(self) -> Tiles:
        loops = self.names.loops
        return {loops[f"{name}.tile"]: loops[name] for name in loops if f"{name}.tile" in loops}


def _refuse(obstacles: Iterable[IRError]) -> None:
    for error in obstacles:
        raise error
