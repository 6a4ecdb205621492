"""What `perf` and debuggers see of kernels."""

import os
import re
import subprocess
import sys
from pathlib import Path

from support.commands import pydsl_command, require_tool, run_script

SOURCE = """\
import os, pydsl

@pydsl.compile
def collatz(n: int):
    while n > 9:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
    return n

if __name__ == "__main__":
    print(os.getpid(), collatz(27))
"""


def output(*command, **variables):
    environment = {**os.environ, **variables}
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, env=environment)
    return done.stdout + done.stderr


def take_map(process):
    path = Path(f"/tmp/perf-{process}.map")
    text = path.read_text() if path.exists() else ""
    path.unlink(missing_ok=True)
    return text


def test_on_request_perf_has_the_place_at_which_gdb_shows_a_python_line(tmp_path):
    gdb = require_tool("gdb", "gdb")
    process, _ = run_script(tmp_path, SOURCE)  # It also leaves code without lines in the cache.
    assert not take_map(process)
    steps = ["set breakpoint pending on", "break main.py:6", "run", "p/x $pc", "info inferior"]
    options = ["-batch", "-nx"] + [f"-ex={step}" for step in steps]
    seen = output(gdb, *options, "--args", sys.executable, tmp_path / "main.py", PYDSL_PROFILE="1")
    listed = take_map(re.search(r"process (\d+)", seen)[1])
    assert re.search(r"collatz.* at .*main.py:6", seen), seen
    start, size = (int(n, 16) for n in re.search(r"(\w+) (\w+) mlir.collatz\n", listed).groups())
    assert start <= int(re.search(r"\$1 = (\w+)", seen)[1], 16) < start + size


def test_an_object_has_unwind_tables_and_with_g_line_tables(tmp_path):
    readelf = require_tool("readelf", "binutils")
    (tmp_path / "main.py").write_text(SOURCE)
    for flags in ([], ["-g"]):
        target = f"{tmp_path / 'main.py'}:collatz"
        assert pydsl_command("build", target, "-o", tmp_path / "k", *flags)[0] == 0
        dump = output(readelf, "-sW", "--debug-dump=frames,decodedline", tmp_path / "k.o")
        assert dump.count(" FDE ") >= dump.count(" FUNC ") > 0
        assert bool(re.search(r"main.py +6 ", dump)) == bool(flags)
