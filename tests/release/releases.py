"""The released commits, and how to run a program on one of them or on the current tree.

`python tests/release/releases.py` writes `stored/` again, from the oldest release.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

RELEASES = [
    "c0497e7",
]

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
PROGRAMS = HERE / "programs"
STORED = HERE / "stored"


@dataclass(frozen=True)
class Tree:
    """A copy of the source, and the folder in which its programs run and keep their cache."""

    root: Path
    folder: Path

    def run(self, *command, **variables):
        """Run a command that must succeed, with this tree as `pydsl`."""
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PYDSL_", "PYTHON"))}
        path = f"{self.root}{os.pathsep}{HERE / 'startup'}"
        own = {"PYTHONPATH": path, "PYDSL_CACHE_DIR": str(self.folder / "cache")}
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=inherited | own | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=900,
        )
        assert done.returncode == 0, (
            f"{command} on {self.root} gave status {done.returncode}:\n{done.stderr[-4000:]}"
        )
        return done

    def python(self, *arguments):
        return self.run(sys.executable, *arguments)

    def ask(self, program, *arguments):
        """What one of `programs/` prints, as JSON."""
        return json.loads(self.python(PROGRAMS / program, *arguments).stdout)

    def check_imports(self):
        """An installed pydsl must not take this tree's place."""
        code = "import dialects, ir, pydsl\nfor m in dialects, ir, pydsl: print(m.__file__)"
        files = self.python("-c", code).stdout.splitlines()
        assert {Path(file).resolve().parents[1] for file in files} == {self.root.resolve()}


def is_in_history(commit):
    command = ["git", "cat-file", "-e", f"{commit}^{{tree}}"]
    return subprocess.run(command, cwd=ROOT, capture_output=True).returncode == 0


def extract(commit, folder):
    tree = Tree(folder / "source", folder)
    tree.root.mkdir()
    tree.run("git", "-C", ROOT, "archive", "--output", folder / "source.tar", commit)
    tree.run("tar", "-xf", "source.tar", "-C", tree.root)
    tree.check_imports()
    return tree


def record(tree, folder, *options):
    """Have a release write its names, passes, texts and pickled modules, and what they give."""
    folder.mkdir()
    tree.python(PROGRAMS / "interface.py", "record", folder, tree.root)
    tree.python(PROGRAMS / "texts.py", "record", folder, *options)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        release = extract(RELEASES[0], Path(name))
        shutil.rmtree(STORED, ignore_errors=True)
        record(release, STORED, "--small")
