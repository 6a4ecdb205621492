"""`pydsl-schedule`: apply steps to named loops, refusing any that could change a result."""

from __future__ import annotations

from collections.abc import Iterable

from dialects import py, scf
from dialects.analysis.aliasing import Aliases
from dialects.analysis.dependences import Tiles
from dialects.py.attributes import PARALLEL, VOUCHED
from dialects.py.from_upstream import register_pass
from dialects.transforms.loops.fuse import fuse, fusion_obstacles, make_adjacent
from dialects.transforms.loops.hints import set_hints, vector_obstacles
from dialects.transforms.loops.interchange import interchange, interchange_obstacles
from dialects.transforms.loops.legality import parallel_obstacles
from dialects.transforms.loops.tile import build_tiling_condition, tile, tiling_obstacles
from ir import builder
from ir.attributes import StringAttr
from ir.core import Op
from ir.errors import IRError
from ir.passes.cse import cse
from ir.remarks import remark
from pydsl.passes.schedule.names import LoopNames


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


class Scheduler:
    """Each step finds its loops by name, and calls a legality query and a transformation."""

    STEPS = ("tile", "interchange", "fuse", "unroll", "vectorize", "parallelize")

    def __init__(self, module: Op) -> None:
        cse(module)
        self.module = module
        self.names = LoopNames(module)
        self.hints: dict[str, dict[str, int]] = {}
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
        tiles.variable.name = f"{name}.tile"

    def interchange(self, *names: str) -> None:
        order = [self.names[name] for name in names]
        _refuse(interchange_obstacles(order, Aliases(self.module), self._tiles()))
        for old, new in interchange(order, self._tiles()).items():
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
        _refuse(vector_obstacles(self.names[name]))
        self.concurrent.add(name)
        self._hint(name, vectorize=lanes)

    def parallelize(self, name: str) -> None:
        self.concurrent.add(name)
        self.names[name].set_attribute(PARALLEL, StringAttr(VOUCHED))

    def recheck(self) -> None:
        """Any step may change which iterations a loop spans, so this follows each of them."""
        for name in sorted(self.concurrent & self.names.loops.keys()):
            _refuse(parallel_obstacles(self.names[name], Aliases(self.module), self._tiles()))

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
