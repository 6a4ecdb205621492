"""Random numbers, from the very streams of NumPy and of the `random` module."""

from pydsl.library.random import rules  # noqa: F401
