"""The pages on the toolkit are true."""

import re
import runpy
import subprocess
import sys

import pytest

from support import ROOT


def test_the_examples_run_without_numpy_or_llvmlite():
    page = (ROOT / "docs/ir.md").read_text(encoding="utf-8")
    code = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    code += "\nimport sys; assert not {'numpy', 'llvmlite'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)


@pytest.mark.parametrize("script", ["docs/generate_ops.py", "docs/generate_reference.py"])
def test_the_reference_is_current(script):
    generator = runpy.run_path(str(ROOT / script))
    is_current = generator["PAGE"].read_text(encoding="utf-8") == generator["page"]()
    assert is_current, f"run `python {script}`"
