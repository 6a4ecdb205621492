"""The remarks of LLVM's loop vectoriser.

LLVM gives them only on standard error, and only by options that hold for a whole process and cannot
be taken back. So this module is also a program, which optimises its input in a process of its own.
"""

from __future__ import annotations

import os
import re
import subprocess
import sys

from pydsl.backend.target import host, llvm

_TIME_LIMIT = 120
_REMARK = re.compile(r"^remark: [^:\n]*:(\d+):\d+: (.*)", re.MULTILINE)


def vectorizer_remarks(text: str) -> list[tuple[int, str]]:
    """The line and the message of each remark on some LLVM IR; none if Python cannot be started."""
    if not sys.executable or getattr(sys, "frozen", False):
        return []
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=text.encode(),
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            capture_output=True,
            timeout=_TIME_LIMIT,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return []
    found = _REMARK.findall(done.stderr.decode(errors="replace"))
    return [(int(line), message.strip()) for line, message in found]


if __name__ == "__main__":
    for option in ("pass-remarks", "pass-remarks-missed", "pass-remarks-analysis"):
        llvm().set_option("pydsl", f"--{option}=loop-vectorize")
    host().optimize(sys.stdin.buffer.read().decode())
