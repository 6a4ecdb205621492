"""The lock under which one thread at a time compiles and loads code."""

from __future__ import annotations

import threading

from pydsl import system

compiling = threading.RLock()

# A child must not inherit a compiler that another thread is in the middle of using.
system.at_fork(
    before=compiling.acquire, after_in_parent=compiling.release, after_in_child=compiling.release
)
