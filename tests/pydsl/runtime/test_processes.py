"""What takes a process of its own: the disk cache, signals, forking and exiting."""

import os
import subprocess
import sys
import textwrap

import pytest

from support import pydsl_command

MAIN = """
import sys
import numpy as np
import pydsl
import helpers

OFFSET = 1

@pydsl.compile
def kernel(a):
    if a[0] < 0:
        raise helpers.Negative(a[0])
    return helpers.Pair(helpers.scale(a[1]) + OFFSET, helpers.TABLE[1])

try:
    kernel(np.array([-1.0, 2.0]))
except helpers.Negative:
    print(*kernel(np.array([1.0, 2.0])), "ir" in sys.modules)
"""

HELPERS = """
import typing
import numpy as np

TABLE = np.array([5, 6])

class Negative(Exception):
    pass

class Pair(typing.NamedTuple):
    first: float
    second: int

def scale(x, by=10):
    return x * by
"""


def run(folder, source=None, **variables):
    if source is not None:
        (folder / "main.py").write_text(textwrap.dedent(source))
    environment = {**os.environ, "PYTHONPYCACHEPREFIX": "", **variables}
    done = subprocess.run(
        [sys.executable, "-B", "main.py"],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_the_cache_serves_a_new_process_until_anything_changes(tmp_path):
    (tmp_path / "helpers.py").write_text(HELPERS)
    assert run(tmp_path, MAIN) == ["21.0", "6", "True"]
    assert run(tmp_path) == ["21.0", "6", "False"]
    (tmp_path / "helpers.py").write_text(HELPERS.replace("[5, 6]", "[7, 8]"))
    assert run(tmp_path) == ["21.0", "8", "False"]
    (tmp_path / "helpers.py").write_text(HELPERS.replace("x * by", "x + by"))
    assert run(tmp_path) == ["13.0", "6", "True"]
    assert run(tmp_path, MAIN.replace("OFFSET = 1", "OFFSET = 2")) == ["14.0", "6", "True"]


def test_ctrl_c_stops_any_long_kernel(tmp_path):
    source = """
    import os, signal, threading, time
    import numpy as np
    from pydsl import compile, prange

    def counted(n):
        s = 0.0
        for i in range(n):
            s += 1.0 / (i + 1)
        return s

    def endless(n):
        while n:
            n |= 1

    def recursive(n):
        return 1.0 if n < 2 else recursive(n // 2) + recursive(n // 2 - 1)

    def broadcast(n):
        return np.broadcast_to(np.ones(1), (n,)).sum()

    def parallel(n):
        s = 0.0
        for i in prange(2):
            s += counted(n * i)
        return s

    # A job that a shell starts in the background inherits an ignored SIGINT.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for function in (counted, endless, recursive, broadcast, parallel):
        kernel = compile(threads=2)(function)
        kernel(0)
        threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            kernel(10**15)
        except KeyboardInterrupt:
            print(function.__name__)
    """
    assert run(tmp_path, source) == ["counted", "endless", "recursive", "broadcast", "parallel"]


def test_a_process_forks_and_exits_with_the_pool_running(tmp_path):
    source = """
    import os, threading
    from pydsl import compile, prange
    from pydsl.runtime import pool

    @compile
    def total(n):
        s = 0
        for i in prange(n):
            s += i % 7
        return s

    print(total(1000), pool.shared().started, flush=True)
    if os.fork() == 0:
        print(total(1000), pool.shared().started, flush=True)
        os._exit(0)
    os.wait()
    threading.Thread(target=total, args=(10**15,), daemon=True).start()
    """
    assert run(tmp_path, source, PYDSL_NUM_THREADS="3") == ["2997", "2"] * 2


@pytest.mark.parametrize("name", ["ir", "dialects"])
def test_a_file_that_hides_one_of_our_packages_is_named(tmp_path, name):
    (tmp_path / f"{name}.py").touch()
    source = "try:\n    import pydsl\nexcept ImportError as error:\n    print(error)"
    assert str(tmp_path / f"{name}.py") in run(tmp_path, source)


def test_the_cache_command_lists_and_clears_only_its_own_files(tmp_path, monkeypatch):
    import pydsl

    monkeypatch.setenv("PYDSL_CACHE_DIR", str(tmp_path))
    (tmp_path / "notes.txt").write_text("mine")
    pydsl.compile(lambda x: -x)(1.0)
    assert "<lambda>(float)" in pydsl_command("cache", "list")[1]
    assert pydsl_command("cache", "clear")[0] == 0
    assert "entries: 0" in pydsl_command("cache")[1]
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
