"""Time loops that raise and catch on each iteration, against CPython."""

import time

import numpy as np

import pydsl

TARGET = 3
"""How many times as fast as CPython each should be."""


class Rejected(Exception):
    pass


def reject(value):
    if value >= 0:
        raise Rejected(f"{value} is not negative")


def zero_division(count, table):
    for i in range(count):
        try:
            count += i // int(table[0])
        except ZeroDivisionError:
            count += 1
    return count


def bad_index(count, table):
    for i in range(count):
        try:
            table[i + len(table)] = 1
        except LookupError:
            count += 1
    return count


def from_a_callee(count, table):
    for i in range(count):
        try:
            reject(i)
        except Rejected:
            count += 1
        finally:
            count += 1
    return count


def with_a_cause(count, table):
    for i in range(count):
        try:
            try:
                count += i // int(table[0])
            except ZeroDivisionError as error:
                raise Rejected(i) from error
        except Rejected:
            count += 1
    return count


def nanoseconds(function, count):
    start = time.process_time()
    function(count, np.zeros(3, int))
    return (time.process_time() - start) / count * 1e9


if __name__ == "__main__":
    for function in (zero_division, bad_index, from_a_callee, with_a_cause):
        kernel = pydsl.compile(function)
        ours = min(nanoseconds(kernel, 1_000_000) for _ in range(4))
        theirs = min(nanoseconds(function, 100_000) for _ in range(3))
        verdict = "" if theirs >= TARGET * ours else f", under {TARGET}"
        print(f"{function.__name__:14} {ours:5.0f} ns, {theirs / ours:.1f} times CPython{verdict}")
