"""Linux and macOS."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import sys
import time
from typing import Any, BinaryIO

MONOTONIC_CLOCK = time.CLOCK_MONOTONIC

at_fork = os.register_at_fork


@functools.cache
def _process() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def c_function(name: str) -> int:
    """The address of a function of the C library or of CPython, or 0 if there is none."""
    found: Any = getattr(_process(), name, None)
    if found is None and name.startswith("__") and sys.platform == "linux":
        # LLVM leaves some arithmetic to libgcc, which the process has not loaded globally.
        found = getattr(ctypes.CDLL("libgcc_s.so.1"), name, None)
    return ctypes.cast(found, ctypes.c_void_p).value or 0


def is_in_c_library(name: str) -> bool:
    import ctypes.util

    return hasattr(ctypes.CDLL(ctypes.util.find_library("m")), name)


def stack_bounds() -> range:
    """The addresses of this thread's stack; none if the system does not tell."""
    libc = _process()
    libc.pthread_self.restype = ctypes.c_void_p
    thread = ctypes.c_void_p(libc.pthread_self())
    if sys.platform == "darwin":
        libc.pthread_get_stackaddr_np.restype = ctypes.c_size_t
        libc.pthread_get_stacksize_np.restype = ctypes.c_size_t
        top = libc.pthread_get_stackaddr_np(thread)
        return range(top - libc.pthread_get_stacksize_np(thread), top)
    attributes, low, size = (ctypes.c_int64 * 32)(), ctypes.c_size_t(), ctypes.c_size_t()
    if not libc.pthread_getattr_np(thread, attributes):
        libc.pthread_attr_getstack(attributes, ctypes.byref(low), ctypes.byref(size))
        libc.pthread_attr_destroy(attributes)
    return range(low.value, low.value + size.value)


def processor_count() -> int:
    """How many processors this process can keep busy."""
    if sys.platform != "linux":
        return os.cpu_count() or 1
    return min([len(os.sched_getaffinity(0)), *cgroup_quotas()])


def cgroup_quotas(process: str = "/proc/self") -> list[int]:
    """The CPU quota of a process's control groups and of those above, in whole processors."""
    quotas = []
    for folder in _cgroup_folders(process):
        # Version 2 has one file, in which no limit is "max". In version 1 that is -1.
        files = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        words = " ".join(_read(f"{folder}/{file}") for file in files).split()
        if len(words) == 2 and all(word.isdecimal() and int(word) for word in words):
            quotas.append(-(-int(words[0]) // int(words[1])))
    return quotas


def _cgroup_folders(process: str) -> list[str]:
    groups = {}
    for line in _read(f"{process}/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            groups["cgroup" if controllers else "cgroup2"] = group
    folders = []
    for line in _read(f"{process}/mountinfo").splitlines():
        mount, _, source = line.partition(" - ")
        if group := groups.get(source.partition(" ")[0], ""):
            # A container's mount starts at its own group, and shows none above.
            root, point = mount.split()[3:5]
            steps = os.path.relpath(group, root).split("/")
            depth = 0 if steps[0] in (".", "..") else len(steps)
            folders += ["/".join([point, *steps[:count]]) for count in range(depth + 1)]
    return folders


def _read(path: str) -> str:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return os.fsdecode(file.read())
    return ""


def mapped_file(address: int) -> tuple[object, int] | None:
    """What identifies the file mapped there, and the address that its first byte would have."""
    for region in _read("/proc/self/maps").split("\n")[:-1]:
        bounds, _, offset, device, inode, *_ = region.split()
        start, end = (int(bound, 16) for bound in bounds.split("-"))
        if start <= address < end:
            # Memory without a file has inode 0, and is shared with no other region.
            return (device, int(inode) or -start), start - int(offset, 16)
    return None


def create_private(path: str) -> BinaryIO:
    """A new file that only this user can use."""
    return open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb")


def open_private(path: str) -> BinaryIO:
    """Open a file to read. Raises `PermissionError` if another user could have written it."""
    file = open(path, "rb", opener=_open_itself)  # noqa: SIM115 (the caller closes it)
    status = os.fstat(file.fileno())
    if status.st_uid != os.geteuid() or status.st_mode & 0o022:
        file.close()
        raise PermissionError(f"{path} is not private")
    return file


def _open_itself(path: str, flags: int) -> int:
    """Follow no link, and wait for no pipe."""
    return os.open(path, flags | os.O_NONBLOCK | os.O_NOFOLLOW)
