"""The Python side of the thread pool: its size, starting its workers, and surviving a fork."""

from __future__ import annotations

import _thread
import ctypes
import functools
import operator
import os
import sys
import warnings

from pydsl import system
from pydsl.runtime.abi import MAX_THREADS, Pool
from pydsl.runtime.cpython import python_function
from pydsl.runtime.locking import large_stacks

_CACHE_LINE = 128
_starting = _thread.allocate_lock()


def checked_count(count: int) -> int:
    if isinstance(count, bool) or not hasattr(count, "__index__"):
        raise TypeError(f"the number of threads must be an int, not {type(count).__name__}")
    if not 1 <= count <= MAX_THREADS:
        raise ValueError(f"the number of threads must be from 1 to {MAX_THREADS}, not {count}")
    return operator.index(count)


def default_count() -> int:
    """`PYDSL_NUM_THREADS`, or else what the process may use and is not asked to leave to others."""
    if text := os.environ.get("PYDSL_NUM_THREADS"):
        try:
            return checked_count(int(text))
        except ValueError:
            message = f"ignoring PYDSL_NUM_THREADS={text}: it must be from 1 to {MAX_THREADS}"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
    stated = sys._xoptions.get("cpu_count") or os.environ.get("PYTHON_CPU_COUNT")
    processors = _positive(stated) or system.processor_count()
    # Dask and joblib set this in their workers. It may list a count for each level of nesting.
    limit = _positive(os.environ.get("OMP_NUM_THREADS", "").partition(",")[0])
    return min(processors, limit or processors, MAX_THREADS)


def _positive(setting: object) -> int:
    """The number in another program's setting, or 0 if it has none."""
    text = str(setting).strip()
    return int(text) if text.isdecimal() else 0


@functools.cache
def _memory() -> Pool:
    # Workers outlive the interpreter, so Python must never free this.
    calloc = python_function("PyMem_RawCalloc", ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t)
    pool = Pool(-(-calloc(1, Pool.SIZE + _CACHE_LINE) // _CACHE_LINE) * _CACHE_LINE)
    pool.threads = default_count()
    system.at_fork(after_in_child=lambda: _forget_workers(pool))
    return pool


def shared() -> Pool:
    """The one pool of this process."""
    with _starting:
        return _memory()


def get_num_threads() -> int:
    """How many threads a kernel uses, unless it was compiled with `threads=`."""
    return int(shared().threads)


def _forget_workers(pool: Pool) -> None:
    global _starting
    _starting = _thread.allocate_lock()
    threads = pool.threads
    ctypes.memset(pool, 0, Pool.SIZE)
    pool.threads = threads


def start_workers(team: int, serve: int) -> None:
    """See that `team` threads, counting the caller, can work. `serve` is a worker's code."""
    pool = shared()
    # Not through `_thread`, whose threads gevent turns into greenlets.
    start = python_function("PyThread_start_new_thread", ctypes.c_long, *[ctypes.c_void_p] * 2)
    with _starting, large_stacks():
        # If the system allows no more threads, fewer will do.
        while pool.started + 1 < team and start(serve, pool.started + 1) != -1:
            pool.started += 1
