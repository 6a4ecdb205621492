"""What only Windows has. `make test-platforms` runs this under Wine."""

import sys

import numpy as np
import pytest

import pydsl
from support.commands import pydsl_command

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")

ME, OTHER = "S-1-5-21-1-2-3-1001", "S-1-5-21-1-2-3-1002"


@pytest.mark.parametrize(
    ("descriptor", "is_private"),
    [
        (f"O:{ME}D:P(A;;FA;;;{ME})", True),
        (f"O:BAD:AI(A;ID;FA;;;SY)(A;ID;FA;;;BA)(A;ID;FA;;;{ME})", True),
        (f"O:{ME}D:(D;;FA;;;{OTHER})(A;;FA;;;{ME})(A;;0x1200a9;;;BU)(A;;FR;;;WD)", True),
        (f"O:{OTHER}D:P(A;;FA;;;{ME})", False),
        (f"O:{ME}D:AI(A;ID;FA;;;{ME})(A;ID;0x1301bf;;;AU)", False),
        (f"O:{ME}D:(A;;FA;;;{ME})(A;;FRWD;;;{OTHER})", False),
        (f"O:{ME}D:NO_ACCESS_CONTROL", False),
        (f"O:{ME}", False),
    ],
)
def test_who_may_have_written_a_file(descriptor, is_private):
    from pydsl.system import windows

    assert windows.is_private(descriptor, ME) == is_private


def test_c_long_and_c_int_are_both_32_bits():
    kernel = pydsl.compile(lambda a, x: (a + x).astype(np.intc) * np.long(2))
    for dtype in (np.intc, np.long, np.uintc, np.ulong):
        kernel.check(np.arange(5, dtype=dtype), dtype(3))


def double(x: pydsl.f64):
    return 2 * x


def test_an_exported_object_is_coff(tmp_path):
    assert (
        pydsl_command("build", f"{__file__}:double", "--name", "twice", "-o", tmp_path / "f")[0]
        == 0
    )
    assert (tmp_path / "f.o").read_bytes().startswith(b"\x64\x86")
    assert "x86_64-pc-windows-msvc " in (tmp_path / "f.h").read_text()
