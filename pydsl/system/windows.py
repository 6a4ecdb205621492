"""Windows. `posix` documents the functions."""

from __future__ import annotations

import sys

assert sys.platform == "win32"

import ctypes
import functools
import msvcrt
import os
import re
from ctypes import byref, c_size_t, c_void_p, c_wchar_p
from typing import Any, BinaryIO

MONOTONIC_CLOCK = 0

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateFileW.restype = ctypes.c_ssize_t
_security = ctypes.WinDLL("advapi32", use_last_error=True)

# A search of the whole process could take `malloc` from one C library and `free` from another.
_LIBRARIES = (ctypes.CDLL("ucrtbase"), ctypes.pythonapi, _kernel, ctypes.WinDLL("ntdll"))

_THIS_PROCESS, _ITS_TOKEN = c_void_p(-1), c_void_p(-4)
_TOKEN_USER = _FILE_OBJECT = _SDDL_REVISION = _CREATE_NEW = 1
_OWNER_AND_ACCESS_LIST = 1 | 4
_GENERIC_WRITE = 1 << 30
_ADMINISTRATORS = ("SY", "BA", "OW")
"""The system and the administrators, who may write anywhere, and whoever owns the file."""
_READING_RIGHTS = 0xA01200A9
_READING_NAMES = r"(?:FR|FX|GR|GX|RC|CC|SW|WP|LO)*"


def at_fork(**handlers: object) -> None:
    """There is no fork."""


def c_function(name: str) -> int:
    found: Any = next((getattr(dll, name) for dll in _LIBRARIES if hasattr(dll, name)), None)
    return ctypes.cast(found, c_void_p).value or 0


def is_in_c_library(name: str) -> bool:
    return hasattr(_LIBRARIES[0], name)


def stack_bounds() -> range:
    low, high = c_size_t(), c_size_t()
    _kernel.GetCurrentThreadStackLimits(byref(low), byref(high))
    return range(low.value, high.value)


def processor_count() -> int:
    allowed, present = c_size_t(), c_size_t()
    _kernel.GetProcessAffinityMask(_THIS_PROCESS, byref(allowed), byref(present))
    # The masks cover one group of up to 64 processors.
    return allowed.value.bit_count() if allowed.value != present.value else os.cpu_count() or 1


def mapped_file(address: int) -> tuple[object, int] | None:
    """Windows does not tell where in its file a view starts."""
    return None


def create_private(path: str) -> BinaryIO:
    descriptor = _parse(f"O:{_user()}D:P(A;;FA;;;{_user()})")
    attributes = (c_size_t * 3)(24, descriptor.value or 0, False)
    handle = _kernel.CreateFileW(path, _GENERIC_WRITE, 0, attributes, _CREATE_NEW, 0, None)
    _kernel.LocalFree(descriptor)
    _check(handle != -1)
    return open(msvcrt.open_osfhandle(handle, os.O_WRONLY | os.O_NOINHERIT), "wb")


def open_private(path: str) -> BinaryIO:
    file = open(path, "rb")  # noqa: SIM115 (the caller closes it)
    handle, descriptor = c_void_p(msvcrt.get_osfhandle(file.fileno())), c_void_p()
    wanted = (_FILE_OBJECT, _OWNER_AND_ACCESS_LIST, None, None, None, None, byref(descriptor))
    if _security.GetSecurityInfo(handle, *wanted) or not is_private(_text(descriptor), _user()):
        file.close()
        raise PermissionError(f"{path} is not private")
    return file


def is_private(descriptor: str, user: str) -> bool:
    """Whether a security descriptor, in the language SDDL, lets no other user write."""
    trusted = (user, *_ADMINISTRATORS)
    # A file with no list of entries is open to all.
    parts = re.fullmatch(r"O:(.+?)D:[PAIR]*((?:\([^()]*\))+)", descriptor)
    if parts is None or parts[1] not in trusted:
        return False
    entries = (entry.split(";") for entry in parts[2][1:-1].split(")("))
    return all(
        kind == "D" or account in trusted or _only_reads(rights)
        for kind, _, rights, _, _, account, *_ in entries
    )


def _only_reads(rights: str) -> bool:
    if rights.startswith("0x"):
        return not int(rights, 16) & ~_READING_RIGHTS
    return re.fullmatch(_READING_NAMES, rights) is not None


@functools.cache
def _user() -> str:
    """The account of this process, as SDDL spells it: some have a name in place of a number."""
    token, size, number = (c_void_p * 16)(), ctypes.c_ulong(), c_wchar_p()
    room = ctypes.sizeof(token)
    _check(_security.GetTokenInformation(_ITS_TOKEN, _TOKEN_USER, token, room, byref(size)))
    _check(_security.ConvertSidToStringSidW(c_void_p(token[0]), byref(number)))
    return _text(_parse(f"O:{_take(number)}")).removeprefix("O:").partition("D:")[0]


def _parse(text: str) -> c_void_p:
    descriptor = c_void_p()
    convert = _security.ConvertStringSecurityDescriptorToSecurityDescriptorW
    _check(convert(text, _SDDL_REVISION, byref(descriptor), None))
    return descriptor


def _text(descriptor: c_void_p) -> str:
    """Print a security descriptor, and free it."""
    text = c_wchar_p()
    convert = _security.ConvertSecurityDescriptorToStringSecurityDescriptorW
    convert(descriptor, _SDDL_REVISION, _OWNER_AND_ACCESS_LIST, byref(text), None)
    _kernel.LocalFree(descriptor)
    return _take(text)


def _take(text: c_wchar_p) -> str:
    value = text.value or ""
    _kernel.LocalFree(text)
    return value


def _check(succeeded: Any) -> None:
    if not succeeded:
        raise ctypes.WinError(ctypes.get_last_error())
