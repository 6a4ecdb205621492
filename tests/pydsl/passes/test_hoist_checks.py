"""Random index arithmetic must raise, and leave its writes, exactly where Python does."""

import os
import random

import numpy as np
import pytest

import pydsl
from support.python_oracle import assert_same_as_python, load_module


def expression(rng, names, depth=2):
    if depth == 0 or rng.random() < 0.3:
        return rng.choice([*names, *names, str(rng.randint(-2, 3))])
    a, b = (expression(rng, names, depth - 1) for _ in range(2))
    forms = [f"({a} + {b})", f"({a} - {b})"] * 3 + [f"({a} * {b})", f"({a} & {b})", f"({a} // 2)"]
    return rng.choice([*forms, f"min({a}, {b})", f"max({a}, {b})", f"({a} % 4)", f"({a} % n)"])


def loop_head(rng, variable, start, stop):
    """The lines that begin a loop of any kind."""
    bounds = rng.choice([stop, f"{start}, {stop}", f"{start}, {stop}, {rng.choice([-1, 2])}"])
    plain, step = f"for {variable} in range({bounds}):", rng.choice([1, 1, 2])
    first = f"{variable} = {start}"
    return rng.choice(
        [
            [plain],
            [plain],
            [plain, f" if count > 9 + {variable}: break"],
            [
                first,
                f"while {variable} {rng.choice(['<', '<='])} {stop}:",
                f" {variable} += {step}",
            ],
            [first, f"while {variable} < {stop} + 0.5:", f" {variable} += {step}"],
            [first, f"while {variable} >= {stop} and count < 30:", f" {variable} -= {step}"],
        ]
    )


def program(rng):
    lines, names = ["def f(a, b, n, k):", " count = 0"], ["n", "k", "len(a)", "int(b[k])"]
    for level, variable in enumerate("ij"[: rng.randint(1, 2)], 1):
        start, stop = (expression(rng, names, 1) for _ in range(2))
        lines += [" " * level + line for line in loop_head(rng, variable, start, stop)]
        names += [variable] * 2
    indent = " " * (level + 1)
    for _ in range(rng.randint(1, 2)):
        index = expression(rng, names)
        tests = [
            f"0 <= {index} < len(a)",
            f"{index} < n or {variable} == 2",
            f"{variable} > k",
            f"{variable} != 0 and {variable} != n - 1",
            "1",
        ]
        lines += [f"{indent}if {rng.choice(tests)}:", f"{indent} a[{index}] += 1"]
        lines += [f"{indent} count += {variable}"]
    return "\n".join([*lines, " return count"])


@pytest.mark.parametrize("seed", range(int(os.environ.get("PYDSL_TEST_PROGRAMS", 25))))
def test_random_loops(seed, tmp_path):
    rng = random.Random(seed)
    function = load_module(tmp_path, program(rng)).f
    sizes, shifts = [0, 2, 5, 12, 60], np.array([1, 0, -2, 3])
    arguments = [
        (np.zeros(rng.choice(sizes), int), shifts, n, rng.randint(-3, 4))
        for n in rng.choices([*range(-2, 8), 25, 40], k=150)
    ]
    assert_same_as_python(function, *arguments)


def test_an_overflow_is_still_raised():
    @pydsl.compile
    def total(start, step, n):
        for i in range(n):
            start += step * i
        return start

    assert total(2**63 - 7, 1, 4) == 2**63 - 1
    assert total(0, 2**40, 100) == 4950 * 2**40
    for args in [(2**63 - 7, 1, 5), (0, 2**40, 5000), (0, -(2**62), 4)]:
        with pytest.raises(OverflowError):
            total(*args)
