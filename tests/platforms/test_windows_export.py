"""Code exported for Windows, linked by MinGW and run under Wine by `make test-platforms`."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from support.c_caller import Machine, agree, build, run_c
from support.commands import pydsl_command

WINE = os.environ.get("PYDSL_TEST_WINE")
needs_wine = pytest.mark.skipif(not WINE, reason="`make test-platforms` runs this")


class Windows(Machine):
    def compiler(self):
        # What Microsoft's linker would supply. MinGW's stack probe has another name.
        names = "-Wl,-u,___chkstk_ms,--defsym,__chkstk=___chkstk_ms,--defsym,_fltused=0"
        microsofts = [
            names,
            "-Wl,-u,__stdio_common_vsprintf,-u,cexp,-u,csqrt,-u,cpow",
            "-lmsvcrt",
            "-lucrtbase",
        ]
        return ["x86_64-w64-mingw32-gcc", *microsofts * self.options[1].endswith("msvc")]

    def runner(self):
        return [WINE]


MACHINES = {abi: Windows(("--target", f"x86_64-windows-{abi}")) for abi in ("gnu", "msvc")}


def numbers(z, w, x, h):
    return np.exp(z) * w + np.sqrt(z), z**w, np.hypot(x, 2), np.ldexp(x, 3), np.rint(x), h * h


def product(a, b):
    return np.tanh(a @ b + a.T)


def descend(n):
    if n == -5:
        raise ValueError(f"{n} is below {0.5}")
    return 0 if n == 0 else descend(n - 1) * 3 % 7 + 1


def arcsine(z):
    return np.arcsin(z)


@needs_wine
@pytest.mark.parametrize("abi", MACHINES)
def test_values_and_errors(abi, tmp_path):
    # Wine's own C library lacks the complex functions. Microsoft's comes with its Python.
    shutil.copy(Path(WINE).parents[1] / "ucrtbase.dll", tmp_path)
    x = np.linspace(-2, 2, 21, dtype=np.float32)
    square = np.cos(np.arange(1600.0)).reshape(40, 40) / 8
    arguments = [x + 0.5j, np.complex64(1.5 - 1j), x, x.astype(np.float16)]
    cases = [
        (numbers, "c64[?], c64, f32[?], f16[?]", [arguments]),
        (product, "f64[?,?], f64[?,?]", [[square, square.T]]),
        (descend, "int", [[900]]),
    ]
    agree(tmp_path, cases, MACHINES[abi])
    body = """pydsl_error error;
    descend(-1, 0, &error); puts(error.message);
    descend(-9, 0, &error); puts(error.type);"""
    output = run_c(tmp_path, ["descend"], body, MACHINES[abi])
    assert output == b"-5 is below 0.5\nRecursionError\n"


@needs_wine
def test_a_dll_exports_the_two_functions(tmp_path):
    build(tmp_path, descend, "int", MACHINES["gnu"])
    command = ["x86_64-w64-mingw32-objdump", "-p", tmp_path / "descend.dll"]
    table = subprocess.check_output(command, text=True).partition("Name Pointer] Table")[2]
    lines = table.partition("\n\n")[0].splitlines()[1:]
    assert [line.split()[-1] for line in lines] == ["descend", "descend_free"]


def test_what_windows_computes_wrongly_is_refused(tmp_path):
    options = ("--args", "c128", "--target", "x86_64-windows-msvc", "-o", tmp_path / "f")
    status, _, errors = pydsl_command("build", f"{__file__}:arcsine", *options)
    assert status == 1 and "`np.arcsin` of a complex number cannot be exported" in errors
