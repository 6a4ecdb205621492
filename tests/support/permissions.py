"""Who may use a file, by its mode or by Windows's access list."""

import ctypes
import os

_ACCESS_LIST = 4


def is_private(path):
    if os.name == "posix":
        return path.stat().st_mode & 0o777 == 0o600
    security, descriptor = ctypes.windll.advapi32, ctypes.create_string_buffer(4096)
    size, text = ctypes.c_ulong(), ctypes.c_wchar_p()
    assert security.GetFileSecurityW(str(path), _ACCESS_LIST, descriptor, 4096, ctypes.byref(size))
    spell = security.ConvertSecurityDescriptorToStringSecurityDescriptorW
    assert spell(descriptor, 1, _ACCESS_LIST, ctypes.byref(text), None)
    # Wine adds the system's own account.
    return text.value.count("(") - text.value.count(";SY)") == 1 and ";WD)" not in text.value


def let_all_write(path):
    if os.name == "posix":
        path.chmod(0o666)
        return
    security, descriptor = ctypes.windll.advapi32, ctypes.c_void_p()
    parse = security.ConvertStringSecurityDescriptorToSecurityDescriptorW
    assert parse("D:(A;;FA;;;WD)", 1, ctypes.byref(descriptor), None)
    assert security.SetFileSecurityW(str(path), _ACCESS_LIST, descriptor)
