"""Whether the iterations of a loop are independent, and the errors that say why not."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from dialects import scf
from dialects.analysis.accesses import BufferAccess
from dialects.analysis.aliasing import Aliases
from dialects.analysis.dependences import UNTILED, Dependence, Dependences, Tiles
from ir.errors import IRError


def parallel_obstacles(
    loop: scf.For, aliases: Aliases, tiles: Tiles = UNTILED
) -> Iterator[IRError]:
    """Why the iterations of a loop may not run at the same time, on threads or in vectors."""
    yield from carried_obstacles(loop)
    for dependence in Dependences(loop, loop, aliases):
        if any(signs[loop] for signs in dependence.directions([loop], tiles)):
            yield violation(dependence, "running iterations at once could swap")


def carried_obstacles(*loops: scf.For) -> Iterator[IRError]:
    """A loop-carried value is a dependence between any two iterations."""
    for loop in loops:
        for value in loop.carried:
            yield IRError(
                f"each iteration needs the `{value.name}` of the one before; "
                "to reorder around a total, keep it in an array",
                loop.location,
            )


def leading(signs: Iterable[int | None]) -> int:
    """The first sign of a direction vector that is not 0: it says which iteration runs first."""
    return next(filter(None, signs), 0)


def violation(dependence: Dependence, problem: str) -> IRError:
    """The error for a dependence that would be reversed. It shows both accesses."""
    write, other = sorted([dependence.first, dependence.second], key=lambda it: not it.writes)
    return IRError(
        f"{problem} {_describe(write)} and {_describe(other)} of another iteration",
        write.op.location,
        [("the other access", other.op.location)],
    )


def _describe(access: BufferAccess) -> str:
    line = access.op.location.line
    if access.buffer is None:
        return f"the call at line {line}"
    kind = "write to" if access.writes else "read of"
    return f"the {kind} `{access.buffer.name or 'an array'}` at line {line}"
