"""How the commands import Python files, and write their output without harm to those."""

from __future__ import annotations

import contextlib
import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path

from ir import IRError
from pydsl.errors import CompileError, UsageError

_inputs: set[str] = set()
"""The files that were named as Python, whatever their suffixes."""


@contextlib.contextmanager
def importing(name: Path | str) -> Iterator[None]:
    """Run a user's file. Whatever stops it is an error, and where it moves to is forgotten."""
    _inputs.add(os.path.abspath(name))
    try:
        with contextlib.chdir(os.curdir):
            yield
    except (CompileError, IRError):
        raise
    except SystemExit as stop:
        raise UsageError(
            f"importing {name} called sys.exit({'' if stop.code is None else repr(stop.code)}); "
            'put what it does as a script under `if __name__ == "__main__":`'
        ) from None
    except Exception as error:
        raise UsageError(f"importing {name} raised {type(error).__name__}: {error}") from None


def check_not_python(path: Path) -> None:
    """Refuse an output that is, by any name or link, an input or any other Python source."""
    if not path.is_file():
        return
    modules = (
        getattr(module, "__dict__", {}).get("__file__") for module in [*sys.modules.values()]
    )
    sources = [*_inputs, *(file for file in modules if isinstance(file, str))]
    is_source = any(os.path.exists(source) and path.samefile(source) for source in sources)
    if is_source or path.resolve().suffix == ".py":
        raise UsageError(
            f"will not overwrite '{path}', which is Python source; -o names the output"
        )


def write_file(path: Path, data: bytes) -> None:
    """Write a file, and leave no part of it behind if the disk fills up."""
    check_not_python(path)
    file = path.open("wb")
    try:
        with file:
            file.write(data)
    except OSError as error:
        if stat.S_ISREG(path.lstat().st_mode):
            path.unlink()
        raise UsageError(f"cannot write '{path}': {error.strerror}") from None


def write_output(text: str, destination: str) -> None:
    """Write to a file, or for `-` to standard output."""
    text = text if text.endswith("\n") else f"{text}\n"
    if destination == "-":
        encoding = sys.stdout.encoding or "utf-8"
        sys.stdout.write(text.encode(encoding, "backslashreplace").decode(encoding))
    else:
        write_file(Path(destination), text.encode("utf-8", "surrogateescape"))
