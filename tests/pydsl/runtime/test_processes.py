"""What takes a process of its own: signals, forking, exiting and importing."""

import os

import pytest

from support.commands import run_script


def test_ctrl_c_stops_any_long_kernel(tmp_path):
    source = """
    import signal, threading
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
        threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
        try:
            kernel(10**15)
        except KeyboardInterrupt:
            print(function.__name__)
    """
    assert run_script(tmp_path, source) == [
        "counted",
        "endless",
        "recursive",
        "broadcast",
        "parallel",
    ]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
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
    assert run_script(tmp_path, source, PYDSL_NUM_THREADS="3") == ["2997", "2"] * 2


@pytest.mark.parametrize("name", ["ir", "dialects"])
def test_a_file_that_hides_one_of_our_packages_is_named(tmp_path, name):
    (tmp_path / f"{name}.py").touch()
    source = "try:\n    import pydsl\nexcept ImportError as error:\n    print(error)"
    assert str(tmp_path / f"{name}.py") in run_script(tmp_path, source)
