"""All that differs between Linux, macOS and Windows. No other module asks which one it is on.

`posix` and `windows` answer the same questions about this process. `targets` has what depends on
the system that code is compiled for, which in C export may be another.
"""

import sys

if sys.platform == "win32":
    from pydsl.system import windows as _here
else:
    from pydsl.system import posix as _here

MONOTONIC_CLOCK = _here.MONOTONIC_CLOCK
"""The first argument of `clock_gettime`."""
HAS_PERF = sys.platform == "linux"
HAS_JITLINK = sys.platform != "win32"
"""Without it llvmlite has only LLVM's older linker, RuntimeDyld."""

c_function = _here.c_function
is_in_c_library = _here.is_in_c_library
stack_bounds = _here.stack_bounds
processor_count = _here.processor_count
mapped_file = _here.mapped_file
at_fork = _here.at_fork
create_private = _here.create_private
open_private = _here.open_private
