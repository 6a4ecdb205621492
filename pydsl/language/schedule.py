"""Schedules: steps that change how a kernel's loops run, and never what they compute."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable

MAX_FACTOR = 1 << 20
_NAME = re.compile(r"\w+(#\d+)?(\.\w+)*")


class Schedule:
    """What the function given as `@compile(schedule=...)` receives.

    A loop is named by its variable, and the second of that name is `"i#2"`. The loops of the array
    operation that computes `c` are `"c.0"`, `"c.1"` and so on. Each step is checked when the
    kernel is compiled.
    """

    def __init__(self) -> None:
        self._steps: list[str] = []

    def tile(self, loop: str, size: int) -> str:
        """Put a loop over tiles around `loop`, which then runs within one. Gives its name."""
        self._record("tile", [loop], size)
        return f"{loop}.tile"

    def interchange(self, *loops: str) -> None:
        """Put loops of one nest in this order, outermost first."""
        if len(set(loops)) != len(loops) or len(loops) < 2:
            raise ValueError("interchange takes two or more different loops")
        self._record("interchange", list(loops))

    def fuse(self, first: str, second: str) -> None:
        """Merge two adjacent loops over the same range into one, which keeps the first's name."""
        self._record("fuse", [first, second])

    def unroll(self, loop: str, factor: int) -> None:
        """Repeat the loop's body `factor` times for each pass, and fuse the loops in the copies."""
        self._record("unroll", [loop], factor, limit=256)

    def vectorize(self, loop: str, lanes: int = 8) -> None:
        """Run this many iterations of a loop at once, in the lanes of vectors."""
        if lanes not in (2, 4, 8, 16, 32, 64):
            raise ValueError(f"the number of lanes is a power of two from 2 to 64, not {lanes}")
        self._record("vectorize", [loop], lanes)

    def parallelize(self, loop: str) -> None:
        """Share the loop's iterations among threads."""
        self._record("parallelize", [loop])

    def _record(self, step: str, loops: list[str], *numbers: int, limit: int = MAX_FACTOR) -> None:
        for loop in loops:
            if not (isinstance(loop, str) and _NAME.fullmatch(loop)):
                raise ValueError(f"{step} takes the name of a loop, such as 'i', not {loop!r}")
        for number in numbers:
            if not 1 <= operator.index(number) <= limit:
                raise ValueError(f"{step} takes a number from 1 to {limit:,}, not {number}")
        self._steps.append(":".join([step, *loops, *(str(int(number)) for number in numbers)]))


def steps_of(schedule: Callable[[Schedule], object] | None) -> str:
    """What a schedule asks for, as the option of the pass `pydsl-schedule`."""
    if schedule is None:
        return ""
    schedule(recorder := Schedule())
    return ";".join(recorder._steps)
