"""`pydsl-schedule`: apply steps to named loops, refusing any that could change a result."""

from __future__ import annotations

from dialects.py.from_upstream import register_pass
from ir.core import Op
from ir.errors import IRError
from ir.remarks import remark
from pydsl.passes.schedule.steps import Scheduler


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
