"""Finds and runs programs: those of the system, Python, and the `pydsl` command."""

import contextlib
import importlib
import io
import os
import shutil
import subprocess
import sys
import textwrap
from unittest import mock

import pytest


def require_tool(name, package):
    """The path of a program. Without it a test skips, except in CI, where it fails."""
    path = shutil.which(name)
    if path is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"needs {name}: install Debian's {package}")
    return path


def require_module(name):
    """A package of the `test` extra. Without it a test skips, except in CI, where it fails."""
    return importlib.import_module(name) if os.environ.get("CI") else pytest.importorskip(name)


def run_in_process(main, arguments, stdin=""):
    """The exit status, output and error output of a command's `main`."""
    out, err = io.StringIO(), io.StringIO()
    source = io.TextIOWrapper(io.BytesIO(stdin.encode()), encoding="utf-8")
    with (
        mock.patch.object(sys, "stdin", source),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            status = main(list(arguments))
        except SystemExit as stop:
            status = stop.code
    return status or 0, out.getvalue(), err.getvalue()


def pydsl_command(*arguments, stdin=""):
    from pydsl.cli import main

    return run_in_process(main, map(str, arguments), stdin)


def run_script(folder, source=None, **variables):
    """The words that `main.py` in the folder prints. `source` replaces the file first."""
    if source is not None:
        (folder / "main.py").write_text(textwrap.dedent(source))
    environment = {**os.environ, "PYTHONPYCACHEPREFIX": "", **variables}
    done = subprocess.run(
        [sys.executable, "-B", "main.py"],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()
