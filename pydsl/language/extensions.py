"""What users have added to the compiler with `@implements`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

supplied: dict[Any, Callable[..., Any]] = {}
"""What users have written to stand for other functions."""
