"""The command line, run in this process."""

import contextlib
import io
import runpy
import sys
from unittest import mock


def pydsl_command(*arguments, stdin=""):
    """The standard output of `pydsl ARGUMENTS`, which must succeed."""
    output, errors = io.StringIO(), io.StringIO()
    source = io.TextIOWrapper(io.BytesIO(stdin.encode()))
    with mock.patch.multiple(sys, argv=["pydsl", *arguments], stdin=source):
        try:
            with contextlib.redirect_stdout(output), contextlib.redirect_stderr(errors):
                runpy.run_module("pydsl", run_name="__main__")
        except SystemExit as stop:
            if stop.code:
                raise RuntimeError(errors.getvalue()) from None
    return output.getvalue()
