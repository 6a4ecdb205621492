"""How short calls scale across Python threads, beside the plain function. It needs no GIL.

Run it as `python3.14t benchmarks/callers.py`. It gives the processor time of a call from one
thread, and from one on each processor at once. Calls scale if the two are equal.
"""

import math
import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import pydsl

CALLS = 1_000_000
SCALE = 2.5


def scalar(a, x):
    return x + 1.0


def with_globals(a, x):
    return math.sqrt(x) * SCALE + np.abs(a[0])


def new_array(a, x):
    return a * x


def seconds_per_call(function, threads):
    def work(_):
        array, number = np.ones(4), float(threads)
        function(array, number)
        start = time.thread_time()
        for _ in range(CALLS):
            function(array, number)
        return (time.thread_time() - start) / CALLS

    with ThreadPoolExecutor(threads) as pool:
        return sum(pool.map(work, range(threads))) / threads


def main():
    threads = os.cpu_count()
    print(f"{'ns':14}{'1 thread':>10}{f'{threads} threads':>12}{'plain':>10}{'plain':>12}")
    for plain in (scalar, with_globals, new_array):
        times = [
            f"{seconds_per_call(function, count) * 1e9:{width}.0f}"
            for function in (pydsl.compile(plain), plain)
            for count, width in ((1, 10), (threads, 12))
        ]
        print(f"{plain.__name__:14}{''.join(times)}")


if __name__ == "__main__":
    main()
