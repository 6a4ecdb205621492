"""The front end: from a Python function and the types of its arguments to a module."""

from pydsl.frontend.translation import translate

__all__ = ["translate"]
