"""What the commands do to their Python inputs, and when they cannot import or write."""

import os
import subprocess
import sys

import pytest

from support.commands import pydsl_command

SOURCE = "import neighbour\ndef f(x: float):\n    return x + 1\n"
MLIR = """
func.func @main(%x: f64, %a: tensor<?xf32>) -> (f64, tensor<?xf32>) {
  return %x, %a : f64, tensor<?xf32>
}"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("a.py", "script", "f.html", "f.o", "g.h", "libh.so", "unrelated.py"):
        (tmp_path / name).write_text(SOURCE)
    (tmp_path / "neighbour.py").write_text("# The input imports this.")
    (tmp_path / "k.mlir").write_text(MLIR)
    yield tmp_path
    sys.modules.pop("neighbour", None)


@pytest.mark.parametrize(
    "command",
    [
        "emit a.py:f -o a.py",
        "emit a.py:f -o ./sub/../a.py",
        "emit a.py:f -o hard.mlir",
        "emit a.py:f -o hard_neighbour.mlir",
        "emit a.py:f -o unrelated.py",
        "emit script:f -o script",
        "explore a.py:f --explain -o a.py",
        "explore f.html:f",
        "build f.o:f",
        "build g.h:f -o g",
        "build libh.so:f -o h",
        "opt k.mlir --load a.py -o a.py",
        "opt k.mlir --load neighbour -o hard_neighbour.mlir",
    ],
)
def test_no_command_overwrites_python(folder, command):
    (folder / "sub").mkdir()
    os.link("a.py", "hard.mlir")
    os.link("neighbour.py", "hard_neighbour.mlir")
    before = {path: path.read_bytes() for path in folder.iterdir() if path.is_file()}
    status, _, error = pydsl_command(*command.split())
    assert status == 1 and "will not overwrite" in error
    assert {path: path.read_bytes() for path in folder.iterdir() if path.is_file()} == before


@pytest.mark.skipif(os.name == "nt", reason="symbolic links need a privilege")
def test_nor_through_a_symbolic_link(folder):
    (folder / "soft").symlink_to("script")
    assert pydsl_command("emit", "script:f", "-o", "soft")[0] == 1
    assert pydsl_command("emit", "soft:f", "-o", "script")[0] == 1
    assert (folder / "script").read_text() == SOURCE


def test_other_files_are_overwritten_where_the_user_stands(folder):
    (folder / "moves.py").write_text(f"import os\nos.mkdir('sub')\nos.chdir('sub')\n{SOURCE}")
    assert pydsl_command("emit", "moves.py:f", "-o", "k.mlir") == (0, "", "")
    assert "@f(" in (folder / "k.mlir").read_text()
    assert pydsl_command("opt", "k.mlir", "-o", "k.mlir") == (0, "", "")


@pytest.mark.parametrize("command", ["emit x.py:f", "build x.py:f", "opt k.mlir --load x.py"])
@pytest.mark.parametrize("code", ["", "0", "'stop'"])
def test_a_file_that_exits_on_import_is_an_error(folder, command, code):
    (folder / "x.py").write_text(f"{SOURCE}import sys\nsys.exit({code})")
    status, output, error = pydsl_command(*command.split())
    assert (status, output) == (1, "") and f"importing x.py called sys.exit({code})" in error


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_is_named(folder):
    for command in ("emit a.py:f", "opt k.mlir"):
        status, _, error = pydsl_command(*command.split(), "-o", "/dev/full")
        assert (status, error) == (1, "error: cannot write '/dev/full': No space left on device\n")
    with open("/dev/full", "w") as full:
        command = [sys.executable, "-m", "pydsl", "opt", "k.mlir"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert done.stderr.endswith("write the output: No space left on device\n")


def test_run_takes_back_the_numbers_that_it_prints(folder):
    done = pydsl_command("run", "k.mlir", "--args", "nan, [inf, -inf, NaN]")
    assert done == (0, "nan\n[ inf -inf  nan]\n", "")
    assert "%x: f64" in pydsl_command("emit", "a.py:f", "--args", "nan")[1]


@pytest.mark.parametrize(("text", "shown"), [("1, [2, x]", "`x`"), ("1 + 2, []", "`1 + 2`")])
def test_run_names_what_is_no_number(folder, text, shown):
    status, _, error = pydsl_command("run", "k.mlir", "--args", text)
    assert status == 1 and f"{shown} is no number" in error
