"""pydsl inside a zipapp, beside another project's `ir`, and under an emulated processor."""

import os
import platform
import shutil
import subprocess
import sys
import zipfile

import pytest

from support import ROOT
from support.commands import require_tool, run_script

PROGRAM = """
import sys
import numpy as np
import pydsl

@pydsl.compile
def total(a):
    return (a * a).sum() + np.float16(a[1])

print(total(np.arange(100.0)), "ir" in sys.modules, ".pyz" in pydsl.__file__)
"""


def output_of(*command, **variables):
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_a_zipapp_compiles_and_caches(tmp_path):
    with zipfile.ZipFile(app := tmp_path / "app.pyz", "w") as archive:
        archive.writestr("__main__.py", PROGRAM)
        for package in ("pydsl", "dialects", "ir"):
            for path in (ROOT / package).rglob("*"):
                if path.suffix in (".py", ".ll"):
                    archive.write(path, path.relative_to(ROOT))
    assert output_of(sys.executable, app) == ["328351.0", "True", "True"]
    assert output_of(sys.executable, app) == ["328351.0", "False", "True"]


@pytest.mark.parametrize("text", ['"""Information retrieval."""', None])
def test_an_overwritten_or_removed_ir_is_named(tmp_path, text):
    shutil.copytree(ROOT / "pydsl", tmp_path / "pydsl", ignore=shutil.ignore_patterns("*.pyc"))
    (tmp_path / "ir").mkdir()
    shutil.copy(ROOT / "ir" / "core.py", tmp_path / "ir")
    if text:
        (tmp_path / "ir" / "__init__.py").write_text(text)
    # Without `site`, no editable install supplies what is missing.
    command = [sys.executable, "-S", "-E", "-c", "import pydsl"]
    error = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    assert f"{tmp_path / 'ir' / '__init__.py'} has been overwritten or removed" in error


@pytest.mark.skipif(not os.environ.get("PYDSL_TEST_EXHAUSTIVE"), reason="slow")
@pytest.mark.skipif((sys.platform, platform.machine()) != ("linux", "x86_64"), reason="x86-64")
def test_an_emulator_takes_no_code_that_was_cached_for_the_real_processor(tmp_path):
    qemu = require_tool("qemu-x86_64", "qemu-user")
    assert run_script(tmp_path, PROGRAM)[0] == "328351.0"
    command = (qemu, "-cpu", "Nehalem", os.path.realpath(sys.executable), tmp_path / "main.py")
    variables = {"OPENBLAS_CORETYPE": "Nehalem", "PYTHONPATH": os.pathsep.join(sys.path)}
    assert output_of(*command, **variables)[:2] == ["328351.0", "True"]
