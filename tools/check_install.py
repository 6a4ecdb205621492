"""Check that pydsl works as users get it: from a wheel and from a git URL, outside the checkout.

    python tools/check_install.py

It installs what is committed, each way into a new virtual environment.
"""

import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PACKAGES = ("ir/", "dialects/", "pydsl/")


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def build_wheel(clone, folder):
    pip = [sys.executable, "-m", "pip"]
    run(*pip, "wheel", "--quiet", "--no-deps", "--wheel-dir", folder, clone, cwd=folder)
    (wheel,) = folder.glob("*.whl")
    return wheel


def check_contents(wheel, clone):
    """The wheel must have each file of the packages, and nothing else."""
    tracked = set(run("git", "ls-files", *PACKAGES, cwd=clone).splitlines())
    with zipfile.ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    if tracked != shipped:
        sys.exit(
            f"the wheel lacks {sorted(tracked - shipped)} and adds {sorted(shipped - tracked)}"
        )


def check_use(requirement, clone, folder):
    """Run the README's first example, and the commands that read data from the package."""
    folder.mkdir()
    run(sys.executable, "-m", "venv", "venv", cwd=folder)
    python, pydsl = (folder / "venv" / "bin" / name for name in ("python", "pydsl"))
    run(python, "-m", "pip", "install", "--quiet", requirement, cwd=folder)
    readme = (clone / "README.md").read_text(encoding="utf-8")
    (folder / "first.py").write_text(re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1])
    output = run(python, "-I", "first.py", cwd=folder)
    if "[1. 1. 1. 1.]" not in output or "func.func @softmax" not in output:
        sys.exit(f"the README's example printed:\n{output}")
    for command, file in (("explore", "page.html"), ("build", "softmax")):
        run(pydsl, command, "first.py:softmax", "--args", "f32[?,?]", "-o", file, cwd=folder)
    print(f"works: pip install {requirement}")


def main():
    with tempfile.TemporaryDirectory(prefix="pydsl-install-") as name:
        folder = Path(name)
        clone = folder / "clone"
        run("git", "clone", "--quiet", ROOT, clone, cwd=folder)
        wheel = build_wheel(clone, folder)
        check_contents(wheel, clone)
        check_use(wheel, clone, folder / "from-wheel")
        check_use(f"git+{clone.as_uri()}", clone, folder / "from-git")


if __name__ == "__main__":
    main()
