"""Processes that are set up in unusual ways: small stacks, greenlets, and limits on threads."""

import os
import sys

import pytest

from pydsl import lazy, system
from pydsl.runtime import pool
from support.commands import run_script

SMALL_STACKS = """
import threading
import numpy as np
import pydsl
from pydsl import jit

def four_tables(n):
    a, b, c, d = np.zeros((40, 50)), np.zeros((40, 50)), np.zeros((40, 50)), np.zeros((40, 50))
    for i in range(n):
        a[i % 40, i % 50] += 1
        b[i % 37, i % 50] += a[i % 3, 1]
        c[i % 40, i % 7] += b[1, i % 5]
        d[i % 11, i % 50] += c[i % 40, 2]
    return a[1, 1] + b[1, 1] + c[1, 1] + d[1, 1]

def tiles(x, depth):
    total = (x + x.T)[depth, 1]
    return total + tiles(x, depth - 1) if depth else total

def in_workers(n):
    total = 0.0
    for i in pydsl.prange(n):
        total += four_tables(i)
    return total

def endless(n):
    return endless(n + 1) * 3 % 7

HUGE = '''
func.func @last(%n: index) -> f64 {
  %fixed = memref.alloca() : memref<100000xf64>
  %varying = memref.alloca(%n) : memref<?xf64>
  %one = arith.constant 1.0 : f64
  %i = arith.constant 7 : index
  linalg.fill ins(%one : f64) outs(%varying : memref<?xf64>)
  memref.copy %varying, %fixed : memref<?xf64> to memref<100000xf64>
  %j = arith.subi %n, %i : index
  %x = memref.load %fixed[%j] : memref<100000xf64>
  return %x : f64
}'''

nested = pydsl.from_source("def f(x): return " + "(" * 90 + "x" + " * x + 1)" * 90)

def run():
    table = np.arange(4900.0).reshape(70, 70)
    for function, args in ((four_tables, [99]), (tiles, [table, 9]), (in_workers, [64])):
        print(pydsl.compile(threads=3)(function)(*args) == function(*args))
    print(nested(0.0) == 1 and "arith.mulf" in nested.mlir(0.0))
    print(jit(HUGE).last(100000) == 1)
    try:
        pydsl.compile(endless)(0)
    except RecursionError:
        print(True)

# On AArch64 the first is the smallest that there is.
for size in (1 << 17, 1 << 16):
    try:
        threading.stack_size(size)
    except ValueError:
        break
    smallest = size
thread = threading.Thread(target=run)
thread.start()
thread.join()
print(threading.stack_size() == smallest)
"""


def test_kernels_compile_and_run_on_a_small_stack(tmp_path):
    assert run_script(tmp_path, SMALL_STACKS, PYDSL_CACHE="0") == ["True"] * 7


def test_workers_are_no_greenlets(tmp_path):
    pytest.importorskip("gevent")
    source = """
    from gevent import monkey
    monkey.patch_all()
    import gevent
    from pydsl import compile, prange

    @compile(threads=3)
    def total(n):
        s = 0
        for i in prange(n):
            s += i % 7
        return s

    print(total(7 * 10**6))
    gevent.sleep(0.01)
    print(*[job.get() for job in [gevent.spawn(total, 7 * n) for n in (10, 10**6)]])
    """
    assert run_script(tmp_path, source) == ["21000000", "210", "21000000"]


@pytest.mark.parametrize(
    ("variables", "count"),
    [
        ({}, 6),
        ({"PYTHON_CPU_COUNT": "9"}, 9),
        ({"PYTHON_CPU_COUNT": "default", "OMP_NUM_THREADS": "-1"}, 6),
        ({"OMP_NUM_THREADS": " 4,2"}, 4),
        ({"OMP_NUM_THREADS": "64"}, 6),
        ({"OMP_NUM_THREADS": "5", "PYTHON_CPU_COUNT": "3"}, 3),
        ({"OMP_NUM_THREADS": "1", "PYDSL_NUM_THREADS": "7"}, 7),
    ],
)
def test_the_size_of_the_pool(monkeypatch, variables, count):
    monkeypatch.setattr(os, "environ", variables)
    monkeypatch.setattr(system, "processor_count", lambda: 6)
    assert pool.default_count() == count


VERSION_2 = "30 23 0:26 {root} {folder} rw,nosuid shared:4 - cgroup2 cgroup2 rw"
VERSION_1 = "31 23 0:27 {root} {folder} rw - cgroup cgroup rw,cpu,cpuacct"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has control groups")
@pytest.mark.parametrize(
    ("group", "mount", "root", "files", "quotas"),
    [
        ("0::/", VERSION_2, "/", {"cpu.max": "150000 100000\n"}, [2]),
        ("0::/", VERSION_2, "/", {"cpu.max": "max 100000\n"}, []),
        ("0::/a/b", VERSION_2, "/", {"a/cpu.max": "3 1", "a/b/cpu.max": "8 1"}, [3, 8]),
        ("0::/pod/a", VERSION_2, "/pod", {"a/cpu.max": "1 100"}, [1]),
        ("3:a,cpu:/x", VERSION_1, "/x", {"cpu.cfs_quota_us": "4", "cpu.cfs_period_us": "1"}, [4]),
        ("3:cpu:/", VERSION_1, "/", {"cpu.cfs_quota_us": "-1", "cpu.cfs_period_us": "1"}, []),
    ],
)  # fmt: skip
def test_the_quota_of_a_control_group(tmp_path, group, mount, root, files, quotas):
    from pydsl.system import posix

    (tmp_path / "cgroup").write_text(f"4:memory:/other\n{group}\n")
    (tmp_path / "mountinfo").write_text(mount.format(root=root, folder=tmp_path / "groups"))
    for name, text in files.items():
        (path := tmp_path / "groups" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    assert posix.cgroup_quotas(str(tmp_path)) == quotas


@pytest.mark.parametrize("first", ["pydsl", "threadpoolctl"])
def test_threadpoolctl_limits_the_pool(tmp_path, first):
    pytest.importorskip("threadpoolctl")
    source = f"""
    import sys, {first}, numpy, pydsl
    from pydsl.runtime import pool
    print("threadpoolctl" in sys.modules)
    import threadpoolctl

    def total(n):
        s = 0
        for i in pydsl.prange(n):
            s += i
        return s

    with threadpoolctl.threadpool_limits(2):
        print(pydsl.compile(total)(1000), pool.shared().started)
    print(*[p["num_threads"] for p in threadpoolctl.threadpool_info() if p["user_api"] == "pydsl"])
    """
    is_imported = str(first == "threadpoolctl")
    assert run_script(tmp_path, source, PYDSL_NUM_THREADS="5") == [is_imported, "499500", "1", "5"]


def test_a_name_that_fails_to_load_says_why(monkeypatch):
    import pydsl

    monkeypatch.delitem(vars(pydsl), "compile", raising=False)
    monkeypatch.setattr(lazy, "load", lambda module: os.no_such_function)
    with pytest.raises(ImportError, match="no_such_function"):
        from pydsl import compile  # noqa: F401
