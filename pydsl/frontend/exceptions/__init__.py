"""Catching exceptions. Only a kernel that does so loads this."""

from pydsl.frontend.exceptions import details  # noqa: F401 (it registers rules)
from pydsl.frontend.exceptions.caught import Caught
from pydsl.frontend.exceptions.handlers import compile_try, managing, suppressing
from pydsl.frontend.exceptions.protection import protect
from pydsl.frontend.exceptions.throwing import raise_chained

__all__ = ["Caught", "compile_try", "managing", "protect", "raise_chained", "suppressing"]
