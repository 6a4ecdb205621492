"""The options of `@compile`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pydsl.program import Options


@dataclass(frozen=True)
class Settings:
    options: Options = field(default_factory=Options)
    threads: int | None = None
    cache: bool = True
    schedule: Callable[..., Any] | None = None
    without: tuple[str, ...] = ()
    """The optional stages of the pipeline to leave out."""

    def key(self) -> object:
        """What the generated code depends on, as JSON."""
        return [repr(self.options), self.threads == 1, sorted(self.without)]
