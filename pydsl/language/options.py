"""The options of `@compile`."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Options:
    """The options of `@compile` that the front end heeds."""

    checks: bool = True
    fastmath: bool = False
    wraps: bool = True
    """Whether a run-time index may be negative. Only the library's own routines rule it out."""
    raises: tuple[tuple[str, str], ...] = ()
    """The floating-point faults for which `np.errstate` does more than warn, and its actions."""
    quiet: tuple[tuple[str, str], ...] = ()
    """What the `with np.errstate` blocks around the code have set, for its calls into Python."""


@dataclass(frozen=True)
class Settings:
    options: Options = field(default_factory=Options)
    threads: int | None = None
    cache: bool = True
    schedule: str = ""
    """The steps of the schedule, as `pydsl-schedule` reads them."""
    without: tuple[str, ...] = ()
    """The optional stages of the pipeline to leave out."""

    def key(self) -> object:
        """What the generated code depends on, as JSON."""
        return [repr(self.options), self.threads == 1, self.schedule, sorted(self.without)]
